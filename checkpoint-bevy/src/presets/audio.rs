//! Pauses the sound of a destroyed entity, and resumes it when the entity is back.
//!
//! Without this the sink is dropped, as at a despawn, and Bevy starts the sound afresh.

use bevy_audio::{AudioPlayer, AudioSink, AudioSinkPlayback, SpatialAudioSink};
use bevy_ecs::prelude::*;

use crate::common::engine::Role;
use crate::despawn::catalog::Catalog;
use crate::despawn::keep::Cloneables;
use crate::despawn::ops::{TypedOps, Value, unbox};

struct Paused<S> {
    sink: S,
    was_playing: bool,
}

pub(crate) fn register(world: &mut World) {
    <AudioPlayer>::keep(world);
    register_sink::<AudioSink>(world);
    register_sink::<SpatialAudioSink>(world);
}

fn register_sink<S: Component + AudioSinkPlayback>(world: &mut World) {
    Catalog::declare::<S>(world, |declared| {
        declared.role = Some(Role::Optional);
        declared.typed = Some(TypedOps::moving(pause::<S>, resume::<S>));
    });
}

fn pause<S: Component + AudioSinkPlayback>(entity: &mut EntityWorldMut) -> Option<Value> {
    let sink = entity.take::<S>()?;
    let was_playing = !sink.is_paused();
    sink.pause();
    Some(Box::new(Paused { sink, was_playing }))
}

fn resume<S: Component + AudioSinkPlayback>(entity: &mut EntityWorldMut, value: Value) {
    let Paused { sink, was_playing } = unbox::<Paused<S>>(value);
    if was_playing {
        sink.play();
    }
    entity.insert(sink);
}
