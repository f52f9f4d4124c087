//! Hand-written codecs, and what else the API promises to other crates.

use std::rc::Rc;

use checkpoint_core::engine::{
    Care, Codec, Collection, Flat, Form, HasBytes, Reader, Rebuilds, Shape, Writer,
};
use checkpoint_core::file::Format;
use checkpoint_core::{AnyId, Checkpoint, History, Id, Pool, RestoreError, Serde, Snapshot, file};

use crate::support::panic_message;

/// Its codec passes on `PASSED` of the two ways to visit collections. A sound one passes on both.
struct Wrapper<T, const PASSED: u8 = 2>(T);

#[derive(Default)]
struct WrapperCodec<C>(C);

impl<T: Checkpoint, const PASSED: u8> Checkpoint for Wrapper<T, PASSED> {
    type Codec = WrapperCodec<T::Codec>;
}

impl<T, C: Rebuilds<T>, const PASSED: u8> Rebuilds<Wrapper<T, PASSED>> for WrapperCodec<C> {}
impl<C: Flat> Flat for WrapperCodec<C> {}
impl<D, C: HasBytes<D>> HasBytes<D> for WrapperCodec<C> {}

impl<T, C: Codec<T>, const PASSED: u8> Codec<Wrapper<T, PASSED>> for WrapperCodec<C> {
    const SIZE: usize = C::SIZE;
    const FIXED: bool = C::FIXED;
    const PLAIN: bool = C::PLAIN;

    fn pack(value: &Wrapper<T, PASSED>, record: &mut [u8]) {
        C::pack(&value.0, record);
    }

    fn save(&mut self, value: &Wrapper<T, PASSED>, out: &mut Writer) {
        self.0.save(&value.0, out);
    }

    fn check(&self, value: Option<&Wrapper<T, PASSED>>) -> Result<(), RestoreError> {
        self.0.check(value.map(|value| &value.0))
    }

    fn restore(&self, value: &mut Wrapper<T, PASSED>, record: &[u8], tail: &mut Reader<'_>) {
        self.0.restore(&mut value.0, record, tail);
    }

    fn rebuild(&self, record: &[u8], tail: &mut Reader<'_>) -> Option<Wrapper<T, PASSED>> {
        self.0.rebuild(record, tail).map(Wrapper)
    }

    fn shape() -> &'static Shape {
        const { &Shape::of::<Wrapper<T, PASSED>>(C::SIZE, Form::Inline(C::shape)) }
    }

    fn collections(value: &Wrapper<T, PASSED>, visit: &mut dyn FnMut(&dyn Collection)) {
        if PASSED > 0 {
            C::collections(&value.0, visit);
        }
    }

    fn collections_mut(value: &mut Wrapper<T, PASSED>, visit: &mut dyn FnMut(&mut dyn Collection)) {
        if PASSED > 1 {
            C::collections_mut(&mut value.0, visit);
        }
    }
}

#[test]
fn a_codec_cannot_skip_a_pool_in_silence() {
    let blind = Wrapper::<_, 0>(Pool::<u8>::new());
    assert!(panic_message(|| drop(Snapshot::of(&blind))).ends_with("`Codec::collections`"));
    assert!(panic_message(|| drop(file::to_bytes(&blind))).ends_with("`Codec::collections`"));
    let record = || History::with_capacity(1).record(&blind);
    assert!(panic_message(record).ends_with("`Codec::collections`"));

    let mut half = Wrapper::<_, 1>(Pool::<u8>::new());
    let restore = || Snapshot::of(&half).restore(&mut half).unwrap();
    assert!(panic_message(restore).ends_with("`Codec::collections_mut`"));
    let load = || drop(file::from_bytes(&file::to_bytes(&half).unwrap(), &mut half));
    assert!(panic_message(load).ends_with("`Codec::collections_mut`"));

    let mut sound = Wrapper::<_>(Pool::from_iter([7]));
    let flag = Snapshot::of(&sound);
    sound.0.clear();
    flag.restore(&mut sound).unwrap();
    assert!(sound.0.values().eq(&[7]));
}

struct Ticket(u8);

#[derive(Default)]
struct KeepsTicket(u8);

impl Checkpoint for Ticket {
    type Codec = KeepsTicket;
}

impl Flat for KeepsTicket {}

impl Codec<Ticket> for KeepsTicket {
    const SIZE: usize = 0;
    const FIXED: bool = true;
    const PLAIN: bool = false;

    fn pack(_: &Ticket, _: &mut [u8]) {}

    fn save(&mut self, ticket: &Ticket, out: &mut Writer) {
        self.0 = ticket.0;
        out.keep::<Ticket>();
    }

    fn rebuild(&self, _: &[u8], _: &mut Reader<'_>) -> Option<Ticket> {
        Some(Ticket(self.0))
    }

    fn shape() -> &'static Shape {
        const { &Shape::of::<Ticket>(0, Form::Kept(&[])).needing(Care::KEPT) }
    }
}

#[test]
fn a_codec_can_keep_a_value_in_itself() {
    let mut state = (Box::new(Ticket(7)), Pool::new());
    let id = state.1.spawn(Ticket(8));
    let mut history = History::with_capacity(2);
    history.record(&state);
    state.0.0 = 0;
    state.1[id].0 = 0;
    history.record(&state);
    history.rewind(&mut state, 1).unwrap();
    assert_eq!((state.0.0, state.1[id].0), (7, 8));
}

#[test]
fn a_format_can_be_shared_between_threads() {
    let format = Format::new().constructor(|pool: &mut Pool<u8>| pool, |_| Ok(0));
    let save = || format.capture(&Pool::from_iter([4])).unwrap().into_bytes().unwrap();
    let bytes = std::thread::scope(|scope| scope.spawn(save).join().unwrap());
    let load = move || {
        let mut pool = Pool::new();
        format.from_bytes(&bytes, &mut pool).unwrap();
        pool
    };
    assert!(std::thread::spawn(load).join().unwrap().values().eq(&[4]));
}

#[test]
fn ids_go_through_serde() {
    #[derive(Checkpoint, Debug, PartialEq)]
    struct Aim(#[checkpoint(with = Serde)] (Id<u8>, AnyId));

    let mut pool = Pool::new();
    let first = pool.spawn(1);
    pool.destroy(first);
    let (second, third) = (pool.spawn(2), pool.spawn(3));
    let flag = Snapshot::of(&Aim((second, third.into())));
    let mut aim = Aim((first, first.into()));
    flag.restore(&mut aim).unwrap();
    assert_eq!(aim, Aim((second, third.into())));
}

#[test]
fn kept_values_are_dropped_with_the_last_state_that_has_them() {
    #[derive(Checkpoint)]
    struct Holder(#[checkpoint(clone)] Rc<()>);

    for seed in 0..30 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let token = Rc::new(());
        let mut pool: Pool<_> = (0..rng.usize(1..300)).map(|_| Holder(Rc::clone(&token))).collect();
        let _events = pool.subscribe();
        let mut flags = [(); 5].map(|()| Snapshot::new());
        let mut history = History::with_capacity(4);
        for _ in 0..150 {
            let flag = &mut flags[rng.usize(..5)];
            match rng.u8(..8) {
                0..=1 => flag.save(&pool),
                2 => _ = flag.restore(&mut pool),
                3 => flag.clear(),
                4 => history.record(&pool),
                5 => _ = history.rewind(&mut pool, rng.usize(..3)),
                6 => pool.retain(|_| rng.u8(..8) > 0),
                _ => _ = pool.spawn(Holder(Rc::clone(&token))),
            }
        }
        drop((flags, history));
        pool.clear();
        assert_eq!(Rc::strong_count(&token), 1, "seed {seed}");
    }
}
