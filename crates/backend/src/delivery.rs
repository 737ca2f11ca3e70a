//! The watcher's calls: news of an object, an object to finalize, a schedule that is due.

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use jiff::Timestamp;
use postern_core::{Catalog, Handled, Operation};
use postern_runtime::trace::TraceContext;
use tokio::time::timeout_at;

use crate::{Attempt, Backend, CallError, Selection};

/// A request to do one [`Task`].
#[derive(Clone, Debug)]
pub struct Delivery {
    /// The revision that the task was chosen from.
    pub revision: Arc<str>,
    /// What to do.
    pub task: Task,
    /// When the caller stops waiting.
    pub deadline: Instant,
    /// The parent of the binding's span.
    pub trace: TraceContext,
}

/// What the watcher asks of a backend.
#[derive(Clone, Debug)]
pub enum Task {
    /// `Handle`: one object, for a watching or reconciling binding.
    Handle {
        /// The binding to run.
        binding: Selection,
        /// Added, modified or deleted.
        operation: Operation,
        /// In JSON, with `apiVersion` and `kind`.
        object: Bytes,
        /// With an update: the object before it, if that is known and differs.
        old_object: Option<Bytes>,
        /// How many times in a row the binding has failed on this object.
        failures: u32,
    },
    /// `Finalize`: a terminating object, for a finalizing binding.
    Finalize {
        /// The binding to run.
        binding: Selection,
        /// In JSON, with `apiVersion` and `kind`.
        object: Bytes,
        /// How many times in a row the binding has failed on this object.
        failures: u32,
    },
    /// `Run`: one run of a schedule.
    Run {
        /// `CAPABILITY/SCHEDULE`.
        schedule: Arc<str>,
        /// When it was due.
        due: Timestamp,
        /// Counts the schedule's runs, from 1.
        number: u64,
    },
}

impl Backend {
    /// Has a replica do the task that `choose` finds in its description, and gives `None` if no live
    /// revision has one. Revisions and failover are as in admission, except that a run which may
    /// have reached a replica is never sent to another.
    pub async fn deliver(
        &self,
        deadline: Instant,
        trace: TraceContext,
        mut choose: impl FnMut(&Catalog) -> Option<Task> + Send,
    ) -> Result<Option<Handled>, CallError> {
        let attempts = async {
            let mut route = self.route();
            loop {
                let candidates = route.candidates();
                if candidates.is_empty() {
                    return Err(outage(self.replicas().iter().find_map(|replica| replica.fault())));
                }
                let chosen = candidates
                    .iter()
                    .find_map(|attempt| Some((attempt, choose(&attempt.catalog)?)));
                let Some((attempt, task)) = chosen else { return Ok(None) };
                let revision = attempt.catalog.revision().clone();
                let (error, may_repeat) = match send(
                    attempt,
                    Delivery { revision, task, deadline, trace: trace.clone() },
                )
                .await
                {
                    Ok(handled) => return Ok(Some(handled)),
                    Err(failure) => failure,
                };
                if !(route.recover(attempt, &error).await && may_repeat) {
                    return Err(error);
                }
            }
        };
        timeout_at(deadline.into(), attempts).await.unwrap_or(Err(CallError::TimedOut))
    }
}

/// A failure comes with whether the task may be sent again.
async fn send(attempt: &Attempt, delivery: Delivery) -> Result<Handled, (CallError, bool)> {
    let at_most_once = matches!(delivery.task, Task::Run { .. });
    if at_most_once {
        // A broken connection does not tell whether the run began, so find a dead replica first.
        attempt.replica.describe().await;
        if !attempt.replica.is_up() {
            return Err((outage(attempt.replica.fault()), true));
        }
    }
    attempt.replica.evaluator().deliver(delivery).await.map_err(|error| {
        let may_repeat = !at_most_once || error == CallError::Stale;
        (error, may_repeat)
    })
}

fn outage(fault: Option<String>) -> CallError {
    CallError::Unavailable(fault.unwrap_or_else(|| "it has no replica that answers".to_owned()))
}
