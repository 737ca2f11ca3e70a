//! Finds the kinds to scan among those that the cluster serves.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures::{StreamExt, stream};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIGroupList;
use postern_core::{ANY, Binding, Catalog, ClusterKind};

use super::kinds::{bindings, groups_to_discover, kinds_to_scan};
use crate::watches::{DiscoveryError, Resource, Watches};

const CONCURRENT_GROUPS: usize = 8;

/// What a scan is to read.
#[derive(Default)]
pub struct Plan {
    /// Each kind once.
    pub kinds: Vec<Arc<Resource>>,
    /// The API groups whose kinds are not known, each with the cause. `*` stands for any.
    pub unknown_groups: Vec<(String, String)>,
    /// All that discovery has found, other versions of those kinds included.
    pub served: Vec<Arc<Resource>>,
}

impl Plan {
    /// Asks the groups that the `wanted` bindings name. One that fails holds up no other.
    pub async fn discover(
        watches: &Watches,
        catalogs: &[Arc<Catalog>],
        wanted: fn(&Binding) -> bool,
    ) -> Self {
        let (mut plan, bindings) = (Self::default(), bindings(catalogs, wanted));
        let questions = plan.questions(watches, groups_to_discover(&bindings)).await;
        let ask = |kind: ClusterKind| async move { (watches.discover(&kind).await, kind.group) };
        let answers: Vec<_> =
            stream::iter(questions).map(ask).buffered(CONCURRENT_GROUPS).collect().await;
        let mut served = Vec::new();
        for (answer, group) in answers {
            match answer {
                Ok(resources) => served.extend(resources),
                Err(DiscoveryError::Missing) => {}
                Err(DiscoveryError::Unreachable(error)) => {
                    plan.unknown_groups.push((group, error.message))
                }
            }
        }
        plan.unknown_groups.dedup_by(|a, b| a.0 == b.0);
        plan.kinds = kinds_to_scan(&bindings, &served);
        plan.served = served;
        plan
    }

    /// In each group, the question for the preferred versions sorts first.
    async fn questions(
        &mut self,
        watches: &Watches,
        wanted: BTreeSet<(String, String)>,
    ) -> BTreeSet<ClusterKind> {
        let mut every_group = vec![String::new()];
        if wanted.iter().any(|(group, _)| group == ANY) {
            let body = watches.api().get("/apis").await.map_err(|error| error.message);
            match body.and_then(|it| {
                serde_json::from_slice::<APIGroupList>(&it).map_err(|it| it.to_string())
            }) {
                Ok(list) => every_group.extend(list.groups.into_iter().map(|group| group.name)),
                Err(cause) => self.unknown_groups.push((ANY.into(), cause)),
            }
        }
        let mut questions = BTreeSet::new();
        for (group, version) in wanted {
            for group in if group == ANY { every_group.clone() } else { vec![group] } {
                // Discovery leaves Leases out of a wildcard.
                let lease = (group == "coordination.k8s.io").then_some("Lease");
                questions.extend([ANY].into_iter().chain(lease).map(|kind| ClusterKind {
                    group: group.clone(),
                    version: version.clone(),
                    kind: kind.into(),
                    resource: String::new(),
                }));
            }
        }
        questions
    }
}
