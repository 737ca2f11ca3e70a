//! Says which items of two lists are the same item.

use serde_json::Value;

/// A field by which the items of a list are paired.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MergeKey {
    /// The field's name.
    pub name: String,
    /// What an item that lacks the field is paired by. The API server counts a zero value, such as
    /// the empty name of a container, as a default.
    pub default: Option<Value>,
    /// Whether an item is invalid without the field.
    pub required: bool,
}

impl MergeKey {
    /// This field of `item`, unless it is absent or null.
    pub fn written_in<'a>(&self, item: &'a Value) -> Option<&'a Value> {
        item.get(&self.name).filter(|value| !value.is_null())
    }
}

/// The identity of a list item. Two items pair when their keys are equal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ItemKey(Identity);

impl ItemKey {
    /// The key of an item of a set: all of it.
    pub fn of_value(item: &Value) -> Self {
        Self(item.into())
    }

    /// The key of an item of a keyed list, with defaults filled in. As in the API server, some
    /// fields may stay absent; an item that is no object, or has no key field at all, has no key.
    pub fn of_fields(item: &Value, keys: &[MergeKey]) -> Option<Self> {
        let fields = keys.iter().map(|key| key.written_in(item).or(key.default.as_ref()));
        (item.is_object() && fields.clone().any(|field| field.is_some())).then(|| {
            Self(Identity::List(fields.map(|field| field.unwrap_or(&Value::Null).into()).collect()))
        })
    }
}

/// A JSON value in which the order of fields does not count, and `80.0` is `80`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Identity {
    Null,
    Boolean(bool),
    Integer(i128),
    Fraction(u64),
    Text(String),
    List(Vec<Identity>),
    Object(std::collections::BTreeMap<String, Identity>),
}

impl From<&Value> for Identity {
    fn from(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(boolean) => Self::Boolean(*boolean),
            Value::Number(number) => {
                match (number.as_i128(), number.as_f64().unwrap_or_default()) {
                    (Some(integer), _) => Self::Integer(integer),
                    (None, float) if float as i128 as f64 == float => Self::Integer(float as i128),
                    (None, float) => Self::Fraction(float.to_bits()),
                }
            }
            Value::String(text) => Self::Text(text.clone()),
            Value::Array(items) => Self::List(items.iter().map(Self::from).collect()),
            Value::Object(fields) => Self::Object(
                fields.iter().map(|(name, field)| (name.clone(), field.into())).collect(),
            ),
        }
    }
}
