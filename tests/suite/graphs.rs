//! Graphs of `Rc`, `Arc` and `Weak`, through every tool.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::{Rc, Weak};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

use checkpoint_core::file::{self, Error, Format};
use checkpoint_core::inspect::{Dump, check_replay, checksum, diff};
use checkpoint_core::{Checkpoint, History, Pool, Registry, Snapshot};
use fastrand::Rng;

use crate::support::reloaded;

pub type Shared<T> = Rc<RefCell<T>>;

pub fn shared<T>(value: T) -> Shared<T> {
    Rc::new(RefCell::new(value))
}

#[derive(Checkpoint, Default)]
enum Exit {
    #[default]
    Shut,
    To(Shared<Room>),
}

/// Strong pointers only lead to rooms with lower numbers, so that rooms die.
#[derive(Checkpoint, Default)]
#[checkpoint(all)]
struct Room {
    number: u32,
    gold: Rc<Cell<u8>>,
    doors: Vec<Shared<Room>>,
    exit: Exit,
    view: Weak<RefCell<Room>>,
}

#[derive(Checkpoint)]
struct Ghost(Shared<Room>, Weak<RefCell<Room>>);

#[derive(Checkpoint, Default)]
#[checkpoint(all)]
struct Castle {
    built: u32,
    score: u32,
    rooms: HashMap<u8, Shared<Room>>,
    ghosts: Pool<Ghost>,
    world: Registry,
}

impl Castle {
    fn new() -> Self {
        let mut castle = Self::default();
        castle.world.register::<Ghost>();
        castle
    }

    fn play(&mut self, frame: usize) {
        let rng = &mut Rng::with_seed(frame as u64);
        let [Some(a), Some(b)] = [(); 2].map(|()| self.rooms.get(&rng.u8(..6)).cloned()) else {
            self.built += 1;
            self.rooms.insert(rng.u8(..6), shared(Room { number: self.built, ..Room::default() }));
            return;
        };
        let is_downhill = a.borrow().number > b.borrow().number;
        match rng.u8(..10) {
            0 if is_downhill => a.borrow_mut().doors.push(b),
            1 if is_downhill => a.borrow_mut().exit = Exit::To(b),
            2 if is_downhill => a.borrow_mut().gold = b.borrow().gold.clone(),
            3 => a.borrow_mut().view = Rc::downgrade(&b),
            4 => _ = self.ghosts.spawn(Ghost(a, Rc::downgrade(&b))),
            5 => {
                let old = self.world.iter_mut::<Ghost>().next().map(|(id, _)| id);
                match old {
                    Some(id) => self.world[id] = Ghost(a, Rc::downgrade(&b)),
                    None => _ = self.world.spawn(Ghost(a, Rc::downgrade(&b))),
                }
            }
            6 => self.ghosts.values_mut().for_each(|mut ghost| ghost.0 = a.clone()),
            7 => a.borrow().gold.set(rng.u8(..)),
            _ => _ = self.rooms.remove(&rng.u8(..6)),
        }
        let seen = self.ghosts.values().filter_map(|ghost| ghost.1.upgrade());
        self.score += seen.map(|room| 1 + u32::from(room.borrow().gold.get())).sum::<u32>();
    }

    /// All of it, with none of the library's help. A room is known by its number, and shows who else shares it.
    fn describe(&self) -> String {
        fn room(it: &Shared<Room>, seen: &mut HashMap<usize, usize>) -> String {
            let mut identity = |address: usize| {
                let next = seen.len();
                (*seen.entry(address).or_insert(next), seen.len() > next)
            };
            let Room { number, gold, doors, exit, view } = &*it.borrow();
            let (own, purse) = (identity(it.as_ptr().addr()), identity(gold.as_ptr().addr()).0);
            let exit = if let Exit::To(next) = exit { Some(next) } else { None };
            let next: Vec<_> =
                doors.iter().chain(exit).filter(|_| own.1).map(|next| room(next, seen)).collect();
            let view = view.upgrade().map(|view| view.borrow().number);
            format!("{number} {own:?} {purse}={} {view:?} {}", gold.get(), next.join("/"))
        }
        let seen = &mut HashMap::new();
        let mut lines: Vec<_> =
            (0..6).map(|key| self.rooms.get(&key).map(|it| room(it, seen))).collect();
        for Ghost(home, view) in
            self.ghosts.values().chain(self.world.iter().map(|(_, ghost)| ghost))
        {
            lines.push(Some(room(home, seen)));
            lines.push(view.upgrade().map(|view| room(&view, seen)));
        }
        format!("{} {lines:?}", self.score)
    }
}

#[test]
fn random_play_is_that_of_a_game_that_never_saves() {
    const FRAMES: usize = 400;
    let mut control = Castle::new();
    let expected: Vec<_> =
        (0..FRAMES).map(|frame| (control.play(frame), control.describe()).1).collect();

    let rng = &mut Rng::with_seed(1);
    let (mut castle, mut history, mut flags) =
        (Castle::new(), History::with_capacity(FRAMES), Vec::new());
    let mut sums = HashMap::new();
    let mut frame = 0;
    while frame < FRAMES {
        castle.play(frame);
        history.record(&castle);
        match rng.u8(..20) {
            0 | 1 => flags.push((Snapshot::of(&castle), frame)),
            2 if let Some((flag, then)) = rng.choice(&flags) => {
                flag.restore(&mut castle).unwrap();
                assert_eq!(castle.describe(), expected[*then]);
                assert_eq!(flag.checksum(&castle), checksum(&castle));
                history.rewind(&mut castle, 0).unwrap();
            }
            3 => {
                frame = frame.saturating_sub(rng.usize(..15));
                history.seek(&mut castle, frame).unwrap();
                assert!(!history.record_if_changed(&castle));
            }
            4 => assert_eq!(reloaded(&castle, Castle::new()).unwrap().describe(), expected[frame]),
            _ => {}
        }
        assert_eq!(castle.describe(), expected[frame], "{frame}");
        let sum = checksum(&castle).unwrap();
        assert_eq!(*sums.entry(frame).or_insert(sum), sum);
        frame += 1;
    }
    assert_eq!(checksum(&castle), checksum(&control));
    assert_eq!(check_replay(&mut Castle::new(), 100, Castle::play), Ok(()));
}

#[test]
fn a_dump_numbers_the_targets_and_a_diff_sees_sharing() {
    let (one, other) = (Rc::new(Cell::new(1u8)), Rc::new(Cell::new(1)));
    let together = (one.clone(), one.clone(), Rc::downgrade(&one), Weak::<u8>::new());
    let apart = (one.clone(), other, Rc::downgrade(&one), Weak::<u8>::new());
    let dump = Dump::of(&together).unwrap().to_string();
    assert!(dump.ends_with("\n0: 1v1\n1: 1v1\n2: 1v1\n3: 0v1\n@shared[Cell<u8> 1]: 1\n"), "{dump}");
    assert_ne!(checksum(&together), checksum(&apart));
    assert_eq!(
        diff(&together, &apart).unwrap().to_string(),
        "1: 1v1 -> 2v1\n@shared[Cell<u8> 2]: (absent) -> 1\n"
    );

    let mut moves = History::with_capacity(9);
    moves.record(&apart);
    assert!(!moves.record_if_changed(&apart));
    one.set(2);
    assert!(moves.record_if_changed(&apart));
}

#[derive(Checkpoint, Default)]
struct Link(u32, Option<Shared<Link>>);

#[test]
fn a_long_chain_and_a_ring_need_no_stack() {
    const LINKS: u32 = 30_000;
    fn unlink(mut next: Option<Shared<Link>>) -> Vec<u32> {
        std::iter::from_fn(|| {
            let Link(number, rest) = next.take()?.take();
            next = rest;
            Some(number)
        })
        .collect()
    }
    let on_a_small_stack = |is_ring: bool| {
        let last = shared(Link(0, None));
        let mut head =
            Some((1..LINKS).fold(last.clone(), |rest, number| shared(Link(number, Some(rest)))));
        last.borrow_mut().1 = head.clone().filter(|_| is_ring);
        drop(last);
        let (flag, mut history, bytes) =
            (Snapshot::of(&head), History::with_capacity(1), file::to_bytes(&head).unwrap());
        history.record(&head);
        let expected = unlink(head.take());
        assert_eq!(expected.len() as u32, LINKS + u32::from(is_ring));
        flag.restore(&mut head).unwrap();
        assert!(unlink(head.take()) == expected);
        history.rewind(&mut head, 0).unwrap();
        assert!(unlink(head.take()) == expected);
        file::from_bytes(&bytes, &mut head).unwrap();
        assert!(unlink(head.take()) == expected);
    };
    let thread = std::thread::Builder::new().stack_size(256 << 10);
    thread.spawn(move || [false, true].map(on_a_small_stack)).unwrap().join().unwrap();
}

#[test]
fn objects_with_a_reset_field_save_their_shared_target_once_and_hooks_see_it_restored() {
    #[derive(Checkpoint)]
    #[checkpoint(after_restore = Self::look)]
    struct Scout(Shared<Vec<u8>>, #[checkpoint(reset)] u8);
    impl Scout {
        fn look(&mut self) {
            self.1 = self.0.borrow()[0];
        }
    }
    let map = shared(vec![7; 40_000]);
    let mut world = Registry::new();
    let [child, parent] = [(); 2].map(|()| world.spawn(Scout(map.clone(), 0)));
    world.set_parent(child, parent).unwrap();
    let mut state = (world, Pool::from_iter((0..10_000).map(|_| Scout(map.clone(), 0))));
    let flag = Snapshot::of(&state);
    assert!(flag.bytes(&state) < 1_200_000, "{}", flag.bytes(&state));
    map.borrow_mut()[0] = 1;
    flag.restore(&mut state).unwrap();
    assert_eq!((state.0[parent].1, state.0[child].1), (7, 7));
}

#[test]
fn a_history_stores_what_changed_in_a_target() {
    let mut state = shared((vec![0u32], vec![0u8; 200_000]));
    let mut history = History::with_capacity(300);
    for frame in 0..300 {
        state.borrow_mut().0.push(frame);
        history.record(&state);
    }
    assert!(history.bytes() < 900_000, "{}", history.bytes());
    history.seek(&mut state, 9).unwrap();
    assert_eq!(state.borrow().0.len(), 11);
}

#[test]
fn a_load_keeps_the_targets_that_untagged_pointers_share() {
    #[derive(Checkpoint)]
    struct Player(u8, Arc<AtomicU32>, #[checkpoint(skip)] &'static str);
    #[derive(Checkpoint)]
    struct Level(Pool<Arc<Mutex<u8>>>, Vec<Shared<Player>>, Shared<Player>);

    let build = |sprite| {
        let player = shared(Player(0, Arc::default(), sprite));
        let mut level = Level(Pool::from_iter([Arc::default()]), vec![], player);
        file::mark_built(&mut level).unwrap();
        level
    };
    let mut played = build("old.png");
    played.1.push(played.2.clone());
    played.2.borrow_mut().0 = 3;
    played.2.borrow().1.store(4, Ordering::SeqCst);
    played.0.values().for_each(|lamp| *lamp.lock().unwrap() = 5);

    let fresh = build("new.png");
    let (camera, volume, lamp) =
        (fresh.2.clone(), fresh.2.borrow().1.clone(), fresh.0.values().next().unwrap().clone());
    let fresh = reloaded(&played, fresh).unwrap();
    assert!(Rc::ptr_eq(&fresh.1[0], &camera) && Rc::ptr_eq(&fresh.2, &camera));
    let Player(hp, _, sprite) = *camera.borrow();
    assert_eq!(
        (hp, sprite, volume.load(Ordering::SeqCst), *lamp.lock().unwrap()),
        (3, "new.png", 4, 5)
    );

    played.1.push(shared(Player(0, Arc::default(), "twin.png")));
    assert!(matches!(file::to_bytes(&played), Err(Error::CannotRebuild { .. })));
}

#[test]
fn targets_follow_patches_and_the_schema_check_sees_them() {
    mod old {
        #[derive(checkpoint_core::Checkpoint, Default)]
        #[checkpoint(all)]
        pub struct Chest {
            pub gold: u8,
            pub dust: bool,
        }
        #[derive(checkpoint_core::Checkpoint, Default)]
        #[checkpoint(all)]
        pub struct Level {
            pub chests: Vec<super::Shared<Chest>>,
        }
    }
    #[derive(Checkpoint, Default)]
    #[checkpoint(all)]
    struct Chest {
        #[checkpoint(alias = "gold")]
        coins: u32,
    }
    #[derive(Checkpoint, Default)]
    #[checkpoint(all)]
    struct Level {
        chests: Vec<Shared<Chest>>,
        spares: Vec<Rc<Cell<u8>>>,
        first: Weak<Cell<u8>>,
    }

    let chest = shared(old::Chest { gold: 9, dust: true });
    let bytes = file::to_bytes(&old::Level { chests: vec![chest.clone(), chest] }).unwrap();
    let spare = Rc::new(Cell::new(4));
    let mut level = Level { chests: vec![], first: Rc::downgrade(&spare), spares: vec![spare] };
    assert_eq!(file::from_bytes(&bytes, &mut level).unwrap().dropped_fields, ["Chest.dust"]);
    assert!(Rc::ptr_eq(&level.chests[0], &level.chests[1]));
    assert_eq!((level.chests[0].borrow().coins, level.first.upgrade().unwrap().get()), (9, 4));

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("saves.schema");
    Format::new().check_schema(&path, old::Level::default()).unwrap_err();
    Format::new().check_schema(&path, old::Level::default()).unwrap();
    let error = Format::new().check_schema(&path, Level::default()).unwrap_err();
    assert!(error.to_string().contains("the field `Chest.dust` would be lost"), "{error}");
}

#[test]
fn what_a_load_could_not_point_at_is_refused() {
    let (byte, word) = (Rc::new(Cell::new(1u8)), Rc::new(Cell::new(2u16)));
    let mixed = reloaded(&(byte.clone(), byte.clone()), (byte.clone(), word.clone()));
    assert!(mixed.is_err() && word.get() == 2);
    let mut ids = Pool::new();
    let stray = (0..5).map(|_| ids.spawn(0u8)).last().unwrap();
    assert!(matches!(reloaded(&(stray,), (byte.clone(),)), Err(Error::Corrupt(_))));
    ids.clear();
    assert!(reloaded(&(ids.spawn(0),), (byte,)).is_err());
}

#[test]
fn targets_that_cannot_be_rebuilt_are_kept() {
    #[derive(Checkpoint)]
    enum Ring {
        Alone(u8),
        Next(Shared<Ring>),
    }
    #[derive(Checkpoint)]
    struct Stage(Option<Shared<Ring>>, Vec<Shared<u8>>, Weak<RefCell<dyn std::fmt::Debug>>);

    let (ring, actor) = (shared(Ring::Alone(0)), shared(7u8));
    *ring.borrow_mut() = Ring::Next(ring.clone());
    let mut stage = Stage(Some(ring), vec![actor.clone()], Rc::<RefCell<u8>>::downgrade(&actor));
    let flag = Snapshot::of(&stage);
    *stage.0.take().unwrap().borrow_mut() = Ring::Alone(1);
    stage.1.clear();
    drop(actor);
    flag.restore(&mut stage).unwrap();
    let ring = stage.0.unwrap();
    assert!(matches!(ring.replace(Ring::Alone(2)), Ring::Next(next) if Rc::ptr_eq(&next, &ring)));
    assert_eq!(format!("{:?}", stage.2.upgrade().unwrap().borrow()), "7");
}

#[test]
fn a_generic_graph_and_its_snapshot_cross_threads() {
    #[derive(Checkpoint)]
    struct Tree<T>(T, Vec<Arc<Mutex<Tree<T>>>>, std::sync::Weak<Mutex<Tree<T>>>);

    let leaf = Arc::new(Mutex::new(Tree(2u8, vec![], Default::default())));
    let mut tree = Tree(1, vec![leaf], Default::default());
    let flag = Snapshot::of(&tree);
    tree.1.clear();
    std::thread::scope(|scope| scope.spawn(|| flag.restore(&mut tree)).join().unwrap()).unwrap();
    assert_eq!(tree.1[0].lock().unwrap().0, 2);
}
