//! Serializing a value as a document.

use alloc::vec::Vec;
use core::any::type_name;

use ::serde::ser::{self, Serialize, SerializeMap, SerializeSeq};

use super::Fault;
use crate::model::document::{Group, Token};

type Written = Result<(), Fault>;

/// Appends the document of `value` to `out`.
pub fn document<T: Serialize + ?Sized>(value: &T, out: &mut Vec<u8>) -> Written {
    value.serialize(Output { out, open: 0 })
}

struct Output<'a> {
    out: &'a mut Vec<u8>,
    /// How many groups it has opened, and has to close.
    open: u8,
}

impl Output<'_> {
    #[inline]
    fn open(self, group: Group) -> Self {
        Token::Open(group).write(self.out);
        Self { open: self.open + 1, ..self }
    }

    #[inline]
    fn open_variant(self, name: &str) -> Self {
        let this = self.open(Group::Variant);
        Token::Text(name).write(this.out);
        this
    }

    #[inline]
    fn close(self) -> Written {
        (0..self.open).for_each(|_| Token::Close.write(self.out));
        Ok(())
    }

    #[inline]
    fn end_with<T: Serialize + ?Sized>(self, value: &T) -> Written {
        document(value, self.out)?;
        self.close()
    }

    #[inline]
    fn token(self, token: Token<'_>) -> Written {
        token.write(self.out);
        Ok(())
    }
}

/// Serde hands a collection over as it is, and only the name of its type shows that it is a hashed one.
fn is_called<I>(name: &str) -> bool {
    type_name::<I>().split('<').next().is_some_and(|path| path.ends_with(name))
}

macro_rules! tokens {
    ($($method:ident($ty:ty) => $token:ident;)*) => {$(
        #[inline]
        fn $method(self, value: $ty) -> Written {
            self.token(Token::$token(value.into()))
        }
    )*};
}

/// It claims to be read by people, as it does by default. Serde's own buffer, through which it reads
/// `flatten` and `untagged`, always makes that claim, and the two must agree.
impl ser::Serializer for Output<'_> {
    type Ok = ();
    type Error = Fault;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    tokens! {
        serialize_bool(bool) => Bool;
        serialize_i8(i8) => Signed;
        serialize_i16(i16) => Signed;
        serialize_i32(i32) => Signed;
        serialize_i64(i64) => Signed;
        serialize_i128(i128) => Signed;
        serialize_u8(u8) => Unsigned;
        serialize_u16(u16) => Unsigned;
        serialize_u32(u32) => Unsigned;
        serialize_u64(u64) => Unsigned;
        serialize_u128(u128) => Unsigned;
        serialize_f32(f32) => F32;
        serialize_f64(f64) => F64;
        serialize_char(char) => Char;
        serialize_str(&str) => Text;
        serialize_bytes(&[u8]) => Bytes;
    }

    fn serialize_none(self) -> Written {
        self.token(Token::None)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Written {
        self.open(Group::Some).end_with(value)
    }

    fn serialize_unit(self) -> Written {
        self.token(Token::Unit)
    }

    fn serialize_unit_struct(self, _: &str) -> Written {
        self.token(Token::Unit)
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Written {
        self.open_variant(variant).close()
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Written {
        self.end_with(value)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        variant: &str,
        value: &T,
    ) -> Written {
        self.open_variant(variant).end_with(value)
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Self, Fault> {
        Ok(self.open(Group::List))
    }

    fn serialize_tuple(self, _: usize) -> Result<Self, Fault> {
        Ok(self.open(Group::List))
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Self, Fault> {
        Ok(self.open(Group::List))
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        variant: &str,
        _: usize,
    ) -> Result<Self, Fault> {
        Ok(self.open_variant(variant).open(Group::List))
    }

    /// A struct with a `flatten` field is a map of no known length, and may have a hash map's entries in it.
    fn serialize_map(self, len: Option<usize>) -> Result<Self, Fault> {
        Ok(self.open(if len.is_some() { Group::Map } else { Group::HashMap }))
    }

    fn serialize_struct(self, _: &str, _: usize) -> Result<Self, Fault> {
        Ok(self.open(Group::Struct))
    }

    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        variant: &str,
        _: usize,
    ) -> Result<Self, Fault> {
        Ok(self.open_variant(variant).open(Group::Struct))
    }

    fn collect_seq<I: IntoIterator<Item: Serialize>>(self, items: I) -> Written {
        let mut this =
            self.open(if is_called::<I>("HashSet") { Group::HashSet } else { Group::List });
        items.into_iter().try_for_each(|item| this.serialize_element(&item))?;
        this.close()
    }

    fn collect_map<K: Serialize, V: Serialize, I: IntoIterator<Item = (K, V)>>(
        self,
        entries: I,
    ) -> Written {
        let mut this =
            self.open(if is_called::<I>("HashMap") { Group::HashMap } else { Group::Map });
        entries.into_iter().try_for_each(|(key, value)| this.serialize_entry(&key, &value))?;
        this.close()
    }
}

macro_rules! groups {
    ($($group:ident: $($method:ident($($name:ident)?))*;)*) => {$(
        impl ser::$group for Output<'_> {
            type Ok = ();
            type Error = Fault;

            $(#[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, $($name: &'static str,)? value: &T) -> Written {
                $(Token::Text($name).write(self.out);)?
                document(value, self.out)
            })*

            #[inline]
            fn end(self) -> Written {
                self.close()
            }
        }
    )*};
}

groups! {
    SerializeSeq: serialize_element();
    SerializeTuple: serialize_element();
    SerializeTupleStruct: serialize_field();
    SerializeTupleVariant: serialize_field();
    SerializeMap: serialize_key() serialize_value();
    SerializeStruct: serialize_field(name);
    SerializeStructVariant: serialize_field(name);
}
