//! There is exactly one model under a root, however late it loads and whatever happens meanwhile.

use bevy::prelude::*;
use checkpoint_bevy::prelude::*;

use crate::{all, engine, run, start};

#[derive(Component, Reflect)]
#[reflect(Component)]
struct Part(usize);

/// Two models, of which none has loaded yet, and a root that wants the first.
fn waiting() -> (App, [Handle<WorldAsset>; 2]) {
    let mut app = engine();
    start(app.add_plugins(CheckpointPlugin));
    let models = [(); 2].map(|()| app.world().resource::<Assets<WorldAsset>>().reserve_handle());
    app.world_mut().spawn((CheckpointAware, WorldAssetRoot(models[0].clone())));
    (app, models)
}

fn load(app: &mut App, models: &[Handle<WorldAsset>; 2], index: usize) {
    let mut assets = app.world_mut().resource_mut::<Assets<WorldAsset>>();
    if !assets.contains(&models[index]) {
        let mut world = World::new();
        world.spawn((Part(index), Transform::IDENTITY));
        assets.insert(&models[index], WorldAsset::new(world)).unwrap();
    }
}

#[test]
fn any_order_of_loads_swaps_kills_saves_and_restores_ends_with_the_right_model() {
    let (mut app, _) = waiting();
    for seed in 0..std::env::var("SEEDS").map_or(60, |seeds| 20 * seeds.parse::<u64>().unwrap()) {
        let mut rng = fastrand::Rng::with_seed(seed);
        app.world_mut().clear_checkpoints();
        app.world_mut().despawn_all::<With<WorldAssetRoot>>();
        let models =
            [(); 2].map(|()| app.world().resource::<Assets<WorldAsset>>().reserve_handle());
        app.world_mut().spawn((CheckpointAware, WorldAssetRoot(models[0].clone())));

        let (mut wanted, mut saved, mut story) = (Some(0), [None; 2], Vec::new());
        for _ in 0..14 {
            let (root, slot, index) =
                (all::<With<WorldAssetRoot>>(&mut app).pop(), rng.usize(..2), rng.usize(..2));
            let has_model = !all::<With<Part>>(&mut app).is_empty();
            let (step, world) = (rng.u8(..12), app.world_mut());
            story.push((step, slot, index));
            match (step, root) {
                (0..=1, _) => {
                    world.save_checkpoint_to(slot as u32);
                    saved[slot] = Some(wanted);
                }
                (2..=4, _) if world.restore_checkpoint_from(slot as u32).is_ok() => {
                    wanted = saved[slot].unwrap()
                }
                (5, Some(root)) => {
                    if index == 0 {
                        world.entity_mut(root).destroy()
                    } else {
                        world.entity_mut(root).despawn()
                    }
                    wanted = None;
                }
                // Bevy itself leaves two models if one is swapped before it has loaded.
                (6, Some(root)) if has_model => {
                    world.entity_mut(root).insert(WorldAssetRoot(models[index].clone()));
                    wanted = Some(index);
                }
                (7, _) => load(&mut app, &models, index),
                _ => app.update(),
            }
        }
        (0..2).for_each(|index| load(&mut app, &models, index));
        run(&mut app, 3);
        let mut parts = app.world_mut().query::<&Part>();
        let parts: Vec<_> = parts.iter(app.world()).map(|part| part.0).collect();
        assert_eq!(parts, Vec::from_iter(wanted), "seed {seed}: {story:?}");
    }
}

#[test]
fn a_model_that_is_thirty_frames_late_survives_a_restore() {
    let (mut app, models) = waiting();
    app.world_mut().save_checkpoint();
    run(&mut app, 30);
    load(&mut app, &models, 0);
    for _ in 0..3 {
        run(&mut app, 3);
        assert_eq!(all::<With<Part>>(&mut app).len(), 1);
        app.world_mut().restore_checkpoint().unwrap();
    }
}

#[test]
fn a_model_that_comes_back_is_not_spawned_anew() {
    let (mut app, models) = waiting();
    load(&mut app, &models, 0);
    run(&mut app, 3);
    let [root, part] = [all::<With<WorldAssetRoot>>(&mut app)[0], all::<With<Part>>(&mut app)[0]];
    app.world_mut().save_checkpoint();
    app.world_mut().entity_mut(root).destroy();
    run(&mut app, 3);
    app.world_mut().restore_checkpoint().unwrap();
    run(&mut app, 3);
    assert_eq!(all::<With<Part>>(&mut app), [part]);
}
