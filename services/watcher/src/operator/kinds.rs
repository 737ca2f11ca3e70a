//! What the cluster serves, remembered for a while, so that a write needs no discovery.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use postern_core::{ANY, ClusterKind};
use tokio::time::Instant;
use tonic::Status;

use crate::watches::{DiscoveryError, Resource, Watches};

const RETENTION: Duration = Duration::from_secs(30);

type Found = HashMap<ClusterKind, (Instant, Arc<Resource>)>;

pub(super) struct KnownKinds {
    watches: Watches,
    found: Mutex<Found>,
}

impl KnownKinds {
    pub(super) fn new(watches: Watches) -> Self {
        Self { watches, found: Mutex::default() }
    }

    /// `None` if the cluster does not serve it.
    pub(super) async fn find(&self, kind: &ClusterKind) -> Result<Option<Arc<Resource>>, Status> {
        let known = self.found().get(kind).filter(|(at, _)| at.elapsed() < RETENTION).cloned();
        if let Some((_, resource)) = known {
            return Ok(Some(resource));
        }
        let resource = match self.watches.discover(kind).await {
            Ok(resources) => resources.into_iter().next(),
            Err(DiscoveryError::Missing) => None,
            Err(error) => {
                return Err(Status::unavailable(format!("the kind {}: {error}", kind.kind)));
            }
        };
        self.found().extend(resource.clone().map(|it| (kind.clone(), (Instant::now(), it))));
        Ok(resource)
    }

    /// The kind of an object.
    pub(super) async fn require(
        &self,
        group: &str,
        version: &str,
        kind: &str,
    ) -> Result<Arc<Resource>, Status> {
        let is_named = !version.is_empty() && ![group, version, kind].contains(&ANY);
        let (group, version, kind) = (group.to_owned(), version.to_owned(), kind.to_owned());
        let kind = ClusterKind { group, version, kind, resource: String::new() };
        let found = if is_named { self.find(&kind).await? } else { None };
        let ClusterKind { group, version, kind, .. } = kind;
        found.ok_or_else(|| {
            Status::invalid_argument(format!(
                "the cluster does not serve the kind {kind:?} at {:?}; check its apiVersion, or \
                 install its CRD",
                format!("{group}/{version}").trim_start_matches('/')
            ))
        })
    }

    fn found(&self) -> MutexGuard<'_, Found> {
        self.found.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
