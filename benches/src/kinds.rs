//! Shared pointers, trait objects and `PoolVec`, none of which has a peer that does the same.

use std::cell::RefCell;
use std::rc::Rc;

use checkpoint_core::{Checkpoint, DynCheckpoint, PoolVec, Snapshot, trait_objects};

use crate::entity::{Entity, entities};
use crate::harness::{header, time, time_after};
use crate::operations::rows;

/// Each points to the next in its list.
#[derive(Checkpoint)]
struct Node([f32; 4], Option<Rc<RefCell<Node>>>);

trait Spell: DynCheckpoint {}
trait_objects!(dyn Spell: Bolt, Heal);

#[derive(Checkpoint)]
struct Bolt([f32; 4]);
#[derive(Checkpoint)]
struct Heal(u32);

impl Spell for Bolt {}
impl Spell for Heal {}

pub fn run() {
    header(&["Per object", "100", "10k", "1M"]);
    let names =
        ["Linked `Rc<RefCell<_>>`s: save", "restore", "restore, once all were dropped", "checksum"];
    rows(names, |size| {
        let mut nodes = Vec::new();
        for _ in 0..size {
            nodes.push(Rc::new(RefCell::new(Node([1.0; 4], nodes.last().cloned()))));
        }
        nodes.reverse();
        let mut flag = Snapshot::new();
        let times = [
            time(|| flag.save(&nodes)),
            time(|| flag.restore(&mut nodes).unwrap()),
            time_after(&mut nodes, Vec::clear, |nodes| flag.restore(nodes).unwrap()),
            time(|| flag.checksum(&nodes).unwrap()),
        ];
        times.map(|time| (time, size))
    });
    rows(["Listed trait objects: save", "restore"], |size| {
        let spell = |index| {
            if index % 10 == 0 {
                Box::new(Heal(1)) as Box<dyn Spell>
            } else {
                Box::new(Bolt([1.0; 4]))
            }
        };
        let mut spells: Vec<_> = (0..size).map(spell).collect();
        let mut flag = Snapshot::new();
        [time(|| flag.save(&spells)), time(|| flag.restore(&mut spells).unwrap())]
            .map(|time| (time, size))
    });
    rows(
        [
            "`PoolVec`: `iter`",
            "`iter_mut`, writing all",
            "the same loop over a `Vec`",
            "save, all changed",
        ],
        |size| {
            let mut plain = entities(size);
            let mut list = PoolVec::from(plain.clone());
            let mut flag = Snapshot::new();
            let play = |list: &mut PoolVec<Entity>| list.iter_mut().for_each(Entity::advance);
            let times = [
                time(|| list.iter().map(|entity| entity.seed).max()),
                time(|| play(&mut list)),
                time(|| plain.iter_mut().for_each(Entity::advance)),
                time_after(&mut list, play, |list| flag.save(list)),
            ];
            times.map(|time| (time, size))
        },
    );
    println!();
}
