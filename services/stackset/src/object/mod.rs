//! Cluster objects as JSON, so that one piece of code serves every kind.

mod authorship;
mod kind;

use std::collections::HashMap;

use k8s_openapi::api::core::v1::ObjectReference;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};

pub use self::{authorship::Authorship, kind::Kind};
use crate::api::{Strings, keys};

// The maps of strings that the controller shares with other writers, as JSON pointers.
pub const LABELS: &str = "/metadata/labels";
pub const ANNOTATIONS: &str = "/metadata/annotations";
pub const POD_LABELS: &str = "/spec/template/metadata/labels";
pub const POD_ANNOTATIONS: &str = "/spec/template/metadata/annotations";
pub const SHARED_MAPS: [&str; 4] = [LABELS, ANNOTATIONS, POD_LABELS, POD_ANNOTATIONS];

/// An object as the API server last showed it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Object {
    /// Everything but `managedFields`.
    pub json: Value,
    pub authorship: Authorship,
}

/// One of an object's ownerReferences.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Owner {
    pub kind: String,
    pub name: String,
    pub uid: String,
}

/// One request that changes an object.
#[derive(Debug, Clone, PartialEq)]
pub enum Write {
    Create(Value),
    /// Fails if the resourceVersion in it is no longer the newest.
    Replace(Value),
    /// A merge patch, which carries a resourceVersion for the same reason.
    Patch(Value),
    /// Like `Replace`, for the status.
    Status(Value),
    Delete {
        uid: String,
    },
}

impl Object {
    /// Takes an object as the API server sends it. Items of a list come without their kind.
    pub fn new(kind: Kind, mut json: Value) -> Self {
        let metadata = json.get_mut("metadata").and_then(Value::as_object_mut);
        let managers = metadata.and_then(|metadata| metadata.shift_remove("managedFields"));
        put(&mut json, "/apiVersion", kind.resource().api_version);
        put(&mut json, "/kind", kind.name());
        Self { json, authorship: Authorship::read(&managers.unwrap_or_default()) }
    }

    /// The value at a JSON pointer, or null.
    pub fn at(&self, pointer: &str) -> &Value {
        at(&self.json, pointer)
    }

    pub fn text(&self, pointer: &str) -> &str {
        self.at(pointer).as_str().unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.text("/metadata/name")
    }

    pub fn namespace(&self) -> &str {
        self.text("/metadata/namespace")
    }

    pub fn uid(&self) -> &str {
        self.text("/metadata/uid")
    }

    pub fn version(&self) -> &str {
        self.text("/metadata/resourceVersion")
    }

    pub fn is_terminating(&self) -> bool {
        !self.at("/metadata/deletionTimestamp").is_null()
    }

    /// One label or annotation.
    pub fn entry(&self, map: &str, key: &str) -> Option<&str> {
        self.at(map).get(key)?.as_str()
    }

    pub fn strings(&self, map: &str) -> Strings {
        strings(self.at(map))
    }

    pub fn owners(&self) -> Vec<Owner> {
        let text = |owner: &Value, field| at(owner, field).as_str().unwrap_or_default().to_owned();
        let owner = |owner| Owner {
            kind: text(owner, "/kind"),
            name: text(owner, "/name"),
            uid: text(owner, "/uid"),
        };
        items(self.at("/metadata/ownerReferences")).iter().map(owner).collect()
    }

    pub fn is_owned_by(&self, uid: &str) -> bool {
        items(self.at("/metadata/ownerReferences")).iter().any(|owner| at(owner, "/uid") == uid)
    }

    /// Says who holds an object that is in the way.
    pub fn held_by_another(&self) -> String {
        let (kind, name) = (self.text("/kind"), self.name());
        match self.owners().first() {
            Some(Owner { kind: owner, name: owner_name, uid }) => {
                format!(
                    "{kind} {name} is already owned by {owner} {owner_name} (UID {uid}); delete it or use another name"
                )
            }
            None => format!(
                "{kind} {name} already exists and has no owner; delete it or use another name"
            ),
        }
    }

    pub fn reference(&self) -> ObjectReference {
        ObjectReference {
            api_version: Some(self.text("/apiVersion").to_owned()),
            kind: Some(self.text("/kind").to_owned()),
            namespace: Some(self.namespace().to_owned()),
            name: Some(self.name().to_owned()),
            uid: Some(self.uid().to_owned()),
            ..Default::default()
        }
    }

    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, String> {
        serde_path_to_error::deserialize(&self.json)
            .map_err(|error| format!("cannot read {} {}: {error}", self.text("/kind"), self.name()))
    }

    /// A merge patch that applies only to this version of the object.
    pub fn patch(&self, mut changes: Value) -> Write {
        put(&mut changes, "/metadata/resourceVersion", self.version());
        Write::Patch(changes)
    }
}

/// The objects of one namespace that a StackSet's Stacks have, want or refer to.
#[derive(Debug, Default)]
pub struct Observed(HashMap<(Kind, String), Object>);

impl Observed {
    pub fn get(&self, kind: Kind, name: &str) -> Option<&Object> {
        self.0.get(&(kind, name.to_owned()))
    }

    pub fn set(&mut self, kind: Kind, name: &str, object: Option<Object>) {
        match object {
            Some(object) => self.0.insert((kind, name.to_owned()), object),
            None => self.0.remove(&(kind, name.to_owned())),
        };
    }
}

/// The ownerReferences of something that a StackSet or Stack owns.
pub fn owned_by(kind: Kind, name: &str, uid: &str) -> Value {
    json!([{"apiVersion": keys::API_VERSION, "kind": kind.name(), "name": name, "uid": uid}])
}

/// The value at a JSON pointer, or null.
pub fn at<'a>(json: &'a Value, pointer: &str) -> &'a Value {
    pointer
        .split('/')
        .skip(1)
        .try_fold(json, |value, field| value.get(field))
        .unwrap_or(&Value::Null)
}

/// The items of a list. Anything else has none.
pub fn items(json: &Value) -> &[Value] {
    json.as_array().map_or(&[], Vec::as_slice)
}

pub fn strings(json: &Value) -> Strings {
    let entries = json.as_object().into_iter().flatten();
    entries.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned()))).collect()
}

/// Sets the field at a JSON pointer, making the objects above it. Null removes the field.
pub fn put(json: &mut Value, pointer: &str, value: impl Into<Value>) {
    let value = value.into();
    let Some((parents, field)) = pointer.rsplit_once('/') else { return };
    if value.is_null() {
        json.pointer_mut(parents)
            .and_then(Value::as_object_mut)
            .map(|parent| parent.shift_remove(field));
        return;
    }
    let mut parent = json;
    for name in parents.split('/').skip(1).chain([field]) {
        if !parent.is_object() {
            *parent = Value::Object(Map::new());
        }
        parent = &mut parent[name];
    }
    *parent = value;
}
