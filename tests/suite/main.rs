//! The library, used from outside as a game would use it.

#![allow(clippy::type_complexity, reason = "awkward types are what is being tested")]

mod allocations;
mod attributes;
mod cases;
mod codecs;
mod ecs;
mod errors;
mod events;
mod fields;
mod file;
mod generics;
mod graph_cases;
mod graphs;
mod history;
mod hygiene;
mod inspect;
mod layers;
mod model;
mod ordinary;
mod pointers;
mod pool;
mod pool_vec;
mod registry;
mod rollback;
mod serde_fields;
mod shifts;
mod support;
mod trait_objects;
mod ui;
