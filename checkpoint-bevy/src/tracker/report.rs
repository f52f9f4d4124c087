//! Names the state that changed after a save, and that no restore will put back.

use std::collections::HashSet;
use std::fmt;

use bevy_ecs::change_detection::{CheckChangeTicks, Tick};
use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use bevy_ecs::resource::IsResource;
use checkpoint_core::engine::is_derived;

use crate::common::engine::{Owner, TypeName};
use crate::common::markers::{CheckpointExempt, LockerEntity};
use crate::common::save::Moment;
use crate::despawn::capture::Warnings;
use crate::despawn::catalog::{Catalog, ComponentType, Treatment};
use crate::despawn::records::Records;
use crate::rows::entity_rows::{EntityRows, Scope};

/// A type whose values changed after a save, and which no checkpoint holds.
///
/// In debug builds a restore logs each once. [`find_forgotten`](crate::find_forgotten) lists them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Forgotten {
    /// The type's name, without its path.
    pub name: String,
    /// The call on the `App` that registers it, or the attribute that tracks its entities.
    pub line: String,
    /// Whether that call needs `#[derive(Checkpoint)]` on the type, which it lacks.
    pub needs_derive: bool,
    /// What `checkpoint_ignore` calls it.
    component: String,
}

impl fmt::Display for Forgotten {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, line, component, .. } = self;
        write!(f, "`{name}` changed after the save, and is not restored; ")?;
        if self.needs_derive {
            write!(
                f,
                "derive `Checkpoint` and add `{line}`, or if it has `Clone` and `PartialEq` add "
            )?;
            write!(f, "`app.checkpoint_component_with::<{name}, ByEq>()`")?;
        } else {
            write!(f, "add `{line}`")?;
        }
        write!(f, ", or `app.checkpoint_ignore::<{component}>()` if that is on purpose")
    }
}

#[derive(Resource, Default)]
pub(crate) struct Report {
    pub found: Vec<Forgotten>,
    /// The types that are in `found`, or that need never be.
    settled: HashSet<ComponentId>,
    /// The registered types that are in `found`, since they changed on an entity that is not tracked.
    untracked: HashSet<ComponentId>,
    /// How many of `found` have been logged.
    logged: usize,
    /// A restore marks whatever comes back as changed, so only later changes tell anything.
    last_restore: Option<Tick>,
}

impl Report {
    pub(super) fn log(world: &mut World, rows: &EntityRows, save: Moment) {
        Self::search(world, rows, save);
        if rows.entities.is_empty() {
            let fix = "put `CheckpointAware` on the level, or on what moves".into();
            world
                .resource_mut::<Warnings>()
                .once(format_args!("the checkpoint has no entity and no resource"), fix);
        }
        let report = world.resource_mut::<Self>().into_inner();
        for forgotten in &report.found[report.logged..] {
            log::warn!("{forgotten}");
        }
        report.logged = report.found.len();
    }

    pub(super) fn note_restore(world: &mut World) {
        let now = world.increment_change_tick();
        world.resource_mut::<Self>().last_restore = Some(now);
    }

    pub(super) fn check_ticks(&mut self, check: CheckChangeTicks) {
        if let Some(tick) = &mut self.last_restore {
            tick.check_tick(check);
        }
    }

    /// Adds what has changed since `save` to what was found.
    pub(super) fn search(world: &mut World, rows: &EntityRows, save: Moment) {
        let mut report = std::mem::take(&mut *world.resource_mut::<Self>());
        let since =
            report.last_restore.filter(|&tick| save.precedes(world, tick)).unwrap_or(save.tick);
        let is_new = |changed: Tick| changed.is_newer_than(since, world.read_change_tick());

        let records = world.resource::<Records>();
        for (row, &entity) in rows.entities.iter().enumerate() {
            if rows.spawned(row) > save.date || rows.ever_exempt.contains(&row) {
                continue;
            }
            if let Some(record) = records.get(entity) {
                for (kind, _) in record.parts().filter(|(_, kept)| is_new(kept.ticks.changed)) {
                    report.judge(world, kind.id, forgotten_component);
                }
            } else if let Some(found) =
                world.get_entity(entity).ok().filter(|_| rows.scope(row) == Scope::Tracked)
            {
                for id in found.archetype().iter_components() {
                    if found.get_change_ticks_by_id(id).is_some_and(|ticks| is_new(ticks.changed)) {
                        report.judge(world, id, forgotten_component);
                    }
                }
            }
        }
        for (id, holder) in world.resource_entities().iter() {
            let ticks =
                world.get_entity(holder).ok().and_then(|holder| holder.get_change_ticks_by_id(id));
            if ticks.is_some_and(|ticks| is_new(ticks.changed)) {
                report.judge(world, id, forgotten_resource);
            }
        }
        report.search_untracked(world, rows, save, is_new);
        *world.resource_mut() = report;
    }

    /// Looks for the game's registered types on entities that are older than `save`, and in no tree.
    fn search_untracked(
        &mut self,
        world: &World,
        rows: &EntityRows,
        save: Moment,
        is_new: impl Fn(Tick) -> bool,
    ) {
        let catalog = world.resource::<Catalog>();
        let hidden = [world.component_id::<IsResource>(), world.component_id::<LockerEntity>()];
        let shown = world
            .archetypes()
            .iter()
            .filter(|archetype| !hidden.iter().flatten().any(|&id| archetype.contains(id)));
        for archetype in shown {
            for id in archetype.iter_components() {
                let is_registered = catalog
                    .declaration(id)
                    .is_some_and(|declared| declared.column.is_some() && !declared.ignored);
                if !is_registered || self.untracked.contains(&id) {
                    continue;
                }
                let kind = Catalog::get(world, id);
                let is_left_out = |entity: EntityRef| {
                    rows.scope_of(entity.id()) == Scope::Outside
                        && !entity.contains::<CheckpointExempt>()
                        && !save.precedes(world, entity.spawn_tick())
                        && entity
                            .get_change_ticks_by_id(id)
                            .is_some_and(|ticks| is_new(ticks.changed))
                };
                if kind.is_games_own
                    && archetype
                        .entities()
                        .iter()
                        .any(|member| is_left_out(world.entity(member.id())))
                {
                    self.untracked.insert(id);
                    self.found.push(forgotten(&kind, "#[require(CheckpointAware)]".into(), false));
                }
            }
        }
    }

    fn judge(
        &mut self,
        world: &World,
        id: ComponentId,
        verdict: fn(&World, &ComponentType) -> Option<Forgotten>,
    ) {
        if self.settled.insert(id) {
            let kind = Catalog::get(world, id);
            let is_ignored = world
                .resource::<Catalog>()
                .declaration(id)
                .is_some_and(|declared| declared.ignored);
            if !is_ignored && kind.column.is_none() && kind.link_target.is_none() {
                self.found.extend(verdict(world, &kind));
            }
        }
    }
}

/// The parts of text and UI that games change, and that Bevy itself does not.
const RESTYLED: [&str; 6] =
    ["BackgroundColor", "BorderColor", "Text", "Text2d", "TextColor", "TextSpan"];

fn forgotten(kind: &ComponentType, line: String, needs_derive: bool) -> Forgotten {
    Forgotten { name: kind.name.clone(), line, needs_derive, component: kind.name.clone() }
}

fn derives_checkpoint(world: &World, id: ComponentId) -> bool {
    world.components().get_info(id).and_then(|info| info.type_id()).is_some_and(is_derived)
}

fn forgotten_component(world: &World, kind: &ComponentType) -> Option<Forgotten> {
    let name = &kind.name;
    match (kind.owner, &kind.treatment) {
        // The engine writes to nearly all of its other components itself.
        (Owner::Bevy, _) if name == "Sprite" || name == "Visibility" => {
            Some(forgotten(kind, "app.checkpoint_visuals()".into(), false))
        }
        (Owner::Bevy, _) if RESTYLED.contains(&name.as_str()) => {
            Some(forgotten(kind, format!("app.checkpoint_component_with::<{name}, ByEq>()"), false))
        }
        (Owner::Avian, _) if name == "LinearVelocity" => {
            Some(forgotten(kind, "app.add_plugins(CheckpointAvianPlugin)".into(), false))
        }
        (Owner::Rapier, _) if name == "Velocity" => {
            Some(forgotten(kind, "app.checkpoint_component_with::<Velocity, ByEq>()".into(), false))
        }
        (Owner::Game, _) if kind.is_link => {
            Some(forgotten(kind, format!("app.checkpoint_relationship::<{name}>()"), false))
        }
        (Owner::Game, Treatment::Copy) => {
            let line = format!("app.checkpoint_component::<{name}>()");
            Some(forgotten(kind, line, !derives_checkpoint(world, kind.id)))
        }
        _ => None,
    }
}

fn forgotten_resource(world: &World, kind: &ComponentType) -> Option<Forgotten> {
    if derives_checkpoint(world, kind.id) {
        return Some(forgotten(kind, format!("app.checkpoint_resource::<{}>()", kind.name), false));
    }
    if !TypeName(&world.components().get_name(kind.id)?).is(Owner::Bevy, "State") {
        return None;
    }
    // A computed state has no `NextState`, and follows its sources.
    let state = kind.name.strip_prefix("State<")?.strip_suffix('>')?;
    let next = format!("NextState<{state}>");
    let mut resources = world.resource_entities().iter();
    resources.find(|&(id, _)| Catalog::get(world, id).name == next)?;
    let line = format!("app.checkpoint_state::<{state}>()");
    Some(Forgotten { name: state.into(), ..forgotten(kind, line, false) })
}
