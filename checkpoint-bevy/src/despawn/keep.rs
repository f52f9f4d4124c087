//! Lets the game name, in one line, the types that only `Clone` can copy.

use bevy_app::App;
use bevy_ecs::prelude::*;

use super::catalog::Catalog;
use super::ops::TypedOps;
use crate::common::writable::Writable;

/// Names the components that a checkpoint keeps across a despawn. The compiler works out `Shape`.
pub trait CheckpointKeepApp<Shape> {
    /// Lets an entity come back from a plain `despawn` with these components, which are neither
    /// registered nor reflected. They come back as they went, and are not rewound.
    ///
    /// ```
    /// # use {bevy_app::App, bevy_ecs::prelude::*, checkpoint_bevy::prelude::*};
    /// #[derive(Component, Clone)]
    /// struct Coin;
    ///
    /// #[derive(Component, Clone)]
    /// struct Worth(u32);
    ///
    /// let mut app = App::new();
    /// let world = app.add_plugins(CheckpointPlugin).checkpoint_keep::<(Coin, Worth)>().world_mut();
    /// let coin = world.spawn((CheckpointAware, Coin, Worth(5))).id();
    /// world.save_checkpoint();
    /// world.despawn(coin);
    /// world.restore_checkpoint().unwrap();
    /// assert_eq!(world.query::<&Worth>().single(world).unwrap().0, 5);
    /// ```
    fn checkpoint_keep<T: Clone + Cloneables<Shape>>(&mut self) -> &mut Self;
}

impl<Shape> CheckpointKeepApp<Shape> for App {
    fn checkpoint_keep<T: Clone + Cloneables<Shape>>(&mut self) -> &mut Self {
        T::keep(self.world_mut());
        self
    }
}

/// A `Clone` component, or a tuple of up to 12 of them or of such tuples. It is implemented for you.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a `Clone` component, or a tuple of them",
    note = "add `#[derive(Clone)]` to each type that a checkpoint is to keep"
)]
pub trait Cloneables<Shape> {
    #[doc(hidden)]
    fn keep(world: &mut World);
}

impl<C: Writable + Clone> Cloneables<()> for C {
    fn keep(world: &mut World) {
        Catalog::declare_ops::<C>(world, TypedOps::add_clone::<C>);
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $first_shape:ident $(, $rest:ident $shape:ident)*) => {
        #[diagnostic::do_not_recommend]
        impl<$first: Cloneables<$first_shape>, $first_shape, $($rest: Cloneables<$shape>, $shape),*>
            Cloneables<($first_shape, $($shape,)*)> for ($first, $($rest,)*)
        {
            fn keep(world: &mut World) {
                $first::keep(world);
                $($rest::keep(world);)*
            }
        }

        tuples!($($rest $shape),*);
    };
}

tuples!(A SA, B SB, C SC, D SD, E SE, F SF, G SG, H SH, I SI, J SJ, K SK, L SL);
