//! The saved states of one column of values.
//!
//! Only [`typed`] and [`compared`] know the values' type. The rest is compiled once, and works on packed rows.

mod align;
pub mod bits;
pub mod compared;
mod image;
mod lanes;
mod ledger;
pub mod log;
mod moves;
mod numbers;
pub mod raw;
mod tails;
mod tape;
pub mod typed;
