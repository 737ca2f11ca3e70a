//! Decodes a type straight from a parsed document, with no `Value` in between.

use postern_json::{Node, View};
use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{Deserializer, IntoDeserializer, Visitor};
use serde_json::Error;

/// Where it succeeds, it gives what a `Value` would. It fails on some rare types that a `Value`
/// can give, such as a map with numbers for keys.
#[derive(Clone, Copy)]
pub(super) struct InPlace<'a>(pub(super) Node<'a>);

impl<'de> Deserializer<'de> for InPlace<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.0.view() {
            View::Null => visitor.visit_unit(),
            View::Bool(value) => visitor.visit_bool(value),
            View::Int(value @ 0..) => visitor.visit_u64(value.unsigned_abs()),
            View::Int(value) => visitor.visit_i64(value),
            View::Uint(value) => visitor.visit_u64(value),
            View::Float(value) => visitor.visit_f64(value),
            View::String(value) => visitor.visit_str(value),
            View::Array(items) => {
                SeqDeserializer::new(items.iter().map(Self)).deserialize_any(visitor)
            }
            View::Object(members) => {
                let members = members.iter().map(|(key, value)| (key, Self(value)));
                MapDeserializer::new(members).deserialize_any(visitor)
            }
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.0.to_value().deserialize_enum(name, variants, visitor)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct seq tuple tuple_struct map struct identifier
    }
}

impl IntoDeserializer<'_, Error> for InPlace<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
