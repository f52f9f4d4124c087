//! What everything else implements or is written against: values and their bytes, and collections
//! and their tables.

pub mod arena;
pub mod checkpoint;
pub mod cloning;
pub mod codec;
pub mod collection;
pub mod document;
pub mod error;
pub mod graph;
pub mod id;
pub mod layout;
pub mod likeness;
pub mod load;
pub mod lock;
pub mod per_shape;
pub mod records;
pub mod refusals;
mod retention;
pub mod shape;
pub mod table;
pub mod timeline;
pub mod walk;
