//! Reads and edits that do nothing where a value has the wrong type, as a user's may.

use serde_json::{Map, Value};

/// Empty for what is no string.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

pub fn at<'v>(value: &'v Value, path: &[&str]) -> &'v Value {
    path.iter().fold(value, |value, key| &value[*key])
}

pub fn at_mut<'v>(value: &'v mut Value, path: &[&str]) -> Option<&'v mut Value> {
    path.iter().try_fold(value, |value, key| value.get_mut(*key))
}

pub fn items_mut<'v>(value: &'v mut Value, path: &[&str]) -> &'v mut [Value] {
    at_mut(value, path).and_then(Value::as_array_mut).map(Vec::as_mut_slice).unwrap_or_default()
}

/// The place at `path`, made with its parents. It is null if it is new.
fn place<'v>(value: &'v mut Value, path: &[&str]) -> Option<&'v mut Value> {
    path.iter().try_fold(value, |value, key| {
        if value.is_null() {
            *value = Map::new().into();
        }
        Some(value.as_object_mut()?.entry(*key).or_insert(Value::Null))
    })
}

/// Null removes the field.
pub fn set(value: &mut Value, path: &[&str], new: impl Into<Value>) {
    match new.into() {
        Value::Null => drop(take(value, path)),
        new => place(value, path).into_iter().for_each(|place| place.clone_from(&new)),
    }
}

/// Sets the field if it is absent or null.
pub fn fill(value: &mut Value, path: &[&str], default: impl Into<Value>) {
    if at(value, path).is_null() {
        set(value, path, default);
    }
}

/// Gives the map at `path` those of `defaults` that it lacks, and returns their names.
pub fn fill_map(value: &mut Value, path: &[&str], defaults: &Value) -> Vec<String> {
    let lacking = members(defaults).filter(|(name, _)| at(value, path).get(name).is_none());
    let lacking: Vec<_> = lacking.map(|(name, _)| name.clone()).collect();
    for name in &lacking {
        set(value, &[path, &[name.as_str()]].concat(), defaults[name].clone());
    }
    lacking
}

pub fn copy(value: &mut Value, path: &[&str], source: &Value) {
    set(value, path, at(source, path).clone());
}

pub fn push(value: &mut Value, path: &[&str], item: impl Into<Value>) {
    fill(value, path, Value::Array(Vec::new()));
    if let Some(Value::Array(items)) = at_mut(value, path) {
        items.push(item.into());
    }
}

pub fn take(value: &mut Value, path: &[&str]) -> Value {
    let taken = path
        .split_last()
        .and_then(|(key, parents)| at_mut(value, parents)?.as_object_mut()?.shift_remove(*key));
    taken.unwrap_or_default()
}

pub fn annotation<'v>(object: &'v Value, key: &str) -> &'v Value {
    &object["metadata"]["annotations"][key]
}

/// Null removes it, and the map with its last key.
pub fn annotate(object: &mut Value, key: &str, value: impl Into<Value>) {
    set(object, &["metadata", "annotations", key], value);
    if object["metadata"]["annotations"].as_object().is_some_and(Map::is_empty) {
        take(object, &["metadata", "annotations"]);
    }
}

/// An object's group and kind.
pub fn kind_of(object: &Value) -> (&str, &str) {
    (split_version(text(&object["apiVersion"])).0, text(&object["kind"]))
}

pub fn split_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

/// The present, as the API server writes a time.
pub fn now() -> String {
    format!("{:.0}", jiff::Timestamp::now())
}
