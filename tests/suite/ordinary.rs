//! State as games really keep it: lists, maps, handles and effects.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, DefaultHasher};
use std::net::Ipv4Addr;
use std::rc::Rc;

use checkpoint_core::inspect::{checksum, diff};
use checkpoint_core::{Assets, Checkpoint, History, Pool, Registry, Snapshot, With};
use fastrand::Rng;

use crate::support::reloaded;

type Fixed<K, V> = HashMap<K, V, BuildHasherDefault<DefaultHasher>>;

#[test]
fn a_hash_map_comes_back_in_its_saved_order_and_goes_on_as_a_clone_would() {
    let rng = &mut Rng::with_seed(1);
    let control: Fixed<u32, String> = (0..50).map(|_| (rng.u32(..), "orc".into())).collect();
    let mut state = (control.clone(), Pool::new());
    let id = state.1.spawn(control.clone());
    let (flag, sum) = (Snapshot::of(&state), checksum(&state));
    assert_eq!(flag.checksum(&state), sum);
    for map in [&mut state.0, &mut state.1[id]] {
        map.extend((0..1000).map(|key| (key, String::new())));
    }
    flag.restore(&mut state).unwrap();
    for map in [&mut state.0, &mut state.1[id]] {
        let mut control = control.clone();
        for key in 0..100 {
            assert!(map.iter().eq(&control));
            map.insert(key, String::new());
            control.insert(key, String::new());
        }
    }
}

#[test]
fn a_copied_list_has_the_bytes_of_a_packed_one() {
    #[derive(Checkpoint, Clone, Copy, Debug, PartialEq)]
    enum Shot {
        Spent,
        Flying(f32, Option<u8>),
    }

    let rng = &mut Rng::with_seed(1);
    let mut flag = Snapshot::new();
    for len in [500, 3, 0, 5000, 40] {
        let shot = |_| if rng.bool() { Shot::Spent } else { Shot::Flying(rng.f32(), Some(1)) };
        let saved = (String::from("before"), Vec::from_iter((0..len).map(shot)), 7u8, vec![1u8]);
        for flag in [&mut Snapshot::new(), &mut flag] {
            flag.save(&saved);
            let mut live = (String::new(), vec![Shot::Spent; 100], 0, vec![]);
            assert_eq!(flag.checksum(&live), checksum(&saved));
            flag.restore(&mut live).unwrap();
            assert_eq!(live, saved);
        }
    }
}

#[test]
fn the_budget_counts_the_heap_of_clone_fields_and_destroyed_objects() {
    #[derive(Checkpoint)]
    struct Fog(#[checkpoint(clone)] Vec<Vec<u8>>);
    #[derive(Checkpoint)]
    struct Ship(u8, #[checkpoint(skip)] Option<Box<[u8]>>);

    const BUDGET: usize = 2 << 20;
    let held = allocation_counter::measure(|| {
        let mut state = (Fog(vec![vec![0; 4000]; 10]), Pool::new());
        let mut history = History::with_budget(BUDGET);
        for frame in 0..600 {
            state.0.0[0][0] = frame as u8;
            state.1.clear();
            state.1.spawn(Ship(0, Some(vec![1; 40_000].into())));
            history.record(&state);
        }
        assert!(history.len() > 20);
    });
    assert!(held.bytes_max < BUDGET as u64 * 12 / 10, "{}", held.bytes_max);
}

#[test]
fn a_comparable_clone_field_is_stored_when_it_changes_and_clone_always_every_time() {
    #[derive(Clone)]
    struct Named(u8, &'static str);
    impl PartialEq for Named {
        fn eq(&self, other: &Self) -> bool {
            self.0 == other.0
        }
    }
    #[derive(Checkpoint)]
    struct Level(#[checkpoint(clone)] Vec<u8>, #[checkpoint(clone_always)] Named);

    let mut level = Level(vec![0; 40_000], Named(1, "old"));
    let mut history = History::with_capacity(600);
    for frame in 0..600 {
        level.0[0] = (frame / 200) as u8;
        history.record(&level);
        level.1.1 = "new";
    }
    assert!(history.bytes() < 250_000, "{}", history.bytes());
    for (frame, expected) in [(0, (0, "old")), (1, (0, "new")), (599, (2, "new"))] {
        history.seek(&mut level, frame).unwrap();
        assert_eq!((level.0[0], level.1.1), expected);
    }
}

#[test]
fn a_clone_field_in_a_registry_does_not_wipe_redo() {
    #[derive(Checkpoint)]
    struct Sign(#[checkpoint(clone)] String);

    let (mut world, mut moves) = (Registry::new(), History::with_capacity(10));
    let sign = world.spawn(Sign("left".into()));
    moves.record(&world);
    world[sign].0 = "right".into();
    assert!(moves.record_if_changed(&world));
    moves.rewind(&mut world, 1).unwrap();
    world[sign].0 = "left".into();
    assert!(!moves.record_if_changed(&world));
    moves.forward(&mut world, 1).unwrap();
    assert_eq!(world[sign].0, "right");
}

#[test]
fn an_asset_is_cloned_in_memory_and_found_by_its_key_in_a_file() {
    struct Textures<const ALL: bool>;
    impl<const ALL: bool> Assets<Rc<str>> for Textures<ALL> {
        fn key(texture: &Rc<str>) -> impl AsRef<str> {
            texture
        }
        fn find(key: &str) -> Option<Rc<str>> {
            (ALL || key != "rat").then(|| key.into())
        }
    }
    #[derive(Checkpoint, Debug)]
    struct Enemy<const ALL: bool>(#[checkpoint(asset = Textures<ALL>)] Vec<Rc<str>>);

    let [bat, rat] = ["bat", "rat"].map(Rc::<str>::from);
    let mut enemies = vec![Enemy::<true>(vec![bat.clone(), rat.clone()])];
    let flag = Snapshot::of(&enemies);
    enemies[0].0[0] = rat.clone();
    assert_eq!(flag.diff(&enemies).unwrap().to_string(), "[0].0[0]: \"bat\" -> \"rat\"\n");
    enemies.clear();
    flag.restore(&mut enemies).unwrap();
    assert!(Rc::ptr_eq(&enemies[0].0[0], &bat));

    assert_eq!(reloaded(&enemies, Vec::<Enemy<true>>::new()).unwrap()[0].0, [bat, rat]);
    let error = reloaded(&enemies, Vec::<Enemy<false>>::new()).unwrap_err();
    assert_eq!(
        error.to_string(),
        "`Enemy.0` cannot be loaded: the game has no asset called \"rat\""
    );
    let strict = vec![Enemy::<false>(enemies.remove(0).0)];
    assert!(reloaded(&strict, Vec::<Enemy<false>>::new()).is_err());
}

#[test]
fn effects_rewind_and_stay_out_of_checksums_and_files() {
    #[derive(Checkpoint, Clone, Debug, Default, PartialEq)]
    struct Ship(u8, #[checkpoint(cosmetic)] Vec<Ipv4Addr>);

    let smoking = Ship(1, vec![Ipv4Addr::LOCALHOST]);
    let mut state = (smoking.clone(), Pool::from_iter([smoking.clone()]));
    let (mut history, sum) = (History::with_capacity(10), checksum(&state));
    history.record(&state);
    state.0.1.clear();
    state.1.values_mut().for_each(|mut ship| ship.1.clear());
    assert_eq!(checksum(&state), sum);
    assert!(!history.record_if_changed(&state));
    history.record(&state);
    history.rewind(&mut state, 1).unwrap();
    assert!(state.0 == smoking && state.1.values().eq([&smoking]));
    assert!(diff(&smoking, &Ship(1, vec![])).unwrap().is_empty());
    assert_eq!(reloaded(&smoking, smoking.clone()).unwrap(), Ship(1, vec![]));
}

#[test]
fn a_large_box_is_rebuilt_off_the_stack() {
    let on_a_small_stack = || {
        let mut chunks: Vec<Box<[u8; 1 << 20]>> = vec![vec![7; 1 << 20].try_into().unwrap()];
        let flag = Snapshot::of(&chunks);
        chunks.clear();
        flag.restore(&mut chunks).unwrap();
        chunks[0][99]
    };
    assert_eq!(
        std::thread::Builder::new()
            .stack_size(256 << 10)
            .spawn(on_a_small_stack)
            .unwrap()
            .join()
            .unwrap(),
        7
    );
}

#[test]
fn a_setter_takes_a_foreign_copy_type_as_its_state() {
    struct Socket(Ipv4Addr);
    impl With for Socket {
        type State = Ipv4Addr;
        fn get(socket: &Self) -> Ipv4Addr {
            socket.0
        }
        fn set(socket: &mut Self, address: Ipv4Addr) {
            socket.0 = address;
        }
    }
    #[derive(Checkpoint)]
    struct Peer(#[checkpoint(with = Socket)] Socket);

    let mut peer = Peer(Socket(Ipv4Addr::BROADCAST));
    Snapshot::of(&Peer(Socket(Ipv4Addr::LOCALHOST))).restore(&mut peer).unwrap();
    assert_eq!(peer.0.0, Ipv4Addr::LOCALHOST);
}
