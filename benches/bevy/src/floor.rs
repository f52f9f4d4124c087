use bevy_app::App;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_transform::components::Transform;

use crate::level::v20::Health;
use crate::{Contender, Level, Level20};

/// The least that safe code can do for this one level: copy its two columns, and despawn and revive
/// the entities that the game reports. It compares no value, reads no link and keeps one snapshot.
pub struct Floor {
    level: Level20,
    values: QueryState<(Entity, &'static mut Transform, &'static mut Health)>,
    tables: Vec<Table>,
}

#[derive(Default)]
struct Table {
    entities: Vec<Entity>,
    transforms: Vec<Transform>,
    healths: Vec<Health>,
}

/// What happened since the last save or restore.
#[derive(Resource, Default)]
struct Journal {
    spawned_roots: Vec<Entity>,
    destroyed: Vec<Entity>,
}

impl Floor {
    pub fn new(entities: usize) -> Self {
        let mut app = App::new();
        let values = app.init_resource::<Journal>().world_mut().query();
        let spawn = |world: &mut World, parent: Option<Entity>| {
            let entity = Level20::spawn_with(world, parent, ());
            if parent.is_none() {
                world.resource_mut::<Journal>().spawned_roots.push(entity);
            }
            entity
        };
        let destroy = |world: &mut World, root| {
            let children = world.get::<Children>(root).unwrap().to_vec();
            for entity in [root].into_iter().chain(children) {
                world.entity_mut(entity).insert(Disabled);
                world.resource_mut::<Journal>().destroyed.push(entity);
            }
        };
        Self { level: Level20::new(app, entities, spawn, destroy), values, tables: Vec::new() }
    }
}

impl Contender for Floor {
    fn level(&mut self) -> &mut dyn Level {
        &mut self.level
    }

    fn save(&mut self) {
        let world = self.level.app.world_mut();
        for entity in std::mem::take(&mut *world.resource_mut::<Journal>()).destroyed {
            // A child has gone with its root.
            let _ = world.try_despawn(entity);
        }
        let mut old = std::mem::take(&mut self.tables).into_iter();
        for (entities, transforms, healths) in self.values.contiguous_iter(world).unwrap() {
            let mut table = old.next().unwrap_or_default();
            entities.clone_into(&mut table.entities);
            transforms[..].clone_into(&mut table.transforms);
            healths[..].clone_into(&mut table.healths);
            self.tables.push(table);
        }
    }

    fn restore(&mut self) {
        let world = self.level.app.world_mut();
        let journal = std::mem::take(&mut *world.resource_mut::<Journal>());
        for entity in journal.destroyed {
            world.entity_mut(entity).remove::<Disabled>();
        }
        for root in journal.spawned_roots {
            world.despawn(root);
        }

        // Whole columns first, and then the entities that are no longer in their old places.
        let mut displaced = Vec::new();
        let live = self.values.contiguous_iter_mut(world).unwrap();
        for (saved, (entities, mut transforms, mut healths)) in self.tables.iter().zip(live) {
            transforms.copy_from_slice(&saved.transforms);
            healths.copy_from_slice(&saved.healths);
            let pairs = saved.entities.iter().zip(entities).enumerate();
            displaced.extend(pairs.filter(|(_, (old, new))| old != new).map(|(at, _)| (saved, at)));
        }
        let mut values = self.values.query_mut(world);
        for (saved, at) in displaced {
            let (_, mut transform, mut health) = values.get_mut(saved.entities[at]).unwrap();
            (*transform, *health) = (saved.transforms[at], saved.healths[at]);
        }
    }
}
