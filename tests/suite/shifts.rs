//! A history follows containers as they grow and shrink.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::rc::Rc;

use checkpoint_core::{Checkpoint, History, Pool};
use fastrand::Rng;

#[derive(Checkpoint, Clone, Debug, PartialEq)]
enum Order {
    Wait,
    Walk(Vec<[u16; 2]>),
    Say(String, Box<Order>),
}

#[derive(Checkpoint, Clone, Debug, Default, PartialEq)]
#[checkpoint(all)]
struct Town {
    shots: Vec<(u8, [f32; 2], [f32; 2])>,
    log: VecDeque<String>,
    tiles: Vec<u8>,
    orders: Vec<Order>,
    stock: HashMap<u16, Vec<u32>>,
    names: BTreeMap<String, f32>,
    signs: [Option<String>; 2],
    nothing: Vec<()>,
}

fn word(rng: &mut Rng) -> String {
    (0..rng.usize(..30)).map(|_| rng.char('a'..='e')).collect()
}

fn order(rng: &mut Rng) -> Order {
    match rng.u8(..3) {
        0 => Order::Wait,
        1 => Order::Walk((0..rng.u16(..9)).map(|x| [x, rng.u16(..3)]).collect()),
        _ => Order::Say(word(rng), order(rng).into()),
    }
}

fn edit<T>(list: &mut Vec<T>, rng: &mut Rng, new: fn(&mut Rng) -> T) {
    let start = rng.usize(..=list.len());
    let most = if rng.u8(..8) == 0 { 40 } else { 3 };
    let end = list.len().min(start + rng.usize(..most));
    list.splice(start..end, Vec::from_iter((0..rng.usize(..=most)).map(|_| new(rng))));
    list.truncate(150);
    if rng.u8(..40) == 0 {
        rng.shuffle(list);
    }
}

impl Town {
    fn play(&mut self, rng: &mut Rng) {
        for (_, [x, y], [dx, dy]) in &mut self.shots {
            (*x, *y) = (*x + *dx, *y + *dy);
        }
        for _ in 0..rng.u8(..4) {
            match rng.u8(..12) {
                0..3 => edit(&mut self.shots, rng, |rng| (rng.u8(..3), [9.0; 2], [rng.f32(), 0.1])),
                3 => edit(&mut self.tiles, rng, |rng| rng.u8(..3)),
                4 => edit(&mut self.orders, rng, order),
                5 if self.log.len() > 20 => _ = self.log.drain(..rng.usize(..9)),
                5 => self.log.push_back(word(rng)),
                6 => edit(self.stock.entry(rng.u16(..60)).or_default(), rng, |rng| rng.u32(..)),
                7 => _ = self.stock.remove(&rng.u16(..60)),
                8 => self.stock = self.stock.drain().collect(),
                9 if self.names.len() > 30 => self.names.retain(|_, _| rng.bool()),
                9 => _ = self.names.insert(word(rng), rng.f32()),
                10 => self.signs[rng.usize(..2)] = rng.bool().then(|| word(rng)),
                _ if rng.u8(..60) == 0 => *self = Self::default(),
                _ => self.nothing.resize(rng.usize(..5), ()),
            }
        }
    }
}

fn any_frame_is_exact<T: Checkpoint>(mut state: T, with: fn(&mut T, &mut dyn FnMut(&mut Town))) {
    let (mut rng, mut history, mut frames) =
        (Rng::with_seed(1), History::with_capacity(900), Vec::new());
    let copy = |state: &mut T| {
        let mut towns = Vec::new();
        with(state, &mut |town| towns.push(town.clone()));
        towns
    };
    for _ in 0..2500 {
        with(&mut state, &mut |town| town.play(&mut rng));
        history.record(&state);
        frames.push(copy(&mut state));
        if rng.u8(..100) == 0 {
            let first = frames.len() - history.len();
            let near = history.len().saturating_sub(rng.usize(1..30));
            for index in [rng.usize(..history.len()), rng.usize(..history.len()), near] {
                history.seek(&mut state, index).unwrap();
                assert!(copy(&mut state) == frames[first + index]);
            }
            frames.truncate(first + near + 1);
        }
    }
}

#[test]
fn any_frame_is_exact_however_containers_change() {
    any_frame_is_exact(Town::default(), |town, visit| visit(town));
}

#[test]
fn any_frame_is_exact_in_a_pool() {
    any_frame_is_exact(Pool::from_iter([Town::default(), Town::default()]), |towns, visit| {
        towns.values_mut().for_each(|mut town| visit(&mut town));
    });
}

#[test]
fn any_frame_is_exact_behind_a_pointer() {
    any_frame_is_exact(Rc::<RefCell<Town>>::default(), |town, visit| visit(&mut town.borrow_mut()));
}

/// The bytes that a frame adds, for a value by itself and in a pool.
fn cost<T: Checkpoint<Codec: checkpoint_core::engine::Flat> + Clone>(
    state: T,
    change: impl Fn(&mut T, &mut Rng),
) -> usize {
    fn measure<S: Checkpoint>(mut state: S, change: impl Fn(&mut S, &mut Rng)) -> usize {
        let (mut rng, mut history) = (Rng::with_seed(2), History::with_capacity(usize::MAX));
        let mut play = |frames| {
            for _ in 0..frames {
                change(&mut state, &mut rng);
                history.record(&state);
            }
            history.bytes()
        };
        let warm = play(10);
        play(100).saturating_sub(warm) / 100
    }
    let pool = Pool::from_iter([state.clone()]);
    let pooled = measure(pool, |pool, rng| change(&mut pool.values_mut().next().unwrap(), rng));
    measure(state, change).max(pooled)
}

#[test]
fn a_frame_costs_what_changed() {
    let rng = &mut Rng::with_seed(3);
    let tiles: Vec<u8> = (0..100_000).map(|_| rng.u8(..4)).collect();
    let fired = cost((vec![0u32; 9], tiles.clone()), |(shots, _), rng| match shots.len() {
        9 => shots.push(rng.u32(..)),
        _ => _ = shots.remove(0),
    });
    let dug = cost(tiles, |tiles, rng| tiles[rng.usize(..100_000)] = 9);
    let lines: Vec<_> = (0..500).map(|_| word(rng)).collect();
    let edited = cost(lines.clone(), |lines, rng| lines[rng.usize(..500)] = word(rng));
    let scrolled = cost(lines, |lines, rng| {
        lines.remove(0);
        lines.push(word(rng));
    });
    let map: BTreeMap<_, _> = (0..2000).map(|_| (rng.u32(..), rng.u64(..))).collect();
    let replaced = cost(map, |map, rng| {
        map.pop_first();
        map.insert(rng.u32(..), rng.u64(..));
    });
    let costs = [fired, dug, edited, scrolled, replaced];
    assert!(costs.iter().all(|&cost| cost < 200), "{costs:?}");
}

#[test]
fn a_shuffled_map_is_matched_by_key() {
    let rng = &mut Rng::with_seed(4);
    let map: HashMap<_, _> = (0..100u8).map(|key| (key, [rng.u64(..); 25])).collect();
    assert!(cost(map, |map, _| *map = map.clone().into_iter().collect()) < 100 * 8);
}

#[test]
fn motion_is_predicted_through_a_shift() {
    let shot = |rng: &mut Rng| [500.0 + rng.f32(), 500.0 + rng.f32(), rng.f32(), rng.f32()];
    let rng = &mut Rng::with_seed(5);
    let bytes = cost(Vec::from_iter((0..500).map(|_| shot(rng))), |shots, rng| {
        shots.remove(rng.usize(..500));
        shots.push(shot(rng));
        for [x, y, dx, dy] in shots {
            (*x, *y) = (*x + *dx / 60.0, *y + *dy / 60.0);
        }
    });
    assert!(bytes < 700, "{bytes}");
}
