//! Deserializing a value from a document.

use ::serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, Error as _, Visitor};

use super::{Fault, StackLimit};
use crate::model::document::{self, Group, Token};

/// Reads a `T` that this program has written, or has checked.
pub fn trusted<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Fault> {
    T::deserialize(&mut Input { rest: bytes, limit: None, field: "" })
}

/// Reads a `T` from a file, which may hold anything.
pub fn untrusted<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Fault> {
    T::deserialize(&mut Input { rest: bytes, limit: Some(StackLimit::here()), field: "" })
}

struct Input<'de> {
    rest: &'de [u8],
    limit: Option<StackLimit>,
    /// In a file, the name last met, for an error.
    field: &'de str,
}

impl<'de> Input<'de> {
    #[inline]
    fn peek(&self) -> Option<Token<'de>> {
        Token::read(&mut { self.rest })
    }

    #[inline]
    fn is_too_deep(&self) -> bool {
        self.limit.is_some_and(StackLimit::is_reached)
    }

    #[inline]
    fn next(&mut self) -> Result<Token<'de>, Fault> {
        if self.is_too_deep() {
            return Err(Fault::custom("it nests too deep"));
        }
        Token::read(&mut self.rest).ok_or_else(|| Fault::custom("it ends early"))
    }

    #[inline]
    fn is_at_close(&self) -> bool {
        self.rest.first() == Some(&document::CLOSE)
    }

    /// Passes on what was read from a group, once nothing is left of that.
    #[inline]
    fn close<T>(&mut self, read: T) -> Result<T, Fault> {
        match self.next()? {
            Token::Close => Ok(read),
            _ => Err(Fault::custom("it has more parts than its type now takes")),
        }
    }
}

/// A visitor need only take the width that it asks for.
macro_rules! integers {
    ($($method:ident $visit:ident $ty:ty,)*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
            let mut rest = self.rest;
            let number = match Token::read(&mut rest) {
                Some(Token::Unsigned(number)) => <$ty>::try_from(number).ok(),
                Some(Token::Signed(number)) => <$ty>::try_from(number).ok(),
                _ => None,
            };
            let Some(number) = number else { return self.deserialize_any(visitor) };
            self.rest = rest;
            visitor.$visit(number)
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut Input<'de> {
    type Error = Fault;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        let value = match self.next()? {
            Token::Close => return Err(Fault::custom("a value is missing")),
            Token::Unit => return visitor.visit_unit(),
            Token::None => return visitor.visit_none(),
            Token::Bool(value) => return visitor.visit_bool(value),
            Token::Unsigned(value) if let Ok(value) = value.try_into() => {
                return visitor.visit_u64(value);
            }
            Token::Unsigned(value) => return visitor.visit_u128(value),
            Token::Signed(value) if let Ok(value) = value.try_into() => {
                return visitor.visit_i64(value);
            }
            Token::Signed(value) => return visitor.visit_i128(value),
            Token::F32(value) => return visitor.visit_f32(value),
            Token::F64(value) => return visitor.visit_f64(value),
            Token::Char(value) => return visitor.visit_char(value),
            Token::Text(text) => return visitor.visit_borrowed_str(text),
            Token::Bytes(bytes) => return visitor.visit_borrowed_bytes(bytes),
            Token::Open(Group::Some) => visitor.visit_some(&mut *self),
            Token::Open(Group::List | Group::HashSet) => visitor.visit_seq(&mut *self),
            // Serde's buffer takes a variant as its name, or else as a map from that to its value.
            Token::Open(Group::Variant) if is_bare_name(self.rest) => self.deserialize_any(visitor),
            Token::Open(_) => visitor.visit_map(&mut *self),
        };
        self.close(value?)
    }

    integers! {
        deserialize_i8 visit_i8 i8, deserialize_i16 visit_i16 i16, deserialize_i32 visit_i32 i32,
        deserialize_i64 visit_i64 i64, deserialize_i128 visit_i128 i128,
        deserialize_u8 visit_u8 u8, deserialize_u16 visit_u16 u16, deserialize_u32 visit_u32 u32,
        deserialize_u64 visit_u64 u64, deserialize_u128 visit_u128 u128,
    }

    ::serde::forward_to_deserialize_any! {
        bool f32 f64 char str string bytes byte_buf unit unit_struct seq tuple tuple_struct map struct identifier
    }

    /// A patch may have made the field optional.
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.peek() {
            Some(Token::None | Token::Open(Group::Some)) | None => self.deserialize_any(visitor),
            // The next arm consumes nothing, so a type that is an option of itself would go on for ever.
            _ if self.is_too_deep() => self.deserialize_any(visitor),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        if self.peek() != Some(Token::Open(Group::Variant)) {
            return self.deserialize_any(visitor);
        }
        self.next()?;
        let value = visitor.visit_enum(&mut *self)?;
        self.close(value)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        document::take(&mut self.rest).ok_or_else(|| Fault::custom("a value is missing"))?;
        visitor.visit_unit()
    }
}

fn is_bare_name(mut variant: &[u8]) -> bool {
    Token::read(&mut variant);
    Token::read(&mut variant) == Some(Token::Close)
}

impl<'de> de::SeqAccess<'de> for Input<'de> {
    type Error = Fault;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        if self.is_at_close() { Ok(None) } else { seed.deserialize(self).map(Some) }
    }
}

impl<'de> de::MapAccess<'de> for Input<'de> {
    type Error = Fault;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        if self.limit.is_some()
            && let Some(Token::Text(name)) = self.peek()
        {
            self.field = name;
        }
        de::SeqAccess::next_element_seed(self, seed)
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Fault> {
        let field = self.field;
        seed.deserialize(self).map_err(|fault| match field {
            "" => fault,
            _ => Fault::custom(format_args!("{field}: {fault}")),
        })
    }
}

impl<'de> de::EnumAccess<'de> for &mut Input<'de> {
    type Error = Fault;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Fault> {
        Ok((seed.deserialize(&mut *self)?, self))
    }
}

impl<'de> de::VariantAccess<'de> for &mut Input<'de> {
    type Error = Fault;

    /// A `#[serde(other)]` variant stands for one that may have had a value.
    fn unit_variant(self) -> Result<(), Fault> {
        if self.is_at_close() {
            Ok(())
        } else {
            self.deserialize_ignored_any(de::IgnoredAny).map(drop)
        }
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Fault> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Fault> {
        self.deserialize_any(visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, _: &[&str], visitor: V) -> Result<V::Value, Fault> {
        self.deserialize_any(visitor)
    }
}
