//! Gives each tracked entity a *row*, and saves what is known by row: whether the entity is in the
//! game, and how it is linked. It only reads the world, except to put a link back.

pub mod entity_rows;
mod link_fields;
pub mod links;
pub mod moves;
pub mod place;
pub mod saved_list;
