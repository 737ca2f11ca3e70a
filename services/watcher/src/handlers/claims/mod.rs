//! A record of the kinds on which the module has left something: generated objects or finalizers.
//!
//! A binding that is removed while the watcher is down no longer says where to clean up. This does.

mod migration;
mod record;

use std::collections::BTreeSet;

use postern_core::ClusterKind;
use postern_json::Node;
use serde::{Deserialize, Serialize};

#[cfg(test)]
pub(crate) use self::record::LoadError;
pub(crate) use self::record::{ClaimStore, Record, keep, may_have_claims, of_every_install};
use super::feeds::WatchTarget;
use super::finalize::Ownership;
use crate::watches::Resource;

pub(crate) type Claims = BTreeSet<Claim>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Claim {
    pub(crate) group: String,
    pub(crate) kind: String,
    /// Without one, objects of this kind were generated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) finalizer: Option<String>,
    /// Other modules use that finalizer too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) shared: Option<Ownership>,
}

impl Claim {
    pub(crate) fn new(resource: &Resource, finalizer: Option<String>) -> Self {
        Self { group: resource.group.clone(), kind: resource.kind.clone(), finalizer, shared: None }
    }

    /// Whether the finalizer on an object that no binding matches is the module's.
    pub(crate) fn covers(&self, head: Node<'_>) -> bool {
        self.shared.as_ref().is_none_or(|ownership| ownership.covers(head))
    }

    pub(crate) fn is_on(&self, resource: &Resource) -> bool {
        self.group == resource.group && self.kind == resource.kind
    }

    /// What to watch in order to clean up after it.
    pub(crate) fn target(&self) -> WatchTarget {
        let kind = ClusterKind {
            group: self.group.clone(),
            kind: self.kind.clone(),
            ..ClusterKind::default()
        };
        WatchTarget { kind, generated: self.finalizer.is_none(), leftover: true }
    }
}
