//! Every type that a bare tag works on.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, VecDeque};
use std::hash::{BuildHasherDefault, DefaultHasher};
use std::marker::PhantomData;
use std::num::{NonZero, Saturating, Wrapping};
use std::ops::{Range, RangeFrom, RangeInclusive};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicUsize};
use std::sync::{Arc, Mutex, RwLock};
use std::time::{Duration, Instant};

use checkpoint_core::{Checkpoint, Id, Pool, Snapshot};

use crate::support::round_trips;

/// Knows nothing of checkpoints, and has padding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Foreign(u8, u32);

#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Plain(u16, u16);

const F: Foreign = Foreign(1, 2);
const G: Foreign = Foreign(3, 4);

#[test]
fn scalars() {
    let now = Instant::now();
    round_trips! {
        u8: 0, 255; i16: -1, 1; u32: 1, u32::MAX; i64: i64::MIN, 0; u128: u128::MAX, 1; i128: -1, 2;
        usize: usize::MAX, 0; isize: isize::MIN, 0; f32: -0.0, 0.0; f64: f64::MIN_POSITIVE, f64::NAN;
        bool: true, false; char: '🦀', 'a';
        NonZero<u16>: NonZero::<u16>::MAX, NonZero::<u16>::MIN;
        Wrapping<u8>: Wrapping(1), Wrapping(2);
        Saturating<i8>: Saturating(1), Saturating(2);
        Duration: Duration::new(7, 999_999_999), Duration::MAX;
        Instant: now, now + Duration::from_secs(1);
        Range<i32>: 1..5, 2..3;
        RangeFrom<u8>: 1.., 2..;
        RangeInclusive<f32>: 0.0..=1.0, 1.0..=1.0;
        RangeInclusive<u8>: 3..=3, { let mut spent = 3..=3; spent.next(); spent };
        (PhantomData<dyn Send>, (), u8): (PhantomData, (), 1), (PhantomData, (), 2);
        fn(i32) -> i32: i32::abs, i32::signum;
        fn(&str) -> &str: str::trim, str::trim_end;
    }
}

#[test]
fn floats_keep_every_bit() {
    let mut value = f32::from_bits(0x7fa0_1234);
    let flag = Snapshot::of(&value);
    value = 0.0;
    flag.restore(&mut value).unwrap();
    assert_eq!(value.to_bits(), 0x7fa0_1234);
}

#[test]
fn text() {
    round_trips! {
        String: "héllo".into(), String::new();
        &'static str: "a", "bc";
        Box<str>: "a".into(), "bc".into();
        Arc<str>: "a".into(), "bc".into();
        Cow<'static, str>: "a".into(), String::from("b").into();
        Cow<'static, [u8]>: Cow::Borrowed(&[1]), vec![2, 3].into();
        PathBuf: "a/b".into(), "c".into();
    }
}

#[test]
fn tuples_and_arrays() {
    round_trips! {
        (u8, String, Foreign): (1, "a".into(), F), (2, "bcd".into(), G);
        [u16; 100]: [1; 100], [2; 100];
        [[bool; 2]; 3]: [[true; 2]; 3], [[false, true]; 3];
        [String; 2]: ["a".into(), "b".into()], [String::new(), "cd".into()];
        [Foreign; 2]: [F, G], [G, F];
        ([u8; 0], Vec<()>): ([], vec![(); 3]), ([], vec![]);
    }

    #[derive(Checkpoint)]
    struct Long((u8, u8, u8, u8, u8, u8, u8, u8, u8, u8, u8, u8, u8, u8, u8, String));
    let mut long = Long((0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, "end".into()));
    let flag = Snapshot::of(&long);
    (long.0.14, long.0.15) = (0, String::new());
    flag.restore(&mut long).unwrap();
    assert_eq!((long.0.14, &*long.0.15), (14, "end"));
}

#[test]
fn containers() {
    let wrapped = || {
        let mut queue = VecDeque::from([1, 2, 3, 4]);
        queue.rotate_left(3);
        queue.pop_front();
        queue.push_back(9);
        queue
    };
    round_trips! {
        Option<u32>: Some(0), None;
        Option<Option<char>>: Some(None), Some(Some('x'));
        Option<String>: Some("a".into()), None;
        Result<u8, String>: Ok(1), Err("no".into());
        Result<Foreign, u64>: Ok(F), Ok(G);
        Box<u8>: Box::new(1), Box::new(2);
        Box<[String]>: ["a".into()].into(), ["b".into(), "c".into()].into();
        Vec<Vec<u8>>: vec![vec![1], vec![]], vec![vec![2, 3, 4]];
        VecDeque<u8>: wrapped(), [7].into();
        VecDeque<Foreign>: { let mut queue = VecDeque::from([F, F]); queue.push_front(G); queue }, [G].into();
        BinaryHeap<Reverse<(u8, Foreign)>>: [Reverse((2, F)), Reverse((1, G))].into(), [].into();
        BTreeMap<String, Vec<u8>>: [("a".into(), vec![1]), ("b".into(), vec![])].into(), [("a".into(), vec![]), ("c".into(), vec![2])].into();
        BTreeSet<u8>: [1, 2].into(), [2, 3].into();
        HashMap<u8, String>: [(1, "a".into())].into(), [(1, "b".into())].into();
        HashMap<Foreign, Plain>: [(F, Plain(1, 2))].into(), [(G, Plain(3, 4))].into();
        HashSet<u8, BuildHasherDefault<DefaultHasher>>: HashSet::from_iter([1]), HashSet::from_iter([2]);
    }
}

#[test]
fn a_heap_pops_its_ties_in_the_same_order() {
    #[derive(Checkpoint, Debug, PartialEq, Eq)]
    struct Job(u8, u32);
    impl Ord for Job {
        fn cmp(&self, other: &Self) -> std::cmp::Ordering {
            self.0.cmp(&other.0)
        }
    }
    impl PartialOrd for Job {
        fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
            Some(self.cmp(other))
        }
    }
    let (mut heap, mut rng) = (BinaryHeap::new(), fastrand::Rng::with_seed(1));
    (0..200).for_each(|number| heap.push(Job(rng.u8(..3), number)));
    let flag = Snapshot::of(&heap);
    let first: Vec<_> = std::iter::from_fn(|| heap.pop()).collect();
    flag.restore(&mut heap).unwrap();
    assert_eq!(std::iter::from_fn(|| heap.pop()).collect::<Vec<_>>(), first);
}

#[test]
fn cells_and_locks() {
    round_trips! {
        Cell<u8>: 1.into(), 2.into();
        Cell<Option<Foreign>>: Some(F).into(), None.into();
        RefCell<Vec<u8>>: vec![1].into(), vec![].into();
        Mutex<(u8, String)>: (1, "a".into()).into(), (2, "b".into()).into();
        RwLock<f32>: 1.0.into(), 2.0.into();
        (AtomicBool, AtomicI64, AtomicUsize): (true.into(), (-1).into(), 1.into()), Default::default();
    }
}

#[test]
fn foreign_types_need_no_wrapper() {
    type Lookup<K, V> = HashMap<K, V, BuildHasherDefault<DefaultHasher>>;
    type FxMap<K, V> = Lookup<K, V>;
    round_trips! {
        Foreign: F, G;
        Plain: Plain(1, 2), Plain(3, 4);
        Vec<Foreign>: vec![F, G], vec![G];
        Vec<Plain>: vec![Plain(1, 2)], vec![];
        Vec<Option<(Foreign, String)>>: vec![None, Some((F, "a".into())), None], vec![Some((G, "b".into()))];
        Option<Box<[Foreign]>>: Some([F].into()), None;
        FxMap<Foreign, Foreign>: FxMap::from_iter([(F, G)]), FxMap::default();
    }
}

#[derive(Checkpoint, Debug)]
#[repr(i16)]
enum Coded {
    Low = -300,
    High(u8) = 700,
}

#[derive(Checkpoint, Debug)]
enum Small {
    Idle,
    Aim { at: Option<Id<u8>>, power: NonZero<u8> },
    Walk(u16, bool),
}

#[derive(Checkpoint, Debug)]
enum Rich {
    Say(String, Foreign),
    Think { about: Vec<Rich> },
}

#[derive(Checkpoint, Debug)]
enum Never {}

#[derive(Checkpoint, Debug)]
struct Meters(f32);

#[test]
fn enums_and_newtypes() {
    let at = Some(Pool::new().spawn(0));
    round_trips! {
        Meters: Meters(1.0), Meters(2.0);
        Coded: Coded::Low, Coded::High(3);
        Small: Small::Idle, Small::Aim { at, power: NonZero::<u8>::MAX };
        Small: Small::Walk(0, false), Small::Aim { at: None, power: NonZero::<u8>::MIN };
        Rich: Rich::Say("a".into(), F), Rich::Say("bc".into(), G);
        Rich: Rich::Say("a".into(), F), Rich::Think { about: vec![Rich::Say("b".into(), G)] };
        Result<u8, Never>: Ok(1), Ok(2);
    }
}

#[test]
fn an_enum_past_256_variants() {
    #[derive(Checkpoint, Debug)]
    #[allow(dead_code)]
    #[rustfmt::skip]
    enum Many {
        V0, V1, V2, V3, V4, V5, V6, V7, V8, V9, V10, V11, V12, V13, V14, V15, V16, V17, V18, V19,
        V20, V21, V22, V23, V24, V25, V26, V27, V28, V29, V30, V31, V32, V33, V34, V35, V36, V37,
        V38, V39, V40, V41, V42, V43, V44, V45, V46, V47, V48, V49, V50, V51, V52, V53, V54, V55,
        V56, V57, V58, V59, V60, V61, V62, V63, V64, V65, V66, V67, V68, V69, V70, V71, V72, V73,
        V74, V75, V76, V77, V78, V79, V80, V81, V82, V83, V84, V85, V86, V87, V88, V89, V90, V91,
        V92, V93, V94, V95, V96, V97, V98, V99, V100, V101, V102, V103, V104, V105, V106, V107,
        V108, V109, V110, V111, V112, V113, V114, V115, V116, V117, V118, V119, V120, V121, V122,
        V123, V124, V125, V126, V127, V128, V129, V130, V131, V132, V133, V134, V135, V136, V137,
        V138, V139, V140, V141, V142, V143, V144, V145, V146, V147, V148, V149, V150, V151, V152,
        V153, V154, V155, V156, V157, V158, V159, V160, V161, V162, V163, V164, V165, V166, V167,
        V168, V169, V170, V171, V172, V173, V174, V175, V176, V177, V178, V179, V180, V181, V182,
        V183, V184, V185, V186, V187, V188, V189, V190, V191, V192, V193, V194, V195, V196, V197,
        V198, V199, V200, V201, V202, V203, V204, V205, V206, V207, V208, V209, V210, V211, V212,
        V213, V214, V215, V216, V217, V218, V219, V220, V221, V222, V223, V224, V225, V226, V227,
        V228, V229, V230, V231, V232, V233, V234, V235, V236, V237, V238, V239, V240, V241, V242,
        V243, V244, V245, V246, V247, V248, V249, V250, V251, V252, V253, V254, V255, V256, V257,
    }
    round_trips! { Many: Many::V1, Many::V257; }
}

#[test]
fn recursive_types() {
    type Link = Option<Box<Chain>>;

    #[derive(Checkpoint, Debug)]
    struct Chain(Foreign, Link);

    #[derive(Checkpoint, Debug)]
    enum Expr {
        Number(i32),
        Sum(Box<Self>, Box<Expr>),
        Block(Block),
    }

    #[derive(Checkpoint, Debug)]
    struct Block(Vec<Expr>);

    round_trips! {
        Chain: Chain(F, Some(Box::new(Chain(G, None)))), Chain(G, None);
        Expr: Expr::Sum(Expr::Number(1).into(), Expr::Block(Block(vec![Expr::Number(2)])).into()), Expr::Number(3);
    }
}

#[test]
fn other_crates_collections() {
    use arrayvec::{ArrayString, ArrayVec};
    use indexmap::{IndexMap, IndexSet};
    use smallvec::{SmallVec, smallvec};

    const ROOM: usize = 3;
    round_trips! {
        ArrayVec<Foreign, ROOM>: [F, G, F].into(), ArrayVec::new();
        ArrayString<4>: "ab".try_into().unwrap(), ArrayString::new();
        SmallVec<[Foreign; 2]>: smallvec![F, G, F], smallvec![G];
        IndexMap<u8, Foreign>: [(1, F), (2, G)].into(), [(2, G), (1, F)].into();
        IndexSet<u8>: [1, 2].into(), [2, 1].into();
    }
}

#[test]
fn a_slot_map_hands_out_the_same_keys_again() {
    #[derive(Checkpoint)]
    struct Level(slotmap::SlotMap<slotmap::DefaultKey, Foreign>);

    let mut level = Level(slotmap::SlotMap::new());
    let keys = [F, G, F, G].map(|value| level.0.insert(value));
    [2, 0, 3].into_iter().for_each(|index| _ = level.0.remove(keys[index]));
    let flag = Snapshot::of(&level);
    let later = [F; 4].map(|value| level.0.insert(value));
    level.0.remove(keys[1]);
    flag.restore(&mut level).unwrap();
    assert_eq!((level.0.len(), level.0[keys[1]]), (1, G));
    assert_eq!([F; 4].map(|value| level.0.insert(value)), later);
}

#[test]
fn a_large_array_of_a_foreign_type_stays_off_the_stack() {
    #[derive(Checkpoint)]
    struct Picture(Box<[Foreign; 512 * 512]>);

    let mut picture = Picture(vec![F; 512 * 512].try_into().unwrap());
    let flag = Snapshot::of(&picture);
    picture.0.fill(G);
    flag.restore(&mut picture).unwrap();
    assert!(picture.0.iter().all(|&pixel| pixel == F));
}

#[test]
fn a_pod_struct_is_one_copy_only_where_that_is_what_its_tags_say() {
    use checkpoint_core::engine::Codec;

    #[derive(Checkpoint, Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
    #[repr(C)]
    struct Spark([f32; 2], Plain);

    #[derive(Checkpoint, Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
    #[repr(C)]
    struct Partial(u32, #[checkpoint(skip)] u32);

    #[derive(Checkpoint, Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
    #[repr(transparent)]
    struct Outer(Partial);

    assert_eq!(
        [<Spark as Checkpoint>::Codec::RAW, <Outer as Checkpoint>::Codec::RAW],
        [true, false]
    );
    let state = |n: u16| {
        (vec![Spark([n.into(); 2], Plain(n, 0)); n.into()], [Outer(Partial(n.into(), n.into())); 2])
    };
    let mut now = state(2);
    Snapshot::of(&state(3)).restore(&mut now).unwrap();
    assert_eq!(now, (state(3).0, [Outer(Partial(3, 2)); 2]));
}
