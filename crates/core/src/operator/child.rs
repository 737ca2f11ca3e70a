//! An object that a reconciler asks for.

use serde_json::{Map, Value};

/// The API server sets these. They are there when a child is a copy of an object that was read.
const SERVER_METADATA: [&str; 8] = [
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "managedFields",
    "selfLink",
];

/// A child as it is to be applied, but for its owner.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Child {
    /// Empty for the core group.
    pub group: String,
    /// Such as `v1`.
    pub version: String,
    /// Such as `ConfigMap`.
    pub kind: String,
    /// Its own or, if it names none, its owner's.
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// Without its status, its nulls, and the metadata that the API server sets.
    pub object: Value,
}

impl Child {
    /// Reads a child of an owner in `home`, which is empty for a cluster-scoped owner. The error
    /// quotes only what names the child.
    pub fn read(json: &[u8], home: &str) -> Result<Self, String> {
        let mut members: Map<String, Value> =
            serde_json::from_slice(json).map_err(|_| "it is not a JSON object")?;
        members.remove("status");
        let mut object = Value::Object(members);
        drop_nulls(&mut object);
        let text = |pointer| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        let required = |pointer, field| match text(pointer) {
            "" => Err(format!("it has no {field}")),
            found => Ok(found.to_owned()),
        };
        let (api_version, kind) =
            (required("/apiVersion", "apiVersion")?, required("/kind", "kind")?);
        let name = required("/metadata/name", "metadata.name")?;
        let namespace = match text("/metadata/namespace") {
            "" => home.to_owned(),
            own if own == home || home.is_empty() => own.to_owned(),
            own => {
                return Err(format!(
                    "the {kind} {name} is in the namespace {own}, and must be in its owner's, {home}"
                ));
            }
        };
        if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
            metadata
                .retain(|key, _| key != "namespace" && !SERVER_METADATA.contains(&key.as_str()));
            if !namespace.is_empty() {
                metadata.insert("namespace".to_owned(), namespace.clone().into());
            }
        }
        let (group, version) = api_version.split_once('/').unwrap_or(("", &api_version));
        Ok(Self { group: group.into(), version: version.into(), kind, namespace, name, object })
    }
}

/// Typed models write a null for what is unset, and to apply one is to claim the field.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(members) => {
            members.retain(|_, member| !member.is_null());
            members.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(metadata: Value, home: &str) -> Result<Child, String> {
        let child = json!({
            "apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata,
            "spec": {"paused": null, "ports": [{"name": null}]}, "status": {"replicas": 1},
        });
        Child::read(child.to_string().as_bytes(), home)
    }

    #[test]
    fn a_child_loses_what_cannot_be_applied_and_joins_its_owner() {
        let child = read(json!({"name": "a", "uid": "1", "resourceVersion": "2"}), "shop").unwrap();
        let expected = json!({
            "apiVersion": "apps/v1", "kind": "Deployment",
            "metadata": {"name": "a", "namespace": "shop"}, "spec": {"ports": [{}]},
        });
        assert_eq!((&*child.group, &*child.namespace, child.object), ("apps", "shop", expected));
    }

    #[test]
    fn only_a_cluster_scoped_owner_has_children_elsewhere() {
        let elsewhere = json!({"name": "a", "namespace": "bank"});
        assert_eq!(read(elsewhere.clone(), "").unwrap().namespace, "bank");
        assert!(read(elsewhere, "shop").unwrap_err().contains("must be in its owner's, shop"));
        assert_eq!(read(json!({}), "shop").unwrap_err(), "it has no metadata.name");
    }
}
