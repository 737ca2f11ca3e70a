//! The kinds that a binding may name without their resource.

use std::collections::BTreeMap;
use std::time::Duration;

use kube::Client;
use kube::core::discovery::v2::{APIResourceDiscovery, GroupVersionKind};
use postern_schema::{Kind, Kinds, Subresource};
use tokio::time::Instant;

use crate::install::Fault;

/// How long an answer is used.
pub(super) const FRESH_FOR: Duration = Duration::from_secs(5);

pub(super) fn is_built_in(group: &str) -> bool {
    Kinds::builtin().all().any(|kind| kind.group == group)
}

/// The built-in kinds, and all that were ever discovered: a group that is down may list none.
#[derive(Default)]
pub(super) struct KnownKinds {
    discovered: BTreeMap<[String; 3], Kind>,
    asked: Option<Instant>,
}

impl KnownKinds {
    pub(super) fn all(&self) -> Vec<Kind> {
        Kinds::builtin().all().chain(self.discovered.values()).cloned().collect()
    }

    /// Aggregated discovery gives every group in one answer, with its subresources' kinds.
    pub(super) async fn refresh(&mut self, client: &Client) -> Result<(), Fault> {
        if self.asked.is_some_and(|at| at.elapsed() < FRESH_FOR) {
            return Ok(());
        }
        let core = client.list_core_api_versions_aggregated().await?;
        for group in client.list_api_groups_aggregated().await?.items.into_iter().chain(core.items)
        {
            let name = group.metadata.and_then(|metadata| metadata.name).unwrap_or_default();
            for served in group.versions {
                let version = served.version.unwrap_or_default();
                for kind in served.resources.into_iter().map(|it| kind_of(&name, &version, it)) {
                    self.discovered
                        .insert([&name, &version, &kind.plural].map(String::clone), kind);
                }
            }
        }
        self.asked = Some(Instant::now());
        Ok(())
    }
}

fn kind_of(group: &str, version: &str, resource: APIResourceDiscovery) -> Kind {
    // A response without a version is of its resource's own group and version.
    let named = |response: Option<GroupVersionKind>| {
        let GroupVersionKind { group: own_group, version: own_version, kind } =
            response.unwrap_or_default();
        match own_version.filter(|version| !version.is_empty()) {
            Some(version) => (own_group.unwrap_or_default(), version, kind.unwrap_or_default()),
            None => (group.to_owned(), version.to_owned(), kind.unwrap_or_default()),
        }
    };
    let subresources = resource.subresources.into_iter().map(|sub| {
        let (group, version, kind) = named(sub.response_kind);
        let name = sub.subresource.unwrap_or_default();
        Subresource { name, group, version, kind, operations: Vec::new() }
    });
    Kind {
        group: group.to_owned(),
        version: version.to_owned(),
        kind: named(resource.response_kind).2,
        plural: resource.resource.unwrap_or_default(),
        namespaced: resource.scope.as_deref() == Some("Namespaced"),
        subresources: subresources.collect(),
    }
}
