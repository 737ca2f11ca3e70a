//! The cluster as one pass over a call's bindings sees it.

use std::sync::Arc;
use std::time::Instant;

use postern_core::ClusterKind;
use postern_json::Node;
use postern_watcher_client::cluster::{self, ClusterCopy, KindCopy};

use super::questions::{FirstSync, LiveNamespace};
use super::{LiveCluster, NAMESPACES, Objects, Writes};
use crate::lookups::{LookupError, Lookups, StaleReads};

/// The objects from files and, where there is a cluster, the live ones, which hide their namesakes.
///
/// Reading may fail, with the cause: a copy that was never synced is not an empty one, and one that
/// has long been stale is not the cluster.
pub(crate) struct Cluster<'a> {
    files: &'a Objects,
    live: Option<Live<'a>>,
    /// They hide their namesakes among both.
    writes: Option<&'a Writes>,
    /// Of the binding that is running.
    pub(crate) stale_reads: StaleReads,
}

struct Live<'a> {
    copy: Arc<ClusterCopy>,
    /// Heartbeats since then have gone to a later copy.
    taken: Instant,
    cluster: &'a Arc<LiveCluster>,
    lookups: &'a Lookups<'a>,
}

/// A point in the history of the objects.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    live: cluster::Mark,
    writes: usize,
}

impl Mark {
    /// Whether it has every change that `other` has.
    pub(crate) fn includes(self, other: Self) -> bool {
        self.live >= other.live && self.writes >= other.writes
    }
}

/// An object that has been added, changed or removed.
pub(crate) struct Change<'c> {
    pub(crate) kind: &'c ClusterKind,
    pub(crate) namespace: &'c str,
    pub(crate) name: &'c str,
    /// As it is now.
    pub(crate) object: Option<Node<'c>>,
}

impl<'a> Cluster<'a> {
    pub(crate) fn of_files(files: &'a Objects) -> Self {
        Self { files, live: None, writes: None, stale_reads: StaleReads::default() }
    }

    pub(crate) fn new(
        files: &'a Objects,
        cluster: Option<&'a Arc<LiveCluster>>,
        lookups: &'a Lookups<'a>,
    ) -> Self {
        let live = |cluster: &'a Arc<LiveCluster>| Live {
            copy: cluster.copy(),
            taken: Instant::now(),
            cluster,
            lookups,
        };
        Self { live: cluster.map(live), ..Self::of_files(files) }
    }

    /// The same, as it is after `writes`.
    pub(crate) fn after(self, writes: Option<&'a Writes>) -> Self {
        Self { writes, ..self }
    }

    /// The resolver of look-ups in the cluster, where there is one.
    pub(crate) fn live(&self) -> Option<&Arc<LiveCluster>> {
        self.live.as_ref().map(|live| live.cluster)
    }

    /// One object. A cluster-scoped one is in the namespace "".
    pub(crate) fn get(
        &self,
        kind: &ClusterKind,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Node<'_>>, LookupError> {
        if let Some(written) = self.writes.and_then(|it| it.get(kind, namespace, name)) {
            return Ok(written);
        }
        let live = self.synced(kind)?.and_then(|copy| copy.get(namespace, name));
        Ok(live.or_else(|| self.files.get(kind, namespace, name)))
    }

    /// The objects of a kind in one namespace. Of two with one name, the later counts.
    pub(crate) fn list(
        &self,
        kind: &ClusterKind,
        namespace: &str,
    ) -> Result<Vec<Node<'_>>, LookupError> {
        let live = self.synced(kind)?.into_iter().flat_map(|copy| copy.list(namespace));
        let stored = self.files.list(kind, namespace).chain(live).filter(|it| self.stands(*it));
        let written = self.writes.into_iter().flat_map(|it| it.list(kind, namespace));
        Ok(stored.chain(written).collect())
    }

    /// Every object from files, then the live ones of these kinds, then those written since.
    pub(crate) fn all(&self, kinds: &[ClusterKind]) -> Result<Vec<Node<'_>>, LookupError> {
        let live = self.all_synced(kinds)?.into_iter().flat_map(KindCopy::all);
        let stored = self.files.all().chain(live).filter(|it| self.stands(*it));
        Ok(stored.chain(self.writes.into_iter().flat_map(Writes::all)).collect())
    }

    /// Where the objects stand, once these kinds are in the live copy.
    pub(crate) fn mark(&self, kinds: &[ClusterKind]) -> Result<Mark, LookupError> {
        self.all_synced(kinds)?;
        let live = self.live.as_ref().map(|live| live.copy.mark()).unwrap_or_default();
        Ok(Mark { live, writes: self.writes.map_or(0, Writes::mark) })
    }

    /// What has become of these kinds' objects since `mark`, unless that is no longer known.
    pub(crate) fn changes_since(
        &self,
        mark: Mark,
        kinds: &[ClusterKind],
    ) -> Option<Vec<Change<'_>>> {
        let mut changes = Vec::new();
        if let Some(live) = &self.live {
            for (kind, namespace, name) in live.copy.changes_since(mark.live)? {
                if kinds.contains(kind) {
                    let object = self.get(kind, namespace, name).ok()?;
                    changes.push(Change { kind, namespace, name, object });
                }
            }
        }
        if let Some(writes) = self.writes {
            for (kind, namespace, name) in writes.changes_since(mark.writes)? {
                let object = writes.get(kind, namespace, name).flatten();
                changes.push(Change { kind, namespace, name, object });
            }
        }
        Some(changes)
    }

    /// A Namespace that is not known is an error, never an empty one.
    pub(crate) fn namespace(&self, name: &str) -> Result<Node<'_>, LookupError> {
        if let Some(written) = self.written_namespace(name) {
            return Ok(written);
        }
        let given = || self.files.get(&NAMESPACES, "", name);
        let Some(live) = &self.live else {
            let missing = || format!("the Namespace `{name}` is not known; give it with --context");
            return given().ok_or_else(|| LookupError::NotFound(missing()));
        };
        let lookup = || LiveNamespace(name.into());
        if let Some(found) = live.lookups.peek(live.cluster, lookup) {
            return Ok(found.root());
        }
        if let Some(copy) = live.copy.kind(&NAMESPACES)
            && let Some(found) = copy.get("", name)
        {
            self.stale_reads.note(copy.freshness.check(&NAMESPACES.kind, live.taken))?;
            return Ok(found);
        }
        match live.lookups.get(live.cluster, lookup()) {
            Err(LookupError::NotFound(_)) => given().ok_or_else(|| {
                LookupError::NotFound(format!("the Namespace `{name}` does not exist"))
            }),
            found => found.map(|document| document.root()),
        }
    }

    /// A Namespace from the copy or the files, without asking the cluster for one that they lack.
    pub(crate) fn namespace_at_hand(&self, name: &str) -> Option<Node<'_>> {
        let copied = self.live.as_ref().and_then(|it| it.copy.kind(&NAMESPACES)?.get("", name));
        match copied {
            // That checks how old the copy is.
            Some(_) => self.namespace(name).ok(),
            None => self.written_namespace(name).or_else(|| self.files.get(&NAMESPACES, "", name)),
        }
    }

    fn written_namespace(&self, name: &str) -> Option<Node<'_>> {
        self.writes?.get(&NAMESPACES, "", name)?
    }

    /// Whether an object from files or from the cluster has not been written over.
    fn stands(&self, object: Node<'_>) -> bool {
        self.writes.is_none_or(|writes| !writes.hides(object))
    }

    /// `None` where there is no cluster.
    fn synced(&self, kind: &ClusterKind) -> Result<Option<&KindCopy>, LookupError> {
        let Some(live) = &self.live else { return Ok(None) };
        if let Some(copy) = live.copy.kind(kind) {
            self.stale_reads.note(copy.freshness.check(&kind.kind, live.taken))?;
            return Ok(Some(copy));
        }
        live.lookups.get(live.cluster, FirstSync(kind.clone()))?;
        let cause = format!("the cluster's {} objects are no longer kept", kind.kind);
        Err(LookupError::Unavailable(cause))
    }

    /// Asks for every kind that is missing, so that they are awaited together.
    fn all_synced(&self, kinds: &[ClusterKind]) -> Result<Vec<&KindCopy>, LookupError> {
        let copies: Vec<_> = kinds.iter().map(|kind| self.synced(kind)).collect();
        copies.into_iter().filter_map(Result::transpose).collect()
    }
}
