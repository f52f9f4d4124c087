//! Times one more component on every entity, in each way of saving it. Figures are microseconds.

use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use bevy_transform::components::Transform;
use checkpoint_bevy::prelude::*;
use checkpoint_bevy::{ByFields, Strategy};
use checkpoint_bevy_bench::{Contender, Ours, Samples};

#[derive(Component, Checkpoint, Clone, Copy, Default, PartialEq)]
struct Velocity([f32; 3]);

#[derive(Component, Checkpoint, Default)]
#[component(storage = "SparseSet")]
struct Sparse([f32; 3]);

#[derive(Component, Checkpoint, Clone, PartialEq)]
struct Label(String);

impl Default for Label {
    fn default() -> Self {
        Self("a name of some length".into())
    }
}

/// Prints a row. `edit` is applied to a tenth of the values before each sample.
fn measure<C, S>(name: &str, registered: bool, edit: fn(&mut C))
where
    C: Component<Mutability = Mutable> + Default,
    S: Strategy<C>,
{
    let (mut ours, mut rng) = (Ours::new(10_000), fastrand::Rng::with_seed(2));
    if registered {
        ours.app().checkpoint_component_with::<C, S>();
    }
    let mut play = |ours: &mut Ours| {
        ours.level().play(10);
        let world = ours.world();
        let mut lacking = world.query_filtered::<Entity, (With<Transform>, Without<C>)>();
        world.insert_batch(Vec::from_iter(lacking.iter(world).map(|it| (it, C::default()))));
        let mut values = world.query::<&mut C>();
        values.iter_mut(world).filter(|_| rng.u8(..10) == 0).for_each(|mut it| edit(&mut it));
        ours.level().frame();
    };
    let [mut save, mut restore, mut record] = <[Samples; 3]>::default();
    for _ in 0..101 {
        play(&mut ours);
        save.time(|| ours.save());
        play(&mut ours);
        restore.time(|| ours.restore());
    }
    for _ in 0..51 {
        play(&mut ours);
        record.time(|| ours.world().record_frame());
    }
    let times = [save, restore, record].map(|samples| format!("{:.0}", samples.median()));
    println!("| {name} | {} |", times.join(" | "));
}

fn main() {
    println!("| One more component | Save | Restore | `record_frame` |\n|---|--:|--:|--:|");
    let push = |it: &mut Velocity| it.0[0] += 1.0;
    let rename = |it: &mut Label| {
        let first = it.0.remove(0);
        it.0.push(first);
    };
    measure::<_, ByFields>("Not registered", false, push);
    measure::<_, ByFields>("Three floats, derived", true, push);
    measure::<_, ByEq>("Three floats, `ByEq`", true, push);
    measure::<_, ByCopy>("Three floats, `ByCopy`", true, push);
    measure::<Sparse, ByFields>("Three floats in a sparse set, derived", true, |it| it.0[0] += 1.0);
    measure::<_, ByFields>("A `String`, derived", true, rename);
    measure::<_, ByEq>("A `String`, `ByEq`", true, rename);
    measure::<_, ByClone>("A `String`, `ByClone`", true, rename);
}
