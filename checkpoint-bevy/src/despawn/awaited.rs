//! Names the game's derived components that nothing made anew after their entity came back.

use std::sync::Arc;

use bevy_ecs::prelude::*;

use super::capture::Warnings;
use super::catalog::ComponentType;
use crate::common::error::{how_to_keep, label};
use crate::common::markers::is_alive;

/// Long enough for a system in a fixed schedule to have had a turn.
const FRAMES: u32 = 60;

/// One example of each derived type that an entity has come back without.
#[derive(Resource, Default)]
pub(crate) struct AwaitedComponents(Vec<Awaited>);

struct Awaited {
    entity: Entity,
    kind: Arc<ComponentType>,
    frames_left: u32,
}

impl AwaitedComponents {
    pub fn add(&mut self, entity: Entity, kind: &Arc<ComponentType>) {
        if self.0.iter().all(|awaited| awaited.kind.id != kind.id) {
            self.0.push(Awaited { entity, kind: Arc::clone(kind), frames_left: FRAMES });
        }
    }

    pub fn end_frame(world: &mut World) {
        for awaited in std::mem::take(&mut world.resource_mut::<Self>().0) {
            let Awaited { entity, ref kind, frames_left } = awaited;
            if !is_alive(world, entity) || world.entity(entity).contains_id(kind.id) {
                continue;
            }
            if let Some(frames_left) = frames_left.checked_sub(1) {
                world.resource_mut::<Self>().0.push(Awaited { frames_left, ..awaited });
                continue;
            }
            let entity = label(entity, world.get(entity));
            let name = &kind.name;
            let problem = format_args!(
                "{entity} came back without its `{name}`, and nothing has made another"
            );
            let fix = format!(
                "make it in an `Add` observer, or {}",
                how_to_keep(std::slice::from_ref(name))
            );
            world.resource_mut::<Warnings>().once(problem, fix);
        }
    }
}
