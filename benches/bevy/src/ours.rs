use bevy_app::App;
use bevy_ecs::prelude::*;
use checkpoint_bevy::prelude::*;

use crate::level::v20::Health;
use crate::{Contender, Level, Level20};

/// `checkpoint-bevy` with its default settings.
pub struct Ours(Level20);

impl Ours {
    pub fn new(entities: usize) -> Self {
        Self::killing_with(entities, |world, root| world.entity_mut(root).destroy())
    }

    /// A game that calls `despawn`, so that a restore has to rebuild entities and remap their ids.
    pub fn despawning(entities: usize) -> Self {
        Self::killing_with(entities, |world, root| world.entity_mut(root).despawn())
    }

    fn killing_with(entities: usize, kill: fn(&mut World, Entity)) -> Self {
        let mut app = App::new();
        app.add_plugins(CheckpointPlugin).checkpoint_component::<Health>();
        Self(Level20::new(
            app,
            entities,
            |world, parent| match parent {
                Some(_) => Level20::spawn_with(world, parent, ()),
                None => Level20::spawn_with(world, None, CheckpointAware),
            },
            kill,
        ))
    }

    pub fn app(&mut self) -> &mut App {
        &mut self.0.app
    }

    pub fn world(&mut self) -> &mut World {
        self.0.app.world_mut()
    }
}

impl Contender for Ours {
    fn level(&mut self) -> &mut dyn Level {
        &mut self.0
    }

    fn save(&mut self) {
        self.world().save_checkpoint();
    }

    fn restore(&mut self) {
        self.world().restore_checkpoint().unwrap();
    }
}
