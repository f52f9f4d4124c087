//! Where things are.

use crate::Checkpoint;

/// An object's place relative to its parent: scaled, then rotated, then moved.
///
/// The fields are plain arrays, which every math library converts to and from.
///
/// ```
/// use checkpoint_core::Transform;
///
/// let big = Transform { scale: [2.0; 3], ..Transform::at([1.0, 2.0, 0.0]) };
/// assert_eq!((big.position[1], big.rotation), (2.0, Transform::IDENTITY.rotation));
/// ```
#[derive(Checkpoint, Clone, Copy, Debug, PartialEq)]
#[checkpoint(all)]
pub struct Transform {
    /// `[x, y, z]`.
    pub position: [f32; 3],
    /// A unit quaternion, `[x, y, z, w]`.
    pub rotation: [f32; 4],
    /// A factor for each axis.
    pub scale: [f32; 3],
}

impl Transform {
    /// At the origin, neither rotated nor scaled.
    pub const IDENTITY: Self = Self::at([0.0; 3]);

    /// At `position`, neither rotated nor scaled.
    pub const fn at(position: [f32; 3]) -> Self {
        Self { position, rotation: [0.0, 0.0, 0.0, 1.0], scale: [1.0; 3] }
    }

    /// For comparing bit for bit.
    #[inline]
    pub(crate) fn bits(&self) -> ([u32; 3], [u32; 4], [u32; 3]) {
        let Self { position, rotation, scale } = self;
        (position.map(f32::to_bits), rotation.map(f32::to_bits), scale.map(f32::to_bits))
    }
}

impl Default for Transform {
    fn default() -> Self {
        Self::IDENTITY
    }
}
