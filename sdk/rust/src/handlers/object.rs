//! The Rust types that stand for Kubernetes objects.

use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;

use postern_json::Node;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::deserializer::InPlace;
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

/// The same for a parsed object. Only one that does not fit at once takes the slow way, which keeps
/// track of the field.
pub(crate) fn decode_node<K: DeserializeOwned>(object: Node<'_>) -> Result<K> {
    K::deserialize(InPlace(object)).or_else(|_| decode(&object.to_value()))
}

/// One object in each type that a call's bindings have read it as. A binding takes it out while it
/// runs, so a mutation that fails leaves nothing half changed in here. Clones share it.
#[derive(Clone, Default)]
pub(crate) struct Decoded(Rc<RefCell<Vec<Box<dyn Any>>>>);

impl Decoded {
    pub(super) fn take<K: Object>(&self) -> Option<Box<K>> {
        let mut all = self.0.borrow_mut();
        let at = all.iter().position(|object| object.is::<K>())?;
        all.swap_remove(at).downcast().ok()
    }

    /// If it `has_changed`, the other types are out of date.
    pub(super) fn put<K: Object>(&self, object: Box<K>, has_changed: bool) {
        let mut all = self.0.borrow_mut();
        all.retain(|_| !has_changed);
        all.push(object);
    }
}
