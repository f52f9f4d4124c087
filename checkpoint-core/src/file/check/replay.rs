//! Finding what a save file leaves out, by playing on from one.

use super::CheckError;
use crate::Portable;
use crate::file::{Error, Format, Sharing};
use crate::inspect::{Diff, Divergence, Replay, checksum, diff};

impl<T: Portable, S: Sharing> Format<'_, T, S> {
    /// Checks that Continue really continues. It plays `frames` frames of two levels side by side. Before
    /// each frame, the second is saved, built afresh and loaded.
    ///
    /// `step` gets the number of the frame, from 0, and must take its input from that alone.
    ///
    /// # Errors
    ///
    /// If the two differ, with the first frame and field that do; or if a save or a load fails.
    ///
    /// ```
    /// use checkpoint_core::Checkpoint;
    /// use checkpoint_core::file::{CheckError, Format};
    ///
    /// #[derive(Checkpoint, Default)]
    /// struct Player {
    ///     #[checkpoint]
    ///     height: u32,
    ///     speed: u32, // forgotten
    /// }
    ///
    /// let result = Format::new().check_replay(Player::default, 60, |player, frame| {
    ///     player.height += player.speed;
    ///     player.speed = u32::from(frame >= 7);
    /// });
    /// let Err(CheckError::Diverged(found)) = result else { panic!() };
    /// assert_eq!((found.frame, found.suspects), (8, vec!["Player.speed".to_string()]));
    /// ```
    pub fn check_replay(
        &self,
        mut build: impl FnMut() -> T,
        frames: usize,
        mut step: impl FnMut(&mut T, usize),
    ) -> Result<(), CheckError> {
        let mut unbroken = build();
        let mut continued = build();
        for frame in 0..frames {
            let bytes = self.capture(&continued)?.into_bytes()?;
            continued = build();
            self.from_bytes(&bytes, &mut continued)?;
            step(&mut unbroken, frame);
            step(&mut continued, frame);
            if let Some(diff) = diff_if_different(&unbroken, &continued)? {
                return Err(CheckError::Diverged(Divergence::new(
                    Replay::FromFile,
                    frame,
                    diff,
                    &continued,
                )));
            }
        }
        Ok(())
    }
}

fn diff_if_different<T: Portable>(a: &T, b: &T) -> Result<Option<Diff>, Error> {
    if checksum(a)? == checksum(b)? {
        return Ok(None);
    }
    Ok(Some(diff(a, b)?))
}
