//! `remove`: JSON Pointers that choose list items by what they are.
//!
//! Removing by position would take another item each time that the API server calls again.

use json_patch::jsonptr::Pointer;
use postern_core::Paths;
use serde_json::Value;

pub(super) const EVERY: &str = "*";

pub(super) struct Removal {
    steps: Vec<String>,
}

impl Removal {
    pub(super) fn parse(path: &str) -> Result<Self, String> {
        let pointer = Pointer::parse(path).ok().filter(|pointer| !pointer.is_root()).ok_or_else(|| {
            format!("`{path}` is not a path like `/metadata/labels/tier`; within a key, write `/` as `~1` and `~` as `~0`")
        })?;
        if path.contains("${") {
            return Err(
                "`remove` takes no expressions; use `merge`, and give the field the value null"
                    .into(),
            );
        }
        Ok(Self { steps: pointer.tokens().map(|token| token.decoded().into_owned()).collect() })
    }

    pub(super) fn steps(&self) -> &[String] {
        &self.steps
    }

    pub(super) fn add_path(&self, paths: &mut Paths) {
        paths.add(self.steps.iter().take_while(|step| *step != EVERY));
    }

    pub(super) fn apply(&self, target: &mut Value) {
        remove(target, &self.steps);
    }
}

fn remove(target: &mut Value, steps: &[String]) {
    let Some((step, rest)) = steps.split_first() else { return };
    let chooses_key = |key: &str| step == EVERY || step == key;
    match target {
        Value::Object(members) if rest.is_empty() => members.retain(|key, _| !chooses_key(key)),
        Value::Object(members) => members
            .iter_mut()
            .filter(|(key, _)| chooses_key(key))
            .for_each(|(_, it)| remove(it, rest)),
        Value::Array(items) if rest.is_empty() => items.retain(|item| !chooses_item(step, item)),
        Value::Array(items) => {
            items.iter_mut().filter(|item| chooses_item(step, item)).for_each(|it| remove(it, rest))
        }
        _ => {}
    }
}

/// `*` is every item, `FIELD=VALUE` an object with that field, and any other word an equal scalar.
fn chooses_item(step: &str, item: &Value) -> bool {
    let reads_as = |value: &Value, text: &str| match value {
        Value::String(value) => value == text,
        _ => text.parse::<Value>().is_ok_and(|parsed| parsed == *value),
    };
    match (item, step.split_once('=')) {
        _ if step == EVERY => true,
        (Value::Object(members), Some((field, text))) => {
            members.get(field).is_some_and(|value| reads_as(value, text))
        }
        _ => reads_as(item, step),
    }
}
