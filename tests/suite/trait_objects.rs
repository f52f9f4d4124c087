//! Trait objects whose types are listed.

use checkpoint_core::inspect::{checksum, diff};
use checkpoint_core::{
    Checkpoint, DynCheckpoint, History, Pool, RestoreError, Snapshot, file, trait_objects,
};
use fastrand::Rng;

use crate::support::{panic_message, reloaded};

trait Task: DynCheckpoint + std::fmt::Debug {}

trait_objects!(dyn Task: Wait, Invert, Sequence, Say = words::Say<2>);

#[derive(Checkpoint, Debug)]
struct Wait(u8);

#[derive(Checkpoint, Debug)]
struct Invert(Box<dyn Task>);

#[derive(Checkpoint, Debug)]
struct Sequence(Vec<Box<dyn Task>>);

mod words {
    #[derive(checkpoint_core::Checkpoint, Debug)]
    pub struct Say<const TIMES: usize>(pub [String; TIMES]);
}

impl Task for Wait {}
impl Task for Invert {}
impl Task for Sequence {}
impl<const TIMES: usize> Task for words::Say<TIMES> {}

fn task(rng: &mut Rng, depth: u8) -> Box<dyn Task> {
    match rng.u8(..if depth == 0 { 2 } else { 4 }) {
        0 => Box::new(Wait(rng.u8(..))),
        1 => Box::new(words::Say(["ho".repeat(rng.usize(..3)), "!".into()])),
        2 => Box::new(Invert(task(rng, depth - 1))),
        _ => Box::new(Sequence((0..rng.u8(..4)).map(|_| task(rng, depth - 1)).collect())),
    }
}

#[test]
fn random_trees_go_through_every_tool() {
    let rng = &mut Rng::with_seed(1);
    let mut state = (task(rng, 0), Pool::<Box<dyn Task>>::new());
    let (mut history, mut saved) = (History::with_capacity(100), Vec::new());
    for _ in 0..100 {
        state.0 = task(rng, 4);
        state.1.retain_mut(|old| (*old = task(rng, 2), rng.u8(..5) > 0).1);
        state.1.spawn(task(rng, 3));
        history.record(&state);
        saved.push((Snapshot::of(&state), format!("{state:?}"), checksum(&state)));
    }
    for (index, (flag, text, sum)) in saved.iter().enumerate() {
        if rng.bool() { flag.restore(&mut state) } else { history.seek(&mut state, index) }
            .unwrap();
        assert_eq!((&format!("{state:?}"), &checksum(&state)), (text, sum));
        assert_eq!(
            format!(
                "{:?}",
                reloaded(&state, (task(rng, 2), Pool::<Box<dyn Task>>::new())).unwrap()
            ),
            *text
        );
    }
}

#[test]
fn a_file_knows_a_type_by_its_name_or_its_alias() {
    trait Job: DynCheckpoint + std::fmt::Debug {}
    trait_objects!(dyn Job: Sequence, Rest);
    #[derive(Checkpoint, Debug)]
    #[checkpoint(alias = "Wait")]
    struct Rest(u8);
    impl Job for Sequence {}
    impl Job for Rest {}

    let saved: Vec<Box<dyn Task>> = vec![Box::new(Wait(3))];
    assert_eq!(format!("{:?}", reloaded(&saved, Vec::<Box<dyn Job>>::new()).unwrap()), "[Rest(3)]");
    let later: Vec<Box<dyn Task>> = vec![Box::new(Invert(Box::new(Wait(4))))];
    assert_eq!(
        diff(&saved, &later).unwrap().to_string(),
        "[0]: Wait(Wait(3)) -> Invert(Invert(Wait(Wait(4))))\n"
    );
    let error = reloaded(&later, Vec::<Box<dyn Job>>::new()).unwrap_err();
    assert!(error.to_string().contains("the variant `Invert`"), "{error}");
}

#[test]
fn a_type_that_is_not_listed_is_named() {
    let unlisted: Box<dyn Task> = Box::new(words::Say([]));
    assert!(
        panic_message(|| drop(Snapshot::of(&unlisted)))
            .contains("Say<0>` cannot be saved until it is listed")
    );
}

#[test]
fn types_that_are_not_whole_stay_in_place() {
    trait Entity: DynCheckpoint + std::fmt::Debug {}
    trait_objects!(#[checkpoint(in_place)] dyn Entity: Wait, Orc);

    #[derive(Checkpoint, Debug)]
    struct Orc(u8, #[checkpoint(skip)] &'static str);
    impl Entity for Orc {}
    impl Entity for Wait {}

    let mut crowd = Pool::<Box<dyn Entity>>::new();
    let (orc, wait) = (crowd.spawn(Box::new(Orc(1, "orc.png"))), crowd.spawn(Box::new(Wait(1))));
    file::mark_built(&mut crowd).unwrap();
    let (flag, bytes) = (Snapshot::of(&crowd), file::to_bytes(&crowd).unwrap());
    for by_file in [false, true] {
        let go_back = |crowd: &mut Pool<_>| match by_file {
            true => file::from_bytes(&bytes, crowd).is_ok(),
            false => {
                !matches!(flag.restore(crowd), Err(RestoreError::Retyped { saved: "Orc", .. }))
            }
        };
        crowd[wait] = Box::new(Orc(2, "rat.png"));
        crowd[orc] = Box::new(Wait(2));
        assert!(!go_back(&mut crowd));
        assert_eq!(
            format!("{crowd:?}"),
            format!("{{{orc:?}: Wait(2), {wait:?}: Orc(2, \"rat.png\")}}")
        );

        crowd[orc] = Box::new(Orc(2, "new.png"));
        assert!(go_back(&mut crowd));
        assert_eq!(
            format!("{crowd:?}"),
            format!("{{{orc:?}: Orc(1, \"new.png\"), {wait:?}: Wait(1)}}")
        );
    }
}
