//! A small game for the tests to play.

pub use std::sync::Arc;

pub use bevy_app::prelude::*;
pub use bevy_ecs::entity_disabling::Disabled;
pub use bevy_ecs::prelude::*;
pub use bevy_reflect::Reflect;
pub use bevy_transform::prelude::*;
pub use checkpoint_bevy::prelude::*;

/// Registered, and whole.
#[derive(Component, Checkpoint, Debug, PartialEq, Clone, Copy)]
pub struct Health(pub i32);

/// Registered, with an untagged field and no `Clone`.
#[derive(Component, Checkpoint, Debug, PartialEq)]
pub struct Enemy {
    #[checkpoint]
    pub hp: i32,
    pub skin: String,
}

pub fn enemy(hp: i32, skin: &str) -> Enemy {
    Enemy { hp, skin: skin.into() }
}

/// Registered, and refers to another entity.
#[derive(Component, Checkpoint, Debug, PartialEq)]
pub struct Target(#[entities] pub Entity);

#[derive(Resource, Checkpoint, Debug, PartialEq)]
pub struct Score {
    #[checkpoint]
    pub points: u32,
    pub deaths: u32,
}

/// Not registered. The count of its `Arc` tells whether it was dropped.
#[derive(Component, Default, Clone)]
pub struct Sprite(pub Arc<()>);

impl Sprite {
    pub fn in_use(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }
}

/// The two ways to take an entity out of the game.
pub const KILLS: [fn(&mut World, Entity); 2] =
    [|world, entity| world.entity_mut(entity).despawn(), World::destroy];

pub fn game() -> App {
    let mut app = App::new();
    app.add_plugins((TaskPoolPlugin::default(), TransformPlugin, CheckpointPlugin))
        .init_resource::<Log>()
        .checkpoint_component::<Health>()
        .checkpoint_component::<Enemy>()
        .checkpoint_component::<Target>()
        .checkpoint_resource::<Score>();
    app
}

pub fn at(x: f32) -> Transform {
    Transform::from_xyz(x, 0.0, 0.0)
}

pub trait Shortcuts {
    fn root(&mut self, bundle: impl Bundle) -> Entity;
    fn child(&mut self, parent: Entity, bundle: impl Bundle) -> Entity;
    fn destroy(&mut self, entity: Entity);
    fn restore(&mut self);
    /// Whether an ordinary query finds the entity.
    fn is_live(&mut self, entity: Entity) -> bool;
    /// Whether the entity is spawned, destroyed or not.
    fn exists(&self, entity: Entity) -> bool;
    fn children(&self, parent: Entity) -> Vec<Entity>;
    fn parent(&self, child: Entity) -> Option<Entity>;
    fn x(&self, entity: Entity) -> f32;
    fn all<F: bevy_ecs::query::QueryFilter>(&mut self) -> Vec<Entity>;
}

impl Shortcuts for World {
    fn root(&mut self, bundle: impl Bundle) -> Entity {
        self.spawn((CheckpointAware, bundle)).id()
    }

    fn child(&mut self, parent: Entity, bundle: impl Bundle) -> Entity {
        self.spawn((ChildOf(parent), bundle)).id()
    }

    fn destroy(&mut self, entity: Entity) {
        self.entity_mut(entity).destroy();
    }

    #[track_caller]
    fn restore(&mut self) {
        self.restore_checkpoint().unwrap();
    }

    fn is_live(&mut self, entity: Entity) -> bool {
        self.query::<()>().get(self, entity).is_ok()
    }

    fn exists(&self, entity: Entity) -> bool {
        self.get_entity(entity).is_ok()
    }

    fn children(&self, parent: Entity) -> Vec<Entity> {
        self.get::<Children>(parent).map_or(Vec::new(), |children| children.to_vec())
    }

    fn parent(&self, child: Entity) -> Option<Entity> {
        self.get::<ChildOf>(child).map(ChildOf::parent)
    }

    fn x(&self, entity: Entity) -> f32 {
        self.get::<Transform>(entity).unwrap().translation.x
    }

    fn all<F: bevy_ecs::query::QueryFilter>(&mut self) -> Vec<Entity> {
        self.query_filtered::<Entity, F>().iter(self).collect()
    }
}

#[track_caller]
pub fn only<F: bevy_ecs::query::QueryFilter>(world: &mut World) -> Entity {
    let [entity] = world.all::<F>()[..] else { panic!("expected exactly one entity") };
    entity
}

/// What the game's observers and systems have seen, in order.
#[derive(Resource, Default)]
pub struct Log(pub Vec<String>);

impl Log {
    pub fn add(&mut self, line: impl ToString) {
        self.0.push(line.to_string());
    }

    /// Empties the log.
    pub fn take(world: &mut World) -> Vec<String> {
        std::mem::take(&mut world.resource_mut::<Self>().0)
    }
}

/// The warnings of the whole test program that contain `word`. Call it once before causing them.
pub fn warnings(word: &str) -> Vec<String> {
    struct Warnings(std::sync::Mutex<Vec<String>>);

    impl log::Log for Warnings {
        fn enabled(&self, _: &log::Metadata) -> bool {
            true
        }

        fn log(&self, record: &log::Record) {
            self.0.lock().unwrap().push(record.args().to_string());
        }

        fn flush(&self) {}
    }

    static WARNINGS: Warnings = Warnings(std::sync::Mutex::new(Vec::new()));
    let _ = log::set_logger(&WARNINGS);
    log::set_max_level(log::LevelFilter::Warn);
    WARNINGS.0.lock().unwrap().iter().filter(|line| line.contains(word)).cloned().collect()
}

pub fn frames(app: &mut App, count: u32) {
    (0..count).for_each(|_| app.update());
}

pub fn count<C: Component>(app: &mut App) -> usize {
    app.world_mut().all::<With<C>>().len()
}
