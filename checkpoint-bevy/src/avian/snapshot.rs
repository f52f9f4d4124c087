//! A copy of avian's whole solver, and how to put it back.
//!
//! The solver's graphs refer to entities, and to each other, in ways that cannot be edited from
//! outside. So the copy can only replace a solver that has the same entities in it.

use std::mem::take;

use bevy_ecs::archetype::{Archetype, ArchetypeId};
use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::{ComponentId, Mutable};
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::message::MessageCursor;
use bevy_ecs::prelude::*;
use bevy_transform::prelude::*;
use bevy_transform_interpolation::{RotationEasingState, ScaleEasingState, TranslationEasingState};

use super::avian::collider_tree::{
    ColliderTreeProxy, ColliderTreeProxyKey, ColliderTrees, MovedProxies,
};
use super::avian::collision::collider::EnlargedAabb;
use super::avian::dynamics::integrator::VelocityIntegrationData;
use super::avian::dynamics::joints::joint_graph::{JointComponentId, JointGraphChange};
use super::avian::dynamics::rigid_body::forces::AccumulatedLocalAcceleration;
use super::avian::dynamics::rigid_body::mass_properties::components::RecomputeMassProperties;
use super::avian::dynamics::solver::constraint_graph::ConstraintGraph;
use super::avian::dynamics::solver::islands::{BodyIslandNode, PhysicsIslands};
use super::avian::dynamics::solver::xpbd::joints::{
    DistanceJointSolverData, FixedJointSolverData, PrismaticJointSolverData,
    RevoluteJointSolverData,
};
use super::avian::prelude::*;
use super::avian::schedule::LastPhysicsTick;
use super::contacts::SavedContacts;
use super::order::restore_order;
use super::settings;
use super::values::{SavedValues, Saver, Use, saver};
use crate::common::save::Moment;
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
    /// For the saves that were last put back, oldest first: when that was, and when the save was made.
    /// A setting that was marked as changed then has really been the same since the save.
    put_backs: Vec<(Tick, Tick)>,
}

/// How many of those are remembered. Forgetting one can only cost a restore its exactness.
const MAX_PUT_BACKS: usize = 16;

pub(super) struct Snapshot {
    /// In the order of their tables.
    members: Vec<Member>,
    pub contacts: SavedContacts,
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

impl Snapshot {
    /// avian does not show the sizes of its graphs, so those are worked out from their lengths.
    pub fn bytes(&self) -> usize {
        let values: usize = self.links.iter().chain(&self.values).map(|saved| saved.bytes()).sum();
        let for_each_member =
            size_of::<Member>() + size_of::<ColliderTreeProxy>() + TREE_AND_ISLAND_BYTES;
        values + self.contacts.bytes() + self.members.len() * for_each_member
    }
}

/// A collider's two nodes in a tree, and a body's island, roughly.
const TREE_AND_ISLAND_BYTES: usize = 200;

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
        let mut settings = settings::add_savers(world, &mut values);
        settings.push(world.register_component::<Disabled>());
        let links = vec![solver::<ColliderTreeProxyKey>(world), solver::<BodyIslandNode>(world)];
        Self { members: world.query_filtered(), links, values, settings, put_backs: Vec::new() }
    }

    fn members(&mut self, world: &World) -> Vec<Member> {
        let members = self.members.iter(world).map(|(entity, roles, body, markers, archetype)| {
            let collider_of = body.map(|link| link.body);
            Member { entity, roles, collider_of, markers, archetype: archetype.id() }
        });
        members.collect()
    }

    pub fn take(&mut self, world: &mut World) -> Snapshot {
        let (constraints, trees) = without_scratch(world, |world| {
            (world.resource::<ConstraintGraph>().clone(), world.resource::<ColliderTrees>().clone())
        });
        let last_step = world.resource::<LastPhysicsTick>().0;
        let mut unapplied = world.resource::<UnappliedJointChanges>().0.clone();
        Snapshot {
            members: self.members(world),
            contacts: SavedContacts::new(&mut world.resource_mut()),
            constraints,
            joints: world.resource::<JointGraph>().clone(),
            islands: world.get_resource().cloned(),
            trees,
            moved: world.resource::<MovedProxies>().clone(),
            contact_changes: world.resource::<ContactStatusChangeQueue>().0.clone(),
            joint_changes: unapplied.read(world.resource()).copied().collect(),
            links: self.links.iter_mut().map(|saver| saver.save(world, last_step)).collect(),
            values: self.values.iter_mut().map(|saver| saver.save(world, last_step)).collect(),
        }
    }

    /// Whether the solver has the same entities as in `snapshot`, and all that the restore has not
    /// put back is still as it was.
    pub fn fits(&mut self, world: &World, snapshot: &Snapshot, restored: &Restored) -> bool {
        let mut present = self.members(world);
        present.sort_unstable_by_key(|member| member.entity);
        let fits = |saved: &Member| {
            let Ok(place) = present.binary_search_by_key(&saved.entity, |body| body.entity) else {
                return false;
            };
            let present = &present[place];
            (present.roles, present.collider_of) == (saved.roles, saved.collider_of)
                && (restored.is_tracked(saved.entity) || self.is_untouched(world, saved, restored))
        };
        present.len() == snapshot.members.len()
            && snapshot.members.iter().all(fits)
            && snapshot
                .values
                .iter()
                .all(|values| values.is_as_saved_where_untracked(world, restored))
    }

    /// Whether the game has left the settings of an untracked member alone. It may still be in another
    /// archetype, since avian moves even a static body there by its markers.
    fn is_untouched(&self, world: &World, saved: &Member, restored: &Restored) -> bool {
        let entity = world.entity(saved.entity);
        let then = &world.archetypes()[saved.archetype];
        self.settings.iter().all(|&id| match entity.get_change_ticks_by_id(id) {
            Some(ticks) => {
                let put_back = self.put_backs.iter().find(|(tick, _)| *tick == ticks.changed);
                !restored.moment.precedes(world, put_back.map_or(ticks.changed, |&(_, save)| save))
            }
            None => !then.contains(id),
        })
    }

    /// Replaces the solver with a snapshot that [fits](Self::fits).
    pub fn put_back(&mut self, world: &mut World, snapshot: &Snapshot, save: Moment) {
        let last_step = world.resource::<LastPhysicsTick>().0;
        snapshot.contacts.write_to(&mut world.resource_mut());
        without_scratch(world, |world| {
            world.resource_mut::<ConstraintGraph>().clone_from(&snapshot.constraints);
            world.resource_mut::<ColliderTrees>().clone_from(&snapshot.trees);
        });
        world.resource_mut::<JointGraph>().clone_from(&snapshot.joints);
        world.resource_mut::<MovedProxies>().clone_from(&snapshot.moved);
        world.resource_mut::<ContactStatusChangeQueue>().0.clone_from(&snapshot.contact_changes);
        if let Some(islands) = snapshot.islands.clone() {
            world.insert_resource(islands);
        }
        snapshot.links.iter().for_each(|saved| saved.restore_exactly(world, last_step));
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
            restore_order(world, snapshot.members.iter().map(|member| member.entity));
        }
        world.increment_change_tick();
        snapshot.values.iter().for_each(|saved| saved.restore_exactly(world, last_step));
        self.put_backs.retain(|&(_, other)| other != save.tick);
        self.put_backs.push((world.increment_change_tick(), save.tick));
        self.put_backs.drain(..self.put_backs.len().saturating_sub(MAX_PUT_BACKS));
    }
}

/// Runs `work` with the solver's working memory out of the way. It is most of the constraint graph
/// and much of the trees, and nothing in it outlasts a step.
fn without_scratch<R>(world: &mut World, work: impl FnOnce(&mut World) -> R) -> R {
    let colors = &mut world.resource_mut::<ConstraintGraph>().into_inner().colors;
    let constraints: Vec<_> =
        colors.iter_mut().map(|color| take(&mut color.contact_constraints)).collect();
    let trees = world.resource_mut::<ColliderTrees>().into_inner().iter_trees_mut();
    let workspaces: Vec<_> = trees.map(|tree| take(&mut tree.workspace)).collect();

    let result = work(world);

    let colors = &mut world.resource_mut::<ConstraintGraph>().into_inner().colors;
    for (color, constraints) in colors.iter_mut().zip(constraints) {
        color.contact_constraints = constraints;
    }
    let trees = world.resource_mut::<ColliderTrees>().into_inner().iter_trees_mut();
    for (tree, workspace) in trees.zip(workspaces) {
        tree.workspace = workspace;
    }
    result
}

fn set_marker<M: Component>(world: &mut World, entity: Entity, on: bool, marker: M) {
    let mut entity = world.entity_mut(entity);
    match (entity.contains::<M>(), on) {
        (false, true) => _ = entity.insert(marker),
        (true, false) => _ = entity.remove::<M>(),
        _ => {}
    }
}
