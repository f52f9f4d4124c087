//! The sprites, drawn as text so that the game needs no files.

use bevy::asset::RenderAssetUsages;
use bevy::prelude::*;
use bevy::render::render_resource::{Extent3d, TextureDimension, TextureFormat};

#[derive(Resource)]
pub struct Art {
    pub hero: Handle<Image>,
    pub ground: Handle<Image>,
    pub ferry: Handle<Image>,
    pub wooden_crate: Handle<Image>,
    pub coin: Handle<Image>,
    pub spikes: Handle<Image>,
    pub flag: Handle<Image>,
    pub raised_flag: Handle<Image>,
}

impl FromWorld for Art {
    fn from_world(world: &mut World) -> Self {
        let mut images = world.resource_mut::<Assets<Image>>();
        let mut draw = |rows| images.add(picture(rows));
        Self {
            hero: draw("..rrr... ..wwwww. ..wwkwk. ..wwwww. .bbbbbb. .wbbbbw. ..bbbb.. ..w..w.."),
            ground: draw("dddddddd dsdddddd ddddddsd dddddddd dddsdddd dddddddd sddddsdd dddddddd"),
            ferry: draw("wwwwwwww bbbbbbbb bsbsbsbs bbbbbbbb .bbbbbb. ..s..s.. ........ ........"),
            wooden_crate: draw(
                "nnnnnnnn nnoooonn nonoonon noonnoon noonnoon nonoonon nnoooonn nnnnnnnn",
            ),
            coin: draw("........ ...yy... ..ywyy.. ..ywyo.. ..yyyo.. ..yyyo.. ...oo... ........"),
            spikes: draw("........ ........ ........ .w...w.. .w...w.. wwr.wwr. wwr.wwr. wwrrwwrr"),
            flag: draw("..w..... ..w..... ..w..... ..w..... ..wrr... ..wrrrr. ..wrr... .www...."),
            raised_flag: draw(
                "..wggg.. ..wggggg ..wggg.. ..w..... ..w..... ..w..... ..w..... .www....",
            ),
        }
    }
}

/// Eight rows of eight pixels, with a letter for each colour.
fn picture(rows: &str) -> Image {
    let pixels = rows.bytes().filter(|&letter| letter != b' ').flat_map(|letter| match letter {
        b'b' => [70, 130, 220, 255],
        b'd' => [74, 96, 112, 255],
        b'g' => [90, 210, 110, 255],
        b'k' => [20, 24, 40, 255],
        b'n' => [120, 76, 42, 255],
        b'o' => [204, 140, 60, 255],
        b'r' => [225, 70, 70, 255],
        b's' => [56, 74, 90, 255],
        b'w' => [238, 238, 230, 255],
        b'y' => [250, 210, 70, 255],
        _ => [0; 4],
    });
    let size = Extent3d { width: 8, height: 8, depth_or_array_layers: 1 };
    let format = TextureFormat::Rgba8UnormSrgb;
    Image::new(size, TextureDimension::D2, pixels.collect(), format, RenderAssetUsages::default())
}
