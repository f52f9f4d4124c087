//! What each attribute does.

use std::cell::Cell;

use checkpoint_core::{Checkpoint, Pool, Snapshot, Via, With};

use crate::support::panic_message;

#[derive(Checkpoint, Debug, PartialEq)]
#[checkpoint(after_restore = Self::sum)]
struct Body {
    #[checkpoint]
    r#type: u8,
    #[checkpoint(reset)]
    contacts: Vec<u8>,
    #[checkpoint(reset = Self::STALE)]
    total: i32,
    #[cfg(any())]
    #[checkpoint]
    absent: DoesNotExist,
    #[cfg_attr(all(), checkpoint)]
    mass: u8,
}

impl Body {
    const STALE: i32 = 100;
    const NEW: Self = Self { r#type: 1, contacts: Vec::new(), total: 0, mass: 2 };

    fn sum(&mut self) {
        self.total += i32::from(self.r#type + self.mass);
    }
}

#[test]
fn resets_and_then_hooks_run_in_place_rebuilt_and_untouched_in_a_pool() {
    let mut state =
        (vec![Body::NEW, Body::NEW], Pool::from_iter([Body { contacts: vec![1], ..Body::NEW }]));
    let flag = Snapshot::of(&state);
    state.0 = vec![Body { r#type: 9, contacts: vec![3], total: 9, mass: 9 }];
    flag.restore(&mut state).unwrap();
    assert!(state.0.iter().chain(state.1.values()).eq([&Body { total: 103, ..Body::NEW }; 3]));
}

#[test]
fn an_enum_resets_and_runs_its_hook_once_whichever_variant_was_there() {
    #[derive(Checkpoint, Debug, PartialEq)]
    #[checkpoint(after_restore = count)]
    enum State {
        Asleep,
        Awake(String, #[checkpoint(reset = 5)] u8),
    }

    fn count(state: &mut State) {
        if let State::Awake(_, count) = state {
            *count += 1;
        }
    }

    let flag = Snapshot::of(&State::Awake("a".into(), 0));
    for mut state in [State::Asleep, State::Awake("b".into(), 9)] {
        flag.restore(&mut state).unwrap();
        assert_eq!(state, State::Awake("a".into(), 6));
    }
}

#[test]
fn a_hook_sees_its_pools_restored() {
    #[derive(Checkpoint, Default)]
    #[checkpoint(after_restore = Self::count)]
    struct Level {
        #[checkpoint]
        coins: Pool<u8>,
        left: usize,
    }

    impl Level {
        fn count(&mut self) {
            self.left = self.coins.len();
        }
    }

    let mut level = Level { coins: Pool::from_iter([1, 2]), left: 0 };
    let flag = Snapshot::of(&level);
    level.coins.clear();
    flag.restore(&mut level).unwrap();
    assert_eq!(level.left, 2);
}

#[test]
fn a_global_rng_rewinds_through_a_marker() {
    struct GlobalRng;

    impl Checkpoint for GlobalRng {
        type Codec = Via<Self>;
    }

    impl With for GlobalRng {
        type State = u64;

        fn get(_: &Self) -> u64 {
            fastrand::get_seed()
        }

        fn set(_: &mut Self, seed: u64) {
            fastrand::seed(seed);
        }
    }

    let mut pool = Pool::from_iter([GlobalRng]);
    let flag = Snapshot::of(&pool);
    let rolls = [(); 5].map(|()| fastrand::u64(..));
    flag.restore(&mut pool).unwrap();
    assert_eq!([(); 5].map(|()| fastrand::u64(..)), rolls);
}

#[test]
fn a_getter_runs_once_a_save_and_may_give_heap_data() {
    struct Script(Cell<u32>, String);
    struct Source;

    impl With<Script> for Source {
        type State = String;

        fn get(script: &Script) -> String {
            script.0.update(|reads| reads + 1);
            script.1.clone()
        }

        fn set(script: &mut Script, text: String) {
            script.1 = text;
        }
    }

    #[derive(Checkpoint)]
    struct Npc(#[checkpoint(with = Source)] Script, u8);

    let mut npc = Npc(Script(0.into(), "hi".into()), 1);
    let flag = Snapshot::of(&npc);
    (npc.0.1, npc.1) = ("bye".into(), 2);
    flag.restore(&mut npc).unwrap();
    assert_eq!((npc.0.0.get(), &*npc.0.1, npc.1), (1, "hi", 1));
}

#[test]
fn a_state_keeps_its_own_snapshot_through_a_panic() {
    #[derive(Checkpoint, Default)]
    #[checkpoint(after_restore = Self::fail_once)]
    struct Game {
        #[checkpoint]
        score: u8,
        failed: bool,
        flag: Snapshot<Game>,
    }

    impl Game {
        fn fail_once(&mut self) {
            assert!(std::mem::replace(&mut self.failed, true), "once");
        }
    }

    let mut game = Game::default();
    Snapshot::save_in(&mut game, |game| &mut game.flag);
    assert_eq!(
        panic_message(|| _ = Snapshot::restore_in(&mut game, |game| &mut game.flag)),
        "once"
    );
    game.score = 5;
    assert_eq!(Snapshot::restore_in(&mut game, |game| &mut game.flag), Ok(()));
    assert_eq!(game.score, 0);
}

#[test]
fn what_a_hook_writes_is_in_the_next_save() {
    #[derive(Checkpoint)]
    #[checkpoint(after_restore = Self::pay)]
    struct Lives(u8);

    impl Lives {
        fn pay(&mut self) {
            self.0 -= 1;
        }
    }

    let mut state = ([Lives(9)], Pool::from_iter([Lives(9)]), checkpoint_core::Registry::new());
    let id = state.2.spawn(Lives(9));
    for _ in 0..2 {
        Snapshot::of(&state).restore(&mut state).unwrap();
    }
    assert_eq!([state.0[0].0, state.1.values().next().unwrap().0, state.2[id].0], [7; 3]);
}
