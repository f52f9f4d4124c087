//! Silences destroyed entities. A sink plays on another thread, whatever queries can see.

pub(crate) use self::sinks::{resume, silence};

#[cfg(feature = "audio")]
mod sinks {
    use bevy_audio::{AudioSink, AudioSinkPlayback, SpatialAudioSink};
    use bevy_ecs::prelude::*;

    /// On a destroyed entity whose sound was playing.
    #[derive(Component)]
    #[component(storage = "SparseSet")]
    struct Interrupted;

    fn sink<'a>(entity: &'a EntityWorldMut) -> Option<&'a dyn AudioSinkPlayback> {
        let spatial = || entity.get::<SpatialAudioSink>().map(|sink| sink as _);
        entity.get::<AudioSink>().map(|sink| sink as _).or_else(spatial)
    }

    pub fn silence(entity: &mut EntityWorldMut) {
        if let Some(sink) = sink(entity).filter(|sink| !sink.is_paused()) {
            sink.pause();
            entity.insert(Interrupted);
        }
    }

    pub fn resume(entity: &mut EntityWorldMut) {
        if entity.contains::<Interrupted>()
            && let Some(sink) = sink(entity.remove::<Interrupted>())
        {
            sink.play();
        }
    }
}

/// Depending on `bevy_audio` would link every user to the system's sound library, so by default
/// the sinks are known only by name.
#[cfg(not(feature = "audio"))]
mod sinks {
    use bevy_ecs::prelude::*;

    const SINKS: [&str; 2] =
        ["bevy_audio::sinks::AudioSink", "bevy_audio::sinks::SpatialAudioSink"];

    /// Drops the sink, which stops its sound.
    pub fn silence(entity: &mut EntityWorldMut) {
        let components = entity.world().components();
        let is_sink = |&id: &_| components.get_name(id).is_some_and(|name| SINKS.contains(&&*name));
        if let Some(sink) = entity.archetype().components().iter().copied().find(is_sink) {
            entity.remove_by_id(sink);
        }
    }

    /// Bevy itself starts a player that has no sink.
    pub fn resume(_: &mut EntityWorldMut) {}
}
