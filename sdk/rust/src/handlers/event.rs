//! What the watcher delivers: objects, and runs of a schedule.

use std::error::Error;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use jiff::Timestamp;
use postern_core::{Binding, Enqueue, Handled, Operation};
use postern_json::Document;

use super::decode_node;
use crate::{Context, Object, Result};

/// What the engine hands to a binding of any type.
#[derive(Clone)]
pub(crate) struct Delivered {
    pub(crate) id: Arc<str>,
    pub(crate) binding: Arc<Binding>,
    pub(crate) operation: Operation,
    pub(crate) object: Bytes,
    pub(crate) old_object: Option<Bytes>,
    pub(crate) failures: u32,
    pub(crate) context: Context,
}

/// News of a `K`, which may come more than once. It also offers all that a [`Context`] does.
pub struct Event<K> {
    object: K,
    pub(super) sent: Document,
    pub(super) delivered: Delivered,
}

impl<K: Object> Event<K> {
    pub(crate) fn new(delivered: Delivered) -> Result<Self> {
        let sent = Document::parse(delivered.object.clone())?;
        Ok(Self { object: decode_node(sent.root())?, sent, delivered })
    }

    /// With an update, the object before it. There is none if only a child or a related object has
    /// changed, or if the watcher never saw the earlier state. It fails if that does not fit `K`.
    pub fn old_object(&self) -> Result<Option<K>> {
        let old = self.delivered.old_object.clone().map(Document::parse).transpose()?;
        old.map(|old| decode_node(old.root())).transpose()
    }

    /// The object. After a deletion, its last known state.
    pub fn object(&self) -> &K {
        &self.object
    }

    /// What happened. An object that exists when the watch starts arrives as a creation, and one to
    /// finalize as a deletion.
    pub fn operation(&self) -> Operation {
        self.delivered.operation
    }

    /// How many times in a row this binding has failed on this object.
    pub fn failures(&self) -> u32 {
        self.delivered.failures
    }
}

impl<K> Deref for Event<K> {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.delivered.context
    }
}

/// What is to follow a reconcile or a finalize that succeeded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    /// Nothing, until the object changes. After a finalize, the finalizer may go.
    Done,
    /// Run again after this long, unless the object changes first. The finalizer stays meanwhile.
    AgainAfter(Duration),
}

impl From<Next> for Handled {
    fn from(next: Next) -> Self {
        let again_after = match next {
            Next::Done => None,
            // The protocol counts milliseconds, and zero means never.
            Next::AgainAfter(wait) => Some(wait.max(Duration::from_millis(1))),
        };
        Self::done(again_after)
    }
}

/// An error that trying again would not mend. The watcher records it as an Event, and delivers the
/// object again only when something wakes the binding. A finalizer stays.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct PermanentError(String);

impl PermanentError {
    /// With this text.
    pub fn new(cause: impl std::fmt::Display) -> Self {
        Self(cause.to_string())
    }

    /// Answers with a permanent failure if `error` is one of these, or was caused by one.
    pub(crate) fn catch(error: crate::Error) -> Result<Handled> {
        let first: &(dyn Error + 'static) = &*error;
        if std::iter::successors(Some(first), |it| (*it).source()).any(|it| it.is::<Self>()) {
            return Ok(Handled::FailedPermanently(postern_runtime::causes(&*error)));
        }
        Err(error)
    }
}

/// Names an object to reconcile.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ObjectKey {
    /// `None` for a cluster-scoped object.
    pub namespace: Option<String>,
    /// The object's name.
    pub name: String,
}

impl ObjectKey {
    /// The object of this name, in this namespace.
    pub fn new(namespace: Option<&str>, name: impl Into<String>) -> Self {
        Self { namespace: namespace.map(Into::into), name: name.into() }
    }

    /// This object.
    pub fn of(object: &impl kube::Resource) -> Self {
        let metadata = object.meta();
        Self::new(metadata.namespace.as_deref(), metadata.name.clone().unwrap_or_default())
    }

    /// The engine fills in the binding.
    pub(crate) fn into_enqueue(self) -> Enqueue {
        let namespace = self.namespace.unwrap_or_default();
        Enqueue { binding: String::new(), namespace, name: self.name }
    }
}

/// One run of a schedule. It also offers all that a [`Context`] does.
pub struct Run {
    pub(crate) due: Timestamp,
    pub(crate) number: u64,
    pub(crate) context: Context,
}

impl Run {
    /// When this run was due.
    pub fn due(&self) -> Timestamp {
        self.due
    }

    /// Counts the schedule's runs, from 1.
    pub fn number(&self) -> u64 {
        self.number
    }
}

impl Deref for Run {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}
