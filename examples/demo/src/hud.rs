//! The overlay: score, timings, the timeline and the keys.

use std::time::Duration;

use macroquad::prelude::*;
use runner_game::{DT, Outcome};

use crate::canvas::{BONE, DANGER, GILT, MINT, NIGHT, STONE};
use crate::saves::{SLOT_NAMES, Saves, Summary};
use crate::session::{Phase, Session};

const MARGIN: f32 = 28.0;
const KEYS: &str =
    "SPACE jump   hold R rewind   K checkpoints   C continue   S stress   N new game";
/// The timeline is at least this many frames wide, so that it fills before it shrinks.
const SPAN: usize = 900;

#[derive(Clone, Copy)]
enum Align {
    Left,
    Center,
    Right,
}

/// The built-in font is drawn on a grid of 16, and is crisp at multiples of that.
fn text(text: &str, [x, y]: [f32; 2], size: u16, align: Align, color: Color) {
    let width = measure_text(text, None, size, 1.0).width;
    let x = match align {
        Align::Left => x,
        Align::Center => x - width / 2.0,
        Align::Right => x - width,
    };
    draw_text(text, x.round(), y.round(), size.into(), color);
}

/// Loads every glyph. Text that is drawn in the frame in which the font's atlas grows turns black.
pub fn prepare() {
    let glyphs: String = (' '..='~').collect();
    [16, 32, 48, 96].into_iter().for_each(|size| _ = measure_text(&glyphs, None, size, 1.0));
}

pub fn draw(session: &Session) {
    let (level, middle) = (&session.level, screen_width() / 2.0);
    draw_circle(MARGIN + 13.0, MARGIN + 14.0, 13.0, GILT);
    text(&level.score.to_string(), [MARGIN + 38.0, MARGIN + 26.0], 48, Align::Left, BONE);
    text(&format!("deaths {}", level.deaths), [MARGIN, MARGIN + 62.0], 32, Align::Left, STONE);
    figures(session);
    timeline(session);
    text(KEYS, [middle, screen_height() - 14.0], 16, Align::Center, STONE);

    if session.phase == Phase::Ready {
        slots(&session.saves);
    }

    let banner = match session.phase {
        Phase::Ready => Some(("CHECKPOINT", "SPACE to run, C to continue".to_owned())),
        Phase::Finished => {
            Some(("GOAL", format!("{} points, {} deaths. N runs again", level.score, level.deaths)))
        }
        Phase::Rewinding => Some(("<<", String::new())),
        Phase::Running => None,
    };
    if let Some((title, hint)) = banner {
        text(
            title,
            [middle, 0.3 * screen_height()],
            96,
            Align::Center,
            if hint.is_empty() { MINT } else { BONE },
        );
        text(&hint, [middle, 0.3 * screen_height() + 44.0], 32, Align::Center, GILT);
    }
    if let Some((notice, _)) =
        session.notice.as_ref().filter(|(_, since)| since.elapsed().as_secs() < 4)
    {
        text(
            notice,
            [middle, 0.3 * screen_height() + 84.0],
            if notice.len() > 70 { 16 } else { 32 },
            Align::Center,
            MINT,
        );
    }
}

/// The menu, which is read from the saves' headers.
fn slots(saves: &Saves) {
    const WIDTH: f32 = 220.0;
    let top = 0.3 * screen_height() + 108.0;
    for (index, name) in SLOT_NAMES.iter().enumerate() {
        let middle = screen_width() / 2.0 + (index as f32 - 1.0) * (WIDTH + 16.0);
        let (title, detail) = match saves.summary(index) {
            None => ("empty".into(), String::new()),
            Some(Err(_)) => ("unreadable".into(), String::new()),
            Some(Ok(Summary { flag, score, seconds, stress })) => {
                let level = if *stress { ", stress" } else { "" };
                (format!("flag {flag}"), format!("{score} points, {seconds:.0} s{level}"))
            }
        };
        let color = if index == saves.chosen { GILT } else { STONE };
        draw_rectangle(middle - WIDTH / 2.0, top, WIDTH, 68.0, NIGHT.with_alpha(0.85));
        draw_rectangle_lines(middle - WIDTH / 2.0, top, WIDTH, 68.0, 2.0, color);
        text(&format!("{name}: {title}"), [middle, top + 32.0], 32, Align::Center, color);
        text(&detail, [middle, top + 54.0], 16, Align::Center, BONE);
    }
    let keys = "1 2 3 choose a slot   DELETE empty it";
    text(keys, [screen_width() / 2.0, top + 88.0], 16, Align::Center, STONE);
}

fn figures(session: &Session) {
    let time = |time: Option<Duration>| {
        time.map_or("-".into(), |time| format!("{:.1} us", time.as_secs_f64() * 1e6))
    };
    let size = |bytes: usize| format!("{:.2} MB", bytes as f64 / 1e6);
    let rows = [
        ("objects", session.level.world.len().to_string()),
        ("last save", time(session.last_save)),
        ("last restore", time(session.last_restore)),
        ("flags hold", if session.checkpoints { size(session.flag_bytes) } else { "off".into() }),
        ("rewind holds", size(session.history.bytes())),
    ];
    let right = screen_width() - MARGIN;
    draw_rectangle(right - 340.0, MARGIN - 8.0, 340.0, 156.0, NIGHT.with_alpha(0.75));
    for (row, (name, value)) in rows.iter().enumerate() {
        let y = MARGIN + 20.0 + 28.0 * row as f32;
        text(name, [right - 326.0, y - 2.0], 16, Align::Left, STONE);
        text(value, [right - 14.0, y + 2.0], 32, Align::Right, BONE);
    }
}

/// The knight's height in each recorded frame, with flags and deaths marked.
fn timeline(session: &Session) {
    let (width, base) = (screen_width() - 2.0 * MARGIN, screen_height() - 48.0);
    let (frames, now) = (session.moments.len(), session.history.position());
    let x = |frame: usize| MARGIN + width * frame as f32 / frames.max(SPAN) as f32;
    draw_rectangle(MARGIN, base, width, 3.0, STONE.with_alpha(0.25));
    for (frame, moment) in session.moments.iter().enumerate().step_by(1 + frames / 1200) {
        let (height, alpha) = (3.0 + 6.0 * moment.knight[1], if frame <= now { 1.0 } else { 0.3 });
        draw_rectangle(x(frame), base + 3.0 - height, 1.5, height, STONE.with_alpha(alpha));
    }
    for (frame, moment) in session.moments.iter().enumerate() {
        match moment.outcome {
            Some(Outcome::Flag(_)) => draw_poly(x(frame), base - 14.0, 3, 8.0, 0.0, MINT),
            Some(Outcome::Died) => draw_poly(x(frame), base - 12.0, 4, 7.0, 0.0, DANGER),
            Some(Outcome::Finished) | None => {}
        }
    }
    let color = if session.phase == Phase::Rewinding { MINT } else { BONE };
    draw_rectangle(x(now) - 1.5, base - 30.0, 3.0, 38.0, color);
    text(
        &format!("{:.1} s", now as f32 * DT),
        [x(now).clamp(MARGIN + 20.0, width), base - 36.0],
        16,
        Align::Center,
        color,
    );
}
