//! What a history offers beyond the model test.

use std::collections::HashSet;

use checkpoint_core::{Checkpoint, History, Pool, Registry, RestoreError, Snapshot};
use fastrand::Rng;

use crate::support::{Sprite, Sprites, panic_message};

#[derive(Checkpoint, Clone, Debug, Default, PartialEq)]
#[checkpoint(all)]
struct Board {
    odd: u8,
    bodies: Vec<(bool, [f32; 2])>,
    name: String,
    #[checkpoint(clone)]
    rare: Option<Box<u8>>,
}

impl Board {
    fn play(&mut self, rng: &mut Rng) {
        for (index, (moving, [x, y])) in self.bodies.iter_mut().enumerate() {
            *moving ^= rng.u8(..50) == 0;
            if *moving {
                (*x, *y) = (*x + 0.37, if index % 3 == 0 { rng.f32() } else { *y - *x / 64.0 });
            }
        }
        match rng.u8(..60) {
            0 => self.bodies.resize(rng.usize(..200), (true, [1.0; 2])),
            1 => self.name = "x".repeat(rng.usize(..9)),
            2 => self.rare = rng.bool().then(|| rng.u8(..).into()),
            _ => self.odd = self.odd.wrapping_add(1),
        }
    }
}

/// Long enough for key frames, many blocks and eviction.
#[test]
fn any_frame_of_a_long_history_is_exact() {
    let (mut rng, mut history, mut frames) =
        (Rng::with_seed(1), History::with_capacity(2500), Vec::new());
    let mut state = (Board::default(), Pool::from_iter([[0f32; 3]; 100]));
    let copy = |state: &(Board, Pool<[f32; 3]>)| {
        (state.0.clone(), state.1.values().copied().collect::<Vec<_>>())
    };
    for _ in 0..6000 {
        state.0.play(&mut rng);
        state.1.values_mut().step_by(rng.usize(1..3)).for_each(|mut body| body[1] += 0.1);
        history.record(&state);
        frames.push(copy(&state));
        if rng.u8(..100) == 0 {
            let (first, near) =
                (frames.len() - history.len(), history.len().saturating_sub(rng.usize(1..60)));
            for index in [rng.usize(..history.len()), rng.usize(..history.len()), near] {
                history.seek(&mut state, index).unwrap();
                assert_eq!(copy(&state), frames[first + index]);
            }
            frames.truncate(first + near + 1);
        }
    }
    assert!(frames.len() > history.len());
}

#[test]
fn going_too_far_changes_nothing() {
    let (mut history, mut state) = (History::with_capacity(3), 0);
    assert_eq!(history.rewind(&mut state, 0), Err(RestoreError::Empty));
    (1..=5).for_each(|frame| history.record(&frame));
    assert_eq!(history.rewind(&mut state, 3), Err(RestoreError::OutOfRange { asked: 3, limit: 2 }));
    assert_eq!(
        history.forward(&mut state, 1),
        Err(RestoreError::OutOfRange { asked: 1, limit: 0 })
    );
    assert_eq!((state, history.position()), (0, 2));
    assert_eq!(history.rewind(&mut state, 2).map(|()| state), Ok(3));
}

#[test]
fn another_level_is_refused_and_then_starts_a_new_history() {
    let (mut history, mut pool) = (History::with_capacity(9), Pool::from_iter([1]));
    (0..3).for_each(|_| history.record(&pool));
    pool = Pool::from_iter([2]);
    assert!(matches!(history.rewind(&mut pool, 1), Err(RestoreError::Replaced { .. })));
    history.record(&pool);
    assert_eq!((history.len(), history.rewind(&mut pool, 0)), (1, Ok(())));
}

#[test]
fn only_real_changes_are_undo_steps() {
    let (mut history, mut world) = (History::with_capacity(9), Registry::new());
    let (a, b) = (world.spawn(1u8), world.spawn(2u8));
    let changes: [&dyn Fn(&mut Registry); 5] = [
        &|world| world[a] = 9,
        &|world| world.transform_mut(b).unwrap().position[2] = 1.0,
        &|world| world.set_parent(a, b).unwrap(),
        &|world| _ = world.spawn("a new type".to_owned()),
        &|world| _ = world.destroy(b),
    ];
    assert!(history.record_if_changed(&world));
    for change in changes {
        world.iter_mut::<u8>().for_each(|(_, mut value)| *value += 0);
        assert!(!history.record_if_changed(&world));
        change(&mut world);
        assert!(history.record_if_changed(&world));
    }
    history.rewind(&mut world, 5).unwrap();
    assert!(!history.record_if_changed(&world));
    assert_eq!((history.len(), world[a], world.len()), (6, 1, 2));
}

#[test]
fn the_budget_counts_destroyed_objects_but_not_those_of_a_pinned_snapshot() {
    #[derive(Checkpoint)]
    struct Heavy {
        #[checkpoint(skip)]
        _cargo: (Sprite, [u8; 1000]),
    }

    let sprites = Sprites::default();
    let heavy = || Heavy { _cargo: (sprites.load(), [0; 1000]) };
    let (mut pool, mut history): (Pool<_>, _) =
        ((0..500).map(|_| heavy()).collect(), History::with_budget(100_000));
    let pinned = Snapshot::of(&pool);
    for _ in 0..1000 {
        pool.clear();
        pool.spawn(heavy());
        history.record(&pool);
        assert!(history.bytes() <= 100_000);
    }
    assert!((30..100).contains(&history.len()), "{history:?}");
    assert_eq!(sprites.loaded().len(), 500 + history.len());
    pinned.restore(&mut pool).unwrap();
    assert_eq!(pool.len(), 500);
}

#[test]
fn a_rewind_that_panics_leaves_the_frames_sound() {
    #[derive(Checkpoint)]
    #[checkpoint(after_restore = Self::fail_if_told)]
    struct Counter(u32, #[checkpoint(skip)] bool);

    impl Counter {
        fn fail_if_told(&mut self) {
            assert!(!std::mem::take(&mut self.1), "told");
        }
    }

    let (mut pool, mut history) = (Pool::new(), History::with_capacity(9));
    let id = pool.spawn(Counter(0, false));
    for frame in 0..7 {
        if frame == 4 {
            pool[id].1 = true;
            assert_eq!(panic_message(|| _ = history.rewind(&mut pool, 2)), "told");
        }
        pool[id].0 = frame * frame;
        history.record(&pool);
    }
    for frame in 0..7 {
        history.seek(&mut pool, frame as usize).unwrap();
        assert_eq!(pool[id].0, frame * frame);
    }
}

#[test]
fn the_order_of_a_hash_set_is_not_a_move() {
    let mut state =
        (HashSet::<u32>::from_iter(0..25), Pool::from_iter([HashSet::<u32>::from_iter(0..25)]));
    let mut history = History::with_capacity(99);
    for step in 0..20 {
        for boxes in [&mut state.0, &mut state.1.values_mut().next().unwrap()] {
            boxes.remove(&step);
            boxes.insert(step + 25);
        }
        assert!(history.record_if_changed(&state));
    }
    for _ in 1..20 {
        history.rewind(&mut state, 1).unwrap();
        state.0 = state.0.drain().collect();
        state.1.values_mut().for_each(|mut boxes| *boxes = boxes.drain().collect());
        assert!(!history.record_if_changed(&state));
    }
}

#[test]
fn a_change_that_cannot_be_seen_is_recorded() {
    #[derive(Checkpoint)]
    struct Sly(#[checkpoint(clone)] std::cell::Cell<u8>);

    let (mut world, mut history) = (Registry::new(), History::with_capacity(9));
    let id = world.spawn(Sly(0.into()));
    history.record(&world);
    world[id].0.set(1);
    assert!(history.record_if_changed(&world));
}

#[test]
fn the_budget_recovers_from_a_burst() {
    let (mut state, mut history) =
        ((Vec::new(), Pool::new(), Registry::new()), History::with_budget(300_000));
    let mut frames = Vec::new();
    for frame in 0..3000u32 {
        let count = if frame % 1000 == 100 { 6000 } else { 3 + frame % 3 };
        state.0 = vec![[frame; 16]; count as usize];
        state.1.clear();
        state.2.clear();
        state.1.extend(state.0.iter().map(|_| frame.to_string()));
        state.0.iter().for_each(|&value| _ = state.2.spawn(value));
        history.record(&state);
        frames.push(state.0.clone());
        if frame % 50 == 49 {
            for index in [0, history.len() - 1] {
                history.seek(&mut state, index).unwrap();
                let expected = &frames[frames.len() - history.len() + index];
                assert_eq!(&state.0, expected);
                assert!(
                    state.1.values().cloned().eq(expected.iter().map(|value| value[0].to_string()))
                );
                assert!(state.2.iter::<[u32; 16]>().map(|(_, value)| value).eq(expected));
            }
        }
    }
    assert!(history.bytes() <= 300_000 && history.len() > 15, "{history:?}");
}
