//! Checksums, diffs, size reports and the replay check.

mod checksum;
mod diff;
pub mod level;
mod replay;
