use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use bevy_reflect::TypeRegistry;
use bevy_transform::components::Transform;
use bevy_world_serialization::{DynamicWorld, DynamicWorldBuilder};

use crate::level::v20::Health;
use crate::{Contender, Level, Level20};

/// Bevy's `DynamicWorld`, limited to the components that matter and written back over the
/// entities that survive.
pub struct Reflection {
    level: Level20,
    registry: TypeRegistry,
    saved: DynamicWorld,
    entities: QueryState<Entity, With<Health>>,
}

impl Reflection {
    pub fn new(entities: usize) -> Self {
        let mut level = Level20::plain(entities);
        let mut registry = TypeRegistry::empty();
        registry.register::<Transform>();
        registry.register::<Health>();
        registry.register::<ChildOf>();
        registry.register::<Children>();
        let entities = level.app.world_mut().query_filtered();
        Self { level, registry, saved: DynamicWorld::default(), entities }
    }
}

impl Contender for Reflection {
    fn level(&mut self) -> &mut dyn Level {
        &mut self.level
    }

    fn save(&mut self) {
        let world = self.level.app.world();
        self.saved = DynamicWorldBuilder::from_world(world, &self.registry)
            .extract_entities(self.entities.iter(world))
            .build();
    }

    fn restore(&mut self) {
        let world = self.level.app.world_mut();
        let saved = self.saved.entities.iter().map(|saved| saved.entity);
        let mut survivors: EntityHashMap<Entity> = saved
            .filter(|&entity| world.entities().contains_spawned(entity))
            .map(|entity| (entity, entity))
            .collect();
        let now = self.entities.iter(world);
        let later: Vec<_> = now.filter(|entity| !survivors.contains_key(entity)).collect();
        for entity in later {
            // A child is already gone if its parent came first.
            let _ = world.try_despawn(entity);
        }
        self.saved.write_to_world_with(world, &mut survivors, &self.registry).unwrap();
    }
}
