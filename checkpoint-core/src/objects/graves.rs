//! Destroyed objects that a saved state still holds.

use alloc::vec::Vec;

use hashbrown::HashMap;
use spin::mutex::SpinMutex;

use crate::id::Key;

struct Grave<P> {
    key: Key,
    claims: u32,
    /// `None` while the object is alive again.
    remains: Option<P>,
}

/// The objects are not in the map itself, which is at most half full.
struct Yard<P> {
    graves: Vec<Grave<P>>,
    index: HashMap<Key, u32>,
}

pub struct Graves<P>(SpinMutex<Yard<P>>);

impl<P> Default for Graves<P> {
    fn default() -> Self {
        Self(SpinMutex::new(Yard { graves: Vec::new(), index: HashMap::default() }))
    }
}

impl<P> Graves<P> {
    /// The memory that one buried object takes, with its share of the spare room.
    pub const BYTES: usize = size_of::<Grave<P>>() * 3 / 2 + 4 * size_of::<(Key, u32)>();

    /// Keeps `remains` if it has just been `claimed` or has older claims, and else hands it back.
    #[inline]
    pub fn bury(&mut self, key: Key, remains: P, claimed: bool) -> Option<P> {
        let Yard { graves, index } = self.0.get_mut();
        if claimed && graves.len() == graves.capacity() {
            graves.reserve_exact(graves.len() / 4 + 4);
            // A map that is over half full grows to be rid of removed keys, at a random moment.
            index.reserve(2 * graves.capacity() - index.len());
        }
        let at = match claimed {
            true => Some(*index.entry(key).or_insert_with(|| {
                graves.push(Grave { key, claims: 0, remains: None });
                graves.len() as u32 - 1
            })),
            false => index.get(&key).copied(),
        };
        let Some(at) = at else { return Some(remains) };
        let grave = &mut graves[at as usize];
        grave.claims += u32::from(claimed);
        grave.remains.replace(remains)
    }

    #[inline]
    pub fn exhume(&mut self, key: Key) -> P {
        self.remains(key)
            .and_then(Option::take)
            .expect("an object is kept while a saved state holds it")
    }

    pub fn get_mut(&mut self, key: Key) -> Option<&mut P> {
        self.remains(key)?.as_mut()
    }

    #[inline]
    fn remains(&mut self, key: Key) -> Option<&mut Option<P>> {
        let Yard { graves, index } = self.0.get_mut();
        Some(&mut graves[*index.get(&key)? as usize].remains)
    }

    /// Ends one claim, and returns the object if it was the last and the object is destroyed.
    pub fn expire(&self, key: Key) -> Option<P> {
        let Yard { graves, index } = &mut *self.0.lock();
        let at = *index.get(&key)?;
        graves[at as usize].claims -= 1;
        if graves[at as usize].claims > 0 {
            return None;
        }
        index.remove(&key);
        let grave = graves.swap_remove(at as usize);
        if let Some(moved) = graves.get(at as usize).and_then(|moved| index.get_mut(&moved.key)) {
            *moved = at;
        }
        if graves.capacity() > graves.len() * 3 / 2 + 1024 {
            graves.shrink_to(graves.len() * 5 / 4 + 512);
            index.shrink_to(2 * graves.capacity());
        }
        grave.remains
    }
}
