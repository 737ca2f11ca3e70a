//! A record as a StoreEntry object. This is stored data: change it only under a new format number.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::store::model::{Id, Record, Stored};
use crate::store::storage::Write;

const FORMAT: u64 = 1;
const CAPABILITY_LABEL: &str = "postern.dev/capability-hash";

/// The CustomResourceDefinition of StoreEntry.
pub fn store_definition() -> Value {
    let text = |description: &str| json!({"type": "string", "description": description});
    let column = |name, kind, path| json!({"name": name, "type": kind, "jsonPath": path});
    // Nothing has a pattern, since the API server would quote a value that broke it.
    let spec = json!({
        "type": "object",
        "x-kubernetes-preserve-unknown-fields": true,
        "properties": {
            "format": {"type": "integer", "description": "The version of this layout."},
            "capability": text("The capability that owns the key."),
            "key": text("The key."),
            "value": text("The value: UTF-8, in base64."),
            "expires": text("When the key goes, in RFC 3339."),
            "writes": text("Random marks of the last writes, by which a writer knows its own."),
        },
    });
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "storeentries.postern.dev"},
        "spec": {
            "group": "postern.dev",
            "scope": "Namespaced",
            "names": {
                "kind": "StoreEntry",
                "listKind": "StoreEntryList",
                "plural": "storeentries",
                "singular": "storeentry",
            },
            "versions": [{
                "name": "v1",
                "served": true,
                "storage": true,
                "additionalPrinterColumns": [
                    column("Capability", "string", ".spec.capability"),
                    column("Key", "string", ".spec.key"),
                    column("Expires", "string", ".spec.expires"),
                    column("Age", "date", ".metadata.creationTimestamp"),
                ],
                "schema": {"openAPIV3Schema": {
                    "type": "object",
                    "description": "One key of Postern's store. Change it with `postern store`.",
                    "properties": {"spec": spec},
                }},
            }],
        },
    })
}

/// The object's name. The length keeps the capability apart from the key.
pub(super) fn name_of(id: &Id) -> String {
    hash(&format!("{}:{}{}", id.capability.len(), id.capability, id.key))
}

/// The label selector for a capability's objects.
pub(super) fn selector_of(capability: &str) -> String {
    format!("{CAPABILITY_LABEL}={}", hash(capability))
}

/// 160 bits, which fit a label's value.
fn hash(text: &str) -> String {
    hex::encode(Sha256::digest(text).into_iter().take(20).collect::<Vec<u8>>())
}

pub(super) fn encode(write: &Write, record: &Record) -> Vec<u8> {
    let stamps: Vec<_> = write.stamps.iter().map(|stamp| format!("{stamp:x}")).collect();
    let expires =
        record.expires.and_then(|at| Timestamp::from_millisecond(at.try_into().ok()?).ok());
    let mut object = json!({
        "apiVersion": "postern.dev/v1",
        "kind": "StoreEntry",
        "metadata": {
            "name": name_of(&write.id),
            "resourceVersion": write.expected.map(|version| version.to_string()),
            "labels": {CAPABILITY_LABEL: hash(&write.id.capability)},
        },
        "spec": {
            "format": FORMAT,
            "capability": write.id.capability,
            "key": write.id.key,
            "value": BASE64.encode(&*record.value),
            "writes": stamps.join(" "),
        },
    });
    if let Some(expires) = expires {
        object["spec"]["expires"] = json!(expires);
    }
    serde_json::to_vec(&object).unwrap_or_default()
}

/// An object as the API server sent it. Its spec is read apart, so that a bad one harms no other.
#[derive(Deserialize)]
pub(super) struct Object {
    pub metadata: Metadata,
    spec: Option<Box<RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Metadata {
    pub name: String,
    resource_version: String,
    deletion_timestamp: Option<String>,
    labels: Labels,
    /// On a list.
    pub r#continue: String,
}

#[derive(Default, Deserialize)]
struct Labels {
    #[serde(rename = "postern.dev/capability-hash")]
    capability: Option<String>,
}

#[derive(Deserialize)]
struct Header {
    format: u64,
}

#[derive(Deserialize)]
struct Spec {
    capability: String,
    key: String,
    value: String,
    expires: Option<Timestamp>,
    #[serde(default)]
    writes: String,
}

impl Metadata {
    /// Kubernetes numbers the versions of custom resources in order.
    pub fn version(&self) -> u64 {
        self.resource_version.parse().unwrap_or(0)
    }
}

impl Object {
    /// Why it cannot be read never quotes it.
    pub fn decode(&self) -> Result<(Id, Stored), String> {
        let text = self.spec.as_ref().ok_or("it has no spec")?.get();
        let Header { format } = serde_json::from_str(text).map_err(|_| "it has no format")?;
        if format != FORMAT {
            return Err(format!("it has format {format}, and this Postern knows only {FORMAT}"));
        }
        let spec: Spec = serde_json::from_str(text).map_err(|_| "a field is missing or wrong")?;
        let value = BASE64.decode(&spec.value).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        let value = value.ok_or("its value is not UTF-8 in base64")?;
        let id = Id::new(&spec.capability, &spec.key);
        if self.metadata.name != name_of(&id)
            || self.metadata.labels.capability != Some(hash(&id.capability))
        {
            return Err("its name or label does not fit its capability and key".into());
        }
        // A write would be acknowledged, and then deleted.
        if self.metadata.deletion_timestamp.is_some() {
            return Err("it is being deleted, and a finalizer holds it".into());
        }
        let expires = spec.expires.map(|at| at.as_millisecond().try_into().unwrap_or(0));
        let stamps = spec.writes.split(' ').filter_map(|it| u64::from_str_radix(it, 16).ok());
        let record = Record { value: value.into(), expires };
        Ok((id, Stored { record, version: self.metadata.version(), stamps: stamps.collect() }))
    }
}
