//! The palette, and drawing in the level's own units, with y upwards.

use macroquad::prelude::*;

pub const NIGHT: Color = Color::from_hex(0x17122b);
pub const DUSK: Color = Color::from_hex(0x59346b);
pub const GLOW: Color = Color::from_hex(0xf0907a);
pub const STONE: Color = Color::from_hex(0x8d86ab);
pub const BONE: Color = Color::from_hex(0xf6efe2);
pub const GILT: Color = Color::from_hex(0xffcf56);
pub const DANGER: Color = Color::from_hex(0xff4f6d);
pub const MINT: Color = Color::from_hex(0x5fe3c0);

pub fn mix(from: Color, to: Color, amount: f32) -> Color {
    Color::from_vec(from.to_vec().lerp(to.to_vec(), amount))
}

/// Draws relative to a point of the level.
#[derive(Clone, Copy)]
pub struct Canvas {
    /// That point, on the screen.
    origin: Vec2,
    /// Pixels to a unit.
    pub scale: f32,
}

impl Canvas {
    /// Shows `height` units, with the ground near the bottom and `x` near the left.
    pub fn following(x: f32, height: f32) -> Self {
        let scale = screen_height() / height;
        Self { origin: vec2(0.24 * screen_width() - x * scale, 0.76 * screen_height()), scale }
    }

    /// The same, relative to `point`, unless that is well off the screen.
    pub fn at(self, point: [f32; 2]) -> Option<Self> {
        let (origin, margin) = (self.pixel(point), 7.0 * self.scale);
        let visible = Rect::new(
            -margin,
            -margin,
            screen_width() + 2.0 * margin,
            screen_height() + 2.0 * margin,
        );
        visible.contains(origin).then_some(Self { origin, ..self })
    }

    pub fn pixel(self, [x, y]: [f32; 2]) -> Vec2 {
        self.origin + vec2(x, -y) * self.scale
    }

    /// The level's x at a column of the screen.
    pub fn x_at(self, column: f32) -> f32 {
        (column - self.origin.x) / self.scale
    }

    /// A rectangle that stands on `foot`.
    pub fn block(self, [x, y]: [f32; 2], [width, height]: [f32; 2], color: Color) {
        let corner = self.pixel([x - width / 2.0, y + height]);
        draw_rectangle(corner.x, corner.y, width * self.scale, height * self.scale, color);
    }

    pub fn polygon(self, center: [f32; 2], sides: u8, radius: f32, degrees: f32, color: Color) {
        let center = self.pixel(center);
        draw_poly(center.x, center.y, sides, radius * self.scale, degrees, color);
    }

    pub fn disc(self, center: [f32; 2], radius: f32, color: Color) {
        self.polygon(center, (8.0 + radius * self.scale / 2.0).min(64.0) as u8, radius, 0.0, color);
    }

    pub fn triangle(self, corners: [[f32; 2]; 3], color: Color) {
        let [a, b, c] = corners.map(|corner| self.pixel(corner));
        draw_triangle(a, b, c, color);
    }

    pub fn line(self, from: [f32; 2], to: [f32; 2], width: f32, color: Color) {
        let (from, to) = (self.pixel(from), self.pixel(to));
        draw_line(from.x, from.y, to.x, to.y, width * self.scale, color);
    }
}
