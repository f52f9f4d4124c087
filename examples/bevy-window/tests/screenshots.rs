//! Renders the scene, destroys it and restores it twice over, and checks the pixels each time.
//! Needs a display and a Vulkan driver.

use bevy::prelude::*;
use bevy::render::RenderPlugin;
use bevy::render::view::screenshot::{Screenshot, ScreenshotCaptured};
use checkpoint_bevy::prelude::*;
use checkpoint_bevy_window::{Prop, SIZE, spawn_scene, window};

/// Each prop, the column of pixels that it covers, and which colour channels it fills.
const PROPS: [(&str, u32, [bool; 3]); 4] = [
    ("sprite", 80, [false, false, true]),
    ("2D mesh", 240, [true, true, false]),
    ("3D mesh", 400, [true, false, false]),
    ("light", 560, [false, true, false]),
];

const SHOTS: usize = 5;

/// The first and the latest screenshot's pixels tell whether a restore is exact.
#[derive(Resource, Default)]
struct Tour {
    frame: u32,
    shots: usize,
    first: Option<Vec<u8>>,
}

fn main() -> AppExit {
    let render = RenderPlugin { synchronous_pipeline_compilation: true, ..default() };
    App::new()
        .add_plugins((DefaultPlugins.set(window()).set(render), CheckpointPlugin))
        .init_resource::<Tour>()
        .add_systems(Startup, spawn_scene)
        .add_systems(Update, act)
        .run()
}

/// Takes each screenshot in the very frame of the destroy or the restore.
fn act(mut tour: ResMut<Tour>, props: Query<Entity, With<Prop>>, mut commands: Commands) {
    tour.frame += 1;
    let expect_props = match tour.frame {
        10 => {
            commands.save_checkpoint();
            true
        }
        20 | 40 => {
            props.iter().for_each(|prop| commands.entity(prop).destroy());
            false
        }
        30 | 50 => {
            commands.restore_checkpoint();
            true
        }
        200 => panic!("only {} screenshots arrived", tour.shots),
        _ => return,
    };
    commands.spawn(Screenshot::primary_window()).observe(
        move |shot: On<ScreenshotCaptured>, mut tour: ResMut<Tour>, mut commands: Commands| {
            check(&shot.image, expect_props, &mut tour);
            if tour.shots == SHOTS {
                commands.write_message(AppExit::Success);
            }
        },
    );
}

fn check(image: &Image, expect_props: bool, tour: &mut Tour) {
    tour.shots += 1;
    for (name, x, channels) in PROPS {
        let color = image.get_color_at(x, SIZE.1 / 2).unwrap().to_srgba().to_f32_array_no_alpha();
        let shown = color.map(|channel| channel > 0.7) == channels;
        println!("screenshot {}: {name} {}", tour.shots, if shown { "shown" } else { "gone" });
        assert_eq!(shown, expect_props, "the {name}'s pixel is {color:?}");
    }
    if expect_props {
        let pixels = image.data.clone().unwrap();
        let first = tour.first.get_or_insert_with(|| pixels.clone());
        assert!(*first == pixels, "the restored scene differs from the saved one");
    }
}
