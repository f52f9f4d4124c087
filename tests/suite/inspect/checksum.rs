use std::collections::{HashMap, HashSet};
use std::time::Instant;

use checkpoint_core::inspect::{self, Dump, Error, checksum};
use checkpoint_core::{Checkpoint, Pool, Registry, RestoreError, Snapshot};
use fastrand::Rng;

use super::level::{Cart, Coin, Enemy, Level};

/// Peers compare checksums, so this number must be the same in every run and on every target.
#[test]
fn the_checksum_of_a_known_level_never_changes() {
    let mut level = Level { score: 7, ..Level::default() };
    level.flags.extend([("a".into(), 1), ("b".into(), 2)]);
    level.sparks.spawn(super::level::Spark { life: 3, hot: true });
    let enemy = level.world.spawn(Enemy::default());
    level.world[enemy].loot.insert(-1, Box::new(Some(9)));
    level.world.spawn_child(enemy, Coin(5));
    assert_eq!(checksum(&level), Ok(11_754_273_431_941_867_558));
}

#[test]
fn detours_and_snapshots_leave_no_trace() {
    for seed in 0..60 {
        let (mut straight, mut winding) = (Level::default(), Level::default());
        let (mut rng, mut kept) = (Rng::with_seed(seed), Vec::new());
        for _ in 0..40 {
            let flag = Snapshot::of(&winding);
            (0..rng.u8(..12)).for_each(|_| winding.play(&mut rng));
            kept.push((Snapshot::of(&winding), checksum(&winding)));
            flag.restore(&mut winding).unwrap();
            kept.retain(|_| rng.u8(..8) > 0);

            straight.play(&mut rng.clone());
            winding.play(&mut rng);
            assert_eq!(checksum(&straight), checksum(&winding), "seed {seed}");
            if let Some((snapshot, then)) = rng.choice(&kept) {
                assert_eq!(snapshot.checksum(&winding), *then, "seed {seed}");
            }
        }
        assert_eq!(inspect::diff(&straight, &winding).unwrap().to_string(), "");
    }
}

#[test]
fn the_checksum_changes_exactly_when_the_diff_is_not_empty() {
    let mut outcomes = HashSet::new();
    for seed in 0..40 {
        let (mut level, mut rng) = (Level::default(), Rng::with_seed(seed));
        for _ in 0..80 {
            let flag = Snapshot::of(&level);
            (0..rng.u8(1..3)).for_each(|_| level.play(&mut rng));
            if let Some(id) = level.world.walk().last().filter(|_| rng.u8(..9) == 0) {
                level.world.set_tracked(id, rng.bool());
            }
            let (diff, same) =
                (flag.diff(&level).unwrap(), flag.checksum(&level) == checksum(&level));
            assert_eq!(diff.is_empty(), same, "seed {seed}: {diff}");
            outcomes.insert(same);
        }
    }
    assert_eq!(outcomes.len(), 2);
}

#[test]
fn a_hash_map_counts_by_its_entries_alone() {
    let map =
        |pairs: &[(u8, u8)]| Pool::from_iter([vec![HashMap::<_, _>::from_iter(pairs.to_vec())]]);
    let pairs: Vec<_> = (0..50).map(|key| (key, key % 2)).collect();
    assert_eq!(checksum(&map(&pairs)), checksum(&map(&pairs)));
    assert_ne!(checksum(&map(&[(0, 0), (1, 1)])), checksum(&map(&[(0, 1), (1, 0)])));
}

#[test]
fn objects_with_no_fields_count_by_their_type() {
    #[derive(Checkpoint)]
    struct Crate;
    let (mut carts, mut crates) = (Registry::new(), Registry::new());
    carts.spawn(Cart);
    crates.spawn(Crate);
    assert_ne!(checksum(&carts), checksum(&crates));
}

#[test]
fn a_warm_checksum_allocates_nothing() {
    let level = Level::played(1, 300);
    let flag = Snapshot::of(&level);
    let cold = flag.checksum(&level);
    let counted = allocation_counter::measure(|| assert_eq!(flag.checksum(&level), cold));
    assert_eq!(counted.count_total, 0);
}

#[test]
fn a_field_with_no_bytes_is_refused_by_name_while_it_is_saved() {
    #[derive(Checkpoint)]
    struct Camera {
        #[checkpoint]
        shakes: Vec<(u8, Instant)>,
    }
    let mut world = Registry::new();
    let camera = world.spawn(Camera { shakes: vec![] });
    let refusal = Error::NoBytes { field: "Camera.shakes".into(), kept: "Instant".into() };
    assert_eq!(checksum(&world), Err(refusal.clone()));
    assert_eq!(Dump::of(&world).unwrap_err(), refusal);

    world.set_tracked(camera, false);
    assert!(checksum(&world).is_ok());
    assert!(Dump::of(&world).unwrap().to_string().contains("[Camera 1]: (not tracked)"));
}

#[test]
fn a_snapshot_that_does_not_fit_is_refused() {
    let level = Level::default();
    assert_eq!(Snapshot::new().checksum(&level), Err(RestoreError::Empty.into()));
    let foreign = Snapshot::of(&Level::default());
    assert!(matches!(foreign.diff(&level), Err(Error::Snapshot(RestoreError::Replaced { .. }))));
}
