use bevy_ggrs::prelude::*;
use bevy_ggrs::{
    AdvanceWorld, ConfirmedFrameCount, LoadWorld, RollbackFrameCount, SaveWorld, SnapshotPlugin,
};
use bevy19::ecs::schedule::{ScheduleLabel, SingleThreadedExecutor};
use bevy19::prelude::*;

use crate::level::v19::Health;
use crate::{Contender, Level, Level19};

/// `bevy_ggrs` at its cheapest: the `Copy` strategy, `despawn_rollback`, one snapshot, no
/// checksums and no thread pool.
pub struct Ggrs {
    level: Level19,
    saved: i32,
}

impl Ggrs {
    pub fn new(entities: usize) -> Self {
        let mut app = App::new();
        app.add_plugins(SnapshotPlugin)
            .rollback_component_with_copy::<Transform>()
            .rollback_component_with_copy::<Health>();
        for label in [SaveWorld.intern(), LoadWorld.intern()] {
            app.edit_schedule(label, |schedule| {
                schedule.set_executor(SingleThreadedExecutor::new());
            });
        }
        let level = Level19::new(
            app,
            entities,
            |world, parent| Level19::spawn_with(world, parent, Rollback),
            |world, root| {
                world.commands().entity(root).despawn_rollback();
                world.flush();
            },
        );
        Self { level, saved: 0 }
    }

    fn run(&mut self, frame: i32, schedule: impl ScheduleLabel) {
        let world = self.level.app.world_mut();
        world.resource_mut::<RollbackFrameCount>().0 = frame;
        world.resource_mut::<ConfirmedFrameCount>().0 = self.saved;
        world.run_schedule(schedule);
        world.resource_mut::<RollbackFrameCount>().0 = self.saved + 1;
    }
}

impl Contender for Ggrs {
    fn level(&mut self) -> &mut dyn Level {
        &mut self.level
    }

    fn save(&mut self) {
        self.saved += 1;
        self.run(self.saved, SaveWorld);
    }

    fn restore(&mut self) {
        self.run(self.saved, LoadWorld);
    }

    /// Despawns what the old snapshot was keeping, which `checkpoint-bevy` does inside its save.
    fn after_save(&mut self) {
        self.run(self.saved, AdvanceWorld);
    }
}
