//! The library, used from outside as a game would use it.

mod inspect;
mod model;
mod support;
