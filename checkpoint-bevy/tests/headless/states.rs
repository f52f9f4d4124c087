//! States, their scoped entities, and messages.

use bevy_state::app::StatesPlugin;
use bevy_state::prelude::*;

use crate::support::*;

#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum Screen {
    #[default]
    Playing,
    GameOver,
}

#[derive(SubStates, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[source(Screen = Screen::Playing)]
enum Phase {
    #[default]
    Exploring,
    Boss,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct InFight;

impl ComputedStates for InFight {
    type SourceStates = Phase;

    fn compute(phase: Phase) -> Option<Self> {
        (phase == Phase::Boss).then_some(Self)
    }
}

/// Each state spawns an entity that is named after it, and logs its entry and exit.
fn scope<S: States>(app: &mut App, state: S) {
    let (name, scoped) = (format!("{state:?}"), state.clone());
    let exit = format!("exit {name}");
    app.add_systems(OnEnter(state.clone()), move |mut commands: Commands, mut log: ResMut<Log>| {
        commands.spawn((Name::new(name.clone()), at(0.0), DespawnOnExit(scoped.clone())));
        log.add(format!("enter {name}"));
    });
    app.add_systems(OnExit(state), move |mut log: ResMut<Log>| log.add(&exit));
}

fn screens(registers_computed: bool) -> App {
    let mut app = game();
    app.add_plugins(StatesPlugin).init_state::<Screen>().add_sub_state::<Phase>();
    app.add_computed_state::<InFight>().checkpoint_state::<Screen>().checkpoint_state::<Phase>();
    if registers_computed {
        app.checkpoint_state::<InFight>();
    }
    [Screen::Playing, Screen::GameOver].into_iter().for_each(|state| scope(&mut app, state));
    [Phase::Exploring, Phase::Boss].into_iter().for_each(|state| scope(&mut app, state));
    scope(&mut app, InFight);
    app
}

fn go<S: bevy_state::state::FreelyMutableState>(app: &mut App, state: S) {
    app.insert_resource(NextState::Pending(state)).update();
}

fn scoped(app: &mut App) -> Vec<String> {
    let world = app.world_mut();
    let mut names = world.query_filtered::<&Name, With<Transform>>();
    let mut names: Vec<_> = names.iter(world).map(Name::to_string).collect();
    names.sort();
    names
}

#[test]
fn every_kind_of_state_comes_back_with_one_of_each_entity() {
    for registers_computed in [true, false] {
        let mut app = screens(registers_computed);
        go(&mut app, Phase::Boss);
        app.world_mut().save_checkpoint();
        for _ in 0..2 {
            go(&mut app, Screen::GameOver);
            assert_eq!(scoped(&mut app), ["GameOver"]);
            Log::take(app.world_mut());
            app.world_mut().restore();
            app.update();
            assert_eq!(scoped(&mut app), ["Boss", "InFight", "Playing"]);
            assert_eq!(*app.world().resource::<State<Phase>>(), Phase::Boss);
            let expected = ["exit GameOver", "enter InFight"];
            assert_eq!(Log::take(app.world_mut()), expected[..2 - usize::from(registers_computed)]);
        }
    }
}

#[test]
fn a_sub_state_that_did_not_exist_goes() {
    let mut app = screens(true);
    go(&mut app, Screen::GameOver);
    app.world_mut().save_checkpoint();
    go(&mut app, Screen::Playing);
    app.world_mut().restore();
    assert_eq!(scoped(&mut app), ["GameOver"]);
    assert!(!app.world().contains_resource::<State<Phase>>());
}

#[test]
fn a_save_and_a_restore_work_from_inside_a_transition() {
    let mut app = screens(true);
    app.add_systems(OnEnter(Screen::Playing), |mut commands: Commands| commands.save_checkpoint());
    app.add_systems(OnEnter(Screen::GameOver), |world: &mut World| world.restore());
    app.add_systems(Update, |screen: Res<State<Screen>>| assert_eq!(*screen, Screen::Playing));
    app.update();
    for _ in 0..2 {
        go(&mut app, Screen::GameOver);
        assert_eq!(scoped(&mut app), ["Exploring", "Playing"]);
    }
}

#[test]
fn a_transition_that_is_asked_for_before_or_during_a_restore_does_not_happen() {
    let mut app = screens(true);
    app.add_observer(|_: On<Remove<Enemy>>, mut next: ResMut<NextState<Phase>>| {
        next.set(Phase::Boss)
    });
    app.update();
    app.world_mut().save_checkpoint();
    app.world_mut().root(enemy(1, ""));
    app.insert_resource(NextState::Pending(Screen::GameOver)).world_mut().restore();
    app.update();
    assert_eq!(scoped(&mut app), ["Exploring", "Playing"]);
}

#[test]
fn a_transition_that_was_pending_at_the_save_happens_again() {
    let mut app = screens(true);
    app.update();
    app.insert_resource(NextState::Pending(Phase::Boss)).world_mut().record_frame();
    app.update();
    app.world_mut().rewind(0).unwrap();
    assert_eq!(scoped(&mut app), ["Exploring", "Playing"]);
    app.update();
    assert_eq!(scoped(&mut app), ["Boss", "InFight", "Playing"]);
}

#[test]
fn observers_find_a_resource_that_the_exit_had_removed() {
    let mut app = screens(true);
    app.insert_resource(Score { points: 3, deaths: 0 });
    app.add_systems(OnExit(Screen::Playing), |mut commands: Commands| {
        commands.remove_resource::<Score>()
    });
    app.add_observer(|_: On<Add<DespawnOnExit<Phase>>>, mut score: ResMut<Score>| {
        score.points += 1
    });
    app.update();
    app.world_mut().save_checkpoint();
    go(&mut app, Screen::GameOver);
    app.world_mut().restore();
    assert_eq!(app.world().resource::<Score>().points, 4);
}

#[test]
fn only_a_registered_message_is_dropped() {
    #[derive(Message)]
    struct Damage;

    #[derive(Message)]
    struct KeyPress;

    let mut app = game();
    app.add_message::<Damage>().add_message::<KeyPress>().checkpoint_message::<Damage>();
    app.add_systems(
        Update,
        |mut damage: MessageReader<Damage>,
         mut keys: MessageReader<KeyPress>,
         mut log: ResMut<Log>| {
            log.add(format!("{} {}", damage.read().count(), keys.read().count()));
        },
    );
    app.add_observer(|_: On<Remove<Enemy>>, mut damage: MessageWriter<Damage>| {
        _ = damage.write(Damage)
    });
    let world = app.world_mut();
    world.save_checkpoint();
    world.root(enemy(1, ""));
    world.write_message(Damage);
    world.write_message(KeyPress);
    world.restore();
    app.update();
    app.world_mut().write_message(Damage);
    app.update();
    assert_eq!(Log::take(app.world_mut()), ["0 1", "1 0"]);
}

#[test]
fn an_exempt_entity_that_went_with_its_state_returns_with_it() {
    let mut app = screens(false);
    app.update();
    let exempt = |hp| (Health(hp), CheckpointExempt, DespawnOnExit(Screen::Playing));
    app.world_mut().spawn((DespawnOnExit(Screen::Playing), children![exempt(1)]));
    app.world_mut().spawn(exempt(2));
    // One that cannot be copied stays gone, and does not stand in the way.
    app.world_mut().spawn((exempt(3), Sprite::default()));
    app.world_mut().save_checkpoint();
    go(&mut app, Screen::GameOver);
    app.world_mut().restore();
    assert_eq!((count::<Health>(&mut app), count::<Sprite>(&mut app)), (2, 0));
}

#[test]
fn a_level_that_was_frozen_behind_the_game_over_screen_comes_back_enabled() {
    use bevy_state::state_scoped::{DisableOnExit, EnableOnEnter};

    let mut app = screens(false);
    app.update();
    let freezes = (DisableOnExit(Screen::Playing), EnableOnEnter(Screen::Playing));
    app.world_mut().spawn((Health(1), freezes, DespawnOnExit(Screen::GameOver)));
    app.world_mut().save_checkpoint();
    go(&mut app, Screen::GameOver);
    assert_eq!(count::<Health>(&mut app), 0);
    app.world_mut().restore();
    assert_eq!(count::<Health>(&mut app), 1);
}
