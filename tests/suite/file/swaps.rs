//! Objects with no keys that a patch swaps must not get each other's records.

use std::collections::HashMap;

use checkpoint_core::file::{self, Error};
use checkpoint_core::{AnyId, Checkpoint, Object, Pool, Portable, Registry};

fn load<T: Portable>(mut before: T, mut after: T) -> Result<(), Error> {
    file::mark_built(&mut before)?;
    file::from_bytes(&file::to_bytes(&before)?, &mut after).map(drop)
}

/// The same two load, and so do two alike that are retuned; swapped, they are refused.
#[track_caller]
fn assert_told_apart<T: Object + Portable>(a: impl Fn() -> T, b: impl Fn() -> T)
where
    Pool<T>: Portable,
{
    let pool = Pool::from_iter;
    load(pool([a(), b()]), pool([a(), b()])).unwrap();
    load(pool([a(), a()]), pool([b(), b()])).unwrap();
    let swapped = load(pool([a(), b()]), pool([b(), a()]));
    assert!(matches!(swapped, Err(Error::LevelChanged { .. })), "{swapped:?}");
}

#[derive(Checkpoint)]
enum Door {
    Red,
    Blue,
    Locked { code: u16 },
}

#[test]
fn variants_and_their_fields_tell_objects_apart() {
    assert_told_apart(|| Door::Red, || Door::Blue);
    assert_told_apart(|| None, || Some(0u8));
    assert_told_apart(|| Door::Locked { code: 1 }, || Door::Locked { code: 2 });
}

#[test]
fn containers_tell_objects_apart() {
    assert_told_apart(|| vec![1u8, 2], || vec![2, 1]);
    assert_told_apart(|| vec![(); 1], || vec![(); 2]);
    assert_told_apart(|| vec![Door::Red, Door::Blue], || vec![Door::Blue, Door::Red]);
    assert_told_apart(|| vec![vec![1u8], vec![]], || vec![vec![], vec![1]]);
    let map = |shift: u8| move || (0..20u8).map(|key| (key, (key + shift) % 20)).collect();
    assert_told_apart::<HashMap<u8, u8>>(map(0), map(1));
    let array = |one| move || std::array::from_fn::<_, 40, _>(|index| index == one);
    assert_told_apart(array(30), array(31));
}

#[test]
fn parents_of_different_types_tell_their_children_apart() {
    let build = |swapped: bool| {
        let mut world = Registry::new();
        let mut parents: [AnyId; 2] = [world.spawn(1u8).into(), world.spawn(1u16).into()];
        parents.rotate_left(swapped.into());
        parents.into_iter().for_each(|parent| _ = world.spawn_child(parent, true));
        world
    };
    load(build(false), build(false)).unwrap();
    assert!(matches!(load(build(false), build(true)), Err(Error::LevelChanged { .. })));
}
