//! Typed reads from the local copy of the kinds that a backend declares.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use bytes::Bytes;
use postern_core::ClusterKind;
use postern_json::Document;
use postern_watcher_client::cluster::{ClusterSource, KindCopy, LiveCluster};

use crate::authoring::cluster_kind;
use crate::handlers::decode_node;
use crate::stale_reads::StaleReads;
use crate::{Object, Result};

/// How long a read waits for the first snapshot, which may be on its way just after the start.
const FIRST_SNAPSHOT_WAIT: Duration = Duration::from_secs(2);

type Fixtures = HashMap<ClusterKind, KindCopy<Bytes>>;

pub(crate) struct Reads {
    kinds: Vec<ClusterKind>,
    source: Source,
}

enum Source {
    Watcher(LiveCluster<Bytes>),
    NoWatcher,
    Fixtures(Mutex<Fixtures>),
}

impl Reads {
    pub(crate) fn follow(
        watcher: Option<impl ClusterSource + 'static>,
        kinds: &[ClusterKind],
    ) -> Self {
        let source = watcher.map_or(Source::NoWatcher, |watcher| {
            let live = LiveCluster::new(Arc::new(watcher));
            live.follow(kinds);
            Source::Watcher(live)
        });
        Self { kinds: kinds.to_vec(), source }
    }

    /// A copy that only [`Self::insert`] fills.
    pub(crate) fn empty(kinds: &[ClusterKind]) -> Self {
        Self { kinds: kinds.to_vec(), source: Source::Fixtures(Mutex::default()) }
    }

    pub(crate) fn insert<K: Object<DynamicType = ()>>(&self, object: &K) -> Result {
        let Source::Fixtures(fixtures) = &self.source else {
            return Err("only a test can add objects to the copy".into());
        };
        let (kind, json) = (self.declared::<K>()?, serde_json::to_vec(object)?.into());
        let [namespace, name] = [&object.meta().namespace, &object.meta().name]
            .map(|part| part.as_deref().unwrap_or_default());
        lock(fixtures).entry(kind).or_default().insert(namespace, name, json);
        Ok(())
    }

    pub(crate) async fn get<K: Object<DynamicType = ()>>(
        &self,
        namespace: Option<&str>,
        name: &str,
        stale_reads: &StaleReads,
    ) -> Result<Option<K>> {
        let copy = self.copy::<K>(stale_reads).await?;
        copy.payload(namespace.unwrap_or_default(), name).map(typed).transpose()
    }

    pub(crate) async fn list<K: Object<DynamicType = ()>>(
        &self,
        namespace: Option<&str>,
        stale_reads: &StaleReads,
    ) -> Result<Vec<K>> {
        let copy = self.copy::<K>(stale_reads).await?;
        match namespace {
            Some(namespace) => copy.payloads_in(namespace).map(typed).collect(),
            None => copy.payloads().map(typed).collect(),
        }
    }

    async fn copy<K: Object<DynamicType = ()>>(
        &self,
        stale_reads: &StaleReads,
    ) -> Result<KindCopy<Bytes>> {
        let kind = self.declared::<K>()?;
        let copy = match &self.source {
            Source::Watcher(live) => synced(live, &kind).await,
            Source::NoWatcher => Err("set POSTERN_WATCHER to the watcher's URL".to_owned()),
            Source::Fixtures(all) => Ok(lock(all).get(&kind).cloned().unwrap_or_default()),
        };
        let copy =
            copy.map_err(|cause| format!("{} cannot be read yet: {cause}", kind.resource))?;
        stale_reads.note(&kind.kind, copy.freshness.check(&kind.kind, Instant::now())?);
        Ok(copy)
    }

    fn declared<K: Object<DynamicType = ()>>(&self) -> Result<ClusterKind> {
        let kind = cluster_kind::<K>();
        if self.kinds.contains(&kind) {
            return Ok(kind);
        }
        Err(format!("call `reads::<{}>()` on the capability to read it", kind.kind).into())
    }
}

/// A kind's objects or, if the first snapshot does not come in time, why the last attempt failed.
async fn synced(live: &LiveCluster<Bytes>, kind: &ClusterKind) -> Result<KindCopy<Bytes>, String> {
    let mut cause = "the watcher has not answered".to_owned();
    let attempts = async {
        while let Err(failure) = live.synced(kind).await {
            cause = failure;
        }
    };
    // Either way the copy tells how it went.
    let _ = tokio::time::timeout(FIRST_SNAPSHOT_WAIT, attempts).await;
    live.copy().kind(kind).cloned().ok_or(cause)
}

fn typed<K: Object>(json: &Bytes) -> Result<K> {
    decode_node(Document::parse(json.clone())?.root())
}

fn lock(fixtures: &Mutex<Fixtures>) -> MutexGuard<'_, Fixtures> {
    fixtures.lock().unwrap_or_else(PoisonError::into_inner)
}
