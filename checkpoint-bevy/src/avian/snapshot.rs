//! A copy of avian's whole solver, and how to put it back.
//!
//! The solver's graphs refer to entities, and to each other, in ways that cannot be edited from
//! outside. So the copy can only replace a solver that has the same entities in it.

use bevy_ecs::archetype::{Archetype, ArchetypeId};
use bevy_ecs::change_detection::ComponentTicks;
use bevy_ecs::component::{ComponentId, Mutable};
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::message::MessageCursor;
use bevy_ecs::prelude::*;
use bevy_transform::prelude::*;
use bevy_transform_interpolation::{RotationEasingState, ScaleEasingState, TranslationEasingState};

use super::avian::collider_tree::{ColliderTreeProxyKey, ColliderTrees, MovedProxies};
use super::avian::collision::collider::EnlargedAabb;
use super::avian::dynamics::integrator::VelocityIntegrationData;
use super::avian::dynamics::joints::joint_graph::{JointComponentId, JointGraphChange};
use super::avian::dynamics::rigid_body::forces::AccumulatedLocalAcceleration;
use super::avian::dynamics::rigid_body::mass_properties::components::RecomputeMassProperties;
use super::avian::dynamics::solver::constraint_graph::{ConstraintGraph, GraphColor};
use super::avian::dynamics::solver::islands::{BodyIslandNode, PhysicsIslands};
use super::avian::dynamics::solver::xpbd::joints::{
    DistanceJointSolverData, FixedJointSolverData, PrismaticJointSolverData,
    RevoluteJointSolverData,
};
use super::avian::prelude::*;
use super::avian::schedule::LastPhysicsTick;
use super::settings;
use super::values::{SavedValues, Saver, Use, saver};
use crate::tracker::extension::Restored;

/// The joint changes that the solver has yet to apply. It follows the solver's own cursor.
#[derive(Resource, Default)]
pub(super) struct UnappliedJointChanges(pub MessageCursor<JointGraphChange>);

type InSolver =
    (Or<(With<RigidBody>, With<ColliderTreeProxyKey>, With<JointComponentId>)>, Allow<Disabled>);

/// A body, a collider or a joint.
#[derive(Clone, Copy, PartialEq)]
struct Member {
    entity: Entity,
    /// Whether it is a body, a collider and a joint, and whether it is in an island.
    roles: (bool, bool, bool, bool),
    collider_of: Option<Entity>,
    /// Whether it has each of the markers that avian puts on and takes off by itself.
    markers: (bool, bool, bool),
    archetype: ArchetypeId,
}

type MemberData = (
    Entity,
    (Has<RigidBody>, Has<ColliderTreeProxyKey>, Has<JointComponentId>, Has<BodyIslandNode>),
    Option<&'static ColliderOf>,
    (Has<Sleeping>, Has<XpbdVelocityProjection>, Has<RecomputeMassProperties>),
    &'static Archetype,
);

/// The queries that a snapshot is taken with.
pub(super) struct SnapshotTaker {
    members: QueryState<MemberData, InSolver>,
    links: Vec<Box<dyn Saver>>,
    values: Vec<Box<dyn Saver>>,
    /// The components with which the game describes its bodies.
    settings: Vec<ComponentId>,
}

pub(super) struct Snapshot {
    /// In the order of their tables.
    members: Vec<Member>,
    pub contacts: ContactGraph,
    constraints: ConstraintGraph,
    joints: JointGraph,
    islands: Option<PhysicsIslands>,
    trees: ColliderTrees,
    moved: MovedProxies,
    contact_changes: Vec<ContactStatusChange>,
    joint_changes: Vec<JointGraphChange>,
    /// The components that tie an entity into the trees and islands.
    links: Vec<Box<dyn SavedValues>>,
    pub values: Vec<Box<dyn SavedValues>>,
}

/// A tuple of components that hold what a joint carries from one step to the next.
pub(super) trait JointData {
    fn add_savers(world: &mut World, savers: &mut Vec<Box<dyn Saver>>);
}

impl JointData for () {
    fn add_savers(_: &mut World, _: &mut Vec<Box<dyn Saver>>) {}
}

impl<T: Component<Mutability = Mutable> + Clone> JointData for (T,) {
    fn add_savers(world: &mut World, savers: &mut Vec<Box<dyn Saver>>) {
        savers.push(motion::<T>(world));
    }
}

fn compared<T: Component<Mutability = Mutable> + Clone + PartialEq>(
    world: &mut World,
) -> Box<dyn Saver> {
    saver::<T, ()>(world, Use::Motion { copy: T::clone, equal: Some(T::eq) })
}

fn motion<T: Component<Mutability = Mutable> + Clone>(world: &mut World) -> Box<dyn Saver> {
    saver::<T, ()>(world, Use::Motion { copy: T::clone, equal: None })
}

fn solver<T: Component<Mutability = Mutable> + Clone>(world: &mut World) -> Box<dyn Saver> {
    saver::<T, ()>(world, Use::Solver(T::clone))
}

impl SnapshotTaker {
    pub fn new(world: &mut World) -> Self {
        let copy_increments = |data: &_| VelocityIntegrationData { ..*data };
        let mut values = vec![
            compared::<Position>(world),
            compared::<Rotation>(world),
            compared::<LinearVelocity>(world),
            compared::<AngularVelocity>(world),
            motion::<SleepTimer>(world),
            motion::<AccumulatedLocalAcceleration>(world),
            saver::<_, ()>(world, Use::Motion { copy: copy_increments, equal: None }),
            motion::<TranslationEasingState>(world),
            motion::<RotationEasingState>(world),
            motion::<ScaleEasingState>(world),
            motion::<FixedJointSolverData>(world),
            motion::<DistanceJointSolverData>(world),
            motion::<PrismaticJointSolverData>(world),
            motion::<RevoluteJointSolverData>(world),
            motion::<JointForces>(world),
            solver::<ColliderAabb>(world),
            solver::<ColliderAabbMargin>(world),
            solver::<EnlargedAabb>(world),
            solver::<ColliderTransform>(world),
            solver::<ColliderMassProperties>(world),
            solver::<ComputedMass>(world),
            solver::<ComputedAngularInertia>(world),
            solver::<ComputedCenterOfMass>(world),
            solver::<BodySizeMetrics>(world),
            solver::<CollidingEntities>(world),
            solver::<RigidBodyColliders>(world),
            saver::<Transform, With<Position>>(world, Use::Pose),
            saver::<GlobalTransform, With<Position>>(world, Use::Pose),
        ];
        super::OwnJointData::add_savers(world, &mut values);
        let settings = settings::add_savers(world, &mut values);
        let links = vec![solver::<ColliderTreeProxyKey>(world), solver::<BodyIslandNode>(world)];
        Self { members: world.query_filtered(), links, values, settings }
    }

    fn members(&mut self, world: &World) -> Vec<Member> {
        let members = self.members.iter(world).map(|(entity, roles, body, markers, archetype)| {
            let collider_of = body.map(|link| link.body);
            Member { entity, roles, collider_of, markers, archetype: archetype.id() }
        });
        members.collect()
    }

    pub fn take(&mut self, world: &mut World) -> Snapshot {
        let constraints = copy_constraints(world);
        let last_step = world.resource::<LastPhysicsTick>().0;
        let mut unapplied = world.resource::<UnappliedJointChanges>().0.clone();
        Snapshot {
            members: self.members(world),
            contacts: world.resource::<ContactGraph>().clone(),
            constraints,
            joints: world.resource::<JointGraph>().clone(),
            islands: world.get_resource().cloned(),
            trees: world.resource::<ColliderTrees>().clone(),
            moved: world.resource::<MovedProxies>().clone(),
            contact_changes: world.resource::<ContactStatusChangeQueue>().0.clone(),
            joint_changes: unapplied.read(world.resource()).copied().collect(),
            links: self.links.iter_mut().map(|it| it.save(world, last_step)).collect(),
            values: self.values.iter_mut().map(|it| it.save(world, last_step)).collect(),
        }
    }

    /// Whether the solver has the same entities as in `snapshot`, and all that the restore has not
    /// put back is still as it was.
    pub fn fits(&mut self, world: &World, snapshot: &Snapshot, restored: &Restored) -> bool {
        let mut present = self.members(world);
        present.sort_unstable_by_key(|member| member.entity);
        let fits = |saved: &Member| {
            let Ok(place) = present.binary_search_by_key(&saved.entity, |it| it.entity) else {
                return false;
            };
            let present = &present[place];
            (present.roles, present.collider_of) == (saved.roles, saved.collider_of)
                && (restored.is_tracked(saved.entity)
                    || present.archetype == saved.archetype
                        && self.is_untouched(world, saved.entity, restored))
        };
        present.len() == snapshot.members.len()
            && snapshot.members.iter().all(fits)
            && snapshot
                .values
                .iter()
                .all(|values| values.is_as_saved_where_untracked(world, restored))
    }

    fn is_untouched(&self, world: &World, entity: Entity, restored: &Restored) -> bool {
        let entity = world.entity(entity);
        let is_old = |ticks: ComponentTicks| !restored.moment.precedes(world, ticks.changed);
        self.settings.iter().filter_map(|&id| entity.get_change_ticks_by_id(id)).all(is_old)
    }

    /// Replaces the solver with a snapshot that [fits](Self::fits).
    pub fn put_back(&mut self, world: &mut World, snapshot: &Snapshot) {
        let last_step = world.resource::<LastPhysicsTick>().0;
        world.resource_mut::<ContactGraph>().clone_from(&snapshot.contacts);
        world.resource_mut::<ConstraintGraph>().clone_from(&snapshot.constraints);
        world.resource_mut::<JointGraph>().clone_from(&snapshot.joints);
        world.resource_mut::<ColliderTrees>().clone_from(&snapshot.trees);
        world.resource_mut::<MovedProxies>().clone_from(&snapshot.moved);
        world.resource_mut::<ContactStatusChangeQueue>().0.clone_from(&snapshot.contact_changes);
        if let Some(islands) = snapshot.islands.clone() {
            world.insert_resource(islands);
        }
        snapshot.links.iter().for_each(|it| it.restore_exactly(world, last_step));
        world.write_message_batch(snapshot.joint_changes.iter().copied());

        // Not sooner: the hooks of `Sleeping` do nothing if the island already agrees with them.
        if self.members(world) != snapshot.members {
            for &Member { entity, markers: (sleeps, is_jointed, recomputes), .. } in
                &snapshot.members
            {
                set_marker(world, entity, sleeps, Sleeping);
                set_marker(world, entity, is_jointed, XpbdVelocityProjection);
                set_marker(world, entity, recomputes, RecomputeMassProperties);
            }
            restore_table_order(world, &snapshot.members);
        }
        snapshot.values.iter().for_each(|it| it.restore_exactly(world, last_step));
    }
}

/// Leaves out the constraints themselves, which are most of it and are made anew in every step.
fn copy_constraints(world: &mut World) -> ConstraintGraph {
    let graph = world.resource_mut::<ConstraintGraph>().into_inner();
    let take = |color: &mut GraphColor| std::mem::take(&mut color.contact_constraints);
    let set_aside: Vec<_> = graph.colors.iter_mut().map(take).collect();
    let copy = graph.clone();
    for (color, constraints) in graph.colors.iter_mut().zip(set_aside) {
        color.contact_constraints = constraints;
    }
    copy
}

fn set_marker<M: Component>(world: &mut World, entity: Entity, on: bool, marker: M) {
    let mut entity = world.entity_mut(entity);
    match (entity.contains::<M>(), on) {
        (false, true) => _ = entity.insert(marker),
        (true, false) => _ = entity.remove::<M>(),
        _ => {}
    }
}

/// Takes an entity to another table for a moment.
#[derive(Component)]
struct Reordering;

/// Puts the entities of each table in their saved order, in which avian solves joints and breaks ties.
///
/// Bevy appends an entity to the table that it moves to. So those from the first that is out of
/// place onwards are moved out, and moved back in order.
fn restore_table_order(world: &mut World, saved: &[Member]) {
    let (mut next_rows, mut disordered) = (Vec::new(), Vec::new());
    for member in saved {
        let location = world.entity(member.entity).location();
        let table = location.table_id.as_usize();
        next_rows.resize(next_rows.len().max(table + 1), Some(0));
        next_rows[table] =
            next_rows[table].filter(|&row| row == location.table_row.index()).map(|row| row + 1);
        if next_rows[table].is_none() {
            disordered.push(member.entity);
        }
    }
    for &entity in &disordered {
        world.entity_mut(entity).insert(Reordering);
    }
    for &entity in &disordered {
        world.entity_mut(entity).remove::<Reordering>();
    }
}
