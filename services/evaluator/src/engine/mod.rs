//! Runs checks, and keeps slow ones off the I/O thread.

mod background;
mod binding;
mod job;
mod progress;
mod writes;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, RwLock};
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use async_trait::async_trait;
use binding::Stage;
use job::{Job, Work};
use postern_backend::{Call, CallError, Delivery, Evaluator};
use postern_core::{ClusterKind, Description, Handled, Outcome, Phase};
use postern_watcher_client::StoreClient;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;

use crate::lookups::cluster::{LiveCluster, Writes};
use crate::lookups::{Cache, StoreSource};
use crate::{ClusterSource, Policies};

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
/// Just after the start, how long a call waits for the first snapshot of a store that it may read.
const FIRST_STORE_WAIT: Duration = Duration::from_secs(1);

/// The evaluator: the current policies, and the threads that run them.
pub struct Engine {
    policies: ArcSwap<Policies>,
    resources: Arc<Resources>,
    store: OnceLock<StoreSource>,
    workers: Arc<Semaphore>,
}

/// What look-ups draw on, whatever the revision.
#[derive(Default)]
struct Resources {
    is_as_written: AtomicBool,
    cache: Arc<Cache>,
    cluster: OnceLock<Arc<LiveCluster>>,
    /// A service has none, and so takes no lock.
    writes: OnceLock<RwLock<Writes>>,
}

impl Engine {
    /// Serves these policies.
    pub fn new(policies: Policies) -> Self {
        Self {
            policies: ArcSwap::from_pointee(policies),
            resources: Arc::default(),
            store: OnceLock::new(),
            workers: Arc::new(Semaphore::new(WORKERS)),
        }
    }

    /// Serves other policies from now on. Calls under way finish with those that they began with.
    pub fn replace(&self, policies: Policies) {
        if let Some(cluster) = self.resources.cluster.get() {
            cluster.follow(&policies.description().needs.reads);
        }
        if let Some(source) = self.store.get() {
            policies.stores.attach(source, &policies.description().capabilities);
        }
        self.policies.store(Arc::new(policies));
    }

    /// Keeps a copy of each store that the rules read. Call it once, on the runtime that is to keep
    /// the copies. Without this or [`Self::assume_empty_store`], a rule that reads `store` fails.
    pub fn read_store_from(&self, client: StoreClient) {
        self.set_store(StoreSource::Live(client, Handle::current()));
    }

    /// Lets rules see no keys but those that the context gives.
    pub fn assume_empty_store(&self) {
        self.set_store(StoreSource::Empty);
    }

    /// Whether an admission policy's mutation finds the defaults of what earlier ones have added,
    /// as in the API server. It does, until this says otherwise.
    pub fn decode_between_mutations(&self, decodes: bool) {
        self.resources.is_as_written.store(!decodes, Ordering::Relaxed);
    }

    fn set_store(&self, source: StoreSource) {
        let (source, policies) = (self.store.get_or_init(|| source), self.policies.load());
        policies.stores.attach(source, &policies.description().capabilities);
    }

    /// Keeps a copy of the objects that the policies read, and sends their questions to `source`.
    /// Call it once, on the runtime that is to keep the copy.
    pub fn read_cluster_from(&self, source: Arc<dyn ClusterSource>) {
        let cluster = self.resources.cluster.get_or_init(|| Arc::new(LiveCluster::new(source)));
        cluster.follow(&self.policies.load().description().needs.reads);
    }

    /// Waits until each kind that the policies read is in the copy, and lists those that cannot be,
    /// with the cause.
    pub async fn sync_cluster(&self) -> Vec<(ClusterKind, String)> {
        let (policies, mut failures) = (self.policies.load_full(), Vec::new());
        let Some(cluster) = self.resources.cluster.get() else { return failures };
        for kind in &policies.description().needs.reads {
            failures.extend(cluster.synced(kind).await.err().map(|cause| (kind.clone(), cause)));
        }
        failures
    }

    /// Runs a job until its bindings are done, or its time is up.
    async fn run(&self, policies: Arc<Policies>, work: Work) -> Result<Job, CallError> {
        if policies.stores.are_live() {
            let left = work.deadline.saturating_duration_since(Instant::now());
            let attempted = policies.stores.attempted(&work.bindings);
            let _ = tokio::time::timeout(FIRST_STORE_WAIT.min(left / 4), attempted).await;
        }
        let mut job = Job::new(policies, work);
        self.advance_inline(&mut job);
        if job.unfinished() == 0 { Ok(job) } else { self.finish(job).await }
    }

    fn advance_inline(&self, job: &mut Job) {
        if job.size() <= INLINE_BYTES {
            let deadline = job.work.deadline.min(Instant::now() + INLINE_TIME);
            job.advance(&self.resources, deadline, None);
        }
    }

    /// Takes a job on from where its moment on the I/O thread left it.
    async fn finish(&self, mut job: Job) -> Result<Job, CallError> {
        let left = job.work.deadline.saturating_duration_since(Instant::now());
        let deadline = job.work.deadline - ANSWER_MARGIN.min(left / 4);
        while job.unfinished() > 0 && Instant::now() < deadline {
            if job.is_waiting() {
                // The rest is for the other bindings, which must not suffer from a silent resolver.
                let left = deadline.saturating_duration_since(Instant::now());
                job.fetch(&self.resources, deadline - left / 3).await;
                self.advance_inline(&mut job);
            } else {
                job = self.advance_on_worker(job, deadline).await?;
                if !job.is_waiting() {
                    break;
                }
            }
        }
        Ok(job)
    }

    async fn advance_on_worker(&self, mut job: Job, deadline: Instant) -> Result<Job, CallError> {
        let left = deadline.saturating_duration_since(Instant::now());
        let Ok(Ok(permit)) =
            tokio::time::timeout_at(deadline.into(), self.workers.clone().acquire_owned()).await
        else {
            return Ok(job);
        };
        let resources = self.resources.clone();
        let waiting = job.wanted.get_or_insert_default().clone().drop_guard();
        let work = move || {
            let _permit = permit;
            if job.work.stage == Stage::Admit(Phase::Validate) {
                let turn =
                    FIRST_TURN.min(left / u32::try_from(job.unfinished() + 1).unwrap_or(u32::MAX));
                job.advance(&resources, deadline, Some(turn));
            }
            if !job.is_waiting() {
                job.advance(&resources, deadline, None);
            }
            job
        };
        let done = tokio::task::spawn_blocking(work).await;
        waiting.disarm();
        done.map_err(|error| CallError::Failed(error.to_string()))
    }
}

#[async_trait]
impl Evaluator for Engine {
    async fn describe(&self, known_revision: &str) -> Result<Option<Description>, CallError> {
        let policies = self.policies.load();
        Ok((policies.description().revision != known_revision)
            .then(|| policies.description().clone()))
    }

    async fn deliver(&self, delivery: Delivery) -> Result<Handled, CallError> {
        background::deliver(self, delivery).await
    }

    async fn evaluate(&self, call: Call) -> Result<Vec<Outcome>, CallError> {
        let policies = self.policies.load_full();
        if *policies.description().revision != *call.revision {
            return Err(CallError::Stale);
        }
        self.run(policies, call.into()).await.map(Job::into_outcomes)
    }
}
