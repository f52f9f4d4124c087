//! A file with shared pointers, serde values and trait objects: as released, and edited.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashSet};
use std::rc::{Rc, Weak};

use checkpoint_core::inspect::{Dump, checksum};
use checkpoint_core::{Checkpoint, DynCheckpoint, Pool, file, trait_objects};

use super::hostile::{as_format_1, reseal};

#[derive(Clone, serde::Serialize, serde::Deserialize)]
enum Note {
    Blank,
    Tally { marks: BTreeMap<char, i64>, seen: HashSet<u8>, weight: Option<f32> },
    Folded(Box<Note>, String),
}

trait Trap: DynCheckpoint {}
trait_objects!(dyn Trap: Pit, Chute);

#[derive(Checkpoint)]
struct Pit(Rc<Cell<bool>>);
#[derive(Checkpoint)]
struct Chute(Rc<RefCell<Room>>);

impl Trap for Pit {}
impl Trap for Chute {}

#[derive(Checkpoint)]
struct Room(#[checkpoint(serde)] Note, Vec<Box<dyn Trap>>, Weak<RefCell<Room>>);

#[derive(Checkpoint, Default)]
struct Dungeon(Rc<Cell<bool>>, Pool<Rc<RefCell<Room>>>);

fn played() -> Dungeon {
    let lever = Rc::new(Cell::new(true));
    let tally = Note::Tally { marks: [('é', -300)].into(), seen: [1].into(), weight: Some(0.5) };
    let cellar =
        Rc::new(RefCell::new(Room(Note::Blank, vec![Box::new(Pit(lever.clone()))], Weak::new())));
    let hall = Room(
        Note::Folded(Box::new(tally), "keep out".into()),
        vec![Box::new(Chute(cellar.clone()))],
        Weak::new(),
    );
    let hall = Rc::new(RefCell::new(hall));
    cellar.borrow_mut().2 = Rc::downgrade(&hall);
    Dungeon(lever, Pool::from_iter([hall]))
}

const RELEASED: &[u8] = include_bytes!("../../fixtures/format2-graph.save");

#[test]
fn the_released_file_loads() {
    let mut dungeon = Dungeon::default();
    file::from_bytes(RELEASED, &mut dungeon).unwrap();
    assert_eq!(checksum(&dungeon), checksum(&played()));
    assert_eq!(file::dump(RELEASED).unwrap().to_string(), Dump::of(&played()).unwrap().to_string());
}

#[test]
fn any_edited_byte_is_refused_whole_or_gives_a_sound_level() {
    let original = as_format_1(RELEASED);
    let fresh = checksum(&Dungeon::default());
    let mut loaded = 0;
    for at in 24..original.len() - 8 {
        for byte in [0, 1, 2, 3, 0x80, 0xF0, 0xF6, 0xFF] {
            let mut edited = original.clone();
            edited[at] = byte;
            reseal(&mut edited);
            if let Ok(dump) = file::dump(&edited) {
                assert!(
                    !dump
                        .to_string()
                        .contains(|letter: char| letter.is_control() && letter != '\n')
                );
                dump.diff(&Dump::of(&played()).unwrap());
            }
            let mut dungeon = Dungeon::default();
            if file::from_bytes(&edited, &mut dungeon).is_ok() {
                loaded += 1;
                file::to_bytes(&dungeon).unwrap();
            } else {
                assert_eq!(checksum(&dungeon), fresh);
            }
        }
    }
    assert!(loaded > 100);
}
