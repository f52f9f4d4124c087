//! Plays the runner with no window, and checks every restore.

mod record;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use checkpoint_core::{Snapshot, file};
use runner_game::{Autopilot, Bolt, Level, Outcome};

use self::record::Record;

const USAGE: &str = "\
usage: runner [--objects N] [--no-checkpoints] [--save FILE] [--quit-at FLAG]

  --objects N        the size of the level (10000)
  --no-checkpoints   restart the level at each death
  --save FILE        write FILE at each flag, and continue from it if it exists
  --quit-at FLAG     stop at the flag with this number";

struct Options {
    objects: usize,
    checkpoints: bool,
    save: Option<PathBuf>,
    quit_at: Option<u32>,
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
        save: arguments.opt_value_from_str("--save")?,
        quit_at: arguments
            .opt_value_from_str("--quit-at")
            .map_err(|error| format!("--quit-at: {error}"))?,
    };
    if !options.checkpoints && (options.save.is_some() || options.quit_at.is_some()) {
        return Err("--save and --quit-at act at checkpoints, so drop --no-checkpoints".into());
    }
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

/// Builds the level, and lays the save over it if there is one.
fn begin(options: &Options) -> Result<Level, Box<dyn Error>> {
    let mut level = Level::new(options.objects);
    let Some(path) = &options.save else { return Ok(level) };
    level.world.register::<Bolt>();
    file::mark_built(&mut level)?;
    match file::load(path, &mut level) {
        Ok(loaded) => {
            println!("{loaded}continuing at frame {} with {} points", level.frame, level.score)
        }
        Err(file::Error::NotFound) => {}
        Err(error) => return Err(format!("{}: {error}", path.display()).into()),
    }
    Ok(level)
}

/// Plays to the goal or the flag to quit at, and returns the level there.
fn play(options: &Options) -> Result<Level, Box<dyn Error>> {
    let (mut level, mut player, mut flag) =
        (begin(options)?, Autopilot::default(), LastFlag::default());
    if options.checkpoints {
        flag.save(&level, 0);
    }
    for frames in 1u64.. {
        match level.step(player.jumps(&level)) {
            Some(Outcome::Flag(number)) if options.checkpoints => {
                flag.save(&level, number);
                if let Some(path) = &options.save {
                    file::save(path, &level)
                        .map_err(|error| format!("{}: {error}", path.display()))?;
                }
                if options.quit_at == Some(number) {
                    println!("quit at frame {} with {} points", level.frame, level.score);
                    break;
                }
            }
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

    /// Names the file for [`child_plays_to_the_third_flag`].
    const SAVE: &str = "RUNNER_TEST_SAVE";
    const SMALL: Options = Options { objects: 300, checkpoints: true, save: None, quit_at: None };

    fn flawless() -> Level {
        let mut level = Level::new(SMALL.objects);
        while level.step(Autopilot::EXPERT.jumps(&level)) != Some(Outcome::Finished) {
            assert_eq!(level.deaths, 0);
        }
        level
    }

    #[test]
    #[ignore = "run by the next test, as a process of its own"]
    fn child_plays_to_the_third_flag() {
        let save = std::env::var_os(SAVE).map(PathBuf::from);
        assert!(play(&Options { save, quit_at: Some(3), ..SMALL }).unwrap().score > 0);
    }

    #[test]
    fn a_game_that_quit_at_a_flag_continues_in_another_process() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("runner.save");
        let mut child = std::process::Command::new(std::env::current_exe().unwrap());
        child.args(["--ignored", "child_plays_to_the_third_flag"]).env(SAVE, &path);
        assert!(child.output().unwrap().status.success());

        let options = Options { save: Some(path), ..SMALL };
        let at_flag = play(&Options { quit_at: Some(3), ..SMALL }).unwrap();
        assert_eq!(Record::of(&at_flag).verify(&begin(&options).unwrap()), Ok(()));
        assert_eq!(Record::of(&flawless()).verify(&play(&options).unwrap()), Ok(()));

        let other_level = begin(&Options { objects: 301, ..options }).err().unwrap();
        assert!(other_level.to_string().contains("is not built as it was"));
    }

    #[test]
    fn dying_at_flags_ends_as_a_flawless_run_does() {
        let flawless = flawless();
        for checkpoints in [true, false] {
            let level = play(&Options { checkpoints, ..SMALL }).unwrap();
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
