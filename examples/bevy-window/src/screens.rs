//! The text on each screen.

use bevy::input::common_conditions::input_just_pressed;
use bevy::prelude::*;

use crate::game::{Coins, Deaths, Screen};

#[derive(Component)]
struct Tally;

pub fn plugin(app: &mut App) {
    let may_start = in_state(Screen::Title).or_else(in_state(Screen::Won));
    let start = |mut screen: ResMut<NextState<Screen>>| screen.set(Screen::Playing);
    app.add_systems(Startup, spawn_tally)
        .add_systems(
            OnEnter(Screen::Title),
            banner("Crate Run", "Arrows run, Space jumps, R rewinds. Enter starts."),
        )
        .add_systems(
            OnEnter(Screen::Dead),
            banner("Ouch", "Enter retries from the last flag. Or hold R."),
        )
        .add_systems(OnEnter(Screen::Won), banner("You made it", "Enter plays again."))
        .add_systems(
            Update,
            (show_tally, start.run_if(may_start.and_then(input_just_pressed(KeyCode::Enter)))),
        );
}

fn banner(title: &'static str, hint: &'static str) -> impl Fn(Commands, Res<State<Screen>>) {
    move |mut commands, screen| {
        let centred = Node {
            width: percent(100),
            height: percent(100),
            flex_direction: FlexDirection::Column,
            align_items: AlignItems::Center,
            justify_content: JustifyContent::Center,
            row_gap: px(16),
            ..default()
        };
        let lines = children![(Text::new(title), TextFont::from_font_size(64.0)), Text::new(hint)];
        commands.spawn((DespawnOnExit(**screen), centred, lines));
    }
}

fn spawn_tally(mut commands: Commands) {
    commands.spawn((
        Tally,
        Text::default(),
        Node { margin: UiRect::axes(px(36), px(14)), ..default() },
    ));
}

fn show_tally(mut tally: Single<&mut Text, With<Tally>>, coins: Res<Coins>, deaths: Res<Deaths>) {
    tally.set_if_neq(Text(format!("Coins {}   Deaths {}", coins.0, deaths.0)));
}
