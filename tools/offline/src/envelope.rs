//! Works out the fields of an AdmissionRequest from its object.

use postern_core::Operation;
use postern_schema::{Kind, Kinds, guess_plural};
use postern_source::nearest;
use serde_json::{Map, Value, json};

use super::Client;

pub fn text(value: Option<&Value>) -> Option<&str> {
    value?.as_str().filter(|text| !text.is_empty())
}

/// The new object, else the old.
pub fn subject(request: &Map<String, Value>) -> Option<&Value> {
    ["object", "oldObject"]
        .into_iter()
        .filter_map(|field| request.get(field))
        .find(|object| !object.is_null())
}

/// Sets the request's operation. A deletion has only an old object.
pub fn settle_operation(request: &mut Map<String, Value>) -> Result<Operation, String> {
    let operation = match (
        request.get("operation"),
        request.contains_key("object"),
        request.contains_key("oldObject"),
    ) {
        (_, false, false) => {
            return Err("the request has neither `object` nor `oldObject`".to_owned());
        }
        (Some(word), ..) => word
            .as_str()
            .unwrap_or_default()
            .to_uppercase()
            .parse()
            .map_err(|known| format!("`operation` must be {known}"))?,
        (None, true, false) => Operation::Create,
        (None, true, true) => Operation::Update,
        (None, false, true) => Operation::Delete,
    };
    if operation == Operation::Delete
        && let Some(object) = request.shift_remove("object")
    {
        request.entry("oldObject").or_insert(object);
    }
    request.insert("operation".to_owned(), operation.as_str().into());
    Ok(operation)
}

pub struct Target {
    pub namespaced: bool,
    pub guessed: bool,
}

/// Sets the request's kind and resource.
pub fn settle_target(request: &mut Map<String, Value>, kinds: &Kinds) -> Result<Target, String> {
    let object = subject(request).unwrap_or(&Value::Null);
    let (group, version, kind) =
        match (request.get("kind"), text(object.get("apiVersion")), text(object.get("kind"))) {
            (Some(given), ..) if text(given.get("kind")).is_some() => {
                let part = |name| text(given.get(name)).unwrap_or_default();
                (part("group"), part("version"), part("kind"))
            }
            (_, Some(api_version), Some(kind)) => {
                let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
                (group, version, kind)
            }
            _ => return Err("the request's object needs `apiVersion` and `kind`".to_owned()),
        };
    let same_kind = || {
        kinds
            .get(group, version, kind)
            .or_else(|| kinds.named(kind).find(|known| known.group == group))
    };
    let known = match (request.get("resource"), text(request.get("subResource"))) {
        (Some(given), _) => {
            let part = |name| text(given.get(name)).unwrap_or_default();
            kinds
                .all()
                .find(|known| known.group == part("group") && known.plural == part("resource"))
                .or_else(same_kind)
        }
        (None, Some(subresource)) => {
            same_kind().map_or_else(|| parent(kinds, subresource, kind), |known| Ok(Some(known)))?
        }
        (None, None) => same_kind(),
    };
    if known.is_none() {
        check_spelling(kinds, group, kind)?;
    }
    let resource = match known {
        Some(known) if known.kind != kind => {
            json!({"group": known.group, "version": known.version, "resource": known.plural})
        }
        _ => {
            json!({"group": group, "version": version, "resource": known.map_or_else(|| plural(kind), |known| known.plural.clone())})
        }
    };
    let names_namespace =
        text(object.pointer("/metadata/namespace")).or(text(request.get("namespace"))).is_some();
    let namespaced =
        known.map_or(names_namespace || !kind.starts_with("Cluster"), |known| known.namespaced);
    let kind = json!({"group": group, "version": version, "kind": kind});
    request.insert("kind".to_owned(), kind);
    request.entry("resource").or_insert(resource);
    for (field, copy) in [
        ("kind", "requestKind"),
        ("resource", "requestResource"),
        ("subResource", "requestSubResource"),
    ] {
        if let Some(value) = request.get(field).cloned() {
            request.entry(copy).or_insert(value);
        }
    }
    Ok(Target { namespaced, guessed: known.is_none() })
}

/// No rule matches a misspelt kind, so the object would pass unjudged. No cluster would take it.
fn check_spelling(kinds: &Kinds, group: &str, kind: &str) -> Result<(), String> {
    let alike = kinds
        .all()
        .filter(|known| known.group == group && known.kind.len().abs_diff(kind.len()) <= 1);
    if group == "admission.k8s.io" || kind == "AdmissionReview" {
        Err("a review has `apiVersion: admission.k8s.io/v1` and `kind: AdmissionReview`".to_owned())
    } else if let Some(known) =
        nearest(kind, alike.map(|known| known.kind.as_str())).filter(|_| is_built_in(group))
    {
        Err(format!("there is no kind `{kind}`; did you mean `{known}`?"))
    } else if kind.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
        Ok(())
    } else {
        Err(format!("`{kind}` cannot be a kind, which has only ASCII letters, digits and `-`"))
    }
}

/// A built-in kind under another `apiVersion` would pass unjudged too. A custom group has a dot.
pub fn check_group(request: &Map<String, Value>) -> Result<(), String> {
    let part = |name| text(request.get("kind").and_then(|kind| kind.get(name))).unwrap_or_default();
    let (builtin, group, kind) = (Kinds::builtin(), part("group"), part("kind"));
    let may_be_custom = group.contains('.') && !is_built_in(group);
    match builtin.named(kind).next().filter(|_| !may_be_custom) {
        Some(known) => Err(format!(
            "this `apiVersion` has no kind `{kind}`; did you mean `{}`?",
            known.api_version()
        )),
        None => Ok(()),
    }
}

/// Only built-in groups are known whole; a custom one may have any number of similar kinds.
fn is_built_in(group: &str) -> bool {
    Kinds::builtin().all().any(|known| known.group == group)
}

/// The one kind whose `subresource` takes objects of the kind `sent`.
fn parent<'k>(kinds: &'k Kinds, subresource: &str, sent: &str) -> Result<Option<&'k Kind>, String> {
    let mut parents = kinds
        .all()
        .filter(|kind| kind.subresource(subresource).is_some_and(|found| found.kind == sent));
    let first = parents.next();
    if parents.any(|other| first.is_some_and(|first| first.kind != other.kind)) {
        return Err(format!(
            "several kinds have the subresource `{subresource}`; name one in an AdmissionReview's `request.resource`"
        ));
    }
    Ok(first)
}

/// Definitions are written in English, which Kubernetes' own guess is not.
fn plural(kind: &str) -> String {
    let singular = kind.to_lowercase();
    let ends = |endings: &[&str]| endings.iter().any(|ending| singular.ends_with(ending));
    if ends(&["ay", "ey", "oy"]) {
        singular + "s"
    } else if ends(&["x", "ch", "sh"]) {
        singular + "es"
    } else {
        guess_plural(kind)
    }
}

/// Sets the request's name and namespace, and its objects' namespace.
pub fn settle_identity(
    request: &mut Map<String, Value>,
    namespaced: bool,
    client: &Client,
) -> Result<(), String> {
    let metadata = subject(request)
        .and_then(|object| object.get("metadata"))
        .filter(|metadata| !metadata.is_null());
    if metadata.is_some_and(|metadata| !metadata.is_object()) {
        return Err("`metadata` must be a mapping".to_owned());
    }
    let identity = |field| match metadata.and_then(|metadata| metadata.get(field)) {
        None | Some(Value::Null | Value::String(_)) => {
            Ok(text(metadata.and_then(|found| found.get(field)))
                .or(text(request.get(field)))
                .map(str::to_owned))
        }
        Some(_) => Err(format!("`metadata.{field}` must be a string; quote it")),
    };
    let (name, own_namespace) = (identity("name")?, identity("namespace")?);
    let mut namespace = own_namespace;
    if let Some(default) = &client.namespace {
        namespace = namespaced.then(|| namespace.unwrap_or_else(|| default.clone()));
        for (_, object) in
            request.iter_mut().filter(|(field, _)| matches!(field.as_str(), "object" | "oldObject"))
        {
            place(object, namespace.as_deref());
        }
        if request
            .get("kind")
            .is_some_and(|kind| kind["group"] == "" && kind["kind"] == "Namespace")
        {
            namespace.clone_from(&name);
        }
    }
    for (field, value) in [("name", name), ("namespace", namespace)] {
        match value {
            Some(value) => request.insert(field.to_owned(), value.into()),
            None => request.shift_remove(field),
        };
    }
    Ok(())
}

/// Gives `object` its namespace. A cluster-scoped one has none.
fn place(object: &mut Value, namespace: Option<&str>) {
    // The options of `exec` and its like have no metadata.
    let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) else { return };
    match namespace {
        Some(namespace) => metadata.insert("namespace".to_owned(), namespace.into()),
        None => metadata.shift_remove("namespace"),
    };
}
