//! Making saved ids reach their own objects in a level that numbers them differently.

use alloc::vec::Vec;
use core::cell::RefCell;

use hashbrown::HashMap;

use super::Error;
use super::manifest::id;
use super::pairing::Pairing;
use super::plan::Rules;
use super::schema::GameType;
use crate::AnyId;
use crate::model::shape::Form;
use crate::model::table::{Role, number};
use crate::tables::schema::{Type, short_name};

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
    pub fn holders(&self, ty: &Type, rules: Rules<'_>) -> Vec<usize> {
        let all = 0..self.pairings.len();
        let Some(Form::Id(Some(object))) = ty.shape.map(|shape| shape.form) else {
            return all.collect();
        };
        let name = short_name(object);
        let holding = |is_object: &dyn Fn(&GameType) -> bool| {
            let holds = |&index: &usize| {
                let Pairing { game_types, retired, .. } = self.pairings[index];
                game_types.iter().any(|&(role, ty)| role == Role::Kind && is_object(ty))
                    || retired.contains(&name)
            };
            all.clone().filter(holds).collect::<Vec<_>>()
        };
        let exact = holding(&|ty| (ty.shape.name)() == object());
        if exact.is_empty() && rules.any_name {
            // A migration may read the id as one of an old copy of the type.
            return holding(&|ty| ty.is_called(&rules.migrations.today(&name)));
        }
        exact
    }

    /// The record of the id that names the same object in the level.
    pub fn follow(&self, holders: &[usize], is_any: bool, record: &[u8]) -> Result<[u8; 8], Error> {
        let [slot, generation] = bytemuck::pod_read_unaligned::<[_; 2]>(record).map(number);
        let saved = id(slot, generation);
        let holders = holders.iter().map(|&index| self.pairings[index]);
        let mut issuers: Vec<_> = holders
            .filter(|pairing| {
                pairing.table.generations.get(slot).is_some_and(|&last| generation <= number(last))
            })
            .collect();
        // An `AnyId` can only be looked up in a registry, so one that a registry has issued is its own.
        if is_any && issuers.iter().any(|issuer| !issuer.table.is_pool()) {
            issuers.retain(|issuer| !issuer.table.is_pool());
        }
        let mut answers = issuers
            .iter()
            .map(|issuer| issuer.moves.as_ref().map_or(Some(saved), |moves| moves.get(saved)));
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
