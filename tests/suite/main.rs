//! The library, used from outside as a game would use it.

#![allow(clippy::type_complexity, reason = "awkward types are what is being tested")]

mod allocations;
mod attributes;
mod cases;
mod codecs;
mod ecs;
mod errors;
mod fields;
mod file;
mod generics;
mod history;
mod hygiene;
mod inspect;
mod layers;
mod model;
mod pointers;
mod pool;
mod registry;
mod rollback;
mod shifts;
mod support;
mod ui;
