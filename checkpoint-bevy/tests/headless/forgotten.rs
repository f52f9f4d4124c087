//! State that no checkpoint holds is named, with the line that adds it.

use bevy_state::app::StatesPlugin;
use bevy_state::prelude::*;
use checkpoint_bevy::find_forgotten;

use crate::support::*;

#[derive(Component, Checkpoint, Clone)]
struct Mana(u32);

#[derive(Component, Clone)]
struct Dead;

#[derive(Resource, Checkpoint)]
struct Wave(u32);

#[derive(Resource)]
struct Volume;

#[derive(States, Clone, Debug, Default, PartialEq, Eq, Hash)]
enum Mode {
    #[default]
    Day,
    Night,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct IsDark(bool);

impl ComputedStates for IsDark {
    type SourceStates = Mode;

    fn compute(mode: Mode) -> Option<Self> {
        Some(Self(mode == Mode::Night))
    }
}

/// Changes one of everything after a save.
fn play(configure: impl FnOnce(&mut App)) -> App {
    let mut app = game();
    app.add_plugins(StatesPlugin).init_state::<Mode>().add_computed_state::<IsDark>();
    app.insert_resource(Wave(1)).insert_resource(Volume).checkpoint_keep::<(Mana, Dead, Sprite)>();
    configure(&mut app);
    let mage = app.world_mut().root((Mana(1), Health(1), Sprite::default(), at(0.0)));
    let orc = app.world_mut().root(at(0.0));
    app.update();
    let world = app.world_mut();
    world.save_checkpoint();
    world.entity_mut(mage).insert((Mana(0), Health(0), at(1.0)));
    world.entity_mut(orc).insert(Dead).despawn_children();
    world.despawn(orc);
    world.root(Sprite::default());
    app.insert_resource(Wave(2))
        .insert_resource(Volume)
        .insert_resource(NextState::Pending(Mode::Night));
    app.update();
    app
}

fn found(app: &mut App) -> Vec<(String, bool)> {
    let mut found: Vec<_> =
        find_forgotten(app.world_mut()).into_iter().map(|it| (it.line, it.needs_derive)).collect();
    found.sort();
    found
}

#[test]
fn each_forgotten_type_is_named_with_its_line_and_logged_once() {
    warnings("");
    let mut app = play(|app| app.world_mut().resource_mut::<Checkpoints>().set_reporting(true));
    let expected = [
        ("app.checkpoint_component::<Dead>()", true),
        ("app.checkpoint_component::<Mana>()", false),
        ("app.checkpoint_resource::<Wave>()", false),
        ("app.checkpoint_state::<Mode>()", false),
    ];
    for _ in 0..2 {
        assert_eq!(found(&mut app), expected.map(|(line, derive)| (line.to_string(), derive)));
        app.world_mut().restore();
        app.insert_resource(Wave(3)).update();
    }
    assert_eq!(warnings("checkpoint_resource::<Wave>()").len(), 1);
    assert_eq!(warnings("checkpoint_ignore::<State<Mode>>()").len(), 1);
}

#[test]
fn what_is_registered_or_ignored_is_not() {
    let mut app = play(|app| {
        app.checkpoint_component::<Mana>()
            .checkpoint_state::<Mode>()
            .checkpoint_ignore::<(Dead, Wave)>();
    });
    assert_eq!(found(&mut app), []);
    app.world_mut().restore();
    app.update();
    assert_eq!(found(&mut app), []);
}

#[test]
fn a_registered_type_is_named_if_it_changes_on_an_entity_that_is_not_tracked() {
    let mut app = game();
    let world = app.world_mut();
    let camera = world.spawn((CheckpointExempt, enemy(1, ""), at(0.0))).id();
    let platform = world.spawn((Health(1), at(0.0))).id();
    world.save_checkpoint();
    world.entity_mut(camera).insert(enemy(2, ""));
    world.entity_mut(platform).insert((Health(2), at(1.0)));
    let [found] = &checkpoint_bevy::find_forgotten(world)[..] else { panic!("expected one") };
    assert_eq!((&*found.name, &*found.line), ("Health", "#[require(CheckpointAware)]"));
}
