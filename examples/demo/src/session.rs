//! Everything that the demo does with the library: flags, rewind and Continue.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use checkpoint_core::{AnyId, Events, History, Snapshot, file};
use runner_game::{DT, Flag, Level, Outcome};

use crate::saves::{Saves, Summary};

const OBJECTS: usize = 1_000;
const STRESS_OBJECTS: usize = 100_000;
const REWIND_BUDGET: usize = 32 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// Waiting for the first press, at the start or at a loaded flag.
    Ready,
    Running,
    Rewinding,
    Finished,
}

impl Phase {
    /// After a press of the jump key.
    pub fn unpaused(self) -> Self {
        if self == Self::Finished { self } else { Self::Running }
    }

    /// With no key down.
    pub fn released(self) -> Self {
        if self == Self::Rewinding { Self::Running } else { self }
    }
}

/// What the timeline shows of one recorded frame.
pub struct Moment {
    pub knight: [f32; 2],
    pub outcome: Option<Outcome>,
}

pub struct Session {
    pub level: Level,
    pub phase: Phase,
    pub stress: bool,
    pub checkpoints: bool,
    /// By flag number, with the start as 0. Rewinding past a flag makes an earlier one the last.
    flags: Vec<Snapshot<Level>>,
    pub history: History<Level>,
    pub moments: VecDeque<Moment>,
    pub events: Events<AnyId>,
    pub last_save: Option<Duration>,
    pub last_restore: Option<Duration>,
    /// The memory of the flags, as of the last save.
    pub flag_bytes: usize,
    /// Where the knight died, until the sparks take it.
    pub death: Option<[f32; 2]>,
    pub notice: Option<(String, Instant)>,
    pub saves: Saves,
}

fn build(stress: bool) -> Level {
    let mut level = Level::new(if stress { STRESS_OBJECTS } else { OBJECTS });
    file::mark_built(&mut level).expect("every field of the runner has bytes");
    level
}

fn timed(work: impl FnOnce()) -> Option<Duration> {
    let start = Instant::now();
    work();
    Some(start.elapsed())
}

impl Session {
    pub fn new(stress: bool, folder: PathBuf) -> Self {
        let mut level = build(stress);
        let mut session = Self {
            events: level.world.subscribe(),
            level,
            phase: Phase::Ready,
            stress,
            checkpoints: true,
            flags: Vec::new(),
            history: History::with_budget(REWIND_BUDGET),
            moments: VecDeque::new(),
            last_save: None,
            last_restore: None,
            flag_bytes: 0,
            death: None,
            notice: None,
            saves: Saves::new(folder),
        };
        session.begin();
        session.with_saves(Saves::refresh);
        session
    }

    pub fn restart(&mut self, stress: bool) {
        self.stress = stress;
        self.enter(build(stress));
        self.with_saves(Saves::refresh);
    }

    /// Plays one frame. `on_death` sees the level before it is put back.
    pub fn step(&mut self, jump: bool, on_death: impl FnOnce(&Level)) -> Option<Outcome> {
        self.phase = Phase::Running;
        let outcome = self.level.step(jump);
        match outcome {
            Some(Outcome::Flag(_)) if self.checkpoints => {
                self.save();
                self.write_file();
            }
            Some(Outcome::Died) => {
                on_death(&self.level);
                self.die();
            }
            Some(Outcome::Finished) => self.phase = Phase::Finished,
            Some(Outcome::Flag(_)) | None => {}
        }
        self.record(outcome);
        self.with_saves(|saves| saves.autosave.poll().map(drop));
        outcome
    }

    pub fn rewind(&mut self, frames: usize) {
        self.phase = Phase::Rewinding;
        let frames = frames.min(self.history.position());
        self.history.rewind(&mut self.level, frames).expect("the history is of this level");
    }

    /// With no snapshot, a death starts the level again.
    pub fn switch_checkpoints(&mut self) {
        self.checkpoints = !self.checkpoints;
        (self.flag_bytes, self.flags) = (0, Vec::new());
        if self.checkpoints {
            self.say("Checkpoints are on from the next flag".into());
        } else {
            self.say("Checkpoints are off: a death restarts the level".into());
        }
    }

    /// Continue: loads the last flag that was written, over a freshly built level.
    pub fn resume(&mut self) {
        match self.saves.load(build) {
            Ok((level, stress, loaded)) => {
                self.stress = stress;
                self.enter(level);
                let source = if loaded.damage.is_some() { " in the backup" } else { "" };
                self.say(format!("Continuing from flag {}{source}", self.last_flag()));
            }
            Err(error) => self.say(format!("Cannot continue: {error}")),
        }
    }

    fn enter(&mut self, mut level: Level) {
        self.events = level.world.subscribe();
        (self.level, self.phase) = (level, Phase::Ready);
        self.begin();
    }

    fn begin(&mut self) {
        self.flags.clear();
        self.moments.clear();
        self.history.clear();
        if self.checkpoints {
            self.save();
        }
        self.record(None);
    }

    fn last_flag(&self) -> usize {
        self.level.world.iter::<Flag>().filter(|(_, flag)| flag.raised).count()
    }

    fn save(&mut self) {
        let number = self.last_flag();
        self.flags.resize_with(self.flags.len().max(number + 1), Snapshot::new);
        self.last_save = timed(|| self.flags[number].save(&self.level));
        self.flag_bytes = self.flags[number].bytes(&self.level);
    }

    fn die(&mut self) {
        self.death = Some(self.level.knight_position());
        let passed = self.flags.iter().take(self.last_flag() + 1);
        match passed.rev().find(|flag| !flag.is_empty()) {
            Some(flag) => {
                self.last_restore =
                    timed(|| flag.restore(&mut self.level).expect("the flag is of this level"))
            }
            None => {
                self.enter(Level { deaths: self.level.deaths, ..build(self.stress) });
                self.phase = Phase::Running;
            }
        }
    }

    fn record(&mut self, outcome: Option<Outcome>) {
        self.moments.truncate(self.history.position() + 1);
        self.history.record(&self.level);
        self.moments.push_back(Moment { knight: self.level.knight_position(), outcome });
        self.moments.drain(..self.moments.len() - self.history.len());
    }

    fn write_file(&mut self) {
        let summary = Summary {
            flag: self.last_flag(),
            score: self.level.score,
            seconds: self.level.frame as f32 * DT,
            stress: self.stress,
        };
        if let Err(error) = self.saves.save(&self.level, &summary) {
            self.say(format!("Not saved: {error}"));
        }
    }

    /// Shows the error, if `action` fails.
    pub fn with_saves(&mut self, action: impl FnOnce(&mut Saves) -> Result<(), file::Error>) {
        if let Err(error) = action(&mut self.saves) {
            self.say(format!("Trouble with the saves: {error}"));
        }
    }

    fn say(&mut self, text: String) {
        self.notice = Some((text, Instant::now()));
    }
}
