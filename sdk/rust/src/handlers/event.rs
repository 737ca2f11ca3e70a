//! What the watcher delivers: objects, and runs of a schedule.

use std::ops::Deref;
use std::time::Duration;

use jiff::Timestamp;
use postern_core::{Handled, Operation};
use postern_json::Document;

use super::decode;
use crate::{Context, Object, Result};

/// What the engine hands to a binding of any type.
pub(crate) struct Delivered {
    pub(crate) operation: Operation,
    pub(crate) object: bytes::Bytes,
    pub(crate) failures: u32,
    pub(crate) context: Context,
}

/// News of a `K`, which may come more than once. It also offers all that a [`Context`] does.
pub struct Event<K> {
    object: K,
    delivered: Delivered,
}

impl<K: Object> Event<K> {
    pub(crate) fn new(delivered: Delivered) -> Result<Self> {
        let object = Document::parse(delivered.object.clone())?.root().to_value();
        Ok(Self { object: decode(&object)?, delivered })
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
