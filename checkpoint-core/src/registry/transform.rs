//! Where things are.

use core::array::from_fn;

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
    pub(super) fn bits(&self) -> ([u32; 3], [u32; 4], [u32; 3]) {
        let Self { position, rotation, scale } = self;
        (position.map(f32::to_bits), rotation.map(f32::to_bits), scale.map(f32::to_bits))
    }
}

impl Default for Transform {
    fn default() -> Self {
        Self::IDENTITY
    }
}

type Vector = [f32; 3];

/// A product of transforms. The axes carry the shear that rotation and scale cannot, which keeps
/// positions right under uneven scales.
#[derive(Clone, Copy)]
pub(super) struct Chain {
    pub transform: Transform,
    axes: [Vector; 3],
}

impl Chain {
    #[inline]
    pub fn of(transform: &Transform) -> Self {
        let [x, y, z, w] = transform.rotation;
        let turned = [
            [1.0 - 2.0 * (y * y + z * z), 2.0 * (x * y + z * w), 2.0 * (x * z - y * w)],
            [2.0 * (x * y - z * w), 1.0 - 2.0 * (x * x + z * z), 2.0 * (y * z + x * w)],
            [2.0 * (x * z + y * w), 2.0 * (y * z - x * w), 1.0 - 2.0 * (x * x + y * y)],
        ];
        let axes = from_fn(|axis| turned[axis].map(|part| part * transform.scale[axis]));
        Self { transform: *transform, axes }
    }

    /// `child`, taken out of this chain's space.
    #[inline]
    pub fn then(&self, child: &Self) -> Self {
        let (outer, inner) = (&self.transform, &child.transform);
        let apply = |v: Vector| -> Vector {
            from_fn(|i| self.axes[0][i] * v[0] + self.axes[1][i] * v[1] + self.axes[2][i] * v[2])
        };
        let offset = apply(inner.position);
        let transform = Transform {
            position: from_fn(|i| outer.position[i] + offset[i]),
            rotation: multiply(outer.rotation, inner.rotation),
            scale: from_fn(|i| outer.scale[i] * inner.scale[i]),
        };
        Self { transform, axes: child.axes.map(apply) }
    }

    /// The transform that is at `world` when it is in this chain's space, unless that is flat.
    pub fn localize(&self, world: &Transform) -> Option<Transform> {
        let [a, b, c] = self.axes;
        let inverse = [cross(b, c), cross(c, a), cross(a, b)];
        let determinant = dot(a, inverse[0]);
        let offset = from_fn(|i| world.position[i] - self.transform.position[i]);
        let [x, y, z, w] = self.transform.rotation;
        let local = Transform {
            position: inverse.map(|row| dot(row, offset) / determinant),
            rotation: multiply([-x, -y, -z, w], world.rotation),
            scale: from_fn(|i| world.scale[i] / self.transform.scale[i]),
        };
        local.position.iter().chain(&local.scale).all(|part| part.is_finite()).then_some(local)
    }
}

fn dot(a: Vector, b: Vector) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn cross(a: Vector, b: Vector) -> Vector {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

#[inline]
fn multiply([ax, ay, az, aw]: [f32; 4], [bx, by, bz, bw]: [f32; 4]) -> [f32; 4] {
    [
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
        aw * bw - ax * bx - ay * by - az * bz,
    ]
}
