//! The discovery and the watches behind the feeds.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::stream::{self, BoxStream};
use tokio_stream::{StreamExt, StreamMap};

use super::feeds::{FeedId, WatchCommand, WatchTarget};
use super::ports::Kinds;
use crate::watches::{Change, DiscoveryError, Resource, Watch};

/// A wildcard gains kinds, and a kind's preferred version can change.
const REDISCOVERY: Duration = Duration::from_secs(30);

pub(super) enum Update {
    Discovered(WatchTarget, Vec<Arc<Resource>>),
    Changed(FeedId, Change),
}

/// Starts the watch behind a feed.
type Open = Box<dyn Fn(&dyn Kinds, &FeedId) -> Watch + Send>;

pub(super) struct Informers {
    kinds: Arc<dyn Kinds>,
    open: Open,
    searches: StreamMap<WatchTarget, BoxStream<'static, Vec<Arc<Resource>>>>,
    changes: StreamMap<FeedId, BoxStream<'static, Change>>,
    watches: HashMap<FeedId, Watch>,
}

impl Informers {
    /// `selector` picks out the objects that this module has generated.
    pub(super) fn new(kinds: Arc<dyn Kinds>, selector: String) -> Self {
        let open = move |kinds: &dyn Kinds, id: &FeedId| {
            kinds.watch(&id.resource, id.generated.then_some(&selector))
        };
        Self::opening(kinds, Box::new(open))
    }

    /// For the kinds that bindings own.
    pub(super) fn of_children(kinds: Arc<dyn Kinds>) -> Self {
        Self::opening(kinds, Box::new(|kinds, id| kinds.watch_controlled(&id.resource)))
    }

    fn opening(kinds: Arc<dyn Kinds>, open: Open) -> Self {
        Self {
            kinds,
            open,
            searches: StreamMap::new(),
            changes: StreamMap::new(),
            watches: HashMap::new(),
        }
    }

    pub(super) fn watch(&self, id: &FeedId) -> Option<Watch> {
        self.watches.get(id).cloned()
    }

    pub(super) fn apply(&mut self, command: WatchCommand) {
        match command {
            WatchCommand::Discover(target) => {
                self.searches.insert(target.clone(), search(self.kinds.clone(), target));
            }
            WatchCommand::Forget(target) => drop(self.searches.remove(&target)),
            WatchCommand::Open(id) => {
                let watch = (self.open)(&*self.kinds, &id);
                let changes = stream::unfold(watch.subscribe(), |mut changes| async move {
                    Some((changes.next().await, changes))
                });
                self.changes.insert(id.clone(), Box::pin(changes));
                self.watches.insert(id, watch);
            }
            WatchCommand::Close(id) => {
                self.changes.remove(&id);
                self.watches.remove(&id);
            }
        }
    }

    /// Cancelling it loses nothing.
    pub(super) async fn next(&mut self) -> Update {
        tokio::select! {
            Some((target, found)) = self.searches.next() => Update::Discovered(target, found),
            Some((id, change)) = self.changes.next() => Update::Changed(id, change),
            else => std::future::pending().await,
        }
    }
}

/// What a target stands for, again and again. A kind whose group stops answering is never dropped.
fn search(kinds: Arc<dyn Kinds>, target: WatchTarget) -> BoxStream<'static, Vec<Arc<Resource>>> {
    Box::pin(stream::unfold(None::<Vec<Arc<Resource>>>, move |known| {
        let (kinds, target) = (kinds.clone(), target.clone());
        async move {
            if known.is_some() {
                tokio::time::sleep(REDISCOVERY).await;
            }
            let mut found = match target.leftover
                && kinds.discover(&target.kind).await == Err(DiscoveryError::Missing)
            {
                true => Vec::new(),
                false => kinds.resolve(&target.kind).await,
            };
            let silent = known
                .into_iter()
                .flatten()
                .filter(|old| !found.iter().any(|new| new.group == old.group));
            found.extend(silent.collect::<Vec<_>>());
            found.sort();
            Some((found.clone(), Some(found)))
        }
    }))
}
