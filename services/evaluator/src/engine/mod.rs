//! Runs checks, and keeps slow ones off the I/O thread.

mod job;

use std::sync::Arc;
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use async_trait::async_trait;
use job::Job;
use postern_backend::{Call, CallError, Evaluator};
use postern_core::{Description, Outcome, Phase};
use tokio::sync::Semaphore;

use crate::Policies;

/// A usual call takes microseconds, far less than handing it to another thread would. One that has
/// not finished in this time moves to a worker, so that probes and other requests go on.
const INLINE_TIME: Duration = Duration::from_millis(2);
/// Copying an object cannot be interrupted, so a larger review goes to a worker from the start.
const INLINE_BYTES: usize = 256 << 10;
/// On a worker, each validator first gets this long, so that a runaway cannot starve the others.
const FIRST_TURN: Duration = Duration::from_millis(100);
/// More than there are cores, so that a few runaways do not hold up every large request.
const WORKERS: usize = 16;
/// The time kept for sending what is known when the deadline comes.
const ANSWER_MARGIN: Duration = Duration::from_millis(100);

/// The evaluator: the current policies, and the threads that run them.
pub struct Engine {
    policies: ArcSwap<Policies>,
    workers: Arc<Semaphore>,
}

impl Engine {
    /// Serves these policies.
    pub fn new(policies: Policies) -> Self {
        Self {
            policies: ArcSwap::from_pointee(policies),
            workers: Arc::new(Semaphore::new(WORKERS)),
        }
    }

    /// Serves other policies from now on. Calls under way finish with those that they began with.
    pub fn replace(&self, policies: Policies) {
        self.policies.store(Arc::new(policies));
    }

    async fn finish_on_worker(&self, mut job: Job) -> Result<Vec<Outcome>, CallError> {
        let left = job.call.deadline.saturating_duration_since(Instant::now());
        let deadline = job.call.deadline - ANSWER_MARGIN.min(left / 4);
        let Ok(Ok(permit)) =
            tokio::time::timeout_at(deadline.into(), self.workers.clone().acquire_owned()).await
        else {
            return Ok(job.into_outcomes());
        };
        let work = move || {
            let _permit = permit;
            if job.call.phase == Phase::Validate {
                let turn =
                    FIRST_TURN.min(left / u32::try_from(job.unfinished() + 1).unwrap_or(u32::MAX));
                job.advance(deadline, Some(turn));
            }
            job.advance(deadline, None);
            job.into_outcomes()
        };
        tokio::task::spawn_blocking(work)
            .await
            .map_err(|error| CallError::Failed(error.to_string()))
    }
}

#[async_trait]
impl Evaluator for Engine {
    async fn describe(&self, known_revision: &str) -> Result<Option<Description>, CallError> {
        let policies = self.policies.load();
        Ok((policies.description().revision != known_revision)
            .then(|| policies.description().clone()))
    }

    async fn evaluate(&self, call: Call) -> Result<Vec<Outcome>, CallError> {
        let policies = self.policies.load_full();
        if *policies.description().revision != *call.revision {
            return Err(CallError::Stale);
        }
        let mut job = Job::new(policies, call);
        if job.size() <= INLINE_BYTES {
            job.advance(job.call.deadline.min(Instant::now() + INLINE_TIME), None);
        }
        if job.unfinished() == 0 {
            Ok(job.into_outcomes())
        } else {
            self.finish_on_worker(job).await
        }
    }
}
