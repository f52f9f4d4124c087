//! Tables that stand on their own, with none of the game's types: their schemas, their bytes, and
//! how to read and print those.

pub mod body;
pub mod cursor;
pub mod document;
pub mod encode;
pub mod schema;
pub mod shared;
pub mod text;
pub mod wire;
