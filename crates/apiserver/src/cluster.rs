//! The stored objects that the API server reads while it admits another.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use crate::custom::Version;
use crate::decode;
use crate::json::{kind_of, split_version, text};

const DEFINITION: &str = "CustomResourceDefinition";

/// The group, version and name of each kind whose objects change what the API server does to others.
pub const READS: [(&str, &str, &str); 7] = [
    ("", "v1", "LimitRange"),
    ("", "v1", "ServiceAccount"),
    ("apiextensions.k8s.io", "v1", DEFINITION),
    ("networking.k8s.io", "v1", "IngressClass"),
    ("node.k8s.io", "v1", "RuntimeClass"),
    ("scheduling.k8s.io", "v1", "PriorityClass"),
    ("storage.k8s.io", "v1", "StorageClass"),
];

/// A kind, a namespace and a name. A definition goes by the group and the kind that it defines.
type Key = (&'static str, String, String);

#[derive(Clone, Default)]
pub struct Cluster(BTreeMap<Key, Arc<Value>>);

impl Cluster {
    pub fn insert(&mut self, object: &Value) {
        let Some(key) = key_of(object) else { return };
        let mut object = object.clone();
        // A definition can be large, and none of its own defaults matters here.
        if key.0 != DEFINITION {
            decode::object(&mut object);
        }
        self.0.insert(key, Arc::new(object));
    }

    pub fn remove(&mut self, object: &Value) {
        key_of(object).map(|key| self.0.remove(&key));
    }

    pub fn get(&self, kind: &'static str, namespace: &str, name: &str) -> Option<&Value> {
        self.0.get(&(kind, namespace.to_owned(), name.to_owned())).map(Arc::as_ref)
    }

    /// In the order of their names.
    pub fn list<'a>(
        &'a self,
        kind: &'static str,
        namespace: &'a str,
    ) -> impl Iterator<Item = &'a Value> {
        let rest = self.0.range((kind, namespace.to_owned(), String::new())..);
        rest.take_while(move |(key, _)| key.0 == kind && key.1 == namespace).map(|it| &**it.1)
    }

    pub fn custom(&self, api_version: &str, kind: &str) -> Option<Version<'_>> {
        Version::of(self.get(DEFINITION, split_version(api_version).0, kind)?, api_version)
    }

    pub fn custom_of(&self, object: &Value) -> Option<Version<'_>> {
        self.custom(text(&object["apiVersion"]), text(&object["kind"]))
    }
}

fn key_of(object: &Value) -> Option<Key> {
    let (group, _, kind) = *READS.iter().find(|it| (it.0, it.2) == kind_of(object))?;
    let (metadata, spec) = (&object["metadata"], &object["spec"]);
    let (scope, name) = match (kind, group) {
        (DEFINITION, _) => (text(&spec["group"]), &spec["names"]["kind"]),
        (_, "") => (metadata["namespace"].as_str().unwrap_or("default"), &metadata["name"]),
        _ => ("", &metadata["name"]),
    };
    Some((kind, scope.to_owned(), text(name).to_owned()))
}
