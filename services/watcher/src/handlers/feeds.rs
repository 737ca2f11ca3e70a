//! The kinds that handlers need: their discovery, their watches, and the objects seen so far.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures::stream::{self, BoxStream};
use postern_core::ClusterKind;
use tokio_stream::{StreamExt, StreamMap};

use crate::watches::{Change, DiscoveryError, Key, Object, Resource, Watch, Watches};

/// A wildcard gains kinds, and a kind's preferred version can change.
const REDISCOVERY: Duration = Duration::from_secs(30);

/// A reason to watch something.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Want {
    pub(super) kind: ClusterKind,
    /// Only the objects that this module has generated.
    pub(super) generated: bool,
    /// No binding names it any more, so it need not exist.
    pub(super) leftover: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct FeedId {
    pub(super) resource: Arc<Resource>,
    pub(super) generated: bool,
}

/// One watch, as far as the dispatcher has read it.
pub(super) struct Feed {
    pub(super) watch: Watch,
    pub(super) seen: HashMap<Key, Arc<Object>>,
    pub(super) synced: bool,
    /// The bindings whose targets stand for this kind at this version.
    pub(super) bindings: HashSet<Arc<str>>,
}

pub(super) enum Report {
    /// What a want stands for has changed.
    Found,
    /// With the state that it replaces.
    Changed(FeedId, Change, Option<Arc<Object>>),
}

pub(super) struct Feeds {
    watches: Watches,
    selector: String,
    found: HashMap<Want, Vec<Arc<Resource>>>,
    searches: StreamMap<Want, BoxStream<'static, Vec<Arc<Resource>>>>,
    changes: StreamMap<FeedId, BoxStream<'static, Change>>,
    pub(super) open: HashMap<FeedId, Feed>,
}

impl Feeds {
    /// `selector` picks out the objects that this module has generated.
    pub(super) fn new(watches: Watches, selector: String) -> Self {
        Self {
            watches,
            selector,
            found: HashMap::new(),
            searches: StreamMap::new(),
            changes: StreamMap::new(),
            open: HashMap::new(),
        }
    }

    /// What a want stands for, once that is known.
    pub(super) fn found(&self, want: &Want) -> Option<&[Arc<Resource>]> {
        self.found.get(want).map(Vec::as_slice)
    }

    /// The watch of all objects of a kind.
    pub(super) fn of(&self, resource: &Arc<Resource>) -> Option<&Feed> {
        self.open.get(&FeedId { resource: resource.clone(), generated: false })
    }

    /// Follows just what `wants` ask for, and gives the feeds that this closes.
    pub(super) fn follow(&mut self, wants: &HashSet<Want>) -> Vec<(FeedId, Feed)> {
        let unwanted: Vec<_> =
            self.searches.keys().filter(|want| !wants.contains(want)).cloned().collect();
        for want in unwanted {
            self.searches.remove(&want);
            self.found.remove(&want);
        }
        for want in wants {
            if !self.searches.contains_key(want) {
                self.searches.insert(want.clone(), search(self.watches.clone(), want.clone()));
            }
        }
        let needed: HashSet<_> = (self.found.iter())
            .flat_map(|(want, resources)| {
                resources
                    .iter()
                    .map(|it| FeedId { resource: it.clone(), generated: want.generated })
            })
            .collect();
        let closed: Vec<_> = self.open.extract_if(|id, _| !needed.contains(id)).collect();
        for (id, _) in &closed {
            self.changes.remove(id);
        }
        for id in needed {
            if !self.open.contains_key(&id) {
                self.start(id);
            }
        }
        closed
    }

    /// Cancelling it loses nothing.
    pub(super) async fn next(&mut self) -> Report {
        loop {
            tokio::select! {
                Some((want, resources)) = self.searches.next() => {
                    if self.found.insert(want, resources.clone()) != Some(resources) {
                        return Report::Found;
                    }
                }
                Some((id, change)) = self.changes.next() => {
                    let before = self.open.get_mut(&id).and_then(|feed| feed.take_in(&change));
                    return Report::Changed(id, change, before);
                }
                else => std::future::pending().await,
            }
        }
    }

    fn start(&mut self, id: FeedId) {
        let watch = if id.generated {
            self.watches.watch_labelled(&id.resource, &self.selector)
        } else {
            self.watches.watch(&id.resource)
        };
        let changes = stream::unfold(watch.subscribe(), |mut changes| async move {
            Some((changes.next().await, changes))
        });
        self.changes.insert(id.clone(), Box::pin(changes));
        self.open.insert(
            id,
            Feed { watch, seen: HashMap::new(), synced: false, bindings: HashSet::new() },
        );
    }
}

impl Feed {
    fn take_in(&mut self, change: &Change) -> Option<Arc<Object>> {
        match change {
            Change::Added(object) | Change::Modified(object) => {
                // Removed first, so that the map does not keep the older state's key.
                let before = self.seen.remove(&object.key);
                self.seen.insert(object.key.clone(), object.clone());
                before
            }
            Change::Deleted(object) => self.seen.remove(&object.key),
            Change::Synced => {
                self.synced = true;
                None
            }
        }
    }
}

/// What a want stands for, again and again. A kind whose group stops answering is never dropped.
fn search(watches: Watches, want: Want) -> BoxStream<'static, Vec<Arc<Resource>>> {
    Box::pin(stream::unfold(None::<Vec<Arc<Resource>>>, move |known| {
        let (watches, want) = (watches.clone(), want.clone());
        async move {
            if known.is_some() {
                tokio::time::sleep(REDISCOVERY).await;
            }
            let mut found = match want.leftover
                && watches.discover(&want.kind).await == Err(DiscoveryError::Missing)
            {
                true => Vec::new(),
                false => watches.resolve(&want.kind).await,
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
