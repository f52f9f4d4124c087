//! Pools and registries, loaded over the same level and over changed ones.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use checkpoint_core::file::{self, Error, Format};
use checkpoint_core::inspect::{self, checksum};
use checkpoint_core::{AnyId, Checkpoint, Event, History, Id, Pool, Registry, Snapshot, Transform};
use fastrand::Rng;

use super::world::{Bullet, Coin, Enemy, World};
use crate::support::{Sprite, Sprites};

const ASSETS: [u32; 12] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11];

fn played(keyed: bool, rng: &mut Rng) -> World {
    let mut world = World::build(&ASSETS, keyed);
    (0..rng.u8(..60)).for_each(|_| world.play(rng));
    world
}

fn load(from: &World, over: &mut World) -> Result<(), Error> {
    World::format().from_bytes(&from.to_bytes(), over).map(drop)
}

#[test]
fn play_goes_on_from_a_load_exactly_as_from_the_save() {
    for seed in 0..150 {
        let (mut rng, keyed) = (Rng::with_seed(seed), seed % 2 == 0);
        let mut straight = played(keyed, &mut rng);
        let mut resumed = World::build(&ASSETS, keyed);
        load(&straight, &mut resumed).unwrap();
        for step in 0..30 {
            assert_eq!(resumed.describe(), straight.describe(), "seed {seed}");
            assert_eq!(checksum(&resumed), checksum(&straight), "seed {seed}");
            straight.play(&mut rng.clone());
            resumed.play(&mut rng);
            if step % 10 == 0 {
                let quit = std::mem::replace(&mut resumed, World::build(&ASSETS, keyed));
                load(&quit, &mut resumed).unwrap();
            }
        }
    }
}

#[test]
fn an_earlier_checkpoint_is_written_without_disturbing_play() {
    for seed in 0..30 {
        let mut rng = Rng::with_seed(seed);
        let mut world = played(false, &mut rng);
        let (flag, then) = (Snapshot::of(&world), world.describe());
        (0..20).for_each(|_| world.play(&mut rng));
        let (later, now, events) =
            (Snapshot::of(&world), world.describe(), world.scene.subscribe());

        let capture = World::format().capture_snapshot(&flag, &world).unwrap();
        assert_eq!((world.describe(), events.drain().count()), (now.clone(), 0));
        (0..5).for_each(|_| world.play(&mut rng));
        later.restore(&mut world).unwrap();
        assert_eq!(world.describe(), now);

        let bytes = std::thread::spawn(|| capture.into_bytes()).join().unwrap().unwrap();
        let mut fresh = World::build(&ASSETS, false);
        World::format().from_bytes(&bytes, &mut fresh).unwrap();
        assert_eq!(fresh.describe(), then);
    }
}

/// Each object's fields and place, with every id replaced by the name of its live target.
fn by_name(world: &World, known: &dyn Fn(u32) -> bool) -> BTreeMap<(&'static str, u32), String> {
    let coin = |id: Id<Coin>| world.coins.get(id).map(|coin| coin.asset).filter(|&it| known(it));
    let name = |id: AnyId| world.name(id).filter(|&it| known(it));
    let coins = world.coins.values().map(|it| (("coin", it.asset), it.value.to_string()));
    let sparks = world.sparks.values().map(|it| (("spark", it.0), format!("{:?}", it.1.map(coin))));
    let objects = world.scene.walk().map(|id| {
        let fields = world.scene.downcast::<Enemy>(id).map(|id| &world.scene[id]).map(|enemy| {
            let bag: Vec<_> = enemy.bag.iter().map(|&id| coin(id)).collect();
            (enemy.serial, enemy.target.map(name), bag)
        });
        let children: Vec<_> = world.scene.children(id).filter_map(name).collect();
        let place = (world.scene.parent(id).map(name), world.scene.transform(id), children);
        (("object", world.name(id).unwrap()), format!("{fields:?} {place:?}"))
    });
    coins.chain(sparks).chain(objects).filter(|((_, name), _)| known(*name)).collect()
}

#[test]
fn with_keys_a_save_survives_added_removed_and_reordered_objects() {
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let before = played(true, &mut rng);
        // Removing a parent has a test of its own.
        let is_parent = |asset| {
            before
                .scene
                .walk()
                .any(|id| before.name(id) == Some(asset) && before.scene.children(id).count() > 0)
        };
        let mut assets: Vec<_> =
            ASSETS.into_iter().filter(|&it| is_parent(it) || rng.u8(..5) > 0).collect();
        let kept = assets.clone();
        assets.extend([100, 101, 400]);
        rng.shuffle(&mut assets);

        let mut after = World::build(&assets, true);
        let ids: Vec<_> =
            after.scene.iter::<Enemy>().map(|(id, enemy)| (id, enemy.asset)).collect();
        let added = |name| (100..1000).contains(&name);
        let new_objects = by_name(&after, &added);
        load(&before, &mut after).unwrap();

        let common = |name| name >= 1000 || kept.contains(&name);
        assert_eq!(by_name(&after, &|it| !added(it)), by_name(&before, &common), "seed {seed}");
        assert_eq!(by_name(&after, &added), new_objects, "seed {seed}");
        (0..30).for_each(|_| after.play(&mut rng));
        for (id, asset) in ids {
            assert!(after.name(id.into()).is_none_or(|name| name == asset), "seed {seed}");
        }

        let mut again = World::build(&assets, true);
        load(&after, &mut again).unwrap();
        assert_eq!(again.describe(), after.describe(), "seed {seed}");
    }
}

#[test]
fn what_hung_from_a_removed_object_goes_or_stays_where_it_was_built() {
    let find = |world: &World, name| world.scene.walk().find(|&id| world.name(id) == Some(name));
    let mut before = World::build(&[1, 2, 4, 8], true);
    let [removed, carried, collected] = [1, 8, 2].map(|name| find(&before, name).unwrap());
    before.scene.set_parent(carried, removed).unwrap();
    before.scene.spawn_child(removed, Bullet(1000));
    before.scene.destroy(collected);

    let mut after = World::build(&[2, 8, 9, 4], true);
    load(&before, &mut after).unwrap();
    let place = |id| (after.name(id), after.scene.transform(id).unwrap().position[0]);
    assert!(after.scene.roots().map(place).eq([(Some(4), 4.0), (Some(8), 10.0)]));
    assert_eq!(after.scene.len(), 2);
}

#[test]
fn without_keys_a_changed_level_is_refused() {
    let mut before = World::build(&[1, 2, 3], false);
    before.coins.retain(|coin| coin.asset != 3);
    for assets in [&[1, 2][..], &[1, 2, 3, 4], &[2, 1, 3], &[1, 2, 9]] {
        let mut after = World::build(assets, false);
        let built = after.describe();
        let error = load(&before, &mut after).unwrap_err();
        assert!(
            matches!(&error, Error::LevelChanged { collection, .. } if collection == "coins"),
            "{error}"
        );
        assert_eq!(after.describe(), built);
    }
}

#[test]
fn without_keys_objects_are_told_apart_by_place_and_parent() {
    let build = |swapped: bool, moved: bool| {
        let mut world = Registry::new();
        let mut carts = [0, 1].map(|key| world.spawn(key));
        carts.iter().zip(["a", "b"]).for_each(|(&cart, key)| _ = world.set_key(cart, key));
        carts.rotate_left(swapped.into());
        for (cart, x) in carts.into_iter().zip([1.0, if moved { 3.0 } else { 2.0 }]) {
            world.spawn_child_at(cart, Transform::at([x, 0.0, 0.0]), ());
        }
        file::mark_built(&mut world).unwrap();
        world
    };
    let bytes = file::to_bytes(&build(false, false)).unwrap();
    let refusal = |mut world| file::from_bytes(&bytes, &mut world).unwrap_err().to_string();
    assert!(refusal(build(true, false)).contains("another `parent`"));
    assert!(refusal(build(false, true)).contains("another `Transform.position`"));
}

#[test]
fn snapshots_histories_and_subscribers_outlive_a_load() {
    for seed in 0..80 {
        let mut rng = Rng::with_seed(seed);
        let saved = played(true, &mut rng);
        let mut assets = ASSETS;
        assets.rotate_left(seed as usize % 2);
        let mut world = World::build(&assets, true);
        (0..3).for_each(|serial| _ = world.scene.spawn(Bullet(serial)));
        let mut history = History::with_capacity(4);
        history.record(&world);
        let (flag, then, events) =
            (Snapshot::of(&world), world.describe(), world.scene.subscribe());
        let mut index = BTreeSet::from_iter(world.scene.walk());
        let stray =
            world.scene.iter::<Bullet>().next().and_then(|(id, _)| world.scene.watch(id)).unwrap();

        load(&saved, &mut world).unwrap();
        assert_eq!(world.scene.resolve(stray), None);
        for event in events.drain() {
            match event {
                Event::Destroyed(id) => assert!(index.remove(&id)),
                Event::Spawned(id) | Event::Changed(id) => {
                    assert_eq!(index.insert(id), event == Event::Spawned(id));
                    assert!(world.scene.parent(id).is_none_or(|parent| index.contains(&parent)));
                }
                _ => panic!("{event:?}"),
            }
        }
        assert_eq!(index, BTreeSet::from_iter(world.scene.walk()));

        let (loaded, now) = (Snapshot::of(&world), world.describe());
        history.record(&world);
        flag.restore(&mut world).unwrap();
        assert_eq!(world.describe(), then);
        loaded.restore(&mut world).unwrap();
        assert_eq!(world.describe(), now);
        history.rewind(&mut world, 1).unwrap();
        assert_eq!(world.describe(), then);
    }
}

#[derive(Checkpoint)]
struct Door {
    #[checkpoint]
    open: bool,
    sprite: Sprite,
}

fn doors(sprites: &Sprites, count: usize) -> Pool<Door> {
    let mut doors = (0..count).map(|_| Door { open: false, sprite: sprites.load() }).collect();
    file::mark_built(&mut doors).unwrap();
    doors
}

#[test]
fn a_load_keeps_the_levels_own_objects_and_reports_only_what_changed() {
    let mut played = doors(&Sprites::default(), 1000);
    let ids: Vec<_> = played.ids().collect();
    played[ids[7]].open = true;
    played.destroy(ids[0]);

    let sprites = Sprites::default();
    let mut fresh = doors(&sprites, 1000);
    let events = fresh.subscribe();
    file::from_bytes(&file::to_bytes(&played).unwrap(), &mut fresh).unwrap();
    assert!(events.drain().eq([Event::Destroyed(ids[0]), Event::Changed(ids[7])]));
    assert_eq!(sprites.loaded(), (2..=1000).collect());
    assert_eq!((fresh[ids[7]].open, fresh[ids[7]].sprite.number), (true, 8));
}

#[test]
fn an_object_that_cannot_be_built_is_named_with_the_fix() {
    let sprites = Sprites::default();
    let format = Format::new().local_constructor(
        |doors: &mut Pool<Door>| doors,
        |_| Ok(Door { open: false, sprite: sprites.load() }),
    );
    let refusal = |played: &Pool<Door>, mut over: Pool<Door>| {
        let bytes = format.capture(played).unwrap().into_bytes().unwrap();
        file::from_bytes(&bytes, &mut over).unwrap_err().to_string()
    };
    let (mut played, mut stale) = (doors(&sprites, 1), doors(&sprites, 1));
    stale.clear();
    assert!(refusal(&played, stale).contains("build the level afresh"));
    played.spawn(Door { open: true, sprite: sprites.load() });
    for message in
        [refusal(&played, doors(&sprites, 1)), file::to_bytes(&played).unwrap_err().to_string()]
    {
        assert!(
            message.starts_with("`[Door 1]`") && message.contains("Format::constructor"),
            "{message}"
        );
    }
    let empty = file::to_bytes(&doors(&sprites, 0)).unwrap_err().to_string();
    assert!(empty.starts_with("`[Door]`") && empty.contains("Format::constructor"), "{empty}");

    let mut world = Registry::new();
    world.spawn(Bullet(1));
    assert!(file::to_bytes(&world).unwrap_err().to_string().contains("`register`"));
    world.register::<Bullet>();
    let error = file::from_bytes(&file::to_bytes(&world).unwrap(), &mut Registry::new());
    assert!(error.unwrap_err().to_string().contains("`register`"));
}

#[test]
fn a_failing_constructor_leaves_the_level_alone_and_drops_what_it_made() {
    let (mut played, sprites) = (doors(&Sprites::default(), 1), Sprites::default());
    played.clear();
    played.extend([false, true].map(|open| Door { open, sprite: Sprites::default().load() }));
    let format = Format::new().local_constructor(
        |doors: &mut Pool<Door>| doors,
        |saved| match saved.get("open")? {
            true => Ok(Door { open: saved.get("hinge")?, sprite: sprites.load() }),
            false => Ok(Door { open: false, sprite: sprites.load() }),
        },
    );
    let mut fresh = doors(&sprites, 1);
    let bytes = format.capture(&played).unwrap().into_bytes().unwrap();
    let error = format.from_bytes(&bytes, &mut fresh).unwrap_err();
    assert_eq!(error.to_string(), "`Door` cannot be loaded: the save has no `hinge`");
    assert_eq!((fresh.len(), sprites.loaded()), (1, [1].into()));
}

#[test]
fn a_save_that_no_load_could_place_is_refused_at_once() {
    let mut unmarked = Pool::from_iter([Door { open: true, sprite: Sprites::default().load() }]);
    assert!(matches!(file::to_bytes(&unmarked), Err(Error::NotMarked { .. })));

    let too_early = Snapshot::of(&unmarked);
    let second = unmarked.spawn(Door { open: true, sprite: Sprites::default().load() });
    file::mark_built(&mut unmarked).unwrap();
    let capture = Format::new().capture_snapshot(&too_early, &unmarked);
    assert!(matches!(capture, Err(Error::NotMarked { .. })));

    let first = unmarked.ids().next().unwrap();
    assert!(unmarked.set_key(first, 7) && unmarked.set_key(second, "7"));
    let error = file::mark_built(&mut unmarked).unwrap_err();
    assert!(error.to_string().contains("`[Door 0]` and `[Door 1]`"), "{error}");

    let mut world = Registry::new();
    let camera = world.spawn(1u8);
    world.set_tracked(camera, false);
    assert!(matches!(file::to_bytes(&world), Err(Error::NotMarked { .. })));
}

#[test]
fn two_types_of_one_name_are_refused_although_one_has_no_objects() {
    #[derive(Checkpoint)]
    struct Bullet(u32);
    let mut world = Registry::new();
    let built = world.spawn(Bullet(0));
    file::mark_built(&mut world).unwrap();
    world.spawn(super::world::Bullet(1));
    assert!(matches!(file::to_bytes(&world), Err(Error::Duplicate { .. })));
    world.destroy(built);
    assert!(matches!(file::to_bytes(&world), Err(Error::Duplicate { .. })));
}

#[test]
fn untracked_objects_keep_their_place_and_not_their_data() {
    #[derive(Checkpoint)]
    struct Camera(Instant, u8);
    let build = || {
        let mut world = Registry::new();
        let (cart, camera) = (world.spawn(1u8), world.spawn(Camera(Instant::now(), 0)));
        world.set_tracked(camera, false);
        file::mark_built(&mut world).unwrap();
        (world, cart, camera)
    };
    let (mut played, cart, camera) = build();
    played.set_parent(camera, cart).unwrap();
    played[camera].1 = 9;
    let smoke = played.spawn_child(camera, 5u8);
    assert!(file::to_bytes(&played).unwrap_err().to_string().contains("not tracked"));
    let format = Format::new().constructor(|world: &mut Registry| world, |_| Ok(3u8));
    let bytes = format.capture(&played).unwrap().into_bytes().unwrap();

    let (mut fresh, ..) = build();
    assert!(file::from_bytes(&bytes, &mut fresh).unwrap_err().to_string().contains("not tracked"));
    format.from_bytes(&bytes, &mut fresh).unwrap();
    assert!(fresh.descendants(cart).eq([AnyId::from(camera), smoke.into()]));
    assert_eq!((fresh[camera].1, fresh[smoke], fresh.is_tracked(smoke)), (0, 3, false));

    played.set_tracked(camera, true);
    let refusal = file::to_bytes(&played).unwrap_err();
    assert!(
        matches!(refusal, Error::Inspect(inspect::Error::NoBytes { field, .. }) if field == "Camera.0")
    );
}

#[test]
fn dead_ids_stay_dead_and_distinct_and_an_ambiguous_id_is_refused() {
    type Level = (BTreeSet<Id<u8>>, Pool<u8>);
    let build = |keys: &[u8]| {
        let mut level = Level::default();
        for &key in keys {
            let id = level.1.spawn(key);
            level.1.set_key(id, key);
            level.0.insert(id);
        }
        file::mark_built(&mut level).unwrap();
        level
    };
    let mut after = build(&[4, 3]);
    file::from_bytes(&file::to_bytes(&build(&[1, 2, 3])).unwrap(), &mut after).unwrap();
    after.1.extend(0..9);
    assert!(after.0.iter().map(|&id| after.1.get(id)).eq([Some(&3), None, None]));

    let bytes = file::to_bytes(&[build(&[1, 2]), build(&[1, 2])]).unwrap();
    let error = file::from_bytes(&bytes, &mut [build(&[1, 2]), build(&[2, 1])]).unwrap_err();
    assert!(error.to_string().contains("more than one pool"), "{error}");
}

#[test]
fn a_registry_is_neither_loaded_nor_saved_inside_its_own_loop() {
    let mut world = Registry::new();
    world.register::<u8>();
    world.spawn(1u8);
    let bytes = file::to_bytes(&world).unwrap();
    let mut refused = [false; 2];
    world.for_each::<u8>(|_, _, world| {
        refused = [file::from_bytes(&bytes, world).is_err(), file::to_bytes(world).is_err()]
    });
    assert_eq!(refused, [true; 2]);
}

#[test]
fn loading_an_unmarked_save_does_not_excuse_a_level_from_being_marked() {
    let mut world = Registry::new();
    world.register::<u8>();
    let camera = world.spawn(1u8);
    file::from_bytes(&file::to_bytes(&world).unwrap(), &mut world).unwrap();
    world.set_tracked(camera, false);
    assert!(matches!(file::to_bytes(&world), Err(Error::NotMarked { .. })));
}
