//! What the API server does to an object before any webhook sees it, and how to undo that.

use base64::Engine;
use serde_json::{Map, Value};

use super::diff::is_secret;

const NAME_LABEL: &str = "kubernetes.io/metadata.name";

/// Gives `object` its namespace (a cluster-scoped one has none), a Namespace its name label, and a
/// Secret its `stringData` as `data`.
pub fn prepare(object: &mut Value, namespace: Option<&str>) {
    let is_core = object.get("apiVersion").is_some_and(|version| version == "v1");
    let is_namespace = is_core && object.get("kind").is_some_and(|kind| kind == "Namespace");
    if is_core && is_secret(object) {
        encode_string_data(object);
    }
    // The options of `exec` and its like have no metadata.
    let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) else { return };
    match namespace {
        Some(namespace) => metadata.insert("namespace".to_owned(), namespace.into()),
        None => metadata.shift_remove("namespace"),
    };
    if let Some(name) = metadata.get("name").filter(|_| is_namespace).cloned()
        && let Some(labels) = mapping(metadata, "labels")
    {
        labels.insert(NAME_LABEL.to_owned(), name);
    }
}

fn encode_string_data(secret: &mut Value) {
    let Some(fields) = secret.as_object_mut() else { return };
    let Some(Value::Object(strings)) = fields.shift_remove("stringData") else { return };
    for (key, value) in strings {
        let encoded =
            base64::engine::general_purpose::STANDARD.encode(value.as_str().unwrap_or_default());
        mapping(fields, "data").and_then(|data| data.insert(key, encoded.into()));
    }
}

fn mapping<'m>(
    parent: &'m mut Map<String, Value>,
    key: &str,
) -> Option<&'m mut Map<String, Value>> {
    let child = parent.entry(key).or_insert(Value::Null);
    if child.is_null() {
        *child = Map::new().into();
    }
    child.as_object_mut()
}

/// `written` with the changes that turned `prepared` into `mutated`, and none of the preparation's.
pub fn undo(written: &Value, prepared: &Value, mutated: &Value) -> Value {
    let mut result = carry_over(Some(written), Some(prepared), Some(mutated)).unwrap_or_default();
    // `stringData` would override the change, so such a Secret stays as the API server holds it.
    if is_secret(written)
        && prepared.get("data") != mutated.get("data")
        && let Some(fields) = result.as_object_mut()
    {
        for key in ["data", "stringData"] {
            match mutated.get(key) {
                Some(value) => fields.insert(key.to_owned(), value.clone()),
                None => fields.shift_remove(key),
            };
        }
    }
    result
}

fn carry_over(
    written: Option<&Value>,
    prepared: Option<&Value>,
    mutated: Option<&Value>,
) -> Option<Value> {
    if prepared == mutated {
        return written.cloned();
    }
    let (Some(Value::Object(prepared)), Some(Value::Object(mutated))) = (prepared, mutated) else {
        return mutated.cloned();
    };
    let field = |key: &String| written.and_then(|written| written.get(key));
    let old_keys = written.and_then(Value::as_object).into_iter().flat_map(Map::keys);
    let keys = old_keys.chain(mutated.keys().filter(|key| field(key).is_none()));
    Some(
        keys.filter_map(|key| {
            Some((key.clone(), carry_over(field(key), prepared.get(key), mutated.get(key))?))
        })
        .collect(),
    )
}
