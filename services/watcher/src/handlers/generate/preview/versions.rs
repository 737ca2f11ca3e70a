//! A scan reads a kind in one version, but the watcher gives each rule the version that it names.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use postern_core::{Binding, ClusterKind, Target};

use super::Preview;
use crate::watches::{DiscoveryError, Resource, Watches};

/// What the cluster serves for the kinds that rules name. Each is asked for once.
#[derive(Default)]
pub(super) struct Triggers(HashMap<ClusterKind, Vec<Arc<Resource>>>);

impl Triggers {
    pub(super) async fn of(
        &mut self,
        watches: &Watches,
        binding: &Binding,
        gaps: &mut Vec<String>,
    ) -> BTreeSet<Arc<Resource>> {
        let mut served = BTreeSet::new();
        for Target { group, version, kind, resource, .. } in binding.filter.targets.clone() {
            let kind = ClusterKind { group, version, kind, resource };
            if !self.0.contains_key(&kind) {
                let found = watches.discover(&kind).await;
                if let Err(error @ DiscoveryError::Unreachable(_)) = &found {
                    gaps.push(format!(
                        "cannot preview triggers of the kind {}: {error}",
                        kind.kind
                    ));
                }
                self.0.insert(kind.clone(), found.unwrap_or_default());
            }
            served.extend(self.0.get(&kind).into_iter().flatten().cloned());
        }
        served
    }
}

impl Preview {
    /// The version in which a previewed rule gets the objects of a `scanned` kind.
    pub(crate) fn version_for<'a>(
        &'a self,
        rule: &str,
        scanned: &'a Resource,
    ) -> Option<&'a Resource> {
        let mut triggers = self.rules.get(rule)?.triggers.iter();
        let named = triggers.find(|it| it.group == scanned.group && it.kind == scanned.kind);
        Some(named.map_or(scanned, |it| &**it))
    }

    /// The same for all the rules.
    pub(crate) fn versions_of<'a>(&'a self, scanned: &'a Resource) -> BTreeSet<&'a Resource> {
        self.rules.keys().filter_map(|rule| self.version_for(rule, scanned)).collect()
    }
}
