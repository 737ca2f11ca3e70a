//! A cached object: its JSON, and the few fields that identify it.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use indexmap::IndexMap;
use k8s_openapi::api::core::v1::ObjectReference;
use postern_core::controller_of;
use postern_json::{Document, Node};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Resource;
use super::authorship::StatusWrite;

/// Names an object among those of its kind.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Key {
    /// Empty for a cluster-scoped object.
    pub namespace: Arc<str>,
    /// Its name.
    pub name: Arc<str>,
}

impl Key {
    /// The key of `name` in `namespace`.
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.namespace.is_empty() {
            f.write_str(&self.name)
        } else {
            write!(f, "{}/{}", self.namespace, self.name)
        }
    }
}

/// One state of an object.
pub struct Object {
    /// Its namespace and name.
    pub key: Key,
    /// Its `metadata.uid`.
    pub uid: Arc<str>,
    /// Its `metadata.resourceVersion`.
    pub version: Box<str>,
    /// Whether it has a deletion timestamp.
    pub terminating: bool,
    /// The object, with `apiVersion` and `kind`, and without `metadata.managedFields`, which are
    /// about half of a Pod.
    pub json: Bytes,
    /// Where its metadata ends in `json`.
    head_end: usize,
    /// Set if a watch showed that one write, of the status alone, made this state.
    pub(super) status_write: Option<Box<StatusWrite>>,
}

/// Members are split off but not parsed, so no depth or content of theirs can fail.
pub(super) type Members<'a> = IndexMap<String, &'a RawValue>;

impl Object {
    /// Compacts an object as the API server sent it. The error never quotes it.
    pub fn read(resource: &Resource, json: &str) -> Result<Self, &'static str> {
        let members: Members<'_> =
            serde_json::from_str(json).map_err(|_| "it is not a JSON object")?;
        let metadata = members.get("metadata").and_then(|raw| serde_json::from_str(raw.get()).ok());
        let metadata: Members<'_> = metadata.ok_or("it has no metadata")?;
        let text = |field| {
            metadata.get(field).and_then(|raw| serde_json::from_str::<String>(raw.get()).ok())
        };
        let name = text("name").filter(|name| !name.is_empty()).ok_or("it has no name")?;

        let mut compact = String::with_capacity(json.len() + 128);
        compact.push_str(&format!(
            r#"{{"apiVersion":{},"kind":{},"metadata":{{"name":{}"#,
            quoted(&resource.api_version()),
            quoted(&resource.kind),
            quoted(&name)
        ));
        append(&mut compact, &metadata, &["name", "managedFields"]);
        compact.push('}');
        let head_end = compact.len();
        append(&mut compact, &members, &["apiVersion", "kind", "metadata"]);
        compact.push('}');
        Ok(Self {
            key: Key::new(&text("namespace").unwrap_or_default(), &name),
            uid: text("uid").unwrap_or_default().into(),
            version: text("resourceVersion").unwrap_or_default().into(),
            terminating: text("deletionTimestamp").is_some(),
            // A copy, so that no spare capacity stays in the cache.
            json: Bytes::copy_from_slice(compact.as_bytes()),
            head_end,
            status_write: None,
        })
    }

    /// Its `apiVersion`, `kind` and `metadata` alone, which is all that filters read.
    pub fn head(&self) -> Result<Document, postern_json::Error> {
        Document::parse([self.json.get(..self.head_end).unwrap_or_default(), b"}"].concat().into())
    }

    /// Its `metadata.generation`, if its kind has one.
    pub fn generation(&self) -> Option<i64> {
        self.head().ok()?.root().at(&["metadata", "generation"])?.to_value().as_i64()
    }

    /// The owner reference of what controls it.
    pub(crate) fn controller(&self) -> Option<Value> {
        controller_of(self.head().ok()?.root()).map(Node::to_value)
    }

    /// Only what identifies it and its controller, if it has one.
    pub(super) fn stub(&self, resource: &Resource) -> Option<Self> {
        let metadata = json!({
            "name": self.key.name, "namespace": self.key.namespace, "uid": self.uid,
            "resourceVersion": self.version, "ownerReferences": [self.controller()?],
        });
        Self::read(resource, &json!({"metadata": metadata}).to_string()).ok()
    }

    /// How an Event names it.
    pub fn reference(&self, resource: &Resource) -> ObjectReference {
        ObjectReference {
            api_version: Some(resource.api_version()),
            kind: Some(resource.kind.clone()),
            namespace: Some(self.key.namespace.to_string()).filter(|name| !name.is_empty()),
            name: Some(self.key.name.to_string()),
            uid: Some(self.uid.to_string()),
            ..ObjectReference::default()
        }
    }
}

/// Shows no content, because it may be a Secret's.
impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.key, self.version)
    }
}

fn append(json: &mut String, members: &Members<'_>, except: &[&str]) {
    for (key, value) in members.iter().filter(|(key, _)| !except.contains(&key.as_str())) {
        json.extend([",", &quoted(key), ":", value.get()]);
    }
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
