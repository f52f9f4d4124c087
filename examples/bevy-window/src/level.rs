//! Builds the level from a drawing of it.

use avian2d::prelude::*;
use bevy::prelude::*;

use crate::art::Art;
use crate::game::{Coin, Coins, Ferry, Flag, Hero, Screen, Spikes};

pub const TILE: f32 = 40.0;

const MAP: [&str; 8] = [
    "#                                                            #",
    "#                                                   o        #",
    "#             o                        o o         ###       #",
    "#            ###        x                                    #",
    "#      o                x     o                 x            #",
    "# @f   o  o      ^    f xx o                  f xx   ^^  o F #",
    "#################################    ==    ###################",
    "#################################^^^^^^^^^^###################",
];

pub fn spawn(mut commands: Commands, art: Res<Art>, mut coins: ResMut<Coins>) {
    coins.0 = 0;
    let level = commands
        .spawn((DespawnOnExit(Screen::Playing), Transform::default(), Visibility::default()))
        .id();
    let sprite = |image: &Handle<Image>| Sprite {
        custom_size: Some(Vec2::splat(TILE)),
        ..image.clone().into()
    };
    let block = |width: f32, height: f32| Collider::rectangle(width * TILE, height * TILE);
    for (row, line) in MAP.iter().rev().enumerate() {
        let place = |column: f32| {
            (ChildOf(level), Transform::from_xyz(column * TILE, row as f32 * TILE, 0.0))
        };
        for (start, len) in runs(line, b'#') {
            commands.spawn((place(start + (len - 1.0) / 2.0), RigidBody::Static, block(len, 1.0)));
        }
        for (start, len) in runs(line, b'=') {
            let middle = start + (len - 1.0) / 2.0;
            let looks = Sprite {
                custom_size: Some(TILE * Vec2::new(len + 1.0, 1.0)),
                ..sprite(&art.ferry)
            };
            let ferry = Ferry { x: middle * TILE };
            commands.spawn((
                place(middle),
                ferry,
                looks,
                RigidBody::Kinematic,
                block(len + 1.0, 1.0),
                TransformInterpolation,
            ));
        }
        for (column, tile) in line.bytes().enumerate() {
            let place = place(column as f32);
            let flag = Flag { is_raised: false, is_last: tile == b'F' };
            match tile {
                b'#' => commands.spawn((place, sprite(&art.ground))),
                b'o' => commands.spawn((
                    place,
                    Coin,
                    sprite(&art.coin),
                    Sensor,
                    Collider::circle(TILE / 3.0),
                )),
                b'^' => {
                    commands.spawn((place, Spikes, sprite(&art.spikes), Sensor, block(0.8, 0.4)))
                }
                b'f' | b'F' => {
                    commands.spawn((place, flag, sprite(&art.flag), Sensor, block(0.5, 8.0)))
                }
                b'x' => commands.spawn((
                    place,
                    sprite(&art.wooden_crate),
                    RigidBody::Dynamic,
                    block(1.0, 1.0),
                    TransformInterpolation,
                )),
                b'@' => commands.spawn((place, Hero, sprite(&art.hero), hero_body())),
                _ => continue,
            };
        }
    }
}

fn hero_body() -> impl Bundle {
    let slides = Friction::ZERO.with_combine_rule(CoefficientCombine::Min);
    let shape = Collider::capsule(0.3 * TILE, 0.4 * TILE);
    (
        RigidBody::Dynamic,
        shape,
        slides,
        LockedAxes::ROTATION_LOCKED,
        CollisionEventsEnabled,
        TransformInterpolation,
    )
}

/// The start and length of each run of `tile` in `line`.
fn runs(line: &str, tile: u8) -> impl Iterator<Item = (f32, f32)> {
    let mut end = 0;
    line.as_bytes().chunk_by(|a, b| a == b).filter_map(move |run| {
        end += run.len();
        (run[0] == tile).then_some(((end - run.len()) as f32, run.len() as f32))
    })
}
