//! Tells the renderer that a destroyed entity is gone.
//!
//! The renderer keeps its own copy of each light, mesh and camera, and reads only changes, through
//! queries that skip destroyed entities. So each one is shown to it once more, as invisible, for
//! the length of one extraction. No system of the game runs in that time.

use bevy_app::{App, First};
use bevy_camera::Camera;
use bevy_camera::visibility::{InheritedVisibility, ViewVisibility};
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;

use crate::Destroyed;

/// The entities destroyed this frame. Present only in an app that has something to extract to.
#[derive(Resource, Default)]
struct Farewells {
    entities: Vec<Entity>,
    /// How many of them have been extracted. They stay until the next frame, for other sub-apps.
    extracted: usize,
}

/// What an entity looked like before it was made invisible for an extraction.
struct Look {
    entity: Entity,
    veil: (Destroyed, Disabled),
    inherited: Option<InheritedVisibility>,
    active: Option<bool>,
}

pub(crate) fn wrap_extraction(app: &mut App) {
    let mut any = false;
    for sub_app in app.sub_apps_mut().sub_apps.values_mut() {
        let Some(mut extract) = sub_app.take_extract() else { continue };
        any = true;
        sub_app.set_extract(move |world, sub_world| {
            let mut farewells = world.resource_mut::<Farewells>();
            farewells.extracted = farewells.entities.len();
            let entities = farewells.entities.clone().into_iter();
            let looks: Vec<_> = entities.filter_map(|entity| show(world, entity)).collect();
            extract(world, sub_world);
            looks.into_iter().for_each(|look| put_away(world, look));
        });
    }
    if any {
        app.init_resource::<Farewells>().add_systems(First, |mut farewells: ResMut<Farewells>| {
            let extracted = std::mem::take(&mut farewells.extracted);
            farewells.entities.drain(..extracted);
        });
    }
}

pub(crate) fn hide(entity: &mut EntityWorldMut) {
    let id = entity.id();
    if (entity.contains::<ViewVisibility>() || entity.contains::<Camera>())
        && let Some(mut farewells) = entity.get_resource_mut::<Farewells>()
    {
        farewells.entities.push(id);
    }
}

/// Has `ViewVisibility` worked out anew, even for an entity that is culled on the GPU.
pub(crate) fn reveal(entity: &mut EntityWorldMut) {
    if let Some(mut inherited) = entity.get_mut::<InheritedVisibility>() {
        inherited.set_changed();
    }
}

/// Both components come off in one step, so the queries of their observers never find the entity.
fn show(world: &mut World, entity: Entity) -> Option<Look> {
    let mut shown = world.get_entity_mut(entity).ok()?;
    let veil = shown.take::<(Destroyed, Disabled)>().filter(|_| shown.is_spawned())?;
    if let Some(mut view) = shown.get_mut::<ViewVisibility>() {
        *view = ViewVisibility::HIDDEN;
    }
    let inherited = (shown.get_mut::<InheritedVisibility>())
        .map(|mut inherited| std::mem::replace(&mut *inherited, InheritedVisibility::HIDDEN));
    let active = shown.get_mut::<Camera>().map(|mut camera| std::mem::take(&mut camera.is_active));
    Some(Look { entity, veil, inherited, active })
}

fn put_away(world: &mut World, look: Look) {
    let Ok(mut entity) = world.get_entity_mut(look.entity) else { return };
    if let Some((mut inherited, was)) = entity.get_mut().zip(look.inherited) {
        *inherited = was;
    }
    if let Some((mut camera, was)) = entity.get_mut::<Camera>().zip(look.active) {
        camera.is_active = was;
    }
    entity.insert(look.veil);
}
