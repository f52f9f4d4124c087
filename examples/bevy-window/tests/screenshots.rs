//! Renders one of everything, takes it away by `despawn` and by `destroy`, restores it, and checks the
//! pixels in the very frame of each step. Needs a display and a Vulkan driver. The pictures are left
//! in Cargo's temporary folder for tests.

#[path = "engine/things.rs"]
mod things;

use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::prelude::*;
use bevy::render::RenderPlugin;
use bevy::render::view::screenshot::{Screenshot, ScreenshotCaptured};
use checkpoint_bevy::prelude::*;

use self::things::{NAMES, Props};

const SIZE: (u32, u32) = (700, 360);

#[derive(Component, Clone)]
struct Thing;

/// The cameras, and the lights that do not count as things.
#[derive(Component, Clone)]
#[require(CheckpointAware)]
struct Stage;

/// What is done, and whether the things are to be seen afterwards.
type Step = (&'static str, fn(&mut World), bool);

const STEPS: [Step; 10] = [
    ("saved", |world| world.save_checkpoint(), true),
    ("despawned", |world| world.despawn_all::<With<Thing>>(), false),
    ("rebuilt", restore, true),
    ("destroyed", destroy, false),
    ("revived", restore, true),
    ("flickered", flicker, true),
    ("destroyed-again", |world| (flicker(world), destroy(world)).1, false),
    ("revived-again", restore, true),
    ("cameras-rebuilt", |world| (world.despawn_all::<With<Stage>>(), restore(world)).1, true),
    ("cameras-revived", |world| (destroy_all::<Stage>(world), restore(world)).1, true),
];

fn restore(world: &mut World) {
    world.restore_checkpoint().unwrap();
}

fn destroy(world: &mut World) {
    destroy_all::<Thing>(world);
}

fn destroy_all<C: Component>(world: &mut World) {
    for thing in world.query_filtered::<Entity, With<C>>().iter(world).collect::<Vec<_>>() {
        world.entity_mut(thing).destroy();
    }
}

/// As a rollback does, before the renderer has seen any of it.
fn flicker(world: &mut World) {
    world.despawn_all::<With<Thing>>();
    for _ in 0..2 {
        restore(world);
        destroy(world);
    }
    restore(world);
}

#[derive(Resource, Default)]
struct Tour {
    /// Counted from when the models have loaded.
    frame: usize,
    shots: Vec<Image>,
}

fn main() -> AppExit {
    let plugins = DefaultPlugins
        .set(WindowPlugin {
            primary_window: Some(Window { resolution: SIZE.into(), ..default() }),
            ..default()
        })
        .set(RenderPlugin { synchronous_pipeline_compilation: true, ..default() })
        .set(AssetPlugin { file_path: "tests/assets".into(), ..default() });
    App::new()
        .add_plugins((plugins, CheckpointPlugin))
        .checkpoint_keep::<(Thing, Stage)>()
        .init_resource::<Tour>()
        .add_systems(
            Startup,
            (|world: &mut World| _ = world.init_resource::<Props>(), spawn_scene).chain(),
        )
        .add_systems(Update, act.run_if(Props::are_loaded))
        .run()
}

fn spawn_scene(mut commands: Commands, props: Res<Props>, assets: Res<AssetServer>) {
    commands.spawn((
        Stage,
        DirectionalLight { illuminance: 150.0, shadow_maps_enabled: true, ..default() },
    ));
    commands.spawn((Stage, SpotLight::default(), Transform::from_xyz(0.0, 0.0, -5.0)));
    commands.spawn((
        Stage,
        Camera3d::default(),
        Tonemapping::Linear,
        Transform::from_xyz(0.0, 0.0, 10.0),
    ));
    commands.spawn((
        Stage,
        Camera2d,
        Camera { order: 1, clear_color: ClearColorConfig::None, ..default() },
    ));
    let wall = (
        assets.add(Rectangle::new(30.0, 12.0).into()),
        assets.add(StandardMaterial::from(Color::WHITE)),
    );
    commands.spawn((Mesh3d(wall.0), MeshMaterial3d(wall.1)));
    for thing in 0..NAMES.len() {
        props.dress(&mut commands.spawn((CheckpointAware, Thing)), thing);
    }
}

fn act(world: &mut World) {
    let mut tour = world.resource_mut::<Tour>();
    tour.frame += 1;
    let (frame, shots) = (tour.frame, tour.shots.len());
    assert!(frame < 300, "only {shots} screenshots arrived");
    if shots == STEPS.len() {
        check(&tour.shots);
        world.write_message(AppExit::Success);
    } else if frame == 8 {
        // The reed bends, and is held so.
        let mut players = world.query::<&mut AnimationPlayer>();
        players.single_mut(world).unwrap().adjust_speeds(0.0).seek_all_by(0.5);
    } else if let Some((_, step, _)) =
        STEPS.get((frame / 6).wrapping_sub(2)).filter(|_| frame % 6 == 0)
    {
        step(world);
        let keep = |shot: On<ScreenshotCaptured>, mut tour: ResMut<Tour>| {
            tour.shots.push(shot.image.clone())
        };
        world.spawn(Screenshot::primary_window()).observe(keep);
    }
}

fn check(shots: &[Image]) {
    for (shot, (name, ..)) in shots.iter().zip(STEPS) {
        let path = format!("{}/{name}.png", env!("CARGO_TARGET_TMPDIR"));
        shot.clone().try_into_dynamic().unwrap().to_rgb8().save(path).unwrap();
    }
    let (full, empty) = (&shots[0], &shots[1]);
    for (place, thing) in NAMES.iter().enumerate() {
        let columns = 100 * place as u32..100 * (place as u32 + 1);
        let pixels = columns.flat_map(|x| (0..SIZE.1).map(move |y| (x, y)));
        let count =
            |test: &dyn Fn(u32, u32) -> bool| pixels.clone().filter(|&(x, y)| test(x, y)).count();
        let color = |shot: &Image, x, y| shot.get_color_at(x, y).unwrap().to_srgba();
        let is_bright = |color: Srgba| color.to_f32_array_no_alpha().iter().any(|&it| it > 0.7);
        assert!(count(&|x, y| is_bright(color(full, x, y))) > 200, "the {thing} was never drawn");
        assert_eq!(count(&|x, y| is_bright(color(empty, x, y))), 0, "the {thing} is still drawn");
        for (shot, (name, _, is_shown)) in shots.iter().zip(STEPS) {
            let expected = if is_shown { full } else { empty };
            assert_eq!(
                count(&|x, y| color(shot, x, y) != color(expected, x, y)),
                0,
                "{thing}, {name}"
            );
        }
    }
}
