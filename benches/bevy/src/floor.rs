use std::hint::black_box;

use bevy_app::App;
use bevy_ecs::change_detection::ContiguousMut;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_transform::components::Transform;

use crate::level::v20::Health;
use crate::{Contender, Level, Level20};

/// The least that safe code can do for this one level. It keeps one snapshot, in the order of
/// Bevy's tables, and despawns and revives the entities that the game reports.
/// It reads every link, and writes only the values that differ, as any plugin with our promises must.
pub struct Floor {
    level: Level20,
    values: QueryState<(Entity, &'static mut Transform, &'static mut Health)>,
    children: QueryState<&'static Children, With<Health>>,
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
        let children = app.world_mut().query_filtered();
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
        let level = Level20::new(app, entities, spawn, destroy);
        Self { level, values, children, tables: Vec::new() }
    }

    /// Only reads them. A real check would also compare them with a copy.
    fn read_links(&mut self) {
        let tables = self.children.contiguous_iter(self.level.app.world()).unwrap();
        for lists in tables {
            black_box(lists.iter().flatten().fold(0, |bits, child| bits ^ child.to_bits()));
        }
    }
}

impl Contender for Floor {
    fn level(&mut self) -> &mut dyn Level {
        &mut self.level
    }

    fn save(&mut self) {
        self.read_links();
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
        self.read_links();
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
        for (saved, (entities, transforms, healths)) in self.tables.iter().zip(live) {
            write_differing(transforms, &saved.transforms, differ);
            write_differing(healths, &saved.healths, |a, b| a.0 != b.0);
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

fn differ(a: &Transform, b: &Transform) -> bool {
    let words = |it: &Transform| {
        let ([x, y, z, w], [tx, ty, tz], [sx, sy, sz]) =
            (it.rotation.to_array(), it.translation.to_array(), it.scale.to_array());
        [[x, y], [z, w], [tx, ty], [tz, sx], [sy, sz]]
            .map(|[low, high]| u64::from(low.to_bits()) | u64::from(high.to_bits()) << 32)
    };
    words(a).iter().zip(words(b)).fold(0, |bits, (a, b)| bits | a ^ b) != 0
}

/// Writes and marks only the values that differ. Finding them takes no branch.
#[inline(never)]
fn write_differing<C: Copy>(live: ContiguousMut<C>, saved: &[C], differ: impl Fn(&C, &C) -> bool) {
    let (values, mut ticks) = ContiguousMut::bypass_change_detection_split(live);
    let now = ticks.this_run();
    let chunks = values.chunks_mut(64).zip(saved.chunks(64));
    for ((values, saved), ticks) in chunks.zip(ticks.changed_mut().chunks_mut(64)) {
        let pairs = values.iter().zip(saved);
        let mut bits = pairs.fold(0, |bits, (a, b)| 2 * bits + u64::from(differ(a, b)));
        while bits != 0 {
            let at = saved.len() - 1 - bits.trailing_zeros() as usize;
            (values[at], ticks[at]) = (saved[at], now);
            bits &= bits - 1;
        }
    }
}
