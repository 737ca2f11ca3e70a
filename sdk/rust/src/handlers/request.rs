//! An admission request, as a callback reads it.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use k8s_openapi::api::authentication::v1::UserInfo;
use postern_core::{Grounds, Operation, Phase, Review};
use serde_json::Value;

use super::{Decoded, Version, decode_node};
use crate::{Context, Object, Result};

/// What the engine hands to a binding of any type.
pub(crate) struct Admission {
    pub(crate) phase: Phase,
    pub(crate) review: Arc<Review>,
    /// With earlier mutations made.
    pub(crate) object: Version,
    pub(crate) context: Context,
}

/// A request to admit a `K`. It also offers all that a [`Context`] does.
pub struct Request<K> {
    pub(super) object: Box<K>,
    pub(super) admission: Admission,
    has_read_object: AtomicBool,
    /// The user or the old object.
    has_read_more: AtomicBool,
}

impl<K: Object> Request<K> {
    pub(crate) fn new(admission: Admission, decoded: &Decoded) -> Result<Self> {
        let object = decoded.take().map_or_else(|| admission.object.decode().map(Box::new), Ok)?;
        Ok(Self { object, admission, has_read_object: false.into(), has_read_more: false.into() })
    }

    /// Leaves the object for the next binding.
    pub(crate) fn finish(self, decoded: &Decoded) {
        decoded.put(self.object, false);
    }

    /// What a verdict on it rests on, by what has been read.
    pub(crate) fn grounds(&self) -> Grounds {
        match [&self.has_read_object, &self.has_read_more].map(|it| it.load(Ordering::Relaxed)) {
            [true, false] => Grounds::Object,
            _ => Grounds::Request,
        }
    }

    /// The review, for what lies beyond its object.
    fn read_more(&self) -> &Review {
        self.has_read_more.store(true, Ordering::Relaxed);
        &self.admission.review
    }

    /// The new object, with earlier mutations made. On DELETE, the one that is being deleted.
    pub fn object(&self) -> &K {
        self.has_read_object.store(true, Ordering::Relaxed);
        &self.object
    }

    /// The stored object, on UPDATE and DELETE. It fails if that does not fit `K`.
    pub fn old_object(&self) -> Result<Option<K>> {
        self.read_more().old_object().map(decode_node).transpose()
    }

    /// The pass of admission.
    pub fn phase(&self) -> Phase {
        self.admission.phase
    }

    /// What is being done to the object.
    pub fn operation(&self) -> Operation {
        self.admission.review.operation()
    }

    /// The object's name. A mutator sees none under `generateName`.
    pub fn name(&self) -> Option<&str> {
        self.admission.review.subject().name
    }

    /// The object's namespace. A Namespace counts as being in itself.
    pub fn namespace(&self) -> Option<&str> {
        self.admission.review.subject().namespace
    }

    /// Such as `scale`, or `None` for the object itself.
    pub fn subresource(&self) -> Option<&str> {
        Some(self.admission.review.subject().subresource).filter(|name| !name.is_empty())
    }

    /// Who made the request.
    pub fn user(&self) -> UserInfo {
        let user = self.read_more().request().get("userInfo");
        user.and_then(|user| serde_json::from_value(user.to_value()).ok()).unwrap_or_default()
    }

    /// The whole AdmissionRequest as the API server sent it, with the fields that `K` does not know.
    pub fn raw(&self) -> Value {
        self.read_more().request().to_value()
    }

    /// The value of one of the object's labels.
    pub fn label(&self, key: &str) -> Option<&str> {
        self.object().meta().labels.as_ref()?.get(key).map(String::as_str)
    }

    /// Whether the object has this label, with any value.
    pub fn has_label(&self, key: &str) -> bool {
        self.label(key).is_some()
    }

    /// The value of one of the object's annotations.
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.object().meta().annotations.as_ref()?.get(key).map(String::as_str)
    }

    /// Whether the object has this annotation, with any value.
    pub fn has_annotation(&self, key: &str) -> bool {
        self.annotation(key).is_some()
    }
}

impl<K> Deref for Request<K> {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.admission.context
    }
}
