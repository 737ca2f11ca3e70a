//! What writing an object would change, told without the API server's help. No I/O.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use postern_json::Document;
use postern_schema::quantity::Written;
use serde_json::{Map, Value};

use super::mark::{ANNOTATION, Mark};
use super::repair::{Additions, repaired};
use super::{Desired, WriteError, ownership};
use crate::effect::Change;
use crate::watches::Object;

/// `None` if `live` is as it should be. `hands_over` says whether another rule, which has the object
/// for the same trigger, would give it up.
pub(super) fn change(
    desired: &Desired,
    live: Option<&Object>,
    hands_over: impl Fn(&str) -> bool,
) -> Option<Change> {
    let Some(live) = live else { return Some(Change::Create(unmarked(desired.object.clone()))) };
    let found = Mark::on(&desired.resource, live);
    let former = match ownership::claim(found.clone(), desired) {
        Ok(former) => former,
        Err(WriteError::Held { rule, .. }) if hands_over(&rule) => found?,
        Err(WriteError::Held { cause, .. } | WriteError::Failed(cause)) => {
            return Some(Change::Fail(cause));
        }
        Err(WriteError::Stale | WriteError::Contested(..)) => return None,
    };
    let document = Document::parse(live.json.clone()).ok().filter(|_| !live.terminating)?;
    let Value::Object(before) = document.root().to_value() else { return None };
    let mut after = repaired(&before, &former, desired, Additions::Remove);
    let resource = &desired.resource;
    let is_literal = resource.is_core("Secret") || resource.is_core("ConfigMap");
    if resource.is_core("Secret") {
        encode_string_data(&mut after);
    }
    for field in &desired.mark.fields {
        match (after.get_mut(field), before.get(field)) {
            (Some(wanted), None) if is_zero(wanted) => drop(after.shift_remove(field)),
            (Some(wanted), Some(stored)) if !is_literal => {
                let filling = Filling { adds_lists: resource.is_core("Pod") };
                filling.apply(wanted, stored, former.outline.get(field).unwrap_or(&Value::Null));
            }
            _ => {}
        }
    }
    (after != before)
        .then(|| Change::Update { before: unmarked(before.into()), after: unmarked(after.into()) })
}

/// Stands in for the API server, which would fill in the same defaults again.
#[derive(Clone, Copy)]
struct Filling {
    /// Elsewhere a list of objects is no default, but somebody's edit.
    adds_lists: bool,
}

impl Filling {
    /// `outline` has the keys that the rule set before.
    fn apply(self, wanted: &mut Value, stored: &Value, outline: &Value) {
        match (wanted, stored) {
            (Value::Object(wanted), Value::Object(stored)) => {
                wanted.retain(|key, value| stored.contains_key(key) || !is_zero(value));
                for (key, value) in stored {
                    let may_be_default = self.adds_lists || !value[0].is_object();
                    match wanted.get_mut(key) {
                        Some(wanted) => self.apply(wanted, value, &outline[key]),
                        None if may_be_default && outline.get(key).is_none() => {
                            wanted.insert(key.clone(), value.clone());
                        }
                        None => {}
                    }
                }
            }
            (Value::Array(wanted), Value::Array(stored)) if wanted.len() == stored.len() => {
                let pairs = wanted.iter_mut().zip(stored);
                pairs.for_each(|(wanted, stored)| self.apply(wanted, stored, &Value::Null));
            }
            (wanted, stored) if wanted.is_null() || is_same_quantity(wanted, stored) => {
                *wanted = stored.clone();
            }
            _ => {}
        }
    }
}

/// Whether the API server would leave it out.
fn is_zero(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(value) => !value,
        Value::Number(number) => number.as_u64() == Some(0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
    }
}

fn is_same_quantity(one: &Value, other: &Value) -> bool {
    let size =
        |value: &Value| value.as_f64().or_else(|| Written::parse(value.as_str()?)?.approximate());
    other.is_string() && size(one).is_some_and(|it| Some(it) == size(other))
}

/// As the API server stores it.
fn encode_string_data(secret: &mut Map<String, Value>) {
    let Some(Value::Object(texts)) = secret.shift_remove("stringData") else { return };
    if let Value::Object(data) = secret.entry("data").or_insert_with(|| Map::new().into()) {
        let encode = |text: Value| BASE64_STANDARD.encode(text.as_str().unwrap_or_default());
        data.extend(texts.into_iter().map(|(key, text)| (key, encode(text).into())));
    }
}

/// The mark is for the watcher, and says nothing to a reader.
fn unmarked(mut object: Value) -> Value {
    if let Some(Value::Object(metadata)) = object.get_mut("metadata")
        && let Some(Value::Object(annotations)) = metadata.get_mut("annotations")
    {
        annotations.shift_remove(ANNOTATION);
        if annotations.is_empty() {
            metadata.shift_remove("annotations");
        }
    }
    object
}
