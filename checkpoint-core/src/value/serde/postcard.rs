//! The serde values in files of format 1, which are postcard's bytes.

use alloc::vec::Vec;

use ::postcard::de_flavors::{Flavor, Slice};
use ::postcard::{Deserializer, Error, Result};
use ::serde::Serialize;
use ::serde::de::DeserializeOwned;

use super::StackLimit;

/// The document of the `T` that is exactly `bytes`.
pub fn to_document<T: Serialize + DeserializeOwned>(bytes: &[u8]) -> Option<Vec<u8>> {
    let input = Shallow { bytes: Slice::new(bytes), limit: StackLimit::here() };
    let mut reader = Deserializer::from_flavor(input);
    let value = T::deserialize(&mut reader).ok()?;
    let mut document = Vec::new();
    super::write::document(&value, &mut document).ok()?;
    matches!(reader.finalize(), Ok([])).then_some(document)
}

/// Input that ends early if it is read from too deep in the stack.
struct Shallow<'de> {
    bytes: Slice<'de>,
    limit: StackLimit,
}

impl<'de> Flavor<'de> for Shallow<'de> {
    type Remainder = &'de [u8];
    type Source = &'de [u8];

    fn pop(&mut self) -> Result<u8> {
        if self.limit.is_reached() {
            return Err(Error::DeserializeUnexpectedEnd);
        }
        self.bytes.pop()
    }

    fn size_hint(&self) -> Option<usize> {
        self.bytes.size_hint()
    }

    fn try_take_n(&mut self, len: usize) -> Result<&'de [u8]> {
        self.bytes.try_take_n(len)
    }

    fn finalize(self) -> Result<&'de [u8]> {
        self.bytes.finalize()
    }
}
