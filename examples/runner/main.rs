//! Plays the runner with no window, and checks every restore.

mod record;

use std::error::Error;
use std::process::ExitCode;
use std::time::Instant;

use checkpoint_core::Snapshot;
use runner_game::{Autopilot, Level, Outcome};

use self::record::Record;

const USAGE: &str = "\
usage: runner [--objects N] [--no-checkpoints]

  --objects N        the size of the level (10000)
  --no-checkpoints   restart the level at each death";

struct Options {
    objects: usize,
    checkpoints: bool,
}

fn main() -> ExitCode {
    let mut arguments = pico_args::Arguments::from_env();
    if arguments.contains(["-h", "--help"]) {
        println!("{USAGE}");
        return ExitCode::SUCCESS;
    }
    match options(arguments).and_then(|options| play(&options)) {
        Ok(_) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn options(mut arguments: pico_args::Arguments) -> Result<Options, Box<dyn Error>> {
    let objects =
        arguments.opt_value_from_str("--objects").map_err(|error| format!("--objects: {error}"))?;
    let options = Options {
        objects: objects.unwrap_or(10_000),
        checkpoints: !arguments.contains("--no-checkpoints"),
    };
    match arguments.finish().first() {
        Some(unknown) => Err(format!("unknown argument {unknown:?}\n{USAGE}").into()),
        None => Ok(options),
    }
}

/// The last flag, and a plain record of the level there to check restores against.
#[derive(Default)]
struct LastFlag {
    snapshot: Snapshot<Level>,
    record: Record,
}

impl LastFlag {
    fn save(&mut self, level: &Level, number: u32) {
        let start = Instant::now();
        self.snapshot.save(level);
        self.report(&format!("save flag {number}"), start, level);
        self.record = Record::of(level);
    }

    fn restore(&self, level: &mut Level) -> Result<(), Box<dyn Error>> {
        let start = Instant::now();
        self.snapshot.restore(level)?;
        self.report(&format!("restore, death {}", level.deaths), start, level);
        Ok(self.record.verify(level)?)
    }

    fn report(&self, what: &str, start: Instant, level: &Level) {
        let micros = start.elapsed().as_secs_f64() * 1e6;
        let (kib, objects) = (self.snapshot.bytes(level) / 1024, level.world.len());
        println!("{what:<18} {micros:>9.1} µs {kib:>8} KiB held {objects:>8} objects");
    }
}

/// Plays to the goal, and returns the level there.
fn play(options: &Options) -> Result<Level, Box<dyn Error>> {
    let (mut level, mut player, mut flag) =
        (Level::new(options.objects), Autopilot::default(), LastFlag::default());
    if options.checkpoints {
        flag.save(&level, 0);
    }
    for frames in 1u64.. {
        match level.step(player.jumps(&level)) {
            Some(Outcome::Flag(number)) if options.checkpoints => flag.save(&level, number),
            Some(Outcome::Died) => {
                player.learn(&level);
                if options.checkpoints {
                    flag.restore(&mut level)?;
                } else {
                    let start = Instant::now();
                    level = Level { deaths: level.deaths, ..Level::new(options.objects) };
                    println!(
                        "restart, death {:<3} {:>9.1} µs",
                        level.deaths,
                        start.elapsed().as_secs_f64() * 1e6
                    );
                }
            }
            Some(Outcome::Finished) => {
                println!(
                    "finished with {} points, after {} deaths and {frames} frames",
                    level.score, level.deaths
                );
                break;
            }
            Some(Outcome::Flag(_)) | None => {}
        }
    }
    Ok(level)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dying_at_flags_ends_as_a_flawless_run_does() {
        let mut flawless = Level::new(300);
        while flawless.step(Autopilot::EXPERT.jumps(&flawless)) != Some(Outcome::Finished) {
            assert_eq!(flawless.deaths, 0);
        }
        for checkpoints in [true, false] {
            let level = play(&Options { objects: 300, checkpoints }).unwrap();
            assert!(level.deaths >= 20);
            assert_eq!(Record::of(&flawless).verify(&level), Ok(()));
        }
    }

    #[test]
    fn the_check_catches_a_wrong_restore() {
        let (mut level, mut flag) = (Level::new(100), LastFlag::default());
        flag.save(&level, 0);
        level.world.iter_mut::<runner_game::Enemy>().for_each(|(_, mut enemy)| enemy.post += 1.0);
        assert!(flag.restore(&mut level).unwrap_err().to_string().contains("Enemy"));
    }
}
