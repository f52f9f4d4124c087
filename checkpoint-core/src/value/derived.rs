//! The list of the types that derive `Checkpoint`, which the linker puts together.

#[cfg(feature = "inventory")]
pub use self::listed::{Derived, is_derived};

#[cfg(feature = "inventory")]
mod listed {
    use core::any::TypeId;

    /// An entry in the list.
    #[derive(Debug)]
    pub struct Derived(pub TypeId);

    inventory::collect!(Derived);

    /// Whether the type has `#[derive(Checkpoint)]` and no generic parameters.
    ///
    /// ```
    /// use checkpoint_core::{Checkpoint, engine::is_derived};
    /// use std::any::TypeId;
    ///
    /// #[derive(Checkpoint)]
    /// struct Score(u32);
    ///
    /// assert!(is_derived(TypeId::of::<Score>()) && !is_derived(TypeId::of::<u32>()));
    /// ```
    pub fn is_derived(type_id: TypeId) -> bool {
        inventory::iter::<Derived>.into_iter().any(|derived| derived.0 == type_id)
    }
}

/// Adds a type to the list.
#[cfg(feature = "inventory")]
#[doc(hidden)]
#[macro_export]
macro_rules! __list_derived {
    ($name:ident) => {
        $crate::__private::inventory::submit! {
            $crate::__private::Derived(::core::any::TypeId::of::<$name>())
        }
    };
}

/// There is no list without the feature.
#[cfg(not(feature = "inventory"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __list_derived {
    ($name:ident) => {};
}

pub use __list_derived as list_derived;
