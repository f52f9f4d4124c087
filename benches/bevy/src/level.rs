//! The workload, written once for both versions of Bevy.

/// What a restore must bring back: the entities, the links and the sums of their values.
#[derive(Debug, Default, PartialEq)]
pub struct Digest {
    entities: usize,
    children: usize,
    x: u64,
    health: u64,
}

/// Trees of one root and three children, each entity with a `Transform` and a `Health`.
pub trait Level {
    /// Moves and hurts `percent` of the entities, destroys 1% and spawns 1%.
    fn play(&mut self, percent: usize);
    /// Adds trees that are never saved, with a `Transform` on each of the `entities`.
    fn add_scenery(&mut self, entities: usize);
    /// Puts every tree, present and future, under one root.
    fn gather(&mut self);
    /// Runs the app once, which propagates transforms.
    fn frame(&mut self);
    fn digest(&mut self) -> Digest;
}

macro_rules! level {
    ($level:ident) => {
        pub struct $level {
            pub(crate) app: App,
            entities: usize,
            top: Option<Entity>,
            rng: fastrand::Rng,
            spawn: fn(&mut World, Option<Entity>) -> Entity,
            destroy: fn(&mut World, Entity),
        }

        impl $level {
            /// A level that nothing saves.
            pub fn plain(entities: usize) -> Self {
                let spawn = |world: &mut World, parent| Self::spawn_with(world, parent, ());
                Self::new(App::new(), entities, spawn, |world, root| {
                    world.despawn(root);
                })
            }

            pub(crate) fn new(
                mut app: App,
                entities: usize,
                spawn: fn(&mut World, Option<Entity>) -> Entity,
                destroy: fn(&mut World, Entity),
            ) -> Self {
                app.add_plugins((TaskPoolPlugin::default(), TransformPlugin));
                let rng = fastrand::Rng::with_seed(1);
                let mut level = Self { app, entities, top: None, rng, spawn, destroy };
                level.spawn_trees(entities / 4);
                level.app.update();
                level
            }

            pub(crate) fn spawn_with(
                world: &mut World,
                parent: Option<Entity>,
                marker: impl Bundle,
            ) -> Entity {
                let parts = (Transform::default(), Health(100), marker);
                match parent {
                    Some(parent) => world.spawn((parts, ChildOf(parent))).id(),
                    None => world.spawn(parts).id(),
                }
            }

            fn spawn_trees(&mut self, trees: usize) {
                for _ in 0..trees {
                    let root = (self.spawn)(self.app.world_mut(), self.top);
                    for _ in 0..3 {
                        (self.spawn)(self.app.world_mut(), Some(root));
                    }
                }
            }
        }

        impl super::Level for $level {
            fn play(&mut self, percent: usize) {
                let world = self.app.world_mut();
                let mut values = world.query::<(&mut Transform, &mut Health)>();
                for (mut transform, mut health) in values.iter_mut(world) {
                    if self.rng.usize(..100) < percent {
                        transform.translation.x += 1.0;
                        health.0 = health.0.wrapping_sub(1);
                    }
                }
                let trees = self.entities.div_ceil(400);
                let mut roots = world.query_filtered::<Entity, (With<Children>, With<Health>)>();
                for root in self.rng.choose_multiple(roots.iter(world), trees) {
                    (self.destroy)(world, root);
                }
                self.spawn_trees(trees);
            }

            fn add_scenery(&mut self, entities: usize) {
                let still = Transform::IDENTITY;
                for _ in 0..entities / 4 {
                    self.app.world_mut().spawn((still, children![still, still, still]));
                }
            }

            fn gather(&mut self) {
                let world = self.app.world_mut();
                let mut roots = world.query_filtered::<Entity, (With<Children>, With<Health>)>();
                let (roots, top) = (Vec::from_iter(roots.iter(world)), (self.spawn)(world, None));
                self.top = Some(world.entity_mut(top).remove::<Health>().add_children(&roots).id());
            }

            fn frame(&mut self) {
                self.app.update();
            }

            fn digest(&mut self) -> super::Digest {
                let world = self.app.world_mut();
                let mut digest = super::Digest::default();
                let mut values = world.query::<(&Transform, &Health, Has<ChildOf>)>();
                for (transform, health, is_child) in values.iter(world) {
                    digest.entities += 1;
                    digest.children += usize::from(is_child);
                    digest.x += transform.translation.x as u64;
                    digest.health += u64::from(health.0);
                }
                digest
            }
        }
    };
}

pub use v19::Level19;
pub use v20::Level20;

pub(crate) mod v19 {
    use bevy19::ecs::component::{Mutable, StorageType};
    use bevy19::prelude::*;

    #[derive(Clone, Copy)]
    pub(crate) struct Health(u32);

    // The derive would name the other version of `bevy_ecs`.
    impl Component for Health {
        const STORAGE_TYPE: StorageType = StorageType::Table;
        type Mutability = Mutable;
    }

    level!(Level19);
}

pub(crate) mod v20 {
    use bevy_app::prelude::*;
    use bevy_ecs::prelude::*;
    use bevy_reflect::Reflect;
    use bevy_transform::prelude::*;
    use checkpoint_bevy::prelude::*;

    #[derive(Component, Checkpoint, Reflect, Clone, Copy)]
    #[reflect(Component)]
    pub(crate) struct Health(pub u32);

    level!(Level20);
}
