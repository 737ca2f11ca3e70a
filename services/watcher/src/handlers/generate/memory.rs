//! What is remembered of one origin between its jobs. Losing it costs a write that changes nothing.

use std::collections::HashMap;
use std::sync::Arc;

use postern_runtime::Damper;
use tokio::time::Instant;

use super::Desired;
use crate::watches::Key;

#[derive(Default)]
pub(crate) struct Memory {
    pub(super) written: HashMap<Key, Written>,
    pub(crate) answer: Option<Answer>,
    /// What a rule that is not enforced was last said to be about to write.
    pub(super) announced: Vec<String>,
}

pub(super) struct Written {
    pub(super) uid: Arc<str>,
    /// Hashes of what was asked for, and of the fields as the API server then filled them in.
    pub(super) asked: u64,
    pub(super) stored: u64,
    pub(super) damper: Damper<Instant>,
}

/// What the rule last asked for.
#[derive(Clone)]
pub(crate) struct Answer {
    /// The trigger's `resourceVersion`.
    pub(crate) version: Box<str>,
    pub(crate) revision: Arc<str>,
    /// `None` if it failed.
    pub(crate) keys: Option<Vec<Key>>,
}

impl Memory {
    pub(crate) fn is_empty(&self) -> bool {
        self.written.is_empty() && self.answer.is_none()
    }

    /// Lends it to a job. The answer stays here too, for the jobs of other rules.
    pub(crate) fn lend(&mut self) -> Self {
        let lent = std::mem::take(self);
        self.answer.clone_from(&lent.answer);
        lent
    }

    pub(crate) fn keep_only(&mut self, desired: &[Desired]) {
        self.written.retain(|key, _| desired.iter().any(|it| it.key == *key));
    }
}
