//! The Rust types that stand for Kubernetes objects.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Result;

/// A type of k8s-openapi, one that derives kube's `CustomResource`, or [`crate::DynamicObject`].
pub trait Object: kube::Resource + Serialize + DeserializeOwned + 'static {}

impl<K: kube::Resource + Serialize + DeserializeOwned + 'static> Object for K {}

/// Reads `object` as a `K`. The error names the field, and never quotes a Secret.
pub(crate) fn decode<K: DeserializeOwned>(object: &Value) -> Result<K> {
    serde_path_to_error::deserialize(object).map_err(|error| {
        let misfit = format!("the object does not fit its Rust type at {}", error.path());
        if object["kind"] == "Secret" { misfit } else { format!("{misfit}: {}", error.inner()) }
            .into()
    })
}
