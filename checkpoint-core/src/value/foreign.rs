//! Other crates' types, each behind its feature.

#[cfg(feature = "arrayvec")]
mod arrayvec {
    use ::arrayvec::{ArrayString, ArrayVec};

    use crate::value::Rebuilds;
    use crate::value::list::{List, vec_like};
    use crate::value::text::{Text, Textual};

    vec_like!([T, const N: usize] ArrayVec<T, N>, T, {
        const LIMIT: usize = N;

        fn room(&self) -> usize {
            0
        }
    });
    container! { [const N: usize] ArrayVec<T, N> { T: C + Rebuilds<T> } => List<C>; }
    leaf! { [const N: usize] ArrayString<N> => Text; }

    impl<const N: usize> Textual for ArrayString<N> {
        const LIMIT: usize = N;

        fn from_text(text: &str) -> Self {
            let mut string = Self::new();
            string.push_str(text);
            string
        }
    }
}

#[cfg(feature = "smallvec")]
mod smallvec {
    use ::smallvec::{Array, SmallVec};

    use crate::value::Rebuilds;
    use crate::value::list::{List, vec_like};

    vec_like!([A: Array] SmallVec<A>, A::Item, {
        fn room(&self) -> usize {
            if self.spilled() { self.capacity() } else { 0 }
        }
    });
    container! {
        [const N: usize] SmallVec<[T; N]> { T: C + Rebuilds<T> }
        where [[T; N]: Array<Item = T>] => List<C>;
    }
}

/// A slot map's free list decides its next keys, and only `Clone` can reach it. So the map is
/// cloned, and its values are then saved as anywhere else, for their hooks and shared pointers.
#[cfg(feature = "slotmap")]
mod slotmap {
    use ::slotmap::{DenseSlotMap, Key, SecondaryMap, SlotMap};

    use crate::model::arena::{Reader, Writer};
    use crate::model::shape::{Care, Form, Shape};
    use crate::value::list::Elements;
    use crate::value::{Accepts, AsCopy, Codec, Container, Contains, Known, Rebuilds, whole};
    use crate::{Checkpoint, Whole};

    #[derive(Debug)]
    pub struct Slotted<M, C>(AsCopy<M>, Elements<C>);

    self_contained!([M, C] Slotted<M, C>);
    has_bytes!([M, C] Slotted<M, C>, never for M);

    impl<M, C: Default> Default for Slotted<M, C> {
        fn default() -> Self {
            Self(AsCopy::default(), Elements::default())
        }
    }

    macro_rules! slot_maps {
        ($($map:ident)*) => {$(
            impl<K: Key, V> Known for $map<K, V> {}
            impl<K: Key, V> Container<(K, V)> for $map<K, V> {}
            impl<K: Key, V: Clone, A, C: Rebuilds<V>> Accepts<(A, C)> for $map<K, V> {}

            impl<K: Key, V, A, C> Contains<(A, C)> for $map<K, V> {
                type Codec = Slotted<Self, C>;
            }

            impl<K: Key, V: Whole + Clone> Checkpoint for $map<K, V> {
                type Codec = Slotted<Self, V::Codec>;
            }

            impl<K: Key, V: Clone, C: Codec<V>> Codec<$map<K, V>> for Slotted<$map<K, V>, C> {
                const SIZE: usize = 0;
                const FIXED: bool = false;
                const PLAIN: bool = false;

                fn pack(_: &$map<K, V>, _: &mut [u8]) {}

                fn save(&mut self, map: &$map<K, V>, out: &mut Writer) {
                    self.0.save(map, out);
                    out.add_kept(Self::heap(map));
                    self.1.truncate(map.len());
                    map.values().enumerate().for_each(|(index, value)| self.1.save(index, value, out));
                }

                #[inline]
                fn check(&self, _: Option<&$map<K, V>>) -> Result<(), crate::RestoreError> {
                    self.1.check::<V>()
                }

                fn restore(&self, map: &mut $map<K, V>, record: &[u8], tail: &mut Reader<'_>) {
                    self.0.restore(map, record, tail);
                    for (index, value) in map.values_mut().enumerate() {
                        self.1.with(index, |codec| tail.restore(codec, value));
                    }
                }

                fn rebuild(&self, record: &[u8], tail: &mut Reader<'_>) -> Option<$map<K, V>> {
                    let mut map = whole(self.0.rebuild(record, tail));
                    self.restore(&mut map, record, tail);
                    Some(map)
                }

                fn heap(map: &$map<K, V>) -> usize {
                    map.capacity() * (size_of::<V>() + 4) + crate::value::heap_of_all(map.values(), C::heap)
                }

                fn compare_kept(&mut self, earlier: &mut Self, likeness: &mut crate::model::likeness::Likeness) {
                    self.0.compare_kept(&mut earlier.0, likeness);
                    self.1.compare::<V>(&mut earlier.1, likeness);
                }

                fn pointers(&self, visit: &mut crate::value::VisitPointers<'_>) {
                    self.1.pointers::<V>(visit);
                }

                fn shape() -> &'static Shape {
                    const { &Shape::of::<$map<K, V>>(0, Form::Kept(&[C::shape])).needing(Care::KEPT) }
                }
            }
        )*};
    }

    slot_maps!(SlotMap DenseSlotMap SecondaryMap);
}

#[cfg(feature = "bevy_0_20")]
leaf! {
    [A: bevy_asset::Asset] bevy_asset::Handle<A> => super::AsCopy<Self>;
    [] bevy_asset::UntypedHandle => super::AsCopy<Self>;
}

/// Saved by `Copy`, an `Entity` would have no bytes, and so could not be compared.
#[cfg(feature = "bevy_0_20")]
mod entity {
    use bevy_ecs::entity::Entity;

    use crate::{Convert, Via};

    #[derive(Debug)]
    pub struct EntityBits;

    leaf! { [] Entity => Via<EntityBits, Self>; }

    impl Convert<Entity> for EntityBits {
        type State = u64;
        const PURE: bool = true;
        const IS_LOSSLESS: bool = true;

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

#[cfg(feature = "bevy_0_20")]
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
        const IS_LOSSLESS: bool = true;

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
        const IS_LOSSLESS: bool = true;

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
