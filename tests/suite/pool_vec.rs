//! `PoolVec`, beside the `Vec` that it stands in for.

use checkpoint_core::{Checkpoint, History, PoolVec, Snapshot, file};
use fastrand::Rng;

use crate::support::{Sprite, Sprites};

#[derive(Checkpoint)]
struct Enemy {
    #[checkpoint]
    hp: u8,
    sprite: Sprite,
}

/// The same source for either type of list.
macro_rules! play {
    ($list:expr, $rng:expr, $new:expr) => {{
        let (list, rng) = (&mut $list, &mut $rng.clone());
        let (len, hp) = (list.len(), rng.u8(1..));
        match rng.u8(..14) {
            _ if len < 2 => list.extend([$new(hp), $new(1)]),
            0..4 => list.push($new(hp)),
            4 => list.insert(rng.usize(..=len), $new(hp)),
            5 => list[0].hp = list.remove(rng.usize(..len)).hp,
            6 => list[0].hp = list.swap_remove(rng.usize(..len)).hp,
            7 => list.first_mut().unwrap().hp = list.pop().unwrap().hp,
            8 => list.retain(|enemy| enemy.hp % 7 != 0),
            9 => list.retain_mut(|enemy| (enemy.hp /= 2, enemy.hp > 0).1),
            10 => list.sort_by_key(|enemy| enemy.hp / 32),
            11 => list.swap(0, rng.usize(..len)),
            12 if hp < 128 => list.truncate(40),
            12 => (list.rotate_left(2), list.rotate_right(1), list.reserve(3)).0,
            _ => list.iter_mut().rev().for_each(|enemy| enemy.hp = rng.u8(..)),
        }
    }};
}

#[test]
fn random_play_is_that_of_a_vec() {
    #[derive(Clone)]
    struct Plain {
        hp: u8,
        sprite: u32,
    }

    let (mut rng, sprites) = (Rng::with_seed(1), Sprites::default());
    let (mut ours, mut control) = (PoolVec::<Enemy>::new(), Vec::<Plain>::new());
    let (mut history, mut frames, mut flags) =
        (History::with_capacity(3000), Vec::new(), Vec::new());
    let mut loads = 0;
    for _ in 0..3000 {
        play!(ours, rng, |hp| Enemy { hp, sprite: sprites.load() });
        play!(control, rng, |hp| Plain { hp, sprite: (loads += 1, loads).1 });
        history.record(&ours);
        frames.truncate(history.position());
        frames.push(control.clone());
        match rng.u8(..30) {
            0 => flags.push((Snapshot::of(&ours), control.clone())),
            1 if let Some((flag, then)) = rng.choice(&flags) => {
                flag.restore(&mut ours).unwrap();
                control.clone_from(then);
            }
            2 => {
                history.rewind(&mut ours, rng.usize(..frames.len().min(20))).unwrap();
                control.clone_from(&frames[history.position()]);
            }
            _ => {}
        }
        let found = ours.iter().map(|enemy| (enemy.hp, enemy.sprite.number));
        assert!(found.eq(control.iter().map(|enemy| (enemy.hp, enemy.sprite))));
    }
    drop((history, flags));
    ours.clear();
    assert_eq!(sprites.loaded().len(), 0);
}

#[test]
fn a_save_keeps_its_order_across_a_patch_to_the_level() {
    #[derive(Checkpoint)]
    struct Guard(u8, #[checkpoint(skip)] char);

    let build = |names: &str| {
        let mut guards: PoolVec<_> = names.chars().map(|name| Guard(0, name)).collect();
        names.chars().enumerate().for_each(|(index, name)| assert!(guards.set_key(index, name)));
        file::mark_built(&mut guards).unwrap();
        guards
    };
    let format = file::Format::new().constructor(PoolVec::pool_mut, |_| Ok(Guard(0, '+')));
    let mut played = build("abcd");
    played.remove(1);
    played.insert(1, Guard(5, '+'));
    played.reverse();
    played[0].0 = 9;

    let mut patched = build("xdba");
    let loaded = format
        .from_bytes(&format.capture(&played).unwrap().into_bytes().unwrap(), &mut patched)
        .unwrap();
    assert_eq!(loaded.dropped_objects.len(), 1);
    assert_eq!(
        Vec::from_iter(patched.iter().map(|guard| (guard.0, guard.1))),
        [(9, 'd'), (5, '+'), (0, 'a'), (0, 'x')]
    );
}
