//! Destroyed objects that a saved state still holds.

use hashbrown::HashMap;
use hashbrown::hash_map::Entry;
use spin::mutex::SpinMutex;

use crate::id::Key;

struct Grave<P> {
    claims: u32,
    /// `None` while the object is alive again.
    remains: Option<P>,
}

pub struct Graves<P>(SpinMutex<HashMap<Key, Grave<P>>>);

impl<P> Default for Graves<P> {
    fn default() -> Self {
        Self(SpinMutex::default())
    }
}

impl<P> Graves<P> {
    /// The memory that one buried object takes.
    pub const BYTES: usize = size_of::<(Key, Grave<P>)>();

    /// Keeps `remains` if it has just been `claimed` or has older claims, and else hands it back.
    #[inline]
    pub fn bury(&mut self, key: Key, remains: P, claimed: bool) -> Option<P> {
        let graves = self.0.get_mut();
        let grave = match claimed {
            true => Some(graves.entry(key).or_insert(Grave { claims: 0, remains: None })),
            false => graves.get_mut(&key),
        };
        let Some(grave) = grave else { return Some(remains) };
        grave.claims += u32::from(claimed);
        grave.remains.replace(remains)
    }

    #[inline]
    pub fn exhume(&mut self, key: Key) -> P {
        let remains = self.0.get_mut().get_mut(&key).and_then(|grave| grave.remains.take());
        remains.expect("an object is kept while a saved state holds it")
    }

    pub fn get_mut(&mut self, key: Key) -> Option<&mut P> {
        self.0.get_mut().get_mut(&key)?.remains.as_mut()
    }

    /// Ends one claim, and returns the object if it was the last and the object is destroyed.
    pub fn expire(&self, key: Key) -> Option<P> {
        let mut graves = self.0.lock();
        let Entry::Occupied(mut grave) = graves.entry(key) else { return None };
        grave.get_mut().claims -= 1;
        let remains = (grave.get().claims == 0).then(|| grave.remove().remains)?;
        if graves.capacity() > 8 * graves.len() + (1 << 12) {
            let room = 2 * graves.len() + (1 << 10);
            graves.shrink_to(room);
        }
        remains
    }
}
