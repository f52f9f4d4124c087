//! Drawing the level.

use checkpoint_core::{Checkpoint, Registry};
use macroquad::prelude::*;
use runner_game::*;

use crate::canvas::*;
use crate::session::{Phase, Session};
use crate::sparks::Sparks;

pub fn draw(session: &Session, sparks: &Sparks) {
    let level = &session.level;
    let [x, _] = level.knight_position();
    let canvas = Canvas::following(x, if session.stress { 44.0 } else { 14.5 });
    sky(Canvas::following(0.0, 14.5), x);
    floors(canvas, level, if session.stress { 3 } else { 1 });
    objects(canvas, &level.world, level.frame as f32 * DT);
    if session.phase == Phase::Rewinding {
        for (age, moment) in
            session.moments.iter().skip(session.history.position()).step_by(4).take(16).enumerate()
        {
            canvas.disc(
                [moment.knight[0], moment.knight[1] + 0.6],
                0.3,
                MINT.with_alpha(0.5 - age as f32 / 32.0),
            );
        }
        draw_rectangle(0.0, 0.0, screen_width(), screen_height(), MINT.with_alpha(0.07));
    }
    sparks.draw(canvas);
    draw_rectangle(
        0.0,
        0.0,
        screen_width(),
        screen_height(),
        DANGER.with_alpha(0.35 * sparks.flash),
    );
}

/// The same number from 0 to 1 for the same arguments.
fn noise(index: i32, salt: u64) -> f32 {
    fastrand::Rng::with_seed((index as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) ^ salt).f32()
}

fn sky(canvas: Canvas, x: f32) {
    let horizon = canvas.pixel([0.0; 2]).y;
    for band in 0..96 {
        let depth = band as f32 / 96.0;
        let color = mix(mix(NIGHT, DUSK, (1.6 * depth).min(1.0)), GLOW, depth.powi(4));
        draw_rectangle(0.0, depth * horizon, screen_width(), horizon / 96.0 + 1.0, color);
    }
    for star in 0..70 {
        let (column, row) =
            (noise(star, 1) * screen_width(), noise(star, 2).powi(2) * 0.55 * horizon);
        draw_rectangle(column, row, 2.0, 2.0, BONE.with_alpha(0.15 + 0.5 * noise(star, 3)));
    }
    for (radius, alpha) in [(2.2, 0.04), (1.65, 0.07), (1.2, 0.9)] {
        canvas.disc([-3.2, 6.4], radius, mix(BONE, GLOW, 0.25).with_alpha(alpha));
    }
    for (salt, drift, width, height, shade) in
        [(4, 0.05, 4.5, 5.5, 0.3), (5, 0.14, 3.2, 3.6, 0.62), (6, 0.35, 1.1, 1.9, 1.0)]
    {
        let color = mix(mix(DUSK, GLOW, 0.45), mix(DUSK, NIGHT, 0.45), shade);
        let peak_at = |column| ((canvas.x_at(column) + x * drift) / width) as i32;
        for peak in peak_at(0.0) - 3..peak_at(screen_width()) + 3 {
            let (center, top) = (
                (peak as f32 + noise(peak, salt + 9) / 2.0) * width - x * drift,
                height * (0.45 + 0.55 * noise(peak, salt)),
            );
            let spread = if drift > 0.3 { 0.3 * top } else { 1.2 * top };
            canvas.triangle([[center - spread, 0.0], [center, top], [center + spread, 0.0]], color);
        }
    }
}

fn floors(canvas: Canvas, level: &Level, tiers: u8) {
    let (left, right, ground) =
        (canvas.x_at(0.0), canvas.x_at(screen_width()), canvas.pixel([0.0; 2]).y);
    draw_rectangle(0.0, ground, screen_width(), screen_height() - ground, NIGHT);
    for y in (0..tiers).map(|tier| f32::from(tier) * TIER_HEIGHT) {
        canvas.line([left, y - 0.06], [right, y - 0.06], 0.12, STONE);
        for brick in left as i32 / 2 - 1..=right as i32 / 2 + 1 {
            let x = brick as f32 * 2.0;
            canvas.block(
                [x, y - 0.6],
                [1.9, 0.42],
                mix(NIGHT, STONE, 0.16 + 0.12 * noise(brick, 7)),
            );
            canvas.block(
                [x + 1.0, y - 1.1],
                [1.9, 0.42],
                mix(NIGHT, STONE, 0.05 + 0.07 * noise(brick, 8)),
            );
        }
    }
    for square in 0..20u8 {
        let (column, row) = (square % 2, square / 2);
        let color = if (column + row).is_multiple_of(2) { BONE } else { NIGHT };
        canvas.block([level.goal + 0.6 * f32::from(column), 0.6 * f32::from(row)], [0.6; 2], color);
    }
}

/// Draws each `T` that is on the screen, relative to its own position.
fn each<T: Checkpoint + 'static>(canvas: Canvas, world: &Registry, draw: impl Fn(Canvas, &T)) {
    for (id, object) in world.iter::<T>() {
        let [x, y, _] = world.world_transform(id).unwrap_or_default().position;
        if let Some(canvas) =
            canvas.at([x, y]).filter(|_| y < TIER_HEIGHT || canvas.scale < screen_height() / 20.0)
        {
            draw(canvas, object);
        }
    }
}

fn objects(canvas: Canvas, world: &Registry, time: f32) {
    each(canvas, world, |at, flag: &Flag| {
        let (y, color) = if flag.raised { (3.1, MINT) } else { (1.3, STONE) };
        at.block([0.0; 2], [0.12, 3.3], BONE);
        at.disc([0.0, 3.35], 0.14, GILT);
        at.triangle(
            [[0.06, y], [1.4, y - 0.4 + 0.1 * (6.0 * time).sin()], [0.06, y - 0.85]],
            color,
        );
    });
    each(canvas, world, |at, gate: &Gate| {
        let (foot, color) = (4.6 * gate.lift.min(1.0), if gate.opening { MINT } else { DANGER });
        for x in [-0.3, 0.0, 0.3] {
            at.block([x, foot + 0.25], [0.11, 5.0 - foot], color);
            at.triangle([[x - 0.12, foot + 0.3], [x, foot], [x + 0.12, foot + 0.3]], color);
        }
        at.block([0.0, 5.0], [1.3, 0.9], STONE);
        [-0.5, 0.0, 0.5].into_iter().for_each(|x| at.block([x, 5.9], [0.3; 2], STONE));
    });
    each(canvas, world, |at, switch: &Switch| {
        let color = if switch.gate.is_some() { DANGER } else { MINT };
        at.line([0.0; 2], [0.0, 2.3], 0.04, STONE);
        at.line([0.0, 2.3], [5.4, 2.3], 0.04, STONE);
        [(0.6, BONE), (0.46, color), (0.28, BONE), (0.14, color)]
            .into_iter()
            .for_each(|(radius, color)| at.disc([0.0; 2], radius, color));
    });
    each(canvas, world, |at, _: &Platform| {
        at.block([0.0, -0.36], [2.0 * Platform::REACH - 0.3, 0.24], mix(STONE, NIGHT, 0.4));
        at.block([0.0, -0.14], [2.0 * Platform::REACH, 0.14], BONE);
    });
    each(canvas, world, |at, _: &Spikes| {
        [-0.25, 0.25]
            .into_iter()
            .for_each(|x| at.triangle([[x - 0.25, 0.0], [x, 0.8], [x + 0.25, 0.0]], DANGER));
    });
    each(canvas, world, |at, rock: &Rock| {
        if *rock == Rock::Hanging {
            at.line([0.0, 1.0], [0.0, 5.0], 0.05, STONE);
        }
        at.polygon([0.0, 0.58], 7, 0.66, 12.0, DANGER);
        at.polygon([0.0, 0.58], 7, 0.56, 12.0, mix(STONE, NIGHT, 0.45));
        at.polygon([-0.13, 0.74], 5, 0.24, 40.0, STONE);
    });
    each(canvas, world, |at, coin: &Coin| {
        let (radius, bob) = (
            if coin.value > 1 { 0.36 } else { 0.26 },
            0.06 * (4.0 * time + (coin.sprite.0 % 64) as f32).sin(),
        );
        at.disc([0.0, bob], radius, GILT);
        at.polygon([0.0, bob], 4, 0.55 * radius, 0.0, mix(GILT, DANGER, 0.35));
    });
    each(canvas, world, |at, _: &Bolt| {
        at.triangle([[-0.35, 0.15], [0.3, 0.32], [0.3, -0.02]], DANGER)
    });
    each(canvas, world, enemy);
    each(canvas, world, |at, state: &Knight| knight(at, state, time));
}

fn legs(at: Canvas, swing: f32, color: Color) {
    [swing, -swing].into_iter().for_each(|x| at.line([0.0, 0.45], [x, 0.0], 0.16, color));
}

fn enemy(at: Canvas, enemy: &Enemy) {
    let (body, facing) =
        (if matches!(enemy.ai, Ai::Attack { .. }) { BONE } else { DANGER }, enemy.facing);
    legs(at, 0.3 * (f32::from(enemy.stride) * 0.2).sin(), mix(DANGER, NIGHT, 0.4));
    [-0.3, 0.3]
        .into_iter()
        .for_each(|x| at.triangle([[x - 0.14, 0.85], [1.4 * x, 1.3], [x + 0.14, 0.85]], BONE));
    at.disc([0.0, 0.65], 0.44, body);
    at.disc([0.18 * facing, 0.72], 0.17, BONE);
    at.disc([0.24 * facing, 0.72], 0.08, NIGHT);
}

fn knight(at: Canvas, knight: &Knight, time: f32) {
    let flutter = 0.08 * (18.0 * time).sin() - 0.025 * knight.rise;
    at.triangle([[-0.1, 1.05], [-0.95, 0.7 + flutter], [-0.2, 0.45]], MINT);
    legs(at, if knight.grounded { 0.36 * (20.0 * time).cos() } else { 0.4 }, STONE);
    at.block([0.0, 0.4], [0.54, 0.62], mix(BONE, STONE, 0.3));
    at.triangle([[0.0, 1.5], [-0.55, 1.7 + flutter], [-0.2, 1.3]], MINT);
    at.disc([0.02, 1.25], 0.32, BONE);
    at.block([0.18, 1.2], [0.34, 0.1], NIGHT);
    at.line([0.15, 0.7], [0.9, 0.95], 0.08, BONE);
    at.polygon([0.1, 0.68], 6, 0.22, 30.0, GILT);
}
