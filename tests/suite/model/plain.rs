//! The model: what the promises say, in the plainest code.

use checkpoint_core::AnyId;

#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    pub id: AnyId,
    pub kind: u8,
    /// Its place among the objects of its kind.
    pub row: usize,
    pub value: u8,
    pub sprite: u32,
    pub x: f32,
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    pub tracked: bool,
}

/// A pool or a registry.
#[derive(Clone, Default)]
pub struct Collection {
    /// Each slot's generation and occupant.
    pub slots: Vec<(u32, Option<Object>)>,
    pub roots: Vec<usize>,
}

#[derive(Clone, Default)]
pub struct Model {
    pub score: u32,
    /// The two pools, then the registry.
    pub collections: [Collection; 3],
}

impl Model {
    pub fn sprites(&self) -> impl Iterator<Item = u32> {
        self.collections.iter().flat_map(Collection::objects).map(|object| object.sprite)
    }
}

impl Collection {
    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.slots.iter().filter_map(|(_, object)| object.as_ref())
    }

    pub fn live_slots(&self) -> Vec<usize> {
        (0..self.slots.len()).filter(|&slot| self.slots[slot].1.is_some()).collect()
    }

    pub fn at(&self, slot: usize) -> &Object {
        self.slots[slot].1.as_ref().unwrap()
    }

    pub fn at_mut(&mut self, slot: usize) -> &mut Object {
        self.slots[slot].1.as_mut().unwrap()
    }

    pub fn siblings(&mut self, parent: Option<usize>) -> &mut Vec<usize> {
        match parent {
            Some(parent) => &mut self.at_mut(parent).children,
            None => &mut self.roots,
        }
    }

    /// Adds an object in the lowest vacant slot and row, and returns that slot and its generation.
    pub fn spawn(
        &mut self,
        id: AnyId,
        kind: u8,
        value: u8,
        sprite: u32,
        parent: Option<usize>,
    ) -> (usize, u32) {
        let slot =
            self.slots.iter().position(|(_, object)| object.is_none()).unwrap_or(self.slots.len());
        self.slots.resize(self.slots.len().max(slot + 1), (0, None));
        let row = (0..)
            .find(|&row| self.objects().all(|other| (other.kind, other.row) != (kind, row)))
            .unwrap();
        let object = Object {
            id,
            kind,
            row,
            value,
            sprite,
            x: 0.0,
            parent,
            children: vec![],
            tracked: true,
        };
        self.slots[slot] = (self.slots[slot].0 + 1, Some(object));
        self.siblings(parent).push(slot);
        (slot, self.slots[slot].0)
    }

    /// Returns the sprites of the subtree.
    pub fn destroy(&mut self, slot: usize) -> Vec<u32> {
        self.siblings(self.at(slot).parent).retain(|&other| other != slot);
        let subtree = self.walk(&[slot]);
        subtree.into_iter().map(|slot| self.slots[slot].1.take().unwrap().sprite).collect()
    }

    pub fn walk(&self, tops: &[usize]) -> Vec<usize> {
        tops.iter()
            .flat_map(|&slot| [vec![slot], self.walk(&self.at(slot).children)].concat())
            .collect()
    }

    pub fn is_tracked(&self, slot: usize) -> bool {
        self.at(slot).tracked && self.at(slot).parent.is_none_or(|parent| self.is_tracked(parent))
    }
}
