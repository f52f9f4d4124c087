//! Making saved ids reach their own objects in a level that numbers them differently.

use alloc::vec::Vec;
use core::cell::RefCell;

use hashbrown::HashMap;

use super::Error;
use super::origin::id;
use super::pairing::Pairing;
use crate::AnyId;
use crate::inspect::body::word;
use crate::inspect::schema::{Type, short_name};
use crate::schema::Form;

/// The slot of ids that are dead for good. No collection has it.
const NOWHERE: u32 = u32::MAX;

pub struct Ids<'a> {
    pairings: Vec<&'a Pairing<'a>>,
    /// A number for each id whose object is gone for good, so that such ids stay distinct.
    dead: RefCell<HashMap<AnyId, usize>>,
}

impl<'a> Ids<'a> {
    /// `None` if every id stays as it is.
    pub fn new(pairings: impl Iterator<Item = &'a Pairing<'a>>) -> Option<Self> {
        let pairings: Vec<_> = pairings.collect();
        let changed = pairings.iter().any(|pairing| pairing.moves.is_some());
        changed.then(|| Self { pairings, dead: RefCell::default() })
    }

    /// The collections that an id of the game's type `ty` can belong to.
    pub fn holders(&self, ty: &Type) -> Vec<usize> {
        let holds = |pairing: &Pairing<'_>| match ty.shape.map(|shape| shape.form) {
            Some(Form::Id(Some(object))) => {
                pairing.natives.iter().any(|native| (native.shape.name)() == object())
                    || pairing.retired.contains(&short_name(object))
            }
            _ => pairing.group.tree.is_some(),
        };
        (0..self.pairings.len()).filter(|&index| holds(self.pairings[index])).collect()
    }

    /// The record of the id that names the same object in the level.
    pub fn follow(&self, holders: &[usize], record: &[u8]) -> Result<[u8; 8], Error> {
        let [slot, generation] = bytemuck::pod_read_unaligned::<[_; 2]>(record).map(word);
        let saved = id(slot, generation);
        let holders = holders.iter().map(|&index| self.pairings[index]);
        let issuers = holders.filter(|pairing| {
            pairing.group.generations.get(slot).is_some_and(|&last| generation <= word(last))
        });
        let mut answers =
            issuers.map(|it| it.moves.as_ref().map_or(Some(saved), |it| it.get(saved)));
        // An id that none of them has issued is of some collection that is not saved, or long dead.
        let answer = answers.next().unwrap_or((saved.slot != NOWHERE).then_some(saved));
        if answers.any(|other| other != answer) {
            return Err(Error::incompatible(
                "the level has changed, and this id could belong to more than one pool or \
                 registry; give each pool its own type of object",
            ));
        }
        let AnyId { slot, generation } = answer.unwrap_or_else(|| {
            let mut dead = self.dead.borrow_mut();
            let next = dead.len() + 1;
            id(NOWHERE as usize, *dead.entry(saved).or_insert(next))
        });
        Ok(bytemuck::cast([slot.to_le_bytes(), generation.get().to_le_bytes()]))
    }
}
