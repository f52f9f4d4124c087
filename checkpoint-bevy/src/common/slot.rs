//! The names of checkpoints.

use std::borrow::Cow;
use std::fmt;

/// Names a checkpoint. Numbers and strings convert to it.
///
/// ```
/// # use checkpoint_bevy::Slot;
/// assert_eq!(Slot::from("boss"), Slot::Name("boss".into()));
/// assert_eq!(Slot::from(2).to_string(), "slot 2");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Slot {
    /// The slot of `save_checkpoint` and `restore_checkpoint`.
    #[default]
    Main,
    /// A numbered slot.
    Number(u32),
    /// A named slot.
    Name(Cow<'static, str>),
}

impl From<u32> for Slot {
    fn from(number: u32) -> Self {
        Self::Number(number)
    }
}

impl From<&'static str> for Slot {
    fn from(name: &'static str) -> Self {
        Self::Name(name.into())
    }
}

impl From<String> for Slot {
    fn from(name: String) -> Self {
        Self::Name(name.into())
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Main => f.write_str("the main slot"),
            Self::Number(number) => write!(f, "slot {number}"),
            Self::Name(name) => write!(f, "slot {name:?}"),
        }
    }
}
