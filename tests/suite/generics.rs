//! Type, lifetime and const parameters.

use std::collections::HashMap;
use std::marker::PhantomData;

use checkpoint_core::{Checkpoint, Id, Pool, Snapshot, SyncRegistry};

use crate::support::round_trips;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Foreign(u8);

#[derive(Debug)]
struct NoTraits;

#[derive(Checkpoint, Debug)]
#[checkpoint(all)]
struct Grid<T, M, const N: usize = 2>
where
    T: Sized,
{
    cells: [T; N],
    corners: [Foreign; N],
    by_place: HashMap<Foreign, Vec<T>>,
    next: Option<Id<M>>,
    marker: PhantomData<M>,
}

#[derive(Checkpoint, Debug)]
#[checkpoint(all)]
struct Tree<T> {
    value: T,
    children: Vec<Tree<T>>,
    spare: Option<Box<Self>>,
}

#[derive(Checkpoint, Debug)]
enum Slot<T, E> {
    Full(T, Foreign),
    Broken(#[checkpoint(clone)] E),
}

#[test]
fn parameters_are_bounded_only_where_saved() {
    let grid = |n| Grid {
        cells: [n; 2],
        corners: [Foreign(n); 2],
        by_place: [(Foreign(n), vec![n])].into(),
        next: None,
        marker: PhantomData,
    };
    let leaf = |value| Tree { value, children: vec![], spare: None };
    round_trips! {
        Grid<u8, NoTraits>: grid(1), grid(2);
        Tree<u8>: Tree { children: vec![leaf(1)], spare: Some(leaf(2).into()), ..leaf(3) }, leaf(4);
        Slot<u8, std::io::ErrorKind>: Slot::Full(1, Foreign(2)), Slot::Broken(std::io::ErrorKind::Other);
    }
}

#[test]
fn a_partial_argument_is_restored_in_place() {
    #[derive(Checkpoint, Clone, Copy, Debug, PartialEq)]
    struct Partial(u8, #[checkpoint(skip)] u8);

    #[derive(Checkpoint, Clone, Copy)]
    struct Wrapper<T>(T);

    type Pair = [Partial; 2];

    #[derive(Checkpoint)]
    struct Level(
        Wrapper<Partial>,
        Pair,
        (Partial, Foreign),
        Box<Partial>,
        std::cell::Cell<Partial>,
    );

    let level = |p| Level(Wrapper(p), [p; 2], (p, Foreign(0)), Box::new(p), p.into());
    let (flag, mut now) = (Snapshot::of(&level(Partial(1, 1))), level(Partial(2, 2)));
    flag.restore(&mut now).unwrap();
    assert_eq!([now.0.0, now.1[1], now.2.0, *now.3, now.4.get()], [Partial(1, 2); 5]);
}

#[test]
fn a_state_may_borrow() {
    #[derive(Checkpoint)]
    struct Cursor<'a, 'b, U> {
        #[checkpoint]
        word: &'a str,
        #[checkpoint]
        seen: Vec<&'a str>,
        #[checkpoint(clone)]
        rest: &'a [u8],
        _assets: &'b mut U,
    }

    let text = String::from("one two");
    let mut cursor =
        Cursor { word: &text[..3], seen: vec![], rest: text.as_bytes(), _assets: &mut NoTraits };
    let flag = Snapshot::of(&cursor);
    cursor.seen.push(cursor.word);
    (cursor.word, cursor.rest) = (&text[4..], &[]);
    flag.restore(&mut cursor).unwrap();
    assert_eq!((cursor.word, cursor.seen.len(), cursor.rest.len()), ("one", 0, 7));
}

#[test]
fn a_snapshot_crosses_threads_when_its_game_does() {
    #[derive(Checkpoint, Default)]
    struct Level<T: Checkpoint>(Pool<T>, SyncRegistry, #[checkpoint(clone)] String);

    let mut level = Level::<u8>::default();
    let (coin, cart) = (level.0.spawn(1), level.1.spawn(2u8));
    let flag = std::thread::scope(|scope| {
        let saves = [(); 2].map(|()| scope.spawn(|| Snapshot::of(&level)));
        saves.map(|save| save.join().unwrap())
    });
    let level = std::thread::spawn(move || {
        level.0.destroy(coin);
        level.1.destroy(cart);
        flag[1].restore(&mut level).map(|()| level)
    });
    let level = level.join().unwrap().unwrap();
    assert_eq!((level.0[coin], level.1[cart]), (1, 2));
}

#[test]
fn references_functions_and_lookalikes_may_be_generic() {
    #[derive(Checkpoint)]
    struct GridMap<K, V>(K, V);

    #[derive(Checkpoint)]
    struct Level<'a, T: PartialEq<Option<Box<Self>>>>(
        &'a NoTraits,
        Vec<&'a T>,
        fn(&mut T),
        GridMap<String, T>,
    )
    where
        Self: Send;

    #[derive(Checkpoint)]
    struct Score(u8);

    impl<T> PartialEq<Option<T>> for Score {
        fn eq(&self, _: &Option<T>) -> bool {
            false
        }
    }

    let saved =
        Level(&NoTraits, vec![&Score(1)], |score| score.0 += 1, GridMap("a".into(), Score(2)));
    let mut level = Level(&NoTraits, vec![], |_| {}, GridMap("b".into(), Score(0)));
    Snapshot::of(&saved).restore(&mut level).unwrap();
    level.2(&mut level.3.1);
    assert_eq!((level.1[0].0, &*level.3.0, level.3.1.0), (1, "a", 3));
}
