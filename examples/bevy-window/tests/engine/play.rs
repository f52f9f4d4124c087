//! Seeded random play with everything at once, three ways: with no plugin, with checkpoints that are
//! held and never restored, and with restores.

use std::collections::BTreeSet;

use avian2d::prelude::*;
use bevy::prelude::*;
use checkpoint_bevy::avian2d::CheckpointAvianPlugin;
use checkpoint_bevy::prelude::*;

use crate::things::{NAMES, Props};
use crate::{engine, run, start};

/// Says which thing an entity is, whatever its id. Only reflection can copy it.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Reflect)]
#[reflect(Component)]
struct Key(u32);

#[derive(Component, Checkpoint, Debug)]
#[checkpoint(all)]
struct Enemy {
    hp: i32,
    cooldown: Timer,
    /// An id with no attribute on it.
    rival: Option<Entity>,
}

#[derive(Component, Clone)]
struct Shadow;

#[derive(Component)]
#[relationship(relationship_target = HuntedBy)]
struct Hunts(Entity);

#[derive(Component)]
#[relationship_target(relationship = Hunts)]
struct HuntedBy(Vec<Entity>);

#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum Screen {
    #[default]
    Day,
    Night,
}

#[derive(Message)]
struct Damage(Entity);

#[derive(EntityEvent)]
struct Poke(Entity);

#[derive(Resource, Checkpoint, Debug, Default)]
#[checkpoint(all)]
struct Tally {
    next_key: u32,
    enemies: i32,
}

/// Plays the game. With no dice, it does nothing.
#[derive(Resource)]
struct Player {
    dice: Option<fastrand::Rng>,
    has_plugin: bool,
}

#[derive(Resource, Default)]
struct Log(Vec<String>);

fn game(has_plugin: bool) -> App {
    let mut app = engine();
    app.add_plugins(PhysicsPlugins::default())
        .init_state::<Screen>()
        .add_message::<Damage>()
        .init_resource::<Tally>()
        .init_resource::<Log>()
        .insert_resource(Player { dice: None, has_plugin })
        .add_systems(OnEnter(Screen::Night), spawn_moon)
        .add_systems(Update, (take_damage, cast_shadows, act, log_the_rest).chain())
        .add_observer(|_: On<Add<Enemy>>, mut tally: ResMut<Tally>| tally.enemies += 1)
        .add_observer(drop_loot)
        .add_observer(log_event::<Add<Key>>)
        .add_observer(log_event::<Despawn<Key>>)
        .add_observer(log_event::<Remove<Hunts>>)
        .add_observer(log_event::<Remove<Sprite>>);
    if has_plugin {
        app.add_plugins((CheckpointPlugin, CheckpointAvianPlugin))
            .checkpoint_state::<Screen>()
            .checkpoint_message::<Damage>()
            .checkpoint_time()
            .checkpoint_visuals()
            .checkpoint_component::<Enemy>()
            .checkpoint_resource::<Tally>()
            .checkpoint_relationship::<Hunts>()
            .checkpoint_keep::<Shadow>();
    }
    start(&mut app);

    let world = app.init_resource::<Props>().world_mut();
    world.spawn(Camera3d::default());
    world.spawn((RigidBody::Static, Collider::rectangle(100.0, 1.0)));
    while !Props::are_loaded(app.world()) {
        app.world_mut().run_schedule(PreUpdate);
        std::thread::yield_now();
    }
    run(&mut app, 3);
    app
}

fn new_thing<'a>(commands: &'a mut Commands, tally: &mut Tally) -> EntityCommands<'a> {
    tally.next_key += 1;
    commands.spawn((CheckpointAware, Key(tally.next_key)))
}

fn spawn_moon(mut commands: Commands, mut tally: ResMut<Tally>, props: Res<Props>) {
    props.dress(new_thing(&mut commands, &mut tally).insert(DespawnOnExit(Screen::Night)), 0);
}

fn drop_loot(
    gone: On<Remove<Enemy>>,
    enemies: Query<&Enemy>,
    mut tally: ResMut<Tally>,
    mut commands: Commands,
) {
    tally.enemies -= 1;
    if enemies.get(gone.entity).unwrap().hp > 2 {
        new_thing(&mut commands, &mut tally).insert(Sprite::default());
    }
}

fn cast_shadows(enemies: Query<Entity, (Added<Enemy>, With<Transform>)>, mut commands: Commands) {
    for enemy in enemies {
        commands.entity(enemy).with_child((Shadow, Sprite::default()));
    }
}

fn take_damage(mut damage: MessageReader<Damage>, mut enemies: Query<&mut Enemy>, time: Res<Time>) {
    for mut enemy in &mut enemies {
        enemy.cooldown.tick(time.delta());
    }
    for &Damage(victim) in damage.read() {
        enemies.get_mut(victim).into_iter().for_each(|mut enemy| enemy.hp -= 1);
    }
}

fn log_event<E: bevy::ecs::event::EventPattern<Event: EntityEvent>>(
    event: On<E>,
    keys: Query<&Key>,
    mut log: ResMut<Log>,
) {
    log.0.push(format!("{} {:?}", ShortName::of::<E>(), keys.get(event.event_target()).ok()));
}

fn log_the_rest(
    mut removed: (RemovedComponents<Key>, RemovedComponents<Shadow>, RemovedComponents<Mesh3d>),
    mut collisions: MessageReader<CollisionStart>,
    keys: Query<&Key>,
    mut log: ResMut<Log>,
) {
    let counts = [removed.0.read().count(), removed.1.read().count(), removed.2.read().count()];
    log.0.push(format!("removed {counts:?}"));
    for hit in collisions.read() {
        log.0.push(format!("hit {:?}", [hit.collider1, hit.collider2].map(|it| keys.get(it).ok())));
    }
}

fn act(
    mut player: ResMut<Player>,
    things: Query<(&Key, Entity, Has<RigidBody>, Has<WorldAssetRoot>)>,
    mut tally: ResMut<Tally>,
    props: Res<Props>,
    mut commands: Commands,
) {
    let has_plugin = player.has_plugin;
    let Some(rng) = &mut player.dice else { return };
    let mut things: Vec<_> = things.iter().collect();
    things.sort();
    let picked = rng.choice(&things).copied().zip(rng.choice(&things).copied());
    let Some(((_, this, is_body, is_model), (_, that, is_body_too, _))) =
        picked.filter(|_| rng.u8(..3) > 0)
    else {
        let mut thing = new_thing(&mut commands, &mut tally);
        match rng.usize(..NAMES.len() + 3) {
            kind if kind < NAMES.len() => props.dress(&mut thing, kind),
            _ => {
                _ = thing.insert((
                    RigidBody::Dynamic,
                    Collider::circle(0.5),
                    CollisionEventsEnabled,
                    Sprite::default(),
                    Transform::from_xyz(rng.f32() * 3.0, 1.2, 0.0),
                ))
            }
        }
        if rng.bool() {
            thing.insert(Enemy {
                hp: rng.i32(1..5),
                cooldown: Timer::from_seconds(0.1, TimerMode::Repeating),
                rival: None,
            });
        }
        thing.observe(log_event::<Poke>);
        return;
    };

    let (coin, mut entity) = (rng.bool(), commands.entity(this));
    match rng.u8(..13) {
        0..=2 if coin && has_plugin => entity.destroy(),
        0..=2 => entity.despawn(),
        3 => _ = entity.despawn_children(),
        4 if is_model => _ = entity.insert(WorldAssetRoot(props.models[usize::from(coin)].clone())),
        4..=5 if is_body && is_body_too && this != that => {
            new_thing(&mut commands, &mut tally)
                .insert((DistanceJoint::new(this, that).with_limits(0.0, 3.0), ChildOf(this)));
        }
        4..=6 if this != that => _ = entity.insert(Hunts(that)),
        7 => _ = entity.entry::<Enemy>().and_modify(move |mut enemy| enemy.rival = Some(that)),
        8 => _ = entity.entry::<Visibility>().and_modify(|mut it| it.toggle_inherited_hidden()),
        9 => _ = commands.write_message(Damage(this)),
        10 => commands.set_state_if_different([Screen::Day, Screen::Night][usize::from(coin)]),
        _ => _ = entity.trigger(Poke),
    }
}

/// Describes an entity and its descendants with no ids.
fn describe(world: &World, entity: Entity, lists_types: bool) -> String {
    let key = |entity: Entity| world.get::<Key>(entity).copied();
    let it = world.entity(entity);
    let enemy = it
        .get::<Enemy>()
        .map(|enemy| (enemy.hp, enemy.cooldown.elapsed(), enemy.rival.and_then(key)));
    let joint = it.get::<DistanceJoint>().map(|joint| [joint.body1, joint.body2].map(key));
    let links = (
        it.get::<Hunts>().map(|it| key(it.0)),
        it.get::<HuntedBy>().map(|it| Vec::from_iter(it.iter().map(key))),
    );
    let looks = (
        it.get::<Visibility>(),
        it.get::<WorldAssetRoot>(),
        it.get::<Text>(),
        it.get::<Sprite>().map(|it| it.color),
    );
    let seek = it
        .get::<AnimationPlayer>()
        .map(|it| Vec::from_iter(it.playing_animations().map(|it| it.1.seek_time())));
    let mut text =
        format!("{:?}", (key(entity), it.get::<Name>(), enemy, joint, links, looks, seek));
    // After the save, a rebuilt solver is only close.
    if !(lists_types && it.contains::<RigidBody>()) {
        text += &format!(" {:?}", it.get::<Transform>());
    }
    if lists_types {
        // These come and go with the solver's and the spawner's own state.
        let comes_and_goes =
            ["Sleeping", "SolverBodyIndex", "WorldInstance", "XpbdVelocityProjection"];
        let names = world
            .inspect_entity(entity)
            .unwrap()
            .map(|(_, info)| info.name().shortname().to_string());
        let names: BTreeSet<_> = names.filter(|name| !comes_and_goes.contains(&&**name)).collect();
        text += &format!(" {names:?} {:?}", it.get::<ComputedNode>().map(|node| node.size));
    }
    for &child in it.get::<Children>().into_iter().flatten() {
        text += &format!("\n{}", describe(world, child, lists_types)).replace('\n', "\n  ");
    }
    text
}

fn digest(app: &mut App, lists_types: bool) -> Vec<String> {
    let mut roots = app.world_mut().query_filtered::<(&Key, Entity), Without<ChildOf>>();
    let world = app.world();
    let roots: BTreeSet<_> = roots.iter(world).collect();
    let globals = (
        world.resource::<Tally>(),
        world.resource::<State<Screen>>(),
        world.resource::<Time<Virtual>>().elapsed(),
    );
    let things = roots.iter().map(|&(_, root)| describe(world, root, lists_types));
    things
        .chain([format!("{globals:?}")])
        .flat_map(|text| Vec::from_iter(text.lines().map(String::from)))
        .collect()
}

fn play(app: &mut App, seed: u64, frames: usize) {
    app.world_mut().resource_mut::<Player>().dice = Some(fastrand::Rng::with_seed(seed));
    run(app, frames);
    app.world_mut().resource_mut::<Player>().dice = None;
}

#[track_caller]
fn assert_same(found: &[String], expected: &[String], case: &str) {
    let difference = found.iter().zip(expected).find(|(a, b)| a != b);
    assert!(found == expected, "{case}: {difference:#?}");
}

fn seeds(quick: u64) -> std::ops::Range<u64> {
    0..std::env::var("SEEDS").map_or(quick, |seeds| seeds.parse().unwrap())
}

#[test]
fn a_game_that_holds_checkpoints_logs_what_one_without_the_plugin_logs() {
    for seed in seeds(3) {
        let [control, holding] = [false, true].map(|has_plugin| {
            let mut app = game(has_plugin);
            for round in 0..30 {
                if has_plugin {
                    app.world_mut().save_checkpoint_to(round % 3);
                    app.world_mut().record_frame();
                }
                play(&mut app, 100 * seed + u64::from(round), 10);
            }
            let state = digest(&mut app, false);
            [app.world_mut().remove_resource::<Log>().unwrap().0, state].concat()
        });
        assert!(
            ["Poke", "Despawn", "Remove<Hunts>", "hit"]
                .iter()
                .all(|word| control.concat().contains(word))
        );
        assert_same(&holding, &control, &format!("seed {seed}"));
    }
}

#[test]
fn a_restore_matches_the_save_and_so_do_the_frames_after_it() {
    for seed in seeds(3) {
        let (mut app, mut rng) = (game(true), fastrand::Rng::with_seed(seed));
        let mut saves = [None, None];
        for round in 0..40 {
            play(&mut app, rng.u64(..), rng.usize(..20));
            let (slot, case) = (rng.usize(..2), format!("seed {seed}, round {round}"));
            if let Some((at_the_save, soon_after)) =
                saves[slot].as_ref().filter(|_| rng.u8(..3) > 0)
            {
                let [at_the_save, soon_after]: [&Vec<String>; 2] = [at_the_save, soon_after];
                app.world_mut().restore_checkpoint_from(slot as u32).unwrap();
                assert_same(&digest(&mut app, false), at_the_save, &case);
                run(&mut app, 4);
                assert_same(&digest(&mut app, true), soon_after, &format!("{case}, later"));
            } else {
                // A message that is in flight at a save is not sent again.
                app.world_mut().resource_mut::<Messages<Damage>>().clear();
                app.world_mut().save_checkpoint_to(slot as u32);
                let at_the_save = digest(&mut app, false);
                run(&mut app, 4);
                saves[slot] = Some((at_the_save, digest(&mut app, true)));
            }
        }
        assert_eq!(checkpoint_bevy::find_forgotten(app.world_mut()), []);
    }
}
