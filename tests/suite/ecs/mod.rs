//! An engine of one's own gets every tool from the table model.

mod world;

use std::collections::BTreeMap;

use checkpoint_core::inspect::{Dump, ReplayError, check_replay, checksum};
use checkpoint_core::{AnyId, Checkpoint, History, Snapshot, file, rollback};
use fastrand::Rng;

use self::world::World;

#[derive(Checkpoint, Clone, Debug, PartialEq)]
struct Health(i32);

#[derive(Checkpoint, Clone, Debug, PartialEq)]
struct Name(String);

#[derive(Checkpoint, Clone, Debug, PartialEq)]
struct Target(AnyId);

#[derive(Checkpoint, Clone, Debug, PartialEq)]
struct Asleep;

fn empty() -> World {
    World::default().with::<Health>().with::<Name>().with::<Target>().with::<Asleep>()
}

/// A deep copy, which owes nothing to the library.
type Model = BTreeMap<AnyId, (Option<Health>, Option<Name>, Option<Target>, Option<Asleep>)>;

fn model(world: &World) -> Model {
    let components = |id| {
        (
            world.get(id).cloned(),
            world.get(id).cloned(),
            world.get(id).cloned(),
            world.get(id).cloned(),
        )
    };
    world.entities().into_iter().map(|id| (id, components(id))).collect()
}

fn play(world: &mut World, rng: &mut Rng) {
    let (Some(id), Some(other)) = (rng.choice(world.entities()), rng.choice(world.entities()))
    else {
        world.spawn();
        return;
    };
    let stays = rng.u8(..4) > 0;
    match rng.u8(..8) {
        0..=1 => _ = world.spawn(),
        2 => world.despawn(id.slot() as usize),
        3..=4 => world.set(id, stays.then(|| Health(rng.i32(0..3)))),
        5 => world.set(id, stays.then(|| Name("orc".repeat(rng.usize(..3))))),
        6 => world.set(id, stays.then_some(Target(other))),
        _ => world.set(id, stays.then_some(Asleep)),
    }
}

#[test]
fn snapshots_checksums_and_files_agree_with_a_world_that_never_restored() {
    for seed in 0..40 {
        let mut rng = Rng::with_seed(seed);
        let mut straight = empty();
        // The order in which a run meets the types leaves no trace.
        let mut winding =
            World::default().with::<Asleep>().with::<Target>().with::<Name>().with::<Health>();
        let mut sums = BTreeMap::new();
        for _ in 0..60 {
            let flag = Snapshot::of(&winding);
            (0..rng.u8(..8)).for_each(|_| play(&mut winding, &mut rng));
            let mut loaded = empty();
            (0..rng.u8(..20)).for_each(|_| play(&mut loaded, &mut rng));
            flag.restore(&mut winding).unwrap();

            play(&mut straight, &mut rng.clone());
            play(&mut winding, &mut rng);
            let bytes = file::to_bytes(&winding).unwrap();
            assert_eq!(bytes, file::to_bytes(&straight).unwrap(), "seed {seed}");
            file::from_bytes(&bytes, &mut loaded).unwrap();

            let sum = checksum(&straight).unwrap();
            for world in [&winding, &loaded] {
                assert_eq!(
                    (model(world), checksum(world)),
                    (model(&straight), Ok(sum)),
                    "seed {seed}"
                );
            }
            assert_eq!(*sums.entry(sum).or_insert_with(|| model(&straight)), model(&straight));
        }
    }
}

#[test]
fn a_history_brings_back_every_frame() {
    let mut rng = Rng::with_seed(1);
    let mut world = empty();
    let mut history = History::with_capacity(300);
    let mut frames = Vec::new();
    for _ in 0..300 {
        play(&mut world, &mut rng);
        history.record(&world);
        frames.push(model(&world));
    }
    for index in (0..300).map(|_| rng.usize(..300)) {
        history.seek(&mut world, index).unwrap();
        assert_eq!(model(&world), frames[index]);
    }
}

#[test]
fn dumps_and_diffs_name_the_entity_and_the_component() {
    let mut world = empty();
    let (orc, elf) = (world.spawn(), world.spawn());
    world.set(orc, Some(Health(3)));
    world.set(orc, Some(Asleep));
    world.set(elf, Some(Target(orc)));
    let text = Dump::of(&world).unwrap().to_string();
    assert_eq!(text, "World\n[1]: Asleep, Health(3)\n[2]: Target(1v1)\n");

    let flag = Snapshot::of(&world);
    world.set(orc, Some(Health(2)));
    world.set::<Asleep>(orc, None);
    world.despawn(elf.slot() as usize);
    assert_eq!(
        flag.diff(&world).unwrap().to_string(),
        "[1].Asleep: Asleep -> (absent)\n[1].Health.0: 3 -> 2\n[2]: Target(1v1) -> (absent)\n"
    );
}

#[test]
fn the_replay_check_passes_a_sound_game_and_catches_a_broken_one() {
    let mut world = empty();
    let orc = world.spawn();
    let mut hits = 0;
    let broken = check_replay(&mut world, 5, |world, frame| {
        hits += i32::from(frame == 3);
        world.set(orc, (frame == 3).then_some(Health(hits)));
    });
    let Err(ReplayError::Diverged(found)) = broken else { panic!("{broken:?}") };
    assert_eq!((found.frame, &*found.diff.to_string()), (3, "[1].Health.0: 1 -> 2\n"));
    check_replay(&mut world, 200, |world, frame| play(world, &mut Rng::with_seed(frame as u64)))
        .unwrap();
}

struct Match;

impl ggrs::Config for Match {
    type Input = u8;
    type InputPredictor = ggrs::PredictRepeatLast;
    type State = rollback::State<World>;
    type Address = usize;
}

#[test]
fn rollback_ends_as_a_straight_run_does() {
    let builder = ggrs::SessionBuilder::<Match>::new().with_num_players(1).unwrap();
    let mut session = builder.with_check_distance(7).start_synctest_session().unwrap();
    let advance = |world: &mut World, input: u8| play(world, &mut Rng::with_seed(input.into()));
    let (mut world, mut straight) = (empty(), empty());
    let mut progress = rollback::Progress::default();
    for input in 0..=255 {
        session.add_local_input(0, input).unwrap();
        let requests = session.advance_frame().unwrap();
        rollback::serve(requests, &mut progress, &mut world, |world, step| {
            advance(world, step.inputs[0].0)
        })
        .unwrap();
        advance(&mut straight, input);
    }
    assert!(model(&world).len() > 10);
    assert_eq!(model(&world), model(&straight));
}

mod patched {
    #[derive(checkpoint_core::Checkpoint, Debug, PartialEq)]
    pub struct Health(pub i64, #[checkpoint(default = 7)] pub u8);
}

#[test]
fn a_save_follows_a_patch_to_the_level_and_its_types() {
    let build = |mut world: World, names: &[&str]| {
        for name in names {
            let id = world.spawn();
            world.set(id, Some(Name(name.to_string())));
            let index = id.slot() as usize;
            world.labels.set_key(index, world.slots[index], name);
        }
        file::mark_built(&mut world).unwrap();
        world
    };
    let mut played = build(empty(), &["orc", "elf", "bat"]);
    let [orc, elf, bat] = played.entities()[..] else { panic!() };
    let arrow = played.spawn();
    played.set(arrow, Some(Target(orc)));
    played.set(orc, Some(Health(2)));
    played.set::<Name>(elf, None);
    played.despawn(bat.slot() as usize);

    let types = World::default().with::<Name>().with::<Target>().with::<patched::Health>();
    let mut world = build(types, &["elf", "imp", "orc", "bat"]);
    file::from_bytes(&file::to_bytes(&played).unwrap(), &mut world).unwrap();
    let [elf, imp, orc, arrow] = world.entities()[..] else { panic!("{:?}", model(&world)) };
    assert_eq!((world.get::<Name>(elf), world.get(imp)), (None, Some(&Name("imp".into()))));
    assert_eq!(world.get(orc), Some(&patched::Health(2, 7)));
    assert_eq!((world.get(arrow), world.get::<Name>(arrow)), (Some(&Target(orc)), None));
}
