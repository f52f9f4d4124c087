//! What several groups of tests share.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use checkpoint_core::{Object, Pool, Portable, Snapshot, Whole, file};

/// Hands out sprites, and knows which have not been dropped.
#[derive(Clone, Default)]
pub struct Sprites(Rc<RefCell<(u32, BTreeSet<u32>)>>);

/// An asset with an identity and a `Drop`, and no `Clone`.
pub struct Sprite {
    pub number: u32,
    source: Sprites,
}

impl Sprites {
    pub fn load(&self) -> Sprite {
        let (next, loaded) = &mut *self.0.borrow_mut();
        *next += 1;
        loaded.insert(*next);
        Sprite { number: *next, source: self.clone() }
    }

    pub fn loaded(&self) -> BTreeSet<u32> {
        self.0.borrow().1.clone()
    }
}

impl Drop for Sprite {
    fn drop(&mut self) {
        assert!(self.source.0.borrow_mut().1.remove(&self.number), "dropped twice");
    }
}

/// The message with which `work` panics.
pub fn panic_message(work: impl FnOnce()) -> String {
    let payload = catch_unwind(AssertUnwindSafe(work)).expect_err("it should have panicked");
    let text = payload.downcast_ref::<&str>().map(|text| (*text).to_owned());
    text.or_else(|| payload.downcast_ref::<String>().cloned()).unwrap()
}

/// Checks a bare tag on a `$ty`: either value comes back over the other, in place and rebuilt,
/// in a field and in a pool.
macro_rules! round_trips {
    ($($ty:ty: $a:expr, $b:expr;)*) => {$({
        #[derive(checkpoint_core::Checkpoint)]
        #[checkpoint(all)]
        struct Holder { before: u8, value: $ty, after: String }

        let new = |first: bool| Holder { before: 1, value: if first { $a } else { $b }, after: "end".into() };
        $crate::support::round_trip(stringify!($ty), new, |holder| format!("{:?}", (holder.before, &holder.value, &holder.after)));
    })*};
}
pub(crate) use round_trips;

pub fn round_trip<T: Whole + Object>(
    name: &str,
    new: impl Fn(bool) -> T,
    show: impl Fn(&T) -> String,
) {
    assert_ne!(show(&new(true)), show(&new(false)), "{name}: the two values must differ");
    for first in [true, false] {
        let mut state = (vec![new(first), new(first)], Pool::from_iter([new(first)]));
        let (expected, flag) = (show(&state.0[0]), Snapshot::of(&state));
        state.0 = vec![new(!first)];
        state.1.values_mut().for_each(|mut value| *value = new(!first));
        let _later = Snapshot::of(&state);
        for _ in 0..2 {
            flag.restore(&mut state).unwrap();
            let found: Vec<_> = state.0.iter().chain(state.1.values()).map(&show).collect();
            assert_eq!(found, [&*expected; 3], "{name}");
        }
    }
}

/// `old`, saved to a file and loaded over `new`.
pub fn reloaded<T: Portable>(old: &impl Portable, mut new: T) -> Result<T, file::Error> {
    file::from_bytes(&file::to_bytes(old)?, &mut new).map(|_| new)
}
