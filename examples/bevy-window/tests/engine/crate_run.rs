//! Plays the example game: it dies, retries and rewinds.

use bevy::input::ButtonState;
use bevy::input::keyboard::{Key, KeyboardInput};
use bevy::prelude::*;
use checkpoint_bevy_window::game::{Coin, Coins, Deaths, Hero, Screen};
use checkpoint_bevy_window::{checkpoints, game};

use crate::{all, engine, run, start};

fn hold(app: &mut App, key_code: KeyCode, play: impl FnOnce(&mut App)) {
    let event = |state| {
        let logical_key = Key::Dead(None);
        KeyboardInput {
            key_code,
            logical_key,
            state,
            text: None,
            repeat: false,
            window: Entity::PLACEHOLDER,
        }
    };
    app.world_mut().write_message(event(ButtonState::Pressed));
    play(app);
    app.world_mut().write_message(event(ButtonState::Released));
    app.update();
}

fn screen(app: &App) -> Screen {
    **app.world().resource::<State<Screen>>()
}

fn run_into_the_spikes(app: &mut App) {
    hold(app, KeyCode::ArrowRight, |app| run(app, 200));
    assert_eq!((screen(app), all::<With<Sprite>>(app).len()), (Screen::Dead, 0));
}

/// The coins in the level and in the hero's pocket, and where he is, in tiles.
fn progress(app: &mut App) -> (usize, u32, f32) {
    let [hero] = all::<With<Hero>>(app)[..] else { panic!("there is not exactly one hero") };
    let x = app.world().get::<Transform>(hero).unwrap().translation.x;
    (all::<With<Coin>>(app).len(), app.world().resource::<Coins>().0, (x / 40.0).round())
}

#[test]
fn the_hero_dies_retries_and_rewinds() {
    let mut app = engine();
    start(app.add_plugins((game::plugin, checkpoints::plugin)));
    hold(&mut app, KeyCode::Enter, |app| run(app, 10));
    let (sprites, texts) = (all::<With<Sprite>>(&mut app).len(), all::<With<Text>>(&mut app).len());
    assert_eq!(progress(&mut app), (10, 0, 2.0));

    for deaths in 1..=2 {
        run_into_the_spikes(&mut app);
        assert_eq!(
            (app.world().resource::<Coins>().0, app.world().resource::<Deaths>().0),
            (2, deaths)
        );
        hold(&mut app, KeyCode::Enter, |app| run(app, 10));
        assert_eq!(
            (screen(&app), progress(&mut app).0, progress(&mut app).1),
            (Screen::Playing, 10, 0)
        );
        assert!(progress(&mut app).2 <= 3.0);
        assert_eq!(
            (all::<With<Sprite>>(&mut app).len(), all::<With<Text>>(&mut app).len()),
            (sprites, texts)
        );
    }

    run_into_the_spikes(&mut app);
    hold(&mut app, KeyCode::KeyR, |app| run(app, 98));
    assert_eq!((screen(&app), progress(&mut app)), (Screen::Playing, (9, 1, 8.0)));
    assert_eq!(checkpoint_bevy::find_forgotten(app.world_mut()), []);
}
