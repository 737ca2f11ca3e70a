//! One shared watch for each kind, with a cache of its objects as compact JSON.
//!
//! It needs only the verbs `list` and `watch`. Objects are never decoded into typed structs, so an
//! odd one cannot stop the rest.

mod api;
mod authorship;
mod backoff;
mod cache;
mod discovery;
mod events;
mod metrics;
mod object;
mod pages;
mod reflector;
mod resource;
#[cfg(test)]
pub(crate) mod tests;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

pub use api::{Api, ApiError};
pub(crate) use authorship::Announced;
pub(crate) use backoff::backoff;
pub use cache::Change;
use cache::{Cache, Inbox};
pub use discovery::DiscoveryError;
pub(crate) use events::Event;
pub(crate) use metrics::Health;
pub use object::{Key, Object};
pub use pages::Pages;
use postern_core::ClusterKind;
pub use resource::Resource;
pub(crate) use resource::escape;
use tokio_util::task::AbortOnDropHandle;

type Scope = (Arc<Resource>, Selection);

/// What a watch keeps of its kind.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Selection {
    All,
    Labelled(String),
    Controlled,
}

/// The process's watches. Clones share them.
#[derive(Clone)]
pub struct Watches {
    api: Api,
    running: Arc<Mutex<HashMap<Scope, Weak<Running>>>>,
}

/// A share in the watch of one kind, which stops when the last share is dropped.
#[derive(Clone)]
pub struct Watch(Arc<Running>);

struct Running {
    resource: Arc<Resource>,
    cache: Arc<Cache>,
    _task: AbortOnDropHandle<()>,
}

/// A kind's objects, and then their changes. It keeps the watch running.
pub struct Subscription {
    inbox: Arc<Inbox>,
    _watch: Watch,
}

impl Watches {
    /// Starts nothing yet. Each watch is renewed after `timeout`, and a connection that stays
    /// silent for a little longer is replaced. `client` should not retry by itself.
    pub fn new(client: kube::Client, timeout: Duration) -> Self {
        Self { api: Api::new(client, timeout), running: Arc::default() }
    }

    /// For single requests.
    pub fn api(&self) -> &Api {
        &self.api
    }

    /// Asks once what the cluster serves for `kind`. Only its own group is asked. With `*` for the
    /// group, kind or resource there may be several answers, and groups that fail are left out.
    pub async fn discover(&self, kind: &ClusterKind) -> Result<Vec<Arc<Resource>>, DiscoveryError> {
        discovery::discover(&self.api, kind).await
    }

    /// Like [`Self::discover`], but it reports a kind that is not served, and waits until it is.
    pub async fn resolve(&self, kind: &ClusterKind) -> Vec<Arc<Resource>> {
        discovery::resolve(&self.api, kind).await
    }

    /// Watches every object of a kind, in all namespaces.
    pub fn watch(&self, resource: &Arc<Resource>) -> Watch {
        self.share((resource.clone(), Selection::All))
    }

    /// Watches those that fit a label selector. One that stops fitting counts as deleted.
    pub fn watch_labelled(&self, resource: &Arc<Resource>, selector: &str) -> Watch {
        self.share((resource.clone(), Selection::Labelled(selector.to_owned())))
    }

    /// Watches those that have a controlling owner, and keeps only who they and their owners are.
    /// It tells [`Change::Synced`] again whenever one may have come and gone untold.
    pub fn watch_controlled(&self, resource: &Arc<Resource>) -> Watch {
        self.share((resource.clone(), Selection::Controlled))
    }

    /// Tells the kind's watch, if this process has one, who is about to write a status.
    pub(crate) fn announce(&self, resource: &Arc<Resource>, write: Announced) {
        let running = self.running.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(watch) =
            running.get(&(resource.clone(), Selection::All)).and_then(Weak::upgrade)
        {
            watch.cache.announce(write);
        }
    }

    fn share(&self, scope: Scope) -> Watch {
        let mut running = self.running.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(shared) = running.get(&scope).and_then(Weak::upgrade) {
            return Watch(shared);
        }
        running.retain(|_, watch| watch.strong_count() > 0);
        let cache =
            Arc::new(Cache::new((scope.1 == Selection::Controlled).then(|| scope.0.clone())));
        let resource = scope.0.clone();
        let task =
            reflector::run(self.api.clone(), resource.clone(), scope.1.clone(), cache.clone());
        let shared = Arc::new(Running {
            resource,
            cache,
            _task: AbortOnDropHandle::new(tokio::spawn(task)),
        });
        running.insert(scope, Arc::downgrade(&shared));
        Watch(shared)
    }
}

impl Watch {
    /// What it watches.
    pub fn resource(&self) -> &Arc<Resource> {
        &self.0.resource
    }

    /// Whether a whole list has been read. Until then, a missing object may well exist.
    pub fn is_synced(&self) -> bool {
        self.0.cache.is_synced()
    }

    /// Resolves once a whole list has been read.
    pub async fn synced(&self) {
        self.0.cache.synced().await;
    }

    /// Waits for a whole list, or gives the cause for which it cannot be read now.
    pub async fn first_list(&self) -> Result<(), String> {
        const LOOK_INTERVAL: Duration = Duration::from_millis(50);
        while tokio::time::timeout(LOOK_INTERVAL, self.synced()).await.is_err() {
            if let Some(fault) = self.fault() {
                return Err(fault);
            }
        }
        Ok(())
    }

    /// Why it is not following the cluster now, such as the API server's "forbidden".
    pub fn fault(&self) -> Option<String> {
        self.0.cache.fault()
    }

    /// For how long changes may have been missed. It is zero while the watch is open.
    pub fn lag(&self) -> Duration {
        self.0.cache.lag.get()
    }

    /// One object.
    pub fn get(&self, key: &Key) -> Option<Arc<Object>> {
        self.0.cache.get(key)
    }

    /// Every object, by namespace and name. Their bytes are shared, not copied.
    pub fn snapshot(&self) -> Vec<Arc<Object>> {
        self.0.cache.snapshot()
    }

    /// Gives [`Change::Added`] for each object, [`Change::Synced`] once, and then every change.
    pub fn subscribe(&self) -> Subscription {
        Subscription { inbox: self.0.cache.subscribe(), _watch: self.clone() }
    }
}

impl Subscription {
    /// The next change. A reader that falls far behind gets only each object's newest state.
    /// Cancelling it loses nothing.
    pub async fn next(&mut self) -> Change {
        self.inbox.next().await
    }

    /// The next change, if one is waiting.
    pub fn try_next(&mut self) -> Option<Change> {
        self.inbox.try_next()
    }
}
