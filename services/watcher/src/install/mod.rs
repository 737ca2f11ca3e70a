//! What the certificates and the webhooks of an installed module share.

mod changes;
mod definitions;
mod failover;
mod gateways;
mod owner;
mod revisions;

use std::time::Duration;

pub(crate) use changes::Changes;
pub use definitions::install_definition;
pub(crate) use definitions::upgrade_definitions;
pub(crate) use failover::withdraw_lost_gateways;
pub(crate) use gateways::ready_gateways;
pub(crate) use owner::Owner;
use postern_cluster::{StatusReason, explain};
pub(crate) use revisions::keep_revisions;

/// Names the watcher among an object's field managers.
pub(crate) const MANAGER: &str = "postern-watcher";

/// Marks a write as the watcher's own bookkeeping, which the module's webhooks leave out. Never
/// use it for an object whose content a binding chooses.
pub(crate) fn as_own_write(path: &str) -> String {
    format!("{path}?fieldManager={MANAGER}")
}

/// A connection can go silent, and a round of requests must not wait on it for ever.
const ROUND_TIMEOUT: Duration = Duration::from_secs(20);

/// Why a round of requests failed.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    /// Someone else wrote first. Reading again is enough.
    #[error("an object changed while it was being written")]
    Conflict,
    /// Anything else, in words for a user.
    #[error("{0}")]
    Other(String),
}

impl From<kube::Error> for Fault {
    fn from(error: kube::Error) -> Self {
        match StatusReason::of(&error) {
            StatusReason::Conflict => Self::Conflict,
            _ => Self::Other(explain(&error)),
        }
    }
}

pub(crate) async fn in_time<T>(round: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
    let late = |_| Err(Fault::Other("the API server did not answer".to_owned()));
    tokio::time::timeout(ROUND_TIMEOUT, round).await.unwrap_or_else(late)
}
