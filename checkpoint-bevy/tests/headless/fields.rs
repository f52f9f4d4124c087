//! Bevy's own types as tagged fields.

use std::time::Duration;

use bevy_asset::{Assets, Handle};
use bevy_time::{Stopwatch, Timer, TimerMode};
use checkpoint_bevy::checkpoint_core::{Portable, Snapshot};

use crate::support::*;

#[test]
fn a_timer_comes_back_equal_whatever_was_done_to_it() {
    #[derive(Checkpoint, Clone, Debug, Default, PartialEq)]
    struct Clocks(Timer, Stopwatch);

    fn has_bytes<T: Portable>() {}
    has_bytes::<Clocks>();

    let (mut rng, mut clocks) = (fastrand::Rng::with_seed(1), Clocks::default());
    for _ in 0..5_000 {
        let (span, Clocks(timer, watch)) =
            (Duration::from_millis(rng.u64(..4) * rng.u64(..9)), &mut clocks);
        match rng.u8(..12) {
            0 => timer.set_mode([TimerMode::Once, TimerMode::Repeating][rng.usize(..2)]),
            1 => timer.set_duration(span),
            2 => timer.set_elapsed(span),
            3 => timer.reset(),
            4 => (timer.pause(), watch.pause()).0,
            5..=6 => (timer.unpause(), watch.unpause()).0,
            _ => _ = (timer.tick(span), watch.tick(span)),
        }
        let mut restored = Clocks::default();
        Snapshot::of(&clocks).restore(&mut restored).unwrap();
        assert_eq!(restored, clocks);
    }
}

#[test]
fn a_handle_takes_a_bare_tag() {
    #[derive(Component, Checkpoint)]
    #[checkpoint(all)]
    struct Skin {
        worn: Handle<()>,
        spares: Vec<Handle<()>>,
    }

    let mut assets = Assets::<()>::default();
    let [green, red] = [(); 2].map(|()| assets.add(()));
    let mut app = game();
    let world = app.checkpoint_component::<Skin>().world_mut();
    let orc = world.root(Skin { worn: green.clone(), spares: vec![red.clone()] });
    world.save_checkpoint();
    world.entity_mut(orc).insert(Skin { worn: red.clone(), spares: Vec::new() });
    world.restore();
    let skin = world.get::<Skin>(orc).unwrap();
    assert_eq!((&skin.worn, &skin.spares[..]), (&green, &[red][..]));
}
