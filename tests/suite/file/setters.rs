//! A `With` that cannot take what a file has for it.

use std::cell::RefCell;

use checkpoint_core::file::{self, Error, Format};
use checkpoint_core::inspect::checksum;
use checkpoint_core::{Checkpoint, Pool, Registry, With};

/// It has only as many clips as its asset, which a patch can change.
struct Animator {
    clips: u8,
    queue: Vec<u8>,
}

impl With for Animator {
    type State = Vec<u8>;

    fn get(animator: &Self) -> Vec<u8> {
        animator.queue.clone()
    }

    fn set(animator: &mut Self, queue: Vec<u8>) {
        assert!(queue.iter().all(|&clip| clip < animator.clips));
        animator.queue = queue;
    }

    fn check(animator: &Self, queue: &Vec<u8>) -> Result<(), String> {
        queue
            .iter()
            .find(|&&clip| clip >= animator.clips)
            .map_or(Ok(()), |clip| Err(format!("no clip {clip}")))
    }
}

#[derive(Checkpoint)]
#[checkpoint(all)]
struct Orc {
    names: Vec<Option<String>>,
    #[checkpoint(with = Animator)]
    animator: Animator,
}

fn orc(clips: u8) -> Orc {
    Orc {
        names: vec![None, Some("Ug".into())],
        animator: Animator { clips, queue: vec![0, clips - 1] },
    }
}

#[derive(Checkpoint)]
#[checkpoint(all)]
struct Level {
    nested: (String, Box<[RefCell<Orc>; 2]>),
    pool: Pool<Orc>,
    scene: Registry,
}

/// The numbers of clips: in the root, in the pool and in the registry.
fn build([nested, pooled, registered]: [u8; 3]) -> Level {
    let nested = ("a".into(), Box::new([orc(1), orc(nested)].map(RefCell::new)));
    let mut level = Level { nested, pool: Pool::new(), scene: Registry::new() };
    let id = level.pool.spawn(orc(pooled));
    level.pool.set_key(id, 1);
    let id = level.scene.spawn(orc(registered));
    level.scene.set_key(id, 1);
    file::mark_built(&mut level).unwrap();
    level
}

#[test]
fn a_setter_refuses_wherever_it_is_before_anything_changes() {
    let format = |clips| {
        Format::new().constructor(|level: &mut Level| &mut level.pool, move |_| Ok(orc(clips)))
    };
    let mut played = build([3; 3]);
    played.nested.0.push('b');
    played.pool.extend([orc(1), orc(3)]);
    let bytes = format(3).capture(&played).unwrap().into_bytes().unwrap();

    for (built, constructed) in [([2, 3, 3], 3), ([3, 2, 3], 3), ([3, 3, 2], 3), ([3; 3], 2)] {
        let mut level = build(built);
        let before = checksum(&level);
        let error = format(constructed).from_bytes(&bytes, &mut level).unwrap_err();
        assert!(matches!(error, Error::Incompatible { .. }));
        assert_eq!(error.to_string(), "`Orc.animator` cannot be loaded: no clip 2");
        assert_eq!(checksum(&level), before);
    }
    let mut level = build([4; 3]);
    format(4).from_bytes(&bytes, &mut level).unwrap();
    assert_eq!(checksum(&level), checksum(&played));
}
