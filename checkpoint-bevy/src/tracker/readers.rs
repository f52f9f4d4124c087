//! Tells from the schedules which systems had seen a new component at a save.
//!
//! An `Added<T>` filter counts as a read of `T`, where `With<T>` does not. So every system that might
//! set up a new `T` is among the *readers* of `T`, and one that has run since it was added has seen it.

use std::collections::HashMap;
use std::ops::Range;

use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::InternedScheduleLabel;
use bevy_ecs::system::SystemAccess;

/// When each system had last run, at one moment. A schedule that was running then is missing, since
/// Bevy takes it out of the world meanwhile.
#[derive(Default)]
pub(super) struct LastRuns {
    pub ticks: Vec<Tick>,
    /// Where each schedule's systems are in `ticks`. One that had never run has none.
    schedules: Vec<(InternedScheduleLabel, Range<usize>)>,
}

impl LastRuns {
    pub fn sample(world: &World) -> Self {
        let mut runs = Self::default();
        for schedule in schedules(world) {
            let start = runs.ticks.len();
            let systems = schedule.systems().into_iter().flatten();
            runs.ticks.extend(systems.map(|(_, system)| system.get_last_run()));
            runs.schedules.push((schedule.label(), start..runs.ticks.len()));
        }
        runs
    }

    fn had_seen(&self, reader: Reader, added: Tick, now: Tick) -> Option<bool> {
        let (_, systems) = self.schedules.iter().find(|(label, _)| *label == reader.schedule)?;
        let last_run = self.ticks[systems.clone()].get(reader.place);
        Some(last_run.is_some_and(|&last_run| !added.is_newer_than(last_run, now)))
    }
}

fn schedules(world: &World) -> impl Iterator<Item = &Schedule> {
    let all = world.get_resource::<Schedules>().into_iter().flat_map(Schedules::iter);
    all.map(|(_, schedule)| schedule)
}

#[derive(Clone, Copy)]
struct Reader {
    schedule: InternedScheduleLabel,
    place: usize,
}

/// Which of a type's readers had seen one of its values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SeenBy {
    All,
    None,
    /// Some had and some had not, or there is no telling.
    Unknown,
}

#[derive(Default)]
pub(super) struct Readers {
    by_type: HashMap<ComponentId, Vec<Reader>>,
    /// How many systems each schedule had when it was last looked at.
    lengths: HashMap<InternedScheduleLabel, usize>,
}

impl Readers {
    /// Looks at the schedules that are new, or have grown or shrunk.
    pub fn update(&mut self, world: &World) {
        for schedule in schedules(world) {
            let Ok(systems) = schedule.systems_with_access() else { continue };
            let label = schedule.label();
            if self.lengths.insert(label, schedule.systems_len()) == Some(schedule.systems_len()) {
                continue;
            }
            for readers in self.by_type.values_mut() {
                readers.retain(|reader| reader.schedule != label);
            }
            for (place, (_, system)) in systems.enumerate() {
                if let SystemAccess::Shared(access) = system.access()
                    && let Some(types) = access.combined_access().reads().as_finite_set()
                {
                    for id in types.iter() {
                        self.by_type.entry(id).or_default().push(Reader { schedule: label, place });
                    }
                }
            }
        }
    }

    pub fn exist_for(&self, component: ComponentId) -> bool {
        self.by_type.contains_key(&component)
    }

    /// Which readers had, by the time of `runs`, seen a `component` that was `added`.
    pub fn seen_by(
        &self,
        component: ComponentId,
        added: Tick,
        runs: &LastRuns,
        now: Tick,
    ) -> SeenBy {
        let readers = self.by_type.get(&component).into_iter().flatten();
        let mut answers = readers.map(|&reader| runs.had_seen(reader, added, now));
        match answers.next().flatten() {
            Some(true) if answers.all(|answer| answer == Some(true)) => SeenBy::All,
            Some(false) if answers.all(|answer| answer == Some(false)) => SeenBy::None,
            _ => SeenBy::Unknown,
        }
    }
}
