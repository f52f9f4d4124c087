//! What change tracking costs a game loop, against slotmap.

use checkpoint_core::{Pool, Registry};
use slotmap::SlotMap;

use crate::entity::{Entity, Level, Scatter, entities};
use crate::harness::{SIZES, count, duration, header, ratio, row, time};

pub fn run() {
    header(&["Objects", "Work", "slotmap, per object", "`Pool`", "`Registry`"]);
    for size in SIZES {
        let ((mut pool, pool_ids), (mut world, world_ids)) =
            (Pool::build(size), Registry::build(size));
        let mut slots = SlotMap::new();
        let keys: Vec<_> = entities(size).into_iter().map(|entity| slots.insert(entity)).collect();
        let report = |work: &str, calls: usize, [peer, pool, world]: [f64; 3]| {
            row([
                count(size),
                work.into(),
                duration(peer / calls as f64),
                ratio(pool, peer),
                ratio(world, peer),
            ]);
        };

        macro_rules! for_loop {
            ($objects:expr, $write:expr) => {
                time(|| {
                    #[allow(unused_mut)]
                    for (_, mut entity) in $objects {
                        if $write(entity.flags) {
                            entity.advance();
                        }
                    }
                })
            };
        }
        macro_rules! loops {
            ($work:literal, $write:expr) => {
                let times = [
                    for_loop!(slots.iter_mut(), $write),
                    for_loop!(pool.iter_mut(), $write),
                    for_loop!(world.iter_mut::<Entity>(), $write),
                ];
                report($work, size, times);
            };
        }
        loops!("`iter_mut`, writing all", |_| true);
        loops!("`iter_mut`, writing 1%", |flags| flags < 3);

        let order = Scatter::new(size).pick(50).to_vec();
        macro_rules! lookups {
            ($objects:ident, $ids:ident) => {{
                let ids: Vec<_> = order.iter().map(|&index| $ids[index]).collect();
                time(|| ids.iter().for_each(|&id| $objects.get_mut(id).unwrap().advance()))
            }};
        }
        report(
            "`get_mut`, scattered",
            order.len(),
            [lookups!(slots, keys), lookups!(pool, pool_ids), lookups!(world, world_ids)],
        );
    }
    println!();
}
