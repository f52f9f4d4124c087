//! A warm save or restore allocates nothing.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use checkpoint_core::{Checkpoint, Pool, Registry, Snapshot};

/// The allocations of `round`, once it has run often enough to size every buffer.
fn when_warm(mut round: impl FnMut()) -> u64 {
    (0..100).for_each(|_| round());
    allocation_counter::measure(|| (0..100).for_each(|_| round())).count_total
}

#[test]
fn in_a_state_of_steady_shape() {
    #[derive(Clone, Copy)]
    struct Foreign;

    #[derive(Checkpoint)]
    struct State(
        Vec<String>,
        HashMap<String, Vec<u8>>,
        BTreeMap<u8, Box<u8>>,
        Vec<Foreign>,
        Rc<RefCell<u8>>,
        #[checkpoint(clone)] Vec<u8>,
    );

    let map = (0..20).map(|key| (key.to_string(), vec![key])).collect();
    let mut state = State(
        vec!["a".into()],
        map,
        [(1, 2.into())].into(),
        vec![Foreign; 9],
        Rc::default(),
        vec![1],
    );
    let mut flag = Snapshot::new();
    let round = || {
        flag.save(&state);
        state.1.values_mut().for_each(|value| value[0] += 1);
        state.0[0].make_ascii_uppercase();
        flag.restore(&mut state).unwrap();
    };
    assert_eq!(when_warm(round), 0);
}

#[test]
fn in_a_ring_of_snapshots_with_spawns_and_destroys() {
    for every in [100, 10, 1] {
        let mut level = (Pool::from_iter([0u32; 2000]), Registry::new());
        (0..500).for_each(|_| _ = level.1.spawn(0u32));
        let mut ring = [(); 8].map(|()| Snapshot::of(&level));
        let round = || {
            ring[0].restore(&mut level).unwrap();
            ring.rotate_left(1);
            for slot in &mut ring {
                let (pool, world) = &mut level;
                pool.values_mut().step_by(every).for_each(|mut value| *value += 1);
                pool.destroy(pool.ids().next().unwrap());
                pool.spawn(0);
                world.destroy(world.roots().next().unwrap());
                world.spawn(0u32);
                slot.save(&level);
            }
        };
        assert_eq!(when_warm(round), 0, "with every {every}th changed");
    }
}

#[test]
fn a_further_snapshot_holds_only_what_differs() {
    let mut pool = Pool::from_iter(vec![[0u32; 16]; 20_000]);
    let mut flags = Vec::from([Snapshot::of(&pool)]);
    let further = allocation_counter::measure(|| {
        for round in 0..10 {
            pool.retain_mut(|_| true);
            pool.values_mut().nth(round).unwrap()[0] = 1;
            flags.push(Snapshot::of(&pool));
        }
    });
    assert!(further.bytes_current < 20_000 * 64 / 20, "{}", further.bytes_current);
}
