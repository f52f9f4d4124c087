//! The library, used from outside as a game would use it.

mod model;
mod support;
