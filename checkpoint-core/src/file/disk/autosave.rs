//! Saving with no hitch.

use alloc::sync::Arc;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::thread::{self, JoinHandle};

use crate::file::{Capture, Error};
use crate::model::lock::Lock;

/// Writes captures to one path on another thread. If they come faster than the disk takes them, those
/// in between are skipped.
///
/// Dropping it waits for the last one. [`finish`](Self::finish) does too, and says how that went.
///
/// ```
/// use checkpoint_core::file::{self, Autosave, Format};
///
/// # let folder = tempfile::tempdir().unwrap();
/// let path = folder.path().join("auto.save");
/// let mut autosave = Autosave::new(&path);
/// for score in 1..=100u32 {
///     autosave.save(Format::new().capture(&score)?);
///     autosave.poll()?; // once a frame
/// }
/// autosave.finish()?;
///
/// let mut score = 0u32;
/// file::load(&path, &mut score)?;
/// assert_eq!(score, 100);
/// # Ok::<(), file::Error>(())
/// ```
#[derive(Debug)]
pub struct Autosave {
    path: PathBuf,
    shared: Arc<Lock<Queue>>,
    writer: Option<JoinHandle<()>>,
}

#[derive(Debug, Default)]
struct Queue {
    waiting: Option<Capture>,
    /// Whether a thread is going to look at `waiting` again. It ends when it finds nothing there.
    has_writer: bool,
    /// The first that the game has not been told of.
    error: Option<Error>,
}

impl Autosave {
    /// Saves to `path`. There is a thread only while something is being written.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), shared: Arc::default(), writer: None }
    }

    /// Has `capture` written, in place of any that is still waiting.
    pub fn save(&mut self, capture: Capture) {
        let mut queue = self.shared.lock();
        queue.waiting = Some(capture);
        if queue.has_writer {
            return;
        }
        let shared = Arc::clone(&self.shared);
        let path = self.path.clone();
        match thread::Builder::new()
            .name("autosave".into())
            .spawn(move || write_all(&shared, &path))
        {
            Ok(writer) => {
                queue.has_writer = true;
                self.writer = Some(writer);
            }
            Err(error) => queue.error = Some(Error::Io(error)),
        }
    }

    /// Returns whether a save is still under way.
    ///
    /// # Errors
    ///
    /// Once, if a save has failed since the last call. Later ones go on.
    pub fn poll(&mut self) -> Result<bool, Error> {
        if self.writer.as_ref().is_some_and(JoinHandle::is_finished) {
            self.wait();
        }
        self.shared.lock().error.take().map_or(Ok(self.writer.is_some()), Err)
    }

    /// Waits until the latest capture is on the disk. Call it before the game quits, and before a load.
    ///
    /// # Errors
    ///
    /// As for [`poll`](Self::poll).
    pub fn finish(&mut self) -> Result<(), Error> {
        self.wait();
        self.poll().map(drop)
    }

    fn wait(&mut self) {
        if let Some(writer) = self.writer.take() {
            _ = writer.join();
        }
        // A capture is left if no thread could be started for it.
        write_all(&self.shared, &self.path);
    }
}

fn write_all(shared: &Lock<Queue>, path: &std::path::Path) {
    loop {
        let capture = {
            let mut queue = shared.lock();
            queue.has_writer = queue.waiting.is_some();
            queue.waiting.take()
        };
        let Some(capture) = capture else { return };
        // The game's serde code may panic, and later captures must still be written.
        let result = catch_unwind(AssertUnwindSafe(|| capture.write(path)));
        let panicked =
            |_| Err(Error::Io(std::io::Error::other("the thread that was writing it panicked")));
        if let Err(error) = result.unwrap_or_else(panicked) {
            shared.lock().error.get_or_insert(error);
        }
    }
}

impl Drop for Autosave {
    fn drop(&mut self) {
        self.wait();
    }
}
