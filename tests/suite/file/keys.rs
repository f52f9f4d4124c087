//! Keys, and telling one level from another.

use checkpoint_core::file::{self, Error};
use checkpoint_core::{AnyId, Checkpoint, Id, Object, Pool, Registry, Snapshot};

/// Spawns an object of the level.
fn spawn_keyed<T: Object + 'static>(world: &mut Registry, key: u8, object: T) -> Id<T> {
    let id = world.spawn(object);
    world.set_key(id, key);
    file::mark_built(world).unwrap();
    id
}

#[derive(Checkpoint)]
struct Ruby(u8);

#[derive(Checkpoint)]
struct Pearl(u8);

#[derive(Checkpoint)]
#[checkpoint(alias = "Ruby", alias = "Pearl")]
struct Gem(u8);

#[test]
fn a_generic_object_keeps_its_record_when_its_argument_is_renamed() {
    #[derive(Checkpoint)]
    struct Pickup<T>(T);
    #[derive(Checkpoint)]
    #[checkpoint(alias = "Pickup")]
    struct Item<T>(T);

    let [mut before, mut after] = [(); 2].map(|()| Registry::new());
    spawn_keyed(&mut before, 1, Pickup(Ruby(9)));
    let (other, gem) =
        (spawn_keyed(&mut after, 1, Item(0u8)), spawn_keyed(&mut after, 1, Item(Gem(0))));
    file::from_bytes(&file::to_bytes(&before).unwrap(), &mut after).unwrap();
    assert_eq!((after[other].0, after[gem].0.0), (0, 9));
}

#[test]
fn types_that_become_one_keep_their_records_unless_their_keys_clash() {
    let save = |pearl_key| {
        let mut world = Registry::new();
        spawn_keyed(&mut world, 1, Ruby(8));
        spawn_keyed(&mut world, pearl_key, Pearl(9));
        file::to_bytes(&world).unwrap()
    };
    let mut after = Registry::new();
    let gems = [3, 2, 1].map(|key| spawn_keyed(&mut after, key, Gem(0)));
    assert!(matches!(file::from_bytes(&save(1), &mut after), Err(Error::Duplicate { .. })));
    file::from_bytes(&save(2), &mut after).unwrap();
    assert_eq!(gems.map(|id| after[id].0), [0, 9, 8]);
}

#[test]
fn a_dead_id_of_a_type_that_is_no_longer_registered_stays_dead_through_patches() {
    type Level = (Option<Id<Ruby>>, Registry);
    let reload = |from: &Level, keys: &[u8]| {
        let mut level = Level::default();
        keys.iter().for_each(|&key| _ = spawn_keyed(&mut level.1, key, Pearl(key)));
        file::from_bytes(&file::to_bytes(from).unwrap(), &mut level).unwrap();
        level
    };
    let mut played = Level::default();
    spawn_keyed(&mut played.1, 1, Pearl(1));
    played.1.register::<Ruby>();
    let ruby = played.1.spawn(Ruby(0));
    played.1.destroy(ruby);
    played.0 = Some(ruby);

    for mut patched in [reload(&played, &[1, 2]), reload(&reload(&played, &[1]), &[1, 2])] {
        (0..9).for_each(|_| _ = patched.1.spawn(Ruby(0)));
        assert!(!patched.1.contains(patched.0.unwrap()));
    }
}

pub fn keyed(keys: &[u8]) -> Pool<u8> {
    let mut pool = Pool::new();
    for &key in keys {
        let id = pool.spawn(key);
        pool.set_key(id, key);
    }
    file::mark_built(&mut pool).unwrap();
    pool
}

#[test]
fn a_file_with_no_key_in_common_is_of_another_level() {
    let bytes = file::to_bytes(&keyed(&[1, 2])).unwrap();
    assert!(matches!(file::from_bytes(&bytes, &mut keyed(&[3, 4])), Err(Error::OtherLevel { .. })));
    let loaded = file::from_bytes(&bytes, &mut keyed(&[2, 3])).unwrap();
    assert_eq!(loaded.dropped_objects, ["[u8 0]"]);
}

#[test]
fn an_any_id_follows_its_object_in_a_pool() {
    let coins = keyed(&[1, 2, 3]);
    let bytes = file::to_bytes(&(coins.ids().next().map(AnyId::from), coins)).unwrap();
    let mut patched = (None::<AnyId>, keyed(&[3, 2, 1]));
    file::from_bytes(&bytes, &mut patched).unwrap();
    assert_eq!(patched.0, patched.1.ids().next_back().map(AnyId::from));
}

#[test]
fn a_load_that_would_lose_the_objects_of_a_patch_is_refused() {
    let unmarked = file::to_bytes(&Pool::from_iter([1u8])).unwrap();
    let mut patched = keyed(&[1, 2]);
    assert!(matches!(file::from_bytes(&unmarked, &mut patched), Err(Error::SavedUnmarked { .. })));
    assert_eq!(patched.len(), 2);

    let marked = file::to_bytes(&keyed(&[1])).unwrap();
    patched.retain(|coin| *coin != 2);
    assert!(matches!(file::from_bytes(&marked, &mut patched), Err(Error::Played { .. })));
}

#[test]
fn a_key_that_comes_after_the_mark_is_named() {
    let mut pool = Pool::from_iter([1u8]);
    file::mark_built(&mut pool).unwrap();
    let id = pool.ids().next().unwrap();
    pool.set_key(id, "late");
    assert!(matches!(file::to_bytes(&pool), Err(Error::LateKey { object }) if object == "[u8 0]"));
    file::mark_built(&mut pool).unwrap();
    assert!(file::to_bytes(&pool).is_ok());
}

#[test]
fn the_key_of_an_object_that_is_gone_can_be_given_again() {
    let mut pool = Pool::new();
    let empty = Snapshot::of(&pool);
    for restores in [true, false, true] {
        let [keyless, id] = [pool.spawn(0u8), pool.spawn(1)];
        pool.set_key(if restores { id } else { keyless }, "door");
        file::mark_built(&mut pool).unwrap();
        if restores { empty.restore(&mut pool).unwrap() } else { pool.clear() }
    }
}

#[test]
fn a_saved_pool_goes_into_only_one_of_todays() {
    #[derive(Checkpoint)]
    #[checkpoint(all)]
    struct Before {
        coins: Pool<u8>,
    }
    #[derive(Checkpoint, Default)]
    #[checkpoint(all, alias = "Before")]
    struct Level {
        #[checkpoint(alias = "coins")]
        gold: Pool<u8>,
        #[checkpoint(alias = "Before.coins")]
        tin: Pool<u8>,
    }
    let bytes = file::to_bytes(&Before { coins: Pool::from_iter([1]) }).unwrap();
    let error = file::from_bytes(&bytes, &mut Level::default()).unwrap_err().to_string();
    assert!(error.contains("both it and `gold`"), "{error}");
}
