//! The save slots, and what the title screen shows of them.

use std::path::PathBuf;

use checkpoint_core::Checkpoint;
use checkpoint_core::file::{self, Autosave, Format, Loaded, SlotInfo, Slots};
use runner_game::Level;

pub const SLOT_NAMES: [&str; 3] = ["1", "2", "3"];

/// A save's header.
#[derive(Checkpoint, Default)]
#[checkpoint(all)]
pub struct Summary {
    pub flag: usize,
    pub score: u32,
    pub seconds: f32,
    /// Which of the two levels to build before loading.
    pub stress: bool,
}

pub struct Saves {
    slots: Slots,
    /// An index into [`SLOT_NAMES`].
    pub chosen: usize,
    pub autosave: Autosave,
    /// As of the last [`refresh`](Self::refresh).
    listed: Vec<SlotInfo<Summary>>,
}

fn path(slots: &Slots, index: usize) -> PathBuf {
    slots.path(SLOT_NAMES[index]).expect("the names are short")
}

impl Saves {
    pub fn new(folder: PathBuf) -> Self {
        let slots = Slots::new(folder);
        Self { autosave: Autosave::new(path(&slots, 0)), slots, chosen: 0, listed: Vec::new() }
    }

    /// `None` for an empty slot.
    pub fn summary(&self, index: usize) -> Option<&Result<Summary, file::Error>> {
        self.listed.iter().find(|slot| slot.name == SLOT_NAMES[index]).map(|slot| &slot.header)
    }

    pub fn refresh(&mut self) -> Result<(), file::Error> {
        self.autosave.finish()?;
        self.listed = self.slots.list()?;
        Ok(())
    }

    pub fn choose(&mut self, index: usize) -> Result<(), file::Error> {
        self.autosave.finish()?;
        self.chosen = index;
        self.autosave = Autosave::new(path(&self.slots, index));
        Ok(())
    }

    /// Only the capture happens in the frame.
    pub fn save(&mut self, level: &Level, summary: &Summary) -> Result<(), file::Error> {
        self.autosave.save(Format::new().capture(level)?.with_header(summary)?);
        Ok(())
    }

    /// Builds the level that the chosen slot is of, and loads the slot over it.
    pub fn load(&mut self, build: fn(bool) -> Level) -> Result<(Level, bool, Loaded), file::Error> {
        self.refresh()?;
        let stress = matches!(self.summary(self.chosen), Some(Ok(Summary { stress: true, .. })));
        let mut level = build(stress);
        let loaded = file::load(path(&self.slots, self.chosen), &mut level)?;
        Ok((level, stress, loaded))
    }

    pub fn delete(&mut self) -> Result<(), file::Error> {
        self.autosave.finish()?;
        self.slots.delete(SLOT_NAMES[self.chosen])?;
        self.refresh()
    }
}
