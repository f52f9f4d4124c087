//! Rewind.

use alloc::boxed::Box;
use alloc::collections::VecDeque;
use core::fmt;
use core::ops::Range;

use super::frames::Frames;
use super::reel::Reel;
use super::targets;
use crate::model::arena::{Reader, Writer};
use crate::model::codec::{Codec, compare_or_blank, or_blank};
use crate::model::graph::{Graph, SpareGraph, VisitPointers};
use crate::model::likeness::Likeness;
use crate::model::walk::same_entries;
use crate::state::handles::Handles;
use crate::state::snapshot::lend;
use crate::{Checkpoint, Portable, RestoreError, Snapshot};

/// The kept values of a run of frames, outside any pool.
struct KeptInFrames<C> {
    frames: Range<u64>,
    codec: C,
    /// Their memory, but for that of the values which the next run shares.
    bytes: usize,
}

/// Many frames of a `T`, packed tightly, to rewind through.
///
/// Every frame comes back exactly. The oldest go first when the history is full, and recording
/// after a rewind drops the frames that were ahead. Ordinary snapshots of the same state keep
/// working beside it.
///
/// ```
/// use checkpoint_core::History;
///
/// let (mut history, mut x) = (History::with_capacity(600), 0);
/// for _ in 0..5 {
///     x += 10;
///     history.record(&x);
/// }
/// history.rewind(&mut x, 3)?;
/// assert_eq!(x, 20);
/// history.forward(&mut x, 1)?;
/// assert_eq!((x, history.position(), history.len()), (30, 2, 5));
/// history.seek(&mut x, 0)?;
/// assert_eq!(x, 10);
/// # Ok::<(), checkpoint_core::RestoreError>(())
/// ```
pub struct History<T: Checkpoint> {
    frames: Frames,
    root: Reel,
    /// The targets of shared pointers, from the first frame that had any.
    targets: Option<Box<Reel>>,
    /// The present frame as it was last restored, if that had to put a target at another address.
    moved: Option<Box<Self>>,
    kept: VecDeque<KeptInFrames<T::Codec>>,
    kept_bytes: usize,
    handles: Handles,
    bytes: usize,
    /// Whether a `T` has a hash map, once that has been asked.
    unordered: Option<bool>,
}

impl<T: Checkpoint> History<T> {
    /// An empty history that keeps the latest `frames` frames.
    ///
    /// # Panics
    ///
    /// If `frames` is zero.
    #[must_use]
    #[track_caller]
    pub fn with_capacity(frames: usize) -> Self {
        assert!(frames > 0, "a history keeps at least one frame");
        Self::new(frames, usize::MAX)
    }

    /// An empty history that keeps as many frames as fit in `bytes`, as [`bytes`](Self::bytes)
    /// counts them, and always the latest.
    ///
    /// ```
    /// # use checkpoint_core::History;
    /// let mut history = History::with_budget(10_000);
    /// (0..100_000u64).for_each(|n| history.record(&(n * n * n)));
    /// assert!(history.bytes() <= 10_000 && history.len() > 100);
    /// ```
    #[must_use]
    pub fn with_budget(bytes: usize) -> Self {
        Self::new(usize::MAX, bytes)
    }

    fn new(capacity: usize, budget: usize) -> Self {
        Self {
            frames: Frames::new(capacity, budget),
            root: Reel::new(T::Codec::shape, 0),
            targets: None,
            moved: None,
            kept: VecDeque::new(),
            kept_bytes: 0,
            handles: Handles::default(),
            bytes: 0,
            unordered: None,
        }
    }

    /// The number of frames, those ahead of a rewind included.
    pub fn len(&self) -> usize {
        self.frames.len()
    }

    /// Whether there is no frame.
    pub fn is_empty(&self) -> bool {
        self.frames.is_empty()
    }

    /// The index of the frame last recorded or restored, counted from the oldest.
    pub fn position(&self) -> usize {
        self.frames.position()
    }

    /// The memory held as of the latest record: the packed frames, one full frame, and the
    /// destroyed objects that they keep alive in pools and registries.
    ///
    /// A destroyed object or a `clone` field counts with the heap of the standard containers and the
    /// `Checkpoint` types in it. What any other type points to cannot be seen.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Forgets every frame.
    ///
    /// ```
    /// let mut history = checkpoint_core::History::with_capacity(10);
    /// history.record(&1);
    /// history.clear();
    /// assert!(history.is_empty());
    /// ```
    pub fn clear(&mut self) {
        *self = Self::new(self.frames.capacity, self.frames.budget);
    }

    /// Adds `state` as the frame after the current one.
    ///
    /// If `state` has other pools than the earlier frames had, as a new level does, the history
    /// starts again. If the game's own code panics in here, the history may be left empty.
    pub fn record(&mut self, state: &T) {
        self.handles.assert_idle(state);
        if self.is_empty() || self.handles.visit(state, None, |_, _| {}).is_err() {
            self.clear();
        }
        self.moved = None;
        let codec = self.write_present(state);
        self.root.arena.trim();

        // The history has no frames meanwhile, which is what a panic leaves.
        let mut frames = self.frames.clone();
        self.frames.clear();
        if let Some(staying) = frames.drop_ahead() {
            self.keep(state, staying);
        }
        let frame = frames.push();
        self.write(frame, codec);
        let Writer { collections, pointers, .. } = self.root.arena;
        let pointers = pointers + self.handles.save(state, Some(frame), collections);
        if pointers > 0 || self.targets.is_some() {
            let graph = Graph::adopt(
                &|visit| self.pointers(state, frame, visit),
                pointers,
                SpareGraph::default(),
            );
            let reel = self.targets.get_or_insert_with(|| Box::new(targets::new_reel(frame)));
            targets::record(graph, reel, frame);
        }
        self.bytes = frames.trim(|staying| {
            if let Some(staying) = staying {
                self.keep(state, staying);
            }
            self.measure(state, frame)
        });
        self.frames = frames;
    }

    /// Records `state` unless it equals the current frame, and returns whether it did.
    ///
    /// Called every frame, this gives a puzzle game undo and redo. Only bytes can be compared, so
    /// every saved field needs them. An object in a registry that has none is compared by its
    /// `PartialEq` fields, and else counts as changed if it was written to.
    ///
    /// ```
    /// # use checkpoint_core::History;
    /// let (mut moves, mut board) = (History::with_capacity(100), [0, 0]);
    /// assert!(moves.record_if_changed(&board));
    /// board[1] = 5;
    /// assert!(moves.record_if_changed(&board));
    ///
    /// moves.rewind(&mut board, 1)?; // undo
    /// assert!(!moves.record_if_changed(&board));
    /// moves.forward(&mut board, 1)?; // redo
    /// assert_eq!(board, [0, 5]);
    /// # Ok::<(), checkpoint_core::RestoreError>(())
    /// ```
    pub fn record_if_changed(&mut self, state: &T) -> bool
    where
        T: Portable,
    {
        let changed = self.is_empty() || self.differs(state);
        if changed {
            self.record(state);
        }
        changed
    }

    /// Restores the frame `steps` before the current one. With 0, that is the current one: the
    /// latest record, unless there was a rewind since.
    ///
    /// # Errors
    ///
    /// If there is no such frame, or as for [`Snapshot::restore`](crate::Snapshot::restore).
    /// Nothing is changed.
    pub fn rewind(&mut self, state: &mut T, steps: usize) -> Result<(), RestoreError> {
        self.restore(state, self.frames.back(steps)?)
    }

    /// Restores the frame `steps` after the current one.
    ///
    /// # Errors
    ///
    /// As for [`rewind`](Self::rewind).
    pub fn forward(&mut self, state: &mut T, steps: usize) -> Result<(), RestoreError> {
        self.restore(state, self.frames.ahead(steps)?)
    }

    /// Restores the frame at `index`, counted from the oldest.
    ///
    /// # Errors
    ///
    /// As for [`rewind`](Self::rewind).
    pub fn seek(&mut self, state: &mut T, index: usize) -> Result<(), RestoreError> {
        self.restore(state, self.frames.at(index)?)
    }

    /// Records `state` in a history that is one of its own untagged fields.
    ///
    /// ```
    /// use checkpoint_core::{Checkpoint, History};
    ///
    /// #[derive(Checkpoint)]
    /// struct Game { #[checkpoint] x: u32, past: History<Game> }
    ///
    /// let game = &mut Game { x: 1, past: History::with_capacity(60) };
    /// History::record_in(game, |game| &mut game.past);
    /// game.x = 2;
    /// History::rewind_in(game, |game| &mut game.past, 0)?;
    /// assert_eq!(game.x, 1);
    /// # Ok::<(), checkpoint_core::RestoreError>(())
    /// ```
    pub fn record_in(state: &mut T, field: impl Fn(&mut T) -> &mut Self) {
        Self::lend(state, field, |history, state| history.record(state));
    }

    /// Rewinds `state` through a history that is one of its own untagged fields. See
    /// [`record_in`](Self::record_in).
    ///
    /// # Errors
    ///
    /// As for [`rewind`](Self::rewind).
    pub fn rewind_in(
        state: &mut T,
        field: impl Fn(&mut T) -> &mut Self,
        steps: usize,
    ) -> Result<(), RestoreError> {
        Self::lend(state, field, |history, state| history.rewind(state, steps))
    }

    /// Lends `work` a history that is one of `state`'s own untagged fields, and `state` itself.
    ///
    /// ```
    /// use checkpoint_core::{Checkpoint, History};
    ///
    /// #[derive(Checkpoint)]
    /// struct Game { #[checkpoint] x: u32, past: History<Game> }
    ///
    /// let game = &mut Game { x: 1, past: History::with_capacity(60) };
    /// History::lend(game, |game| &mut game.past, |past, game| past.record(game));
    /// game.x = 2;
    /// History::lend(game, |game| &mut game.past, |past, game| past.rewind(game, 0))?;
    /// assert_eq!(game.x, 1);
    /// # Ok::<(), checkpoint_core::RestoreError>(())
    /// ```
    pub fn lend<R>(
        state: &mut T,
        field: impl Fn(&mut T) -> &mut Self,
        work: impl FnOnce(&mut Self, &mut T) -> R,
    ) -> R {
        lend(state, field, Self::with_capacity(1), work)
    }

    /// The present frame moves last, so that a call which panics can be repeated as it was.
    fn restore(&mut self, state: &mut T, frame: u64) -> Result<(), RestoreError> {
        self.root.wind(frame);
        let graph = self.graph(state, frame).map(|(mut graph, image)| {
            targets::lend(&mut graph, image);
            graph
        });
        self.with_codec(frame, |codec| {
            codec.check(Some(state))?;
            if let Some(graph) = &graph {
                let present = self.frames.present();
                graph.inherit(|| {
                    Graph::of(&|visit| self.pointers(state, present, visit), SpareGraph::default())
                });
                graph.revive(&|visit| self.pointers(state, frame, visit));
            }
            self.handles.restore(state, Some(frame), graph.as_ref())?;
            Reader::new(&self.root.image).restore(codec, state);
            Ok(())
        })?;
        self.frames.go_to(frame);
        self.moved = graph.is_some_and(|graph| graph.has_moved()).then(|| {
            let mut moved = Box::new(Self::with_capacity(1));
            moved.record(state);
            moved
        });
        Ok(())
    }

    fn with_codec<R>(&self, frame: u64, read: impl FnOnce(&T::Codec) -> R) -> R {
        or_blank(self.find_kept(frame).map(|index| &self.kept[index].codec), read)
    }

    fn pointers(&self, state: &T, frame: u64, visit: &mut VisitPointers<'_>) {
        self.with_codec(frame, |codec| self.handles.pointers(codec, state, Some(frame), visit));
    }

    /// The targets of `frame` and their bytes, if it can have any and `state` has its collections.
    fn graph(&mut self, state: &T, frame: u64) -> Option<(Graph, &[u8])> {
        self.targets.as_mut().filter(|reel| frame >= reel.first)?.wind(frame);
        self.handles.visit(state, None, |_, _| {}).ok()?;
        let graph = Graph::of(&|visit| self.pointers(state, frame, visit), SpareGraph::default());
        Some((graph, &self.targets.as_ref()?.image))
    }

    /// Writes `state` in the arena, beside an image of the present frame, and returns its codec.
    fn write_present(&mut self, state: &T) -> T::Codec {
        let present = self.frames.present();
        self.root.wind(present);
        if let Some(reel) = self.targets.as_mut().filter(|reel| present >= reel.first) {
            reel.wind(present);
        }
        let mut codec = T::Codec::default();
        self.root.arena.clear();
        self.root.arena.pointers = 0;
        self.root.arena.value(&mut codec, state);
        codec
    }

    fn differs(&mut self, state: &T) -> bool {
        if let Some(moved) = &mut self.moved {
            return moved.differs(state);
        }
        let mut codec = self.write_present(state);
        let (record, tail) = self.root.arena.bytes().split_at(T::Codec::SIZE);
        let same = self.root.image.strip_prefix(record).is_some_and(|saved| {
            saved == tail
                || (*self.unordered.get_or_insert_with(|| T::Codec::shape().total_care().unordered)
                    && same_entries(T::Codec::shape(), record, tail, saved))
        });
        let mut likeness = Likeness::default();
        let saved = self.find_kept(self.frames.present()).map(|index| &mut self.kept[index].codec);
        compare_or_blank(Some(&mut codec), saved, &mut likeness);
        let mut differs = !same || likeness.is_change(true);
        let ours = self.handles.visit(state, Some(self.frames.present()), |collection, mark| {
            differs = differs || collection.differs(mark);
        });
        differs
            || ours.is_err()
            || self.graph(state, self.frames.present()).is_some_and(|(saved, image)| {
                let present = Snapshot::of_bytes(state);
                targets::differ(&present.graph(state), &saved, image)
            })
    }

    /// Adds the arena, and the values that `codec` kept, as `frame`.
    fn write(&mut self, frame: u64, mut codec: T::Codec) {
        self.root.write(frame);
        let bytes = self.root.arena.kept();
        if bytes == 0 {
            return;
        }
        if let Some(last) = self.kept.back_mut().filter(|last| last.frames.end == frame) {
            let mut likeness = Likeness::default();
            codec.compare_kept(&mut last.codec, &mut likeness);
            let is_same = !likeness.needs_storing(true);
            self.kept_bytes -= last.bytes;
            last.bytes =
                if is_same { bytes } else { last.bytes.saturating_sub(likeness.shared_bytes) };
            self.kept_bytes += last.bytes;
            if is_same {
                last.frames.end += 1;
                return;
            }
        }
        self.kept_bytes += bytes;
        self.kept.push_back(KeptInFrames { frames: frame..frame + 1, codec, bytes });
    }

    fn find_kept(&self, frame: u64) -> Option<usize> {
        let index = self.kept.partition_point(|kept| kept.frames.end <= frame);
        self.kept.get(index).is_some_and(|kept| kept.frames.contains(&frame)).then_some(index)
    }

    /// Forgets the frames outside `frames`, the last of which the image shows.
    fn keep(&mut self, state: &T, frames: Range<u64>) {
        self.root.keep(frames.start);
        self.targets.take_if(|reel| reel.first >= frames.end);
        if let Some(reel) = &mut self.targets {
            reel.keep(frames.start);
        }
        while let Some(kept) = (self.kept.pop_front_if(|kept| kept.frames.end <= frames.start))
            .or_else(|| self.kept.pop_back_if(|kept| kept.frames.start >= frames.end))
        {
            self.kept_bytes -= kept.bytes;
        }
        if let Some(last) = self.kept.back_mut() {
            last.frames.end = last.frames.end.min(frames.end);
        }
        self.handles.keep(state, &frames);
    }

    fn measure(&self, state: &T, frame: u64) -> usize {
        let kept = self.kept_bytes + self.kept.len() * size_of::<KeptInFrames<T::Codec>>();
        let mut bytes = size_of::<Self>()
            + self.root.bytes()
            + self.targets.as_ref().map_or(0, |reel| reel.bytes())
            + kept;
        let measured = self
            .handles
            .visit(state, Some(frame), |collection, mark| bytes += collection.bytes(Some(mark)));
        debug_assert!(measured.is_ok(), "these collections were just recorded");
        bytes
    }
}

impl<T: Checkpoint> fmt::Debug for History<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("History");
        fields
            .field("len", &self.len())
            .field("position", &self.position())
            .field("bytes", &self.bytes)
            .finish_non_exhaustive()
    }
}
