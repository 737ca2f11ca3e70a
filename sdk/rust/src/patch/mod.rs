//! Carries a change to a typed object over to the real one, which may hold more than the type knows.

mod change;
mod pairing;
#[cfg(test)]
mod tests;

use postern_schema::{ItemKey, Shape};
use serde_json::{Map, Value};

pub(crate) use change::{Snapshot, TypedChange};
use pairing::pair;

/// Makes in `real` the change from `before` to `after`, which are the typed object in JSON.
///
/// What is equal in those two is never written, so the type's defaults and its ways of writing
/// numbers and times stay out. A null field counts as absent, since that is how serde writes `None`.
fn carry_over(real: &mut Value, before: &Value, after: &Value, shape: Shape<'_>) {
    if before == after {
        return;
    }
    match (&mut *real, before, after) {
        (Value::Object(real), Value::Object(before), Value::Object(after)) => {
            fields(real, before, after, shape);
        }
        // The type left out an object that held nothing of its own.
        (Value::Object(real), Value::Null, Value::Object(after)) => {
            fields(real, &Map::new(), after, shape);
        }
        // The type filled in an object that is not there.
        (Value::Null, Value::Object(_), Value::Object(_)) => {
            *real = Map::new().into();
            carry_over(real, before, after, shape);
        }
        (Value::Array(real), Value::Array(before), Value::Array(after)) => {
            items(real, before, after, shape);
        }
        _ => *real = without_nulls(after),
    }
}

fn fields(
    real: &mut Map<String, Value>,
    before: &Map<String, Value>,
    after: &Map<String, Value>,
    shape: Shape<'_>,
) {
    real.retain(|name, _| field(before, name).is_null() || !field(after, name).is_null());
    for (name, value) in after {
        let former = field(before, name);
        if !value.is_null() && value != former {
            carry_over(real.entry(name).or_insert(Value::Null), former, value, shape.field(name));
        }
    }
}

fn field<'a>(object: &'a Map<String, Value>, name: &str) -> &'a Value {
    object.get(name).unwrap_or(&Value::Null)
}

fn items(real: &mut Vec<Value>, before: &[Value], after: &[Value], shape: Shape<'_>) {
    // A type that keeps its items in a set has them in an order of its own.
    let in_step = real.len() == before.len() && real.iter().zip(before).all(|(a, b)| agree(a, b));
    let sources =
        if in_step { (0..before.len()).map(Some).collect() } else { pair(real, before, shape) };
    let mut carry = |value: &Value, origin: Option<usize>| {
        let mut item = real.get_mut((*sources.get(origin?)?)?)?.take();
        carry_over(&mut item, before.get(origin?)?, value, shape.item());
        Some(item)
    };
    *real = (after.iter().zip(pair(before, after, shape)))
        .map(|(value, origin)| carry(value, origin).unwrap_or_else(|| without_nulls(value)))
        .collect();
}

/// Whether `typed` could be what a type made of `real`.
fn agree(real: &Value, typed: &Value) -> bool {
    match (real, typed) {
        (Value::Object(real), Value::Object(typed)) => {
            typed.iter().all(|(name, typed)| agree(field(real, name), typed))
        }
        (Value::Null, _) | (Value::Array(_), Value::Array(_)) => true,
        _ => real == typed || ItemKey::of_value(real) == ItemKey::of_value(typed),
    }
}

fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Object(fields) => (fields.iter().filter(|(_, field)| !field.is_null()))
            .map(|(name, field)| (name.clone(), without_nulls(field)))
            .collect(),
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        _ => value.clone(),
    }
}
