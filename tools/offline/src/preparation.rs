//! What the API server does to an object before any webhook sees it, and how to undo that.

use base64::Engine;
use postern_schema::{JsonType, Kinds, Shape};
use serde_json::{Map, Value};

use super::diff::is_secret;
use super::envelope::text;

const NAME_LABEL: &str = "kubernetes.io/metadata.name";

/// Gives `object` its namespace. A cluster-scoped one has none.
pub fn place(object: &mut Value, namespace: Option<&str>) {
    // The options of `exec` and its like have no metadata.
    let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) else { return };
    match namespace {
        Some(namespace) => metadata.insert("namespace".to_owned(), namespace.into()),
        None => metadata.shift_remove("namespace"),
    };
}

/// Gives a Namespace its name label, and a Secret its `stringData` as `data`. A built-in kind is decoded.
pub fn prepare(object: &mut Value) {
    let (builtin, part) = (Kinds::builtin(), |key| text(object.get(key)).unwrap_or_default());
    let (group, version) = part("apiVersion").split_once('/').unwrap_or(("", part("apiVersion")));
    let shape = builtin.shape(group, version, part("kind"));
    decode(object, shape);
    let is_core = object.get("apiVersion").is_some_and(|version| version == "v1");
    let is_namespace = is_core && object.get("kind").is_some_and(|kind| kind == "Namespace");
    if is_core && is_secret(object) {
        encode_string_data(object);
    }
    let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) else { return };
    if let Some(name) = metadata.get("name").filter(|_| is_namespace).cloned()
        && let Some(labels) = mapping(metadata, "labels")
    {
        labels.insert(NAME_LABEL.to_owned(), name);
    }
}

/// As Go reads it: a blank field is absent, a blank in a map of strings is empty, and a quantity
/// is a string. Templates leave many such blanks.
fn decode(value: &mut Value, shape: Shape<'_>) {
    match (&mut *value, shape.json_type()) {
        (Value::Object(fields), JsonType::Object) => {
            fields.retain(|name, field| !(field.is_null() && shape.declares(name)));
            fields.iter_mut().for_each(|(name, field)| decode(field, shape.field(name)));
        }
        (Value::Array(items), JsonType::Array) => {
            items.iter_mut().for_each(|item| decode(item, shape.item()));
        }
        (Value::Null, JsonType::String) => *value = "".into(),
        (Value::Number(number), JsonType::Quantity) => *value = number.to_string().into(),
        _ => {}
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
    if let (Some(Value::Array(prepared)), Some(Value::Array(mutated))) = (prepared, mutated) {
        let item = |(index, item): (usize, &Value)| {
            carry_over(written.and_then(|it| it.get(index)), prepared.get(index), Some(item))
        };
        return Some(mutated.iter().enumerate().filter_map(item).collect());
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn blanks_and_quantities_are_read_as_the_api_server_does_and_printed_as_written() {
        let pod = |metadata: Value, container: Value| json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": [container]}});
        let written = pod(
            json!({"labels": {"team": null}, "annotations": null}),
            json!({"readinessProbe": null, "resources": {"limits": {"cpu": 1}}}),
        );
        let mut prepared = written.clone();
        prepare(&mut prepared);
        let container = json!({"resources": {"limits": {"cpu": "1"}}});
        assert_eq!(prepared, pod(json!({"labels": {"team": ""}}), container));

        let [mutated, expected] = [prepared.clone(), written.clone()].map(|mut pod| {
            pod["spec"]["containers"][0]["name"] = "app".into();
            pod
        });
        assert_eq!(undo(&written, &prepared, &mutated), expected);
    }
}
