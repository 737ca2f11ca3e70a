//! A deserializer over a JSON value that knows where it is, and can leave values out.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};

use serde::de::value::{BorrowedStrDeserializer, MapAccessDeserializer};
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Unexpected, Visitor};
use serde_json::{Map, Value};

use super::fault::{Fault, Kind, Names};
use super::spelling::nearest;
use crate::FieldPath;

/// What earlier readings of a document have learnt.
#[derive(Default)]
pub(super) struct Attempt {
    left_out: HashSet<*const Value>,
    /// The field lists of types that have refused an unknown field.
    strict: Vec<Names>,
    unknown: RefCell<BTreeMap<FieldPath, (String, Names)>>,
}

impl Attempt {
    pub fn leave_out(&mut self, value: &Value) {
        self.left_out.insert(value);
    }

    pub fn keeps(&self, value: &Value) -> bool {
        !self.left_out.contains(&std::ptr::from_ref(value))
    }

    /// From now on, unknown fields beside `known` are noted and passed over. False if they already were.
    pub fn be_strict_about(&mut self, known: Names) -> bool {
        let new = !self.strict.contains(&known);
        self.strict.push(known);
        new
    }

    pub fn note_unknown(&self, path: FieldPath, name: &str, known: Names) {
        self.unknown.borrow_mut().insert(path, (name.to_owned(), known));
    }

    /// Whether the mapping at `parent` has an unknown field that was meant to be `field`.
    pub fn has_misspelt(&self, parent: &FieldPath, field: &str) -> bool {
        let unknown = self.unknown.borrow();
        let mut below =
            unknown.range(parent.clone()..).take_while(|(path, _)| path.starts_with(parent));
        below.any(|(path, (name, known))| {
            *path == parent.key(name) && nearest(name, known.iter().copied()) == Some(field)
        })
    }

    pub fn into_unknown(self) -> impl Iterator<Item = (FieldPath, Kind)> {
        self.unknown
            .into_inner()
            .into_iter()
            .map(|(path, (name, known))| (path, Kind::UnknownField { name, known }))
    }
}

/// A path that costs nothing until a fault needs it.
pub(super) enum Trail<'a> {
    Root(&'a FieldPath),
    Key(&'a Trail<'a>, &'a str),
    Index(&'a Trail<'a>, usize),
}

impl Trail<'_> {
    fn path(&self) -> FieldPath {
        match self {
            Self::Root(path) => (*path).clone(),
            Self::Key(parent, key) => parent.path().key(key),
            Self::Index(parent, index) => parent.path().index(*index),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Reader<'de, 'a> {
    value: &'de Value,
    trail: &'a Trail<'a>,
    attempt: &'a Attempt,
}

impl<'de, 'a> Reader<'de, 'a> {
    pub fn new(value: &'de Value, trail: &'a Trail<'a>, attempt: &'a Attempt) -> Self {
        Self { value, trail, attempt }
    }

    pub fn read<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Fault> {
        seed.deserialize(self).map_err(|fault| Fault {
            path: fault.path.or_else(|| Some(self.trail.path())),
            ..fault
        })
    }

    fn fields(self, known: Option<Names>) -> Fields<'de, 'a> {
        Fields {
            parent: self,
            entries: self.value.as_object().map(Map::iter),
            known,
            current: None,
        }
    }
}

impl<'de> Deserializer<'de> for Reader<'de, '_> {
    type Error = Fault;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.value {
            Value::Null => visitor.visit_unit(),
            Value::Bool(truth) => visitor.visit_bool(*truth),
            Value::Number(number) => match (number.as_u64(), number.as_i64()) {
                (Some(number), _) => visitor.visit_u64(number),
                (_, Some(number)) => visitor.visit_i64(number),
                _ => visitor.visit_f64(number.as_f64().unwrap_or_default()),
            },
            Value::String(text) => visitor.visit_borrowed_str(text),
            Value::Array(items) => {
                visitor.visit_seq(Items { parent: self, items: items.iter().enumerate() })
            }
            Value::Object(_) => visitor.visit_map(self.fields(None)),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        if self.value.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        visitor.visit_newtype_struct(self)
    }

    /// As in Kubernetes, a label without a value has the empty one.
    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match (self.value, self.trail) {
            (Value::Null, Trail::Key(..)) => visitor.visit_borrowed_str(""),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.value {
            Value::Null => visitor.visit_seq(Items { parent: self, items: [].iter().enumerate() }),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        if self.value.is_null() {
            visitor.visit_map(self.fields(None))
        } else {
            self.deserialize_any(visitor)
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        known: Names,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        match self.value {
            Value::Null | Value::Object(_) => visitor.visit_map(self.fields(Some(known))),
            Value::Array(_) => Err(Fault::invalid_type(Unexpected::Seq, &visitor)),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        known: Names,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        match self.value {
            Value::String(name) => visitor.visit_enum(BorrowedStrDeserializer::new(name)),
            Value::Object(fields) if fields.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(self.fields(None)))
            }
            _ => {
                Err(Kind::WrongValue { expected: format!("one of `{}`", known.join("`, `")) }
                    .into())
            }
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str bytes byte_buf unit unit_struct
        tuple tuple_struct identifier
    }
}

struct Items<'de, 'a> {
    parent: Reader<'de, 'a>,
    items: std::iter::Enumerate<std::slice::Iter<'de, Value>>,
}

impl<'de> SeqAccess<'de> for Items<'de, '_> {
    type Error = Fault;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        let Reader { trail, attempt, .. } = self.parent;
        let next = self.items.find(|(_, item)| attempt.keeps(item));
        next.map(|(index, item)| Reader::new(item, &Trail::Index(trail, index), attempt).read(seed))
            .transpose()
    }
}

struct Fields<'de, 'a> {
    parent: Reader<'de, 'a>,
    entries: Option<serde_json::map::Iter<'de>>,
    /// The fields of the struct being read; none for a map.
    known: Option<Names>,
    current: Option<(&'de String, &'de Value)>,
}

impl<'de> MapAccess<'de> for Fields<'de, '_> {
    type Error = Fault;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        let (Reader { trail, attempt, .. }, known) = (self.parent, self.known);
        self.current = self.entries.iter_mut().flatten().find(|(key, value)| match known {
            _ if !attempt.keeps(value) => false,
            Some(known) if known.contains(&key.as_str()) => !value.is_null(),
            Some(known) if attempt.strict.contains(&known) => {
                attempt.note_unknown(trail.path().key(key), key, known);
                false
            }
            _ => true,
        });
        self.current.map(|(key, _)| seed.deserialize(BorrowedStrDeserializer::new(key))).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Fault> {
        let (key, value) =
            self.current.take().ok_or_else(|| Fault::custom("a value was read before its key"))?;
        Reader::new(value, &Trail::Key(self.parent.trail, key), self.parent.attempt).read(seed)
    }
}
