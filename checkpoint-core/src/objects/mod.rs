//! The parts that [`Pool`](crate::Pool) and [`Registry`](crate::Registry) are both made of.

pub mod column;
pub mod events;
pub mod graves;
pub mod iter;
pub mod roster;
pub mod slots;
pub mod table;
