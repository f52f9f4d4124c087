//! What a renderer that only reads changes gets to see.

use std::sync::mpsc::{Receiver, channel};

use bevy_app::{AppLabel, SubApp};
use bevy_camera::Camera;
use bevy_camera::visibility::{InheritedVisibility, ViewVisibility};
use bevy_ecs::system::SystemState;

use crate::support::*;

#[derive(AppLabel, Clone, Copy, Debug, Hash, PartialEq, Eq)]
struct Renderer;

/// A game with a sub-app that reports what `extract` reads each frame.
fn rendered<T: Send + 'static>(
    extract: impl FnOnce(&mut World) -> Box<dyn FnMut(&mut World) -> T + Send>,
) -> (App, Receiver<T>) {
    let (mut app, mut renderer, (sender, frames)) = (game(), SubApp::new(), channel());
    let mut extract = extract(app.world_mut());
    renderer.set_extract(move |world, _| sender.send(extract(world)).unwrap());
    app.insert_sub_app(Renderer, renderer);
    app.finish();
    (app, frames)
}

#[test]
fn a_destroyed_light_is_extracted_once_more_as_hidden() {
    let (mut app, frames) = rendered(|world| {
        let mut lights = SystemState::<Query<&ViewVisibility, Changed<ViewVisibility>>>::new(world);
        Box::new(move |world| lights.get(world).unwrap().iter().map(|seen| seen.get()).last())
    });
    let light = app.world_mut().root((ViewVisibility::VISIBLE, InheritedVisibility::VISIBLE));
    app.world_mut().save_checkpoint();
    app.update();
    app.world_mut().destroy(light);
    app.update();
    assert!(!app.world_mut().is_live(light));
    app.update();
    assert_eq!(frames.try_iter().collect::<Vec<_>>(), [Some(true), Some(false), None]);

    app.world_mut().restore();
    assert_eq!(app.world().get(light), Some(&InheritedVisibility::VISIBLE));
    assert_eq!(app.world_mut().all::<Changed<InheritedVisibility>>(), [light]);
}

#[test]
fn a_destroyed_camera_is_extracted_once_more_as_inactive() {
    let (mut app, frames) = rendered(|_| {
        Box::new(|world| world.query::<&Camera>().iter(world).map(|seen| seen.is_active).last())
    });
    let camera = app.world_mut().root(Camera::default());
    app.world_mut().save_checkpoint();
    app.world_mut().destroy(camera);
    app.update();
    app.update();
    app.world_mut().restore();
    app.update();
    assert_eq!(frames.try_iter().collect::<Vec<_>>(), [Some(false), None, Some(true)]);
}
