//! Why the tree could not be changed.

use core::{error, fmt};

use crate::AnyId;

/// A move in the tree that could not work. Nothing was changed.
///
/// ```
/// use checkpoint_core::{Registry, TreeError};
///
/// let mut world = Registry::new();
/// let cart = world.spawn("cart");
/// let coin = world.spawn_child(cart, "coin");
/// assert!(matches!(world.set_parent(cart, coin), Err(TreeError::Cycle { .. })));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TreeError {
    /// The object is not alive.
    Dead(AnyId),
    /// The new parent is not alive.
    DeadParent(AnyId),
    /// The new parent is the object itself, or one of its descendants.
    Cycle {
        /// The object.
        child: AnyId,
        /// The new parent.
        parent: AnyId,
    },
    /// The index is past the end of the siblings.
    Index {
        /// The index that was asked for.
        index: usize,
        /// The number of siblings, the object aside.
        siblings: usize,
    },
    /// The parent has a scale of zero, so no local transform gives the wanted world transform.
    Flat(AnyId),
}

impl fmt::Display for TreeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dead(id) => write!(f, "the object {id:?} is not alive"),
            Self::DeadParent(id) => write!(f, "the parent {id:?} is not alive"),
            Self::Cycle { child, parent } => {
                write!(f, "putting {child:?} under {parent:?} would make a cycle")
            }
            Self::Index { index, siblings } => {
                write!(f, "the index {index} is past the end of {siblings} siblings")
            }
            Self::Flat(id) => {
                write!(
                    f,
                    "the parent {id:?} has a scale of zero, so no world transform can be kept"
                )
            }
        }
    }
}

impl error::Error for TreeError {}

/// The error of [`try_spawn_child`](super::RegistryOf::try_spawn_child).
pub struct DeadParent<T> {
    /// The parent, which is not alive.
    pub parent: AnyId,
    /// The object that was not spawned.
    pub object: T,
}

impl<T> fmt::Debug for DeadParent<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeadParent").field("parent", &self.parent).finish_non_exhaustive()
    }
}

impl<T> fmt::Display for DeadParent<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        TreeError::DeadParent(self.parent).fmt(f)
    }
}

impl<T> error::Error for DeadParent<T> {}
