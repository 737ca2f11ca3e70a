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
    },
    /// The binding does not apply, for this reason.
    Skipped(String),
    /// The exception of this name applies.
    Exempt(String),
    /// The handler failed, for this cause. It may quote the object.
    Failed(String),
}

impl Handled {
    /// Success, with nothing more to ask.
    pub const DONE: Self = Self::Done { again_after: None, generated: Vec::new() };

    /// The word used in spans and metrics.
    pub fn as_str(&self) -> &'static str {
        match self {
            Self::Done { .. } => "done",
            Self::Skipped(_) => "skipped",
            Self::Exempt(_) => "exempt",
            Self::Failed(_) => "failed",
        }
    }
}
