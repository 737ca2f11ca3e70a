//! The part that talks to the cluster: leadership, watches, the work queue and requests.

mod api;
mod cache;
mod monitor;
mod presence;
mod queue;
mod watch;

use std::{
    collections::{HashMap, HashSet},
    pin::pin,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use axum::Router;
use futures::channel::mpsc::{UnboundedSender, unbounded};
use kube::{Client, runtime::scheduler::ScheduleRequest};
use postern_cluster::{Election, Recorder, process_identity};
use postern_runtime::Lifecycle;
use sha1::{Digest, Sha1};
use tokio::{sync::oneshot, task::JoinSet, time::Instant};

use self::{
    cache::{Cache, Change},
    monitor::Monitor,
    presence::Presence,
};
use crate::{Settings, api::keys, object::Object};

/// How long queued Events may delay the exit.
const EVENT_FLUSH: Duration = Duration::from_secs(5);

/// How a controller runs.
#[derive(Debug, Clone)]
pub struct Options {
    /// What it writes.
    pub settings: Settings,
    /// The one namespace to work in, or `None` for all.
    pub namespace: Option<String>,
    /// How many StackSets may have a pass at once.
    pub workers: usize,
    /// The longest pause before a failed request is retried, and the unit of the health check.
    pub interval: Duration,
    /// `None` works without a Lease.
    pub leadership: Option<Leadership>,
}

/// The Lease by which replicas choose a leader.
#[derive(Debug, Clone)]
pub struct Leadership {
    /// Where the Lease is. The default is the client's own namespace.
    pub namespace: Option<String>,
    /// How long the others wait for a silent leader.
    pub duration: Duration,
}

/// The StackSet controller.
pub struct Controller {
    client: Client,
    options: Options,
    monitor: Monitor,
}

impl Controller {
    /// Nothing is sent until [`Controller::run`].
    pub fn new(client: Client, options: Options) -> Self {
        Self { client, options, monitor: Monitor::default() }
    }

    /// `GET /healthz`, `/readyz` and `/metrics`.
    pub fn routes(&self, lifecycle: &Lifecycle) -> Router {
        self.monitor
            .routes(self.options.interval)
            .fallback_service(postern_runtime::probes(lifecycle))
    }

    /// Works whenever this process leads, until the service closes.
    pub async fn run(self, lifecycle: Lifecycle) {
        let identity = process_identity();
        let recorder = Recorder::new(self.client.clone(), keys::CONTROLLER_NAME, &identity);
        match &self.options.leadership {
            Some(leadership) => self.stand(leadership, &identity, &recorder, &lifecycle).await,
            None => self.lead(&recorder, &lifecycle).await,
        }
        recorder.flush(EVENT_FLUSH).await;
    }

    async fn stand(
        &self,
        leadership: &Leadership,
        identity: &str,
        recorder: &Recorder,
        lifecycle: &Lifecycle,
    ) {
        let namespace = leadership.namespace.as_deref().unwrap_or(self.client.default_namespace());
        let name =
            lease_name(&self.options.settings.controller_id, self.options.namespace.as_deref());
        let presence = Presence::announce(identity);
        let election = Election::new(self.client.clone(), namespace, &name, presence.identity())
            .succeeding(presence::has_ended)
            .lease_duration(leadership.duration);
        loop {
            // A standby is ready, or a rollout would wait for it for ever.
            lifecycle.set_ready(true);
            tracing::info!(namespace, lease = name, "standing for leader");
            let term = tokio::select! {
                term = election.acquire() => term,
                () = lifecycle.closing() => return,
            };
            tokio::select! {
                () = term.lost() => self.monitor.set_leading(false),
                () = self.lead(recorder, lifecycle) => return term.release().await,
            }
        }
    }

    /// Each term starts from fresh lists, which hold all that the last leader wrote.
    async fn lead(&self, recorder: &Recorder, lifecycle: &Lifecycle) {
        lifecycle.set_ready(false);
        self.monitor.set_leading(true);
        let (requests, requested) = unbounded();
        let shared = Arc::new(Shared {
            client: self.client.clone(),
            options: self.options.clone(),
            recorder: recorder.clone(),
            monitor: self.monitor.clone(),
            cache: Mutex::default(),
            troubled: Mutex::default(),
            requests,
        });
        let mut watches = JoinSet::new();
        let first_lists = self.options.settings.support.kinds().map(|kind| {
            let (synced, first_list) = oneshot::channel();
            watches.spawn(watch::run(shared.clone(), kind, synced));
            first_list
        });
        let first_lists = futures::future::join_all(first_lists);
        let mut closing = pin!(lifecycle.closing());
        tokio::select! {
            _ = first_lists => self.monitor.listed(),
            () = &mut closing => return,
        }
        lifecycle.set_ready(true);
        tracing::info!("watching");
        queue::run(&shared, requested, closing).await;
    }
}

/// Controllers with different IDs or namespaces have different work, and so different Leases.
pub(crate) fn lease_name(controller_id: &str, namespace: Option<&str>) -> String {
    if controller_id.is_empty() && namespace.is_none() {
        return "postern-stackset".to_owned();
    }
    let digest = Sha1::digest(format!("{}/{controller_id}", namespace.unwrap_or_default()));
    format!("postern-stackset-{}", hex::encode(digest.iter().take(5).copied().collect::<Vec<_>>()))
}

/// An object's namespace and name.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Key {
    namespace: String,
    name: String,
}

impl Key {
    fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.to_owned(), name: name.to_owned() }
    }

    fn of(object: &Object) -> Self {
        Self::new(object.namespace(), object.name())
    }
}

/// What the watches and the passes of one term share.
struct Shared {
    client: Client,
    options: Options,
    recorder: Recorder,
    monitor: Monitor,
    cache: Mutex<Cache>,
    /// By namespace, the StackSets that may be waiting for an object that they do not own.
    troubled: Mutex<HashMap<String, HashSet<Key>>>,
    requests: UnboundedSender<ScheduleRequest<Key>>,
}

impl Shared {
    fn cache(&self) -> MutexGuard<'_, Cache> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn set_troubled(&self, key: &Key, is_troubled: bool) {
        let mut troubled = self.troubled.lock().unwrap_or_else(PoisonError::into_inner);
        let keys = troubled.entry(key.namespace.clone()).or_default();
        if is_troubled {
            keys.insert(key.clone());
        } else if keys.remove(key) && keys.is_empty() {
            troubled.remove(&key.namespace);
        }
    }

    fn notify(&self, change: Change) {
        let troubled = self.troubled.lock().unwrap_or_else(PoisonError::into_inner);
        let waiting =
            change.namespace.and_then(|namespace| troubled.get(&namespace)).into_iter().flatten();
        for key in change.stacksets.into_iter().chain(waiting.cloned()) {
            self.schedule(key, Duration::ZERO);
        }
    }

    fn schedule(&self, message: Key, after: Duration) {
        // The receiver is gone only when the term is over.
        let _ = self
            .requests
            .unbounded_send(ScheduleRequest { message, run_at: Instant::now() + after });
    }
}
