//! Makes a new solver, when the saved one does not fit: a body has a new id, or is not tracked.
//!
//! The collider trees and the joint graph are kept, since avian's observers have followed every
//! entity that came and went. The contacts are carried over, so that piles stay at rest and nothing
//! that was touching at the save starts to touch again. Islands are found anew in the next step.

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;

use super::avian::collider_tree::{ColliderTreeProxyKey, MovedProxies};
use super::avian::collision::contact_types::ContactEdgeFlags;
use super::avian::dynamics::joints::joint_graph::{JointComponentId, JointGraphChange};
use super::avian::dynamics::solver::constraint_graph::ConstraintGraph;
use super::avian::dynamics::solver::islands::{BodyIslandNode, PhysicsIslands};
use super::avian::prelude::*;
use super::snapshot::Snapshot;
use crate::tracker::extension::Restored;

pub(super) fn rebuild(world: &mut World, snapshot: &Snapshot, restored: &Restored) {
    let present = std::mem::take(&mut *world.resource_mut::<ContactGraph>());
    world.resource_mut::<ConstraintGraph>().clear();
    world.resource_mut::<ContactStatusChangeQueue>().clear();
    reset_islands(world);
    snapshot.values.iter().for_each(|values| values.restore_motion(world, restored));

    let mut lists = world.query_filtered::<&mut CollidingEntities, Allow<Disabled>>();
    lists.iter_mut(world).for_each(|mut list| list.clear());
    let is_restored =
        |colliders: [Entity; 2]| colliders.iter().any(|&collider| restored.is_tracked(collider));
    let mut saved = ContactGraph::default();
    snapshot.contacts.write_to(&mut saved);
    for pair in pairs(&saved) {
        let colliders =
            [pair.collider1, pair.collider2].map(|collider| restored.present_id(collider));
        if is_restored(colliders) {
            carry_over(world, &saved, pair, colliders);
        }
    }
    for pair in pairs(&present).filter(|pair| !is_restored([pair.collider1, pair.collider2])) {
        carry_over(world, &present, pair, [pair.collider1, pair.collider2]);
    }

    // The broad phase looks only at what has moved, and has to find every other pair again.
    let mut keys = world.query::<&ColliderTreeProxyKey>();
    let keys: Vec<_> =
        keys.iter(world).copied().filter(|&key| key != ColliderTreeProxyKey::PLACEHOLDER).collect();
    let mut moved = world.resource_mut::<MovedProxies>();
    for key in keys {
        moved.insert(key);
    }
    relink_joints(world);
}

fn pairs(graph: &ContactGraph) -> impl Iterator<Item = &ContactPair> {
    graph.active_pairs().iter().chain(graph.sleeping_pairs())
}

/// Wakes every body, alone in an island of its own.
fn reset_islands(world: &mut World) {
    if !world.contains_resource::<PhysicsIslands>() {
        return;
    }
    // avian's hooks and observers do the rest.
    let mut bodies = world.query_filtered::<Entity, (With<BodyIslandNode>, Allow<Disabled>)>();
    let bodies: Vec<_> = bodies.iter(world).collect();
    for &body in &bodies {
        world.entity_mut(body).remove::<BodyIslandNode>();
    }
    world.insert_resource(PhysicsIslands::default());
    for body in bodies {
        world.entity_mut(body).insert(BodyIslandNode::default());
    }
}

/// Whether the solver can move `body`.
fn is_moving(world: &World, body: Entity) -> bool {
    world.get_entity(body).is_ok_and(|body| {
        body.get::<RigidBody>().is_some_and(|kind| !kind.is_static())
            && !body.contains::<RigidBodyDisabled>()
            && !body.contains::<Disabled>()
    })
}

/// Adds `pair`, which is from `source`, to the world's graph as a contact between `colliders`.
fn carry_over(
    world: &mut World,
    source: &ContactGraph,
    pair: &ContactPair,
    colliders: [Entity; 2],
) {
    let is_in_tree = |&collider: &Entity| {
        world
            .get(collider)
            .is_some_and(|&key: &ColliderTreeProxyKey| key != ColliderTreeProxyKey::PLACEHOLDER)
    };
    let Some(old_edge) = source.get_edge_by_id(pair.contact_id) else { return };
    if !colliders.iter().all(is_in_tree) {
        return;
    }
    let [collider1, collider2] = colliders;
    let [body1, body2] =
        colliders.map(|collider| world.get::<ColliderOf>(collider).map(|link| link.body));
    let can_push =
        body1.zip(body2).is_some_and(|(a, b)| is_moving(world, a) || is_moving(world, b));
    let flags = old_edge.flags - ContactEdgeFlags::SLEEPING;
    let edge = ContactEdge { collider1, collider2, body1, body2, flags, ..old_edge.clone() };

    let added = world.resource_mut::<ContactGraph>().add_edge_with(edge, |new| {
        let contact_id = new.contact_id;
        new.clone_from(pair);
        new.contact_id = contact_id;
        [new.collider1, new.collider2] = colliders;
        [new.body1, new.body2] = [body1, body2];
        new.flags
            .set(ContactPairFlags::GENERATE_CONSTRAINTS, pair.generates_constraints() && can_push);
    });
    let Some(contact) = added.filter(|_| pair.is_touching()) else { return };
    if pair.generates_constraints() && can_push {
        let started = ContactStatusChange::StartedGeneratingConstraints(contact);
        world.resource_mut::<ContactStatusChangeQueue>().push(started);
    }
    for [this, other] in [colliders, [collider2, collider1]] {
        if let Some(mut list) = world.get_mut::<CollidingEntities>(this) {
            list.insert(other);
        }
    }
}

/// Has the next step join the islands of each joint's bodies. A joint whose body has a new id has
/// changed, so avian does that for it anyway.
fn relink_joints(world: &mut World) {
    let mut joints = world.query_filtered::<Entity, With<JointComponentId>>();
    let graph = world.resource::<JointGraph>();
    let edges = joints.iter(world).filter_map(|joint| graph.get(joint));
    let linkable = edges.filter(|edge| {
        let bodies = [edge.body1, edge.body2];
        bodies.iter().all(|&body| world.get::<RigidBody>(body).is_some())
            && bodies.iter().any(|&body| is_moving(world, body))
    });
    let changes: Vec<_> = linkable.map(|edge| JointGraphChange::Added(edge.id)).collect();
    world.write_message_batch(changes);
}
