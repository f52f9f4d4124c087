//! The types of real engines and libraries, as tagged fields.

mod engines;
mod files;
mod physics;
mod random;
