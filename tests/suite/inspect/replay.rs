//! Deliberately broken games, and their repairs.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasherDefault, DefaultHasher};
use std::rc::{Rc, Weak};

use checkpoint_core::inspect::{
    Divergence, Replay, ReplayError, check_replay, check_replay_by_debug, check_replay_by_eq,
};
use checkpoint_core::{Checkpoint, Convert, History, Pool, Registry, Snapshot};
use fastrand::Rng;

use super::level::Level;

#[track_caller]
fn divergence(result: Result<(), ReplayError>) -> Divergence {
    match result {
        Err(ReplayError::Diverged(divergence)) => divergence,
        other => panic!("expected a divergence, got {other:?}"),
    }
}

#[test]
fn a_sound_game_passes() {
    let step = |level: &mut Level, frame| level.play(&mut Rng::with_seed(frame as u64));
    assert_eq!(check_replay(&mut Level::played(3, 50), 100, step), Ok(()));
}

#[test]
fn a_forgotten_flag_is_named() {
    #[derive(Checkpoint, Default)]
    struct Chest {
        #[checkpoint]
        gold: u32,
        opened: bool,
    }
    #[derive(Checkpoint, Default)]
    struct Game {
        #[checkpoint]
        world: Registry,
        deaths: u32,
    }
    let mut game = Game::default();
    let chest = game.world.spawn(Chest::default());
    let result = check_replay(&mut game, 30, |game, frame| {
        game.deaths += 1;
        if frame == 12 && !game.world[chest].opened {
            game.world[chest] = Chest { gold: 50, opened: true };
        }
    });
    let report = format!("{:?}", result.unwrap_err());
    let expected = "after frame 12, the replay differs from the first run:\n  \
        world[Chest 1].gold: 50 -> 0\n\
        untagged fields that may be the cause: Chest.opened, Game.deaths\n";
    assert!(report.starts_with(expected), "{report}");
}

#[test]
fn an_untagged_counter_that_drives_a_spawn_is_named() {
    #[derive(Checkpoint, Default)]
    struct Turret {
        #[checkpoint]
        shots: Pool<u8>,
        cooldown: u32,
    }
    let found = divergence(check_replay(&mut Turret::default(), 10, |turret, _| {
        turret.cooldown += 1;
        if turret.cooldown % 4 == 0 {
            turret.shots.spawn(9);
        }
    }));
    assert_eq!((found.frame, found.diff.to_string()), (1, "shots[u8 0]: (absent) -> 9\n".into()));
    assert_eq!(found.suspects, ["Turret.cooldown"]);
}

#[test]
fn a_forgotten_rng_is_named_and_a_saved_one_passes() {
    #[derive(Checkpoint)]
    struct Broken {
        #[checkpoint]
        rolls: Vec<u64>,
        rng: Rng,
    }
    let mut game = Broken { rolls: vec![], rng: Rng::with_seed(1) };
    let found = divergence(check_replay(&mut game, 5, |game, _| game.rolls.push(game.rng.u64(..))));
    assert_eq!((found.frame, &*found.diff.changes()[0].path), (0, "rolls[0]"));
    assert_eq!(found.suspects, ["Broken.rng"]);

    struct Seed;
    impl Convert<Rng> for Seed {
        type State = u64;
        fn to_state(rng: &Rng) -> u64 {
            rng.get_seed()
        }
        fn from_state(seed: u64) -> Rng {
            Rng::with_seed(seed)
        }
    }
    #[derive(Checkpoint)]
    #[checkpoint(all)]
    struct Repaired {
        rolls: Vec<u64>,
        #[checkpoint(with = Seed)]
        rng: Rng,
    }
    let mut game = Repaired { rolls: vec![], rng: Rng::with_seed(1) };
    assert_eq!(check_replay(&mut game, 5, |game, _| game.rolls.push(game.rng.u64(..))), Ok(()));
}

/// The map never changes, so a plain restore would leave it in the same order.
#[test]
fn a_dependence_on_hash_map_order_is_found_and_an_ordered_map_passes() {
    fn aim<M: Clone + IntoIterator<Item = (u8, u8)>>(
        (threats, target): &mut (M, u8),
        frame: usize,
    ) {
        if frame == 2 {
            *target = threats.clone().into_iter().next().unwrap().0;
        }
    }
    let threats = || (0..100).map(|enemy| (enemy, 1));
    let found = divergence(check_replay(&mut (HashMap::<_, _>::from_iter(threats()), 0), 5, aim));
    assert_eq!((found.frame, &*found.diff.changes()[0].path), (2, "1"));

    let fixed = HashMap::<_, _, BuildHasherDefault<DefaultHasher>>::from_iter(threats());
    assert_eq!(divergence(check_replay(&mut (fixed, 0), 5, aim)).replay, Replay::ReorderingMaps);

    let mut world = Registry::new();
    let tower = world.spawn((HashMap::<_, _>::from_iter(threats()), 0u8));
    let found =
        divergence(check_replay(&mut world, 5, |world, frame| aim(&mut world[tower], frame)));
    assert_eq!(found.frame, 2);

    assert_eq!(check_replay(&mut (BTreeMap::from_iter(threats()), 0), 5, aim), Ok(()));
}

#[test]
fn a_reset_field_that_matters_is_named_first_and_a_snapshot_never() {
    #[derive(Checkpoint)]
    struct Player {
        #[checkpoint]
        height: u32,
        deaths: u32,
        #[checkpoint(reset)]
        is_grounded: bool,
        _flag: Snapshot<u8>,
        _past: Option<History<u8>>,
    }
    let mut player =
        Player { height: 0, deaths: 0, is_grounded: false, _flag: Snapshot::new(), _past: None };
    let found = divergence(check_replay(&mut player, 5, |player, _| {
        player.deaths += 1;
        player.height += u32::from(player.is_grounded);
        player.is_grounded = true;
    }));
    assert_eq!((found.replay, found.frame), (Replay::RestoringEachFrame, 1));
    assert_eq!(found.suspects, ["Player.is_grounded", "Player.deaths"]);
    assert!(
        found.to_string().contains("`reset` fields that may be the cause: Player.is_grounded\n")
    );
}

#[test]
fn untagged_state_that_is_over_by_the_last_frame_is_found() {
    #[derive(Checkpoint, Default)]
    struct Gun {
        #[checkpoint]
        shots: u32,
        is_hot: bool,
    }
    let found = divergence(check_replay(&mut Gun::default(), 10, |gun, frame| {
        gun.shots += u32::from(frame == 3 && !gun.is_hot);
        gun.is_hot = frame == 3;
    }));
    assert_eq!(
        (found.replay, found.frame, found.suspects),
        (Replay::RollingBackEachFrame, 3, vec!["Gun.is_hot".into()])
    );
}

#[test]
fn play_that_sees_a_held_object_is_found() {
    #[derive(Checkpoint)]
    struct Game(Pool<Torch>, u8, #[checkpoint(skip)] Weak<()>);
    #[derive(Checkpoint)]
    struct Torch(#[checkpoint(skip)] Rc<()>);

    let light = Torch(Rc::new(()));
    let mut game = Game(Pool::new(), 0, Rc::downgrade(&light.0));
    game.0.spawn(light);
    let found = divergence(check_replay(&mut game, 5, |game, frame| {
        game.0.retain(|_| frame < 2);
        game.1 += u8::from(game.2.upgrade().is_some());
    }));
    assert_eq!((found.replay, found.frame), (Replay::WithNoSnapshot, 2));
}

#[test]
fn debug_and_eq_need_no_bytes_and_see_untagged_fields() {
    #[derive(Checkpoint, Clone, Debug, PartialEq)]
    struct Orc {
        #[checkpoint(clone)]
        rng: Rng,
        #[checkpoint]
        grudges: HashMap<(u8, String), char>,
        #[checkpoint(reset)]
        cache: Vec<usize>,
        skin: &'static str,
        anger: u32,
    }
    let orc = Orc {
        rng: Rng::with_seed(1),
        grudges: HashMap::new(),
        cache: vec![],
        skin: "green: {",
        anger: 0,
    };
    let mut orcs = Pool::from_iter([orc]);
    let step = |anger| {
        move |orcs: &mut Pool<Orc>, frame| {
            for mut orc in orcs.values_mut() {
                let enemy = orc.rng.u8(..);
                orc.grudges.insert((enemy, "\"a, b\"".into()), '}');
                orc.cache.push(frame);
                orc.anger += anger;
            }
        }
    };
    assert_eq!(check_replay_by_debug(&mut orcs, 20, step(0)), Ok(()));
    assert_eq!(check_replay_by_eq(&mut orcs, 20, step(0)), Ok(()));

    let found = divergence(check_replay_by_debug(&mut orcs, 20, step(1)));
    assert!(
        found.diff.to_string().ends_with("].anger: 1 -> 21\n") && found.diff.changes().len() == 1,
        "{found}"
    );
    assert_eq!(found.suspects, ["Orc.anger", "Orc.skin", "Orc.cache"]);
    assert_eq!(divergence(check_replay_by_eq(&mut orcs, 20, step(1))).frame, 0);
}
