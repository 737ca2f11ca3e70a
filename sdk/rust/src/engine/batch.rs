//! The bindings of one admission call.
//!
//! They run in turn on one thread, which decodes the object once. As soon as one of them waits or is
//! slow, those after it get a thread each, so that it holds up no other.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use futures::future::{join, join_all};
use postern_backend::Call;
use postern_core::{Outcome, Phase};
use tokio::sync::Notify;
use tokio::time::{timeout, timeout_at};
use tokio_util::sync::CancellationToken;

use super::binding::{Found, Running, without_running};
use super::callback::TIMED_OUT;
use super::{Engine, threads};
use crate::handlers::{Decoded, Version};

/// A call that takes longer is slow. A large review gets more, for its decoding.
const PATIENCE: Duration = Duration::from_millis(10);
const BYTES_PER_MILLISECOND: usize = 20_000;

struct Batch {
    engine: Engine,
    call: Arc<Call>,
    progress: Mutex<Progress>,
    /// Signals that the thread has stopped, and again when its last binding ends after that.
    changed: Notify,
    given_up: CancellationToken,
}

struct Progress {
    state: State,
    /// Of the first so many bindings.
    outcomes: Vec<Outcome>,
    /// After those.
    object: Version,
    /// The one that follows them.
    running: Option<Running>,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Queued,
    Started,
    /// The thread starts no more bindings.
    Stopped,
}

impl Engine {
    /// Gives an outcome for each binding, and the object after them.
    pub(super) async fn run_all(
        &self,
        call: &Arc<Call>,
        object: Version,
    ) -> (Vec<Outcome>, Version) {
        let outcomes = Vec::with_capacity(call.bindings.len());
        let batch = Arc::new(Batch {
            engine: self.clone(),
            call: call.clone(),
            progress: Mutex::new(Progress {
                state: State::Queued,
                outcomes,
                object,
                running: None,
            }),
            changed: Notify::new(),
            given_up: CancellationToken::new(),
        });
        let _on_cancel = batch.given_up.drop_guard_ref();
        batch.watch().await;
        let (next, object) = {
            let mut progress = batch.lock();
            progress.state = State::Stopped;
            let next = progress.outcomes.len() + usize::from(progress.running.is_some());
            (next, progress.object.clone())
        };
        let rest = call.bindings.get(next..).unwrap_or_default();
        if call.phase == Phase::Validate && !rest.is_empty() {
            let all = join_all(rest.iter().map(|it| self.run_alone(call, it, object.clone())));
            // Boxed, or every call would carry the size of its future.
            let ((), found) = Box::pin(join(batch.end_running(), all)).await;
            found.into_iter().for_each(|found| batch.lock().record(found));
        } else {
            batch.end_running().await;
            for selection in rest {
                let object = batch.lock().object.clone();
                let found = Box::pin(self.run_alone(call, selection, object)).await;
                batch.lock().record(found);
            }
        }
        let mut progress = batch.lock();
        (std::mem::take(&mut progress.outcomes), progress.object.clone())
    }
}

impl Batch {
    /// Has a thread work on it, until that stops or is slow.
    async fn watch(self: &Arc<Self>) {
        let size = u64::try_from(self.call.review.bytes().len() / BYTES_PER_MILLISECOND);
        let left = self.call.deadline.saturating_duration_since(Instant::now());
        let patience = (PATIENCE + Duration::from_millis(size.unwrap_or(0))).min(left / 4);
        let job = || {
            let batch = self.clone();
            move || batch.work()
        };
        threads::share(Box::new(job()));
        let mut has_own_thread = false;
        while timeout(patience, self.changed.notified()).await.is_err()
            && self.lock().state == State::Queued
            && Instant::now() < self.call.deadline
        {
            if !std::mem::replace(&mut has_own_thread, true) {
                drop(threads::runtime().map(|runtime| runtime.spawn_blocking(job())));
            }
        }
    }

    /// Runs the bindings on this thread, unless another has begun to.
    fn work(&self) {
        let (Self { engine, call, .. }, decoded) = (self, Decoded::default());
        let mut progress = self.lock();
        if progress.state != State::Queued {
            return;
        }
        progress.state = State::Started;
        for selection in &call.bindings {
            if progress.state == State::Stopped || self.given_up.is_cancelled() {
                break;
            }
            let (capability, callback) = match engine.find(call, selection) {
                Ok(found) => found,
                Err(verdict) => {
                    progress.record(without_running(call, selection, verdict));
                    continue;
                }
            };
            let Some(place) = callback.free_place(engine.concurrency) else { break };
            let (running, input) =
                engine.begin(call, selection, capability, progress.object.clone());
            progress.running = Some(running);
            drop(progress);
            let result = place.run(input, decoded.clone(), self.while_waiting());
            progress = self.lock();
            progress.end_running(result);
        }
        progress.state = State::Stopped;
        drop(progress);
        self.changed.notify_one();
    }

    /// Lets other work go on without this thread, and ends when its binding is given up on.
    async fn while_waiting(&self) {
        self.lock().state = State::Stopped;
        self.changed.notify_one();
        threads::step_aside();
        self.given_up.cancelled().await;
    }

    /// Waits for the binding that the thread is still running, if any, until its deadline.
    async fn end_running(&self) {
        let deadline = || self.lock().running.as_ref().map(|running| running.deadline);
        while let Some(deadline) = deadline() {
            if timeout_at(deadline.into(), self.changed.notified()).await.is_err() {
                self.lock().end_running(Err(TIMED_OUT.to_owned()));
                self.given_up.cancel();
            }
        }
    }

    fn lock(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Progress {
    /// A result that comes after the timeout is dropped.
    fn end_running(&mut self, result: Result<Found, String>) {
        if let Some(running) = self.running.take() {
            self.record(running.end(result));
        }
    }

    fn record(&mut self, (outcome, changed): Found) {
        self.outcomes.push(outcome);
        if let Some(changed) = changed {
            self.object = changed;
        }
    }
}
