//! The runner in a window.

mod canvas;
mod hud;
mod saves;
mod scene;
mod session;
mod sparks;

use std::path::PathBuf;
use std::process::ExitCode;

use macroquad::prelude::*;
use runner_game::{Autopilot, DT, Outcome};

use self::saves::Saves;
use self::session::{Phase, Session};
use self::sparks::Sparks;

const USAGE: &str = "\
usage: checkpoint-demo [--stress] [--saves FOLDER] [--autoplay] [--screenshot FILE [--frames N]]

  --stress            start with 100,000 objects
  --saves FOLDER      where the slots are kept (checkpoint-demo, in the user's data folder)
  --autoplay          let a script play
  --screenshot FILE   write a PNG after N frames (420), and quit";

/// Frames undone for each frame that the key is held.
const REWIND_SPEED: usize = 2;

struct Options {
    stress: bool,
    saves: PathBuf,
    autoplay: bool,
    screenshot: Option<String>,
    frames: u32,
}

fn save_folder() -> PathBuf {
    dirs::data_dir().unwrap_or_default().join("checkpoint-demo")
}

fn options() -> Result<Options, String> {
    let mut arguments = pico_args::Arguments::from_env();
    let mut parse = || -> Result<_, pico_args::Error> {
        Ok(Options {
            stress: arguments.contains("--stress"),
            saves: arguments.opt_value_from_str("--saves")?.unwrap_or_else(save_folder),
            autoplay: arguments.contains("--autoplay"),
            screenshot: arguments.opt_value_from_str("--screenshot")?,
            frames: arguments.opt_value_from_str("--frames")?.unwrap_or(420),
        })
    };
    let options = parse().map_err(|error| error.to_string())?;
    arguments.finish().is_empty().then_some(options).ok_or(USAGE.into())
}

fn main() -> ExitCode {
    let options = match options() {
        Ok(options) => options,
        Err(message) => {
            eprintln!("{message}");
            return ExitCode::FAILURE;
        }
    };
    let window = Conf {
        window_title: "checkpoint".into(),
        window_width: 1280,
        window_height: 720,
        sample_count: 4,
        ..Conf::default()
    };
    macroquad::Window::from_config(window, run(options));
    ExitCode::SUCCESS
}

/// The script of `--autoplay`: it rewinds out of every second death.
#[derive(Default)]
struct Script {
    pilot: Autopilot,
    rewinding: u32,
}

impl Script {
    fn play(&mut self, session: &mut Session) {
        if self.rewinding > 0 {
            self.rewinding -= 1;
            return session.rewind(REWIND_SPEED);
        }
        if session.phase == Phase::Finished {
            session.restart(session.stress);
            self.pilot = Autopilot::default();
        }
        let outcome = session.step(self.pilot.jumps(&session.level), |dead| self.pilot.learn(dead));
        if outcome == Some(Outcome::Died) && session.level.deaths.is_multiple_of(2) {
            self.rewinding = 45;
        }
    }
}

async fn run(options: Options) {
    let (mut session, mut sparks) =
        (Session::new(options.stress, options.saves), Sparks::default());
    let mut script = options.autoplay.then(Script::default);
    // A press counts for a few frames, so that a jump just before landing is not lost.
    let (mut owed, mut jump) = (0.0, 0u8);
    prevent_quit();
    hud::prepare();
    for frame in 1.. {
        for key in get_keys_pressed() {
            match key {
                KeyCode::Space | KeyCode::Up => jump = 6,
                KeyCode::K => session.switch_checkpoints(),
                KeyCode::C => session.resume(),
                KeyCode::N => session.restart(session.stress),
                KeyCode::S => session.restart(!session.stress),
                _ if session.phase != Phase::Ready => {}
                KeyCode::Key1 => session.with_saves(|saves| saves.choose(0)),
                KeyCode::Key2 => session.with_saves(|saves| saves.choose(1)),
                KeyCode::Key3 => session.with_saves(|saves| saves.choose(2)),
                KeyCode::Delete => session.with_saves(Saves::delete),
                _ => {}
            }
        }
        owed =
            if options.screenshot.is_some() { DT } else { (owed + get_frame_time()).min(6.0 * DT) };
        while owed >= DT {
            owed -= DT;
            match &mut script {
                _ if is_key_down(KeyCode::R) || is_key_down(KeyCode::Left) => {
                    session.rewind(REWIND_SPEED)
                }
                Some(script) => script.play(&mut session),
                None if session.phase == Phase::Running => _ = session.step(jump > 0, |_| {}),
                None if jump > 0 => (session.phase, jump) = (session.phase.unpaused(), 0),
                None => session.phase = session.phase.released(),
            }
            jump = jump.saturating_sub(1);
            sparks.update(&mut session);
        }

        if options.screenshot.is_some() && frame < options.frames {
            continue;
        }
        scene::draw(&session, &sparks);
        hud::draw(&session);
        if let Some(path) = &options.screenshot {
            let mut image = get_screen_data();
            image.get_image_data_mut().iter_mut().for_each(|pixel| pixel[3] = u8::MAX);
            return image.export_png(path);
        }
        if is_quit_requested() || is_key_pressed(KeyCode::Escape) {
            return;
        }
        next_frame().await;
    }
}
