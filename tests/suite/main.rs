//! The library, used from outside as a game would use it.

mod file;
mod inspect;
mod model;
mod support;
