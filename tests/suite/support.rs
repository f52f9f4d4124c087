//! What several groups of tests share.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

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
