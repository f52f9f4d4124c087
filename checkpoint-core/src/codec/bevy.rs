//! Bevy's types, each behind the feature named after its crate.

#[cfg(feature = "bevy_asset")]
leaf! {
    [A: bevy_asset::Asset] bevy_asset::Handle<A> => super::AsCopy<Self>;
    [] bevy_asset::UntypedHandle => super::AsCopy<Self>;
}

/// Saved by `Copy`, an `Entity` would have no bytes, and so could not be compared.
#[cfg(feature = "bevy_ecs")]
mod entity {
    use bevy_ecs::entity::Entity;

    use crate::{Convert, Via};

    #[derive(Debug)]
    pub struct Bits;

    leaf! { [] Entity => Via<Bits, Self>; }

    impl Convert<Entity> for Bits {
        type State = u64;
        const PURE: bool = true;

        #[inline]
        fn to_state(entity: &Entity) -> u64 {
            entity.to_bits()
        }

        #[inline]
        fn from_state(bits: u64) -> Entity {
            Entity::try_from_bits(bits).unwrap_or(Entity::PLACEHOLDER)
        }
    }
}

#[cfg(feature = "bevy_time")]
mod time {
    use core::time::Duration;

    use bevy_time::{Stopwatch, Timer, TimerMode};

    use crate::{Checkpoint, Convert, Via};

    leaf! {
        [] Stopwatch => Via<StopwatchState, Self>;
        [] Timer => Via<TimerState, Self>;
    }

    #[derive(Checkpoint, Debug)]
    #[checkpoint(all)]
    pub struct StopwatchState {
        elapsed: Duration,
        paused: bool,
    }

    impl Convert<Stopwatch> for StopwatchState {
        type State = Self;
        const PURE: bool = true;

        #[inline]
        fn to_state(stopwatch: &Stopwatch) -> Self {
            Self { elapsed: stopwatch.elapsed(), paused: stopwatch.is_paused() }
        }

        #[inline]
        fn from_state(state: Self) -> Stopwatch {
            let mut stopwatch = Stopwatch::new();
            stopwatch.set_elapsed(state.elapsed);
            if state.paused {
                stopwatch.pause();
            }
            stopwatch
        }
    }

    #[derive(Checkpoint, Debug)]
    #[checkpoint(all)]
    pub struct TimerState {
        elapsed: Duration,
        duration: Duration,
        paused: bool,
        repeating: bool,
        finished: bool,
        times_finished_this_tick: u32,
    }

    impl Convert<Timer> for TimerState {
        type State = Self;
        const PURE: bool = true;

        #[inline]
        fn to_state(timer: &Timer) -> Self {
            Self {
                elapsed: timer.elapsed(),
                duration: timer.duration(),
                paused: timer.is_paused(),
                repeating: timer.mode() == TimerMode::Repeating,
                finished: timer.is_finished(),
                times_finished_this_tick: timer.times_finished_this_tick(),
            }
        }

        /// Only `tick` writes whether and how often a timer has finished. So a timer of one
        /// nanosecond is ticked into that condition, and then given the saved settings.
        #[inline]
        fn from_state(state: Self) -> Timer {
            let mut timer = Timer::new(Duration::from_nanos(1), TimerMode::Repeating);
            if state.finished {
                timer.tick(Duration::from_nanos(state.times_finished_this_tick.max(1).into()));
            }
            if !state.repeating {
                timer.set_mode(TimerMode::Once);
            }
            if state.times_finished_this_tick == 0 {
                timer.tick(Duration::ZERO);
            }
            timer.set_duration(state.duration);
            timer.set_elapsed(state.elapsed);
            if state.paused {
                timer.pause();
            }
            timer
        }
    }
}
