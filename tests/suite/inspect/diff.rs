use std::collections::HashSet;

use checkpoint_core::inspect::{self, Dump};
use checkpoint_core::{Checkpoint, Place, Pool, Snapshot};

use super::level::{Ai, Cart, Coin, Enemy, Level, Spark};

#[track_caller]
fn assert_changes(level: &mut Level, change: impl FnOnce(&mut Level), expected: &[&str]) {
    let flag = Snapshot::of(level);
    change(level);
    assert_eq!(flag.diff(level).unwrap().to_string().lines().collect::<Vec<_>>(), expected);
}

#[test]
fn a_desync_names_object_type_field_and_both_values() {
    let peer = |timer| {
        let mut level = Level::default();
        (0..16).for_each(|_| _ = level.world.spawn(Cart));
        level.world.spawn(Enemy { ai: Ai::Attack { timer }, ..Enemy::default() });
        level
    };
    let diff = inspect::diff(&peer(0.25), &peer(0.5)).unwrap();
    assert_eq!(diff.to_string(), "world[Enemy 17].ai.Attack.timer: 0.25 -> 0.5\n");
}

#[test]
fn spawns_and_destroys_are_shown() {
    let level = &mut Level::default();
    let spark = level.sparks.spawn(Spark { life: 1, hot: true });
    let replace = |level: &mut Level| {
        level.sparks.destroy(spark);
        level.sparks.spawn(Spark { life: 2, hot: false });
    };
    let expected = [
        "sparks[Spark 0]: Spark { life: 1, hot: true } -> (absent)",
        "sparks[Spark 0v2]: (absent) -> Spark { life: 2, hot: false }",
    ];
    assert_changes(level, replace, &expected);

    let flash = |level: &mut Level| {
        let cart = level.world.spawn(Cart);
        level.world.destroy(cart);
    };
    assert_changes(level, flash, &["world[slot 1]@generation: 0 -> 1"]);
}

#[test]
fn links_order_and_transforms_are_shown() {
    let level = &mut Level::default();
    let cart = level.world.spawn(Cart);
    let [a, b] = [1, 2].map(|value| level.world.spawn_child(cart, Coin(value)));
    assert_changes(
        level,
        |level| level.world.place(b, Place::under(cart).at(0)).unwrap(),
        &["world[Cart 1]@children: [2v1, 3v1] -> [3v1, 2v1]"],
    );
    assert_changes(level, |it| it.world.detach(a).unwrap(), &["world[Coin 2]@parent: 1v1 -> none"]);
    assert_changes(
        level,
        |level| level.world.transform_mut(b).unwrap().position[1] = -0.0,
        &["world[Coin 3]@transform.position[1]: 0.0 -> -0.0"],
    );
    let untrack = |level: &mut Level| _ = level.world.set_tracked(b, false);
    assert_changes(level, untrack, &["world[Coin 3]@tracked: true -> false"]);
}

#[test]
fn maps_are_compared_by_key() {
    let level = &mut Level::default();
    level.flags.extend([("a".into(), 1), ("b".into(), 2), ("c".into(), 3)]);
    let change = |level: &mut Level| {
        level.flags = [("d", 4), ("c", 3), ("b", 5)].map(|(k, v)| (k.into(), v)).into()
    };
    let expected =
        [r#"flags["a"]: 1 -> (absent)"#, r#"flags["b"]: 2 -> 5"#, r#"flags["d"]: (absent) -> 4"#];
    assert_changes(level, change, &expected);

    let set = || Some((0..20).collect::<HashSet<u8>>());
    let [first, second] = [(); 2].map(|()| inspect::diff(&None, &set()).unwrap());
    assert_eq!(first, second);
}

#[test]
fn floats_are_compared_bit_for_bit() {
    assert!(inspect::diff(&f32::NAN, &f32::NAN).unwrap().is_empty());
    let diff = inspect::diff(&f32::from_bits(0x7fc0_0000), &f32::from_bits(0x7fc0_0001)).unwrap();
    assert_eq!(diff.to_string(), "NaN(0x7fc00000) -> NaN(0x7fc00001)\n");
}

#[test]
fn sizes_count_a_recursive_type_once() {
    #[derive(Checkpoint)]
    enum Plan {
        Wait(u16),
        All(Vec<Plan>),
    }
    let plans = Pool::from_iter([Plan::All(vec![Plan::Wait(1), Plan::Wait(2)]), Plan::Wait(3)]);
    let table = Dump::of(&plans).unwrap().sizes().to_string();
    let rows: Vec<_> =
        table.lines().map(|it| it.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    let expected = [
        "bytes values",
        "20 4 Plan",
        "14 .All.0",
        "2 .Wait.0",
        "10 2 (pool)",
        "10 .ids",
        "0 1 Pool<Plan>",
        "30 in all",
    ];
    assert_eq!(rows, expected);
}
