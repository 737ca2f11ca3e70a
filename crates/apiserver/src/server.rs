//! The stops of a write in the API server.

use serde_json::Value;

use crate::cluster::Cluster;
use crate::json::{at, fill, set, take};
use crate::{Forbidden, Unconverted, convert, decode, plugins, rebase, strategy};

/// The fields of `metadata` that a client cannot set on a new object.
const SYSTEM_FIELDS: [&str; 5] =
    ["uid", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "selfLink"];

/// An API server with its default features and plugins, and the objects that it has been told of.
#[derive(Clone, Default)]
pub struct ApiServer {
    cluster: Cluster,
}

/// A creation or an update, apart from its new object.
#[derive(Clone, Copy)]
pub struct Write<'a> {
    /// The stored object, on an update.
    pub old: Option<&'a Value>,
    /// Empty for the object itself.
    pub subresource: &'a str,
    /// The request's `userInfo`.
    pub user: &'a Value,
    /// The object as the client sent it, unless a mutator has changed it since.
    pub unpatched: Option<&'a Value>,
}

impl ApiServer {
    /// Takes `object` to be stored, if its kind is among [`READS`](crate::READS).
    pub fn remember(&mut self, object: &Value) {
        self.cluster.insert(object);
    }

    /// Takes `object` to be deleted.
    pub fn forget(&mut self, object: &Value) {
        self.cluster.remove(object);
    }

    /// Reads an object as a client sent it. Returns the paths that a definition has pruned.
    pub fn decode(&self, object: &mut Value) -> Vec<String> {
        let pruned = self.cluster.custom_of(object).map(|version| version.prune(object));
        decode::metadata(object);
        self.decode_patched(object);
        pruned.unwrap_or_default()
    }

    /// Reads an object after a mutator's patch. A custom one is not pruned until it is stored.
    pub fn decode_patched(&self, object: &mut Value) {
        if !decode::object(object)
            && let Some(version) = self.cluster.custom_of(object)
        {
            version.fill_defaults(object);
        }
    }

    /// Like [`Self::decode_patched`], but what is as it was in `original` stays so. That may be
    /// from another release, with other defaults.
    pub fn decode_changes(&self, original: &Value, patched: &Value) -> Value {
        let [before, after] = [original, patched].map(|object| {
            let mut object = object.clone();
            self.decode_patched(&mut object);
            object
        });
        rebase(original, &before, &after)
    }

    /// Runs the admission plugins on a decoded object: before mutators, and again if one changed it.
    pub fn admit(&self, object: &mut Value, write: &Write<'_>) -> Result<(), Forbidden> {
        if write.old.is_none() && write.subresource.is_empty() {
            SYSTEM_FIELDS.iter().for_each(|field| drop(take(object, &["metadata", field])));
        }
        plugins::run(object, write, &self.cluster)
    }

    /// Makes a mutated object, which must have its name by now, into what validators get.
    pub fn prepare(&self, object: &mut Value, write: &Write<'_>) {
        strategy::prepare(object, write, &self.cluster);
    }

    /// A manifest as it would be once it is created. It keeps the state that it gives itself, such
    /// as its status. One that has a `uid` has been created already.
    pub fn stored(&self, written: &Value, user: &Value) -> Value {
        let mut decoded = written.clone();
        self.decode(&mut decoded);
        if decoded["metadata"].get("uid").is_some() {
            return decoded;
        }
        let (mut object, decoded) = (decoded.clone(), &decoded);
        let write = Write { old: None, subresource: "", user, unpatched: Some(written) };
        // It is said to be stored, so no plugin has refused it.
        _ = self.admit(&mut object, &write);
        self.prepare(&mut object, &write);
        fill(&mut object, &["metadata", "resourceVersion"], "1");
        let status = decoded["status"].as_object().into_iter().flatten();
        let status = status.map(|(field, _)| ["status", field.as_str()]);
        let metadata = SYSTEM_FIELDS.iter().chain(&["generation"]).map(|field| ["metadata", field]);
        for path in metadata.chain(status).filter(|path| !at(decoded, path).is_null()) {
            set(&mut object, &path, at(decoded, &path).clone());
        }
        self.decode_patched(&mut object);
        object
    }

    /// A decoded object in another `api_version` of its kind.
    pub fn convert(&self, object: &Value, api_version: &str) -> Result<Value, Unconverted> {
        convert::convert(object, api_version, &self.cluster)
    }
}
