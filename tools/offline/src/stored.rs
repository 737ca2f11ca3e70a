//! What an engine's policies know of the objects that earlier requests have stored.

use std::sync::Arc;

use postern_core::{ANY, Catalog, ClusterKind};
use postern_schema::Kinds;
use postern_source::Problems;
use serde_json::Value;

use crate::{Engine, SERVER_READS};

/// The kinds that the API server consults when it admits others.
pub(crate) fn server_reads() -> impl Iterator<Item = ClusterKind> {
    SERVER_READS.into_iter().map(|(group, version, kind)| ClusterKind {
        group: group.into(),
        version: version.into(),
        kind: kind.into(),
        resource: Kinds::builtin().plural(group, version, kind),
    })
}

impl Engine {
    /// Each backend's description, the evaluator's first.
    pub fn catalogs(&self) -> Vec<Arc<Catalog>> {
        self.pipeline.backends().filter_map(|backend| backend.catalog()).collect()
    }

    /// The kinds whose objects can bear on a request for another.
    pub(crate) fn kinds_read(&self) -> Vec<ClusterKind> {
        let catalogs = self.catalogs();
        let by_policies = catalogs.iter().flat_map(|it| it.description().needs.reads.clone());
        by_policies.chain(server_reads()).collect()
    }

    /// Later requests find `object` in the cluster.
    pub(crate) fn store(&self, object: &Value) {
        self.remember(object);
        self.evaluator.assume_stored(object);
        self.launched.write(object, true);
    }

    /// Later requests do not find it.
    pub(crate) fn delete(&self, object: &Value) {
        self.forget(object);
        self.evaluator.assume_deleted(object);
        self.launched.write(object, false);
    }

    /// Makes sure that backends have what was stored, if one of them may be asked about this kind.
    pub(crate) async fn catch_up(&self, kind: &str) -> Result<(), Problems> {
        let catalogs = self.launched.catalogs();
        let entries = catalogs.iter().flat_map(|catalog| catalog.entries());
        let mut targets = entries.flat_map(|entry| &entry.binding.filter.targets);
        match targets.any(|target| [kind, ANY, ""].contains(&target.kind.as_str())) {
            true => self.launched.catch_up().await,
            false => Ok(()),
        }
    }
}
