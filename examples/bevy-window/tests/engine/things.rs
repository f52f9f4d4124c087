//! One of each thing that a renderer holds on to. The screenshot test uses them too.

use bevy::prelude::*;
use bevy::world_serialization::WorldInstanceReady;

pub const NAMES: [&str; 7] = ["sprite", "2D mesh", "3D mesh", "model", "light", "2D text", "UI"];

#[derive(Resource, Clone)]
pub struct Props {
    /// An animated, skinned reed, and a plain post.
    pub models: [Handle<WorldAsset>; 2],
    graph: Handle<AnimationGraph>,
    sway: AnimationNodeIndex,
    circle: (Handle<Mesh>, Handle<ColorMaterial>),
    cube: (Handle<Mesh>, Handle<StandardMaterial>),
}

impl FromWorld for Props {
    fn from_world(world: &mut World) -> Self {
        let assets = world.resource::<AssetServer>();
        let (graph, sway) = AnimationGraph::from_clip(assets.load("reed.gltf#Animation0"));
        let red = StandardMaterial { unlit: true, ..Color::srgb(1.0, 0.0, 0.0).into() };
        Self {
            models: ["reed.gltf#Scene0", "reed.gltf#Scene1"].map(|path| assets.load(path)),
            graph: world.add_asset(graph),
            sway,
            circle: (
                world.add_asset(Circle::new(30.0)),
                world.add_asset(Color::srgb(1.0, 1.0, 0.0)),
            ),
            cube: (world.add_asset(Cuboid::from_length(1.3)), world.add_asset(red)),
        }
    }
}

impl Props {
    pub fn are_loaded(world: &World) -> bool {
        let is_loaded = |model| world.resource::<AssetServer>().is_loaded_with_dependencies(model);
        world.resource::<Self>().models.iter().all(is_loaded)
    }

    /// Makes `entity` the thing with this place in [`NAMES`]. They stand in a row, in that order.
    pub fn dress(&self, entity: &mut EntityCommands, thing: usize) {
        let at = |x, y, z| Transform::from_xyz(x, y, z);
        let (blue, green) = (Color::srgb(0.0, 0.0, 1.0), Color::srgb(0.0, 1.0, 0.0));
        let (circle, cube) = (self.circle.clone(), self.cube.clone());
        let panel =
            Node { left: px(620), top: px(130), width: px(60), height: px(100), ..default() };
        let label = (Text::new("UI"), Underline, children![(TextSpan::new("!"), TextColor::BLACK)]);
        match thing {
            0 => entity.insert((Sprite::from_color(blue, Vec2::splat(60.0)), at(-300.0, 0.0, 0.0))),
            1 => entity.insert((Mesh2d(circle.0), MeshMaterial2d(circle.1), at(-200.0, 0.0, 0.0))),
            2 => entity.insert((Mesh3d(cube.0), MeshMaterial3d(cube.1), at(-2.0, 0.0, 1.0))),
            3 => entity
                .insert((
                    WorldAssetRoot(self.models[0].clone()),
                    at(0.0, -0.6, 1.0).with_scale(Vec3::splat(2.0)),
                ))
                .observe(animate),
            4 => entity.insert((
                PointLight { color: green, intensity: 30_000.0, range: 1.2, ..default() },
                at(2.3, 0.0, 0.5),
            )),
            5 => entity.insert((
                Text2d::new("I"),
                TextFont::from_font_size(120.0),
                TextColor(Color::srgb(1.0, 0.0, 1.0)),
                at(200.0, 0.0, 0.0),
            )),
            _ => entity.insert((
                panel,
                BackgroundColor(Color::WHITE),
                children![(label, Label, TextColor::BLACK), ImageNode::default()],
            )),
        };
    }
}

fn animate(
    ready: On<WorldInstanceReady>,
    children: Query<&Children>,
    mut players: Query<&mut AnimationPlayer>,
    props: Res<Props>,
    mut commands: Commands,
) {
    for part in children.iter_descendants(ready.entity) {
        if let Ok(mut player) = players.get_mut(part) {
            player.play(props.sway).repeat();
            commands.entity(part).insert(AnimationGraphHandle(props.graph.clone()));
        }
    }
}
