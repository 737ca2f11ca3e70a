use std::time::Duration;

use bytes::Bytes;

/// What came of a delivery to a watching, reconciling or finalizing binding, or of a scheduled run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Handled {
    /// The handler succeeded.
    Done {
        /// Deliver the object again after this long, unless it changes first.
        again_after: Option<Duration>,
        /// From a binding that generates: in JSON, the objects that should exist.
        generated: Vec<Bytes>,
        /// Objects to reconcile because of this one.
        enqueue: Vec<Enqueue>,
    },
    /// The binding does not apply, for this reason.
    Skipped(String),
    /// The exception of this name applies.
    Exempt(String),
    /// The handler failed, for this cause. It may quote the object.
    Failed(String),
    /// The same, and trying again would not help.
    FailedPermanently(String),
}

/// An object that is to be delivered again.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Enqueue {
    /// `CAPABILITY/BINDING`: a reconciling binding of the same backend.
    pub binding: String,
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    /// The object's name.
    pub name: String,
}

impl Handled {
    /// Success, with nothing more to ask.
    pub const DONE: Self = Self::done(None);

    /// Success. The object is to be delivered again after this long, if a time is given.
    pub const fn done(again_after: Option<Duration>) -> Self {
        Self::Done { again_after, generated: Vec::new(), enqueue: Vec::new() }
    }

    /// Its cause, if it is a failure of either kind.
    pub fn failure(&self) -> Option<&str> {
        match self {
            Self::Failed(cause) | Self::FailedPermanently(cause) => Some(cause),
            _ => None,
        }
    }

    /// The word used in spans and metrics.
    pub fn as_str(&self) -> &'static str {
        match self {
            Self::Done { .. } => "done",
            Self::Skipped(_) => "skipped",
            Self::Exempt(_) => "exempt",
            Self::Failed(_) | Self::FailedPermanently(_) => "failed",
        }
    }
}
