//! What an operator chooses for one controller.

use crate::{
    api::keys,
    object::{ANNOTATIONS, Kind, Object},
};

/// The settings that change what the controller writes.
#[derive(Debug, Clone, Default)]
pub struct Settings {
    /// Only StackSets annotated with this ID are managed. No annotation counts as empty.
    pub controller_id: String,
    /// The domains under which each Stack gets a host of its own.
    pub cluster_domains: Vec<String>,
    /// Routing annotations that the segments of every Stack take from the live StackSet.
    pub synced_annotations: Vec<String>,
    /// The optional features.
    pub support: Support,
}

/// Features that are ignored unless switched on.
#[derive(Debug, Clone, Copy, Default)]
pub struct Support {
    /// RouteGroups.
    pub route_groups: bool,
    /// ConfigMaps among the configuration resources.
    pub config_maps: bool,
    /// Secrets among the configuration resources.
    pub secrets: bool,
    /// PlatformCredentialsSets among the configuration resources.
    pub credentials_sets: bool,
    /// Marking new Stacks as forwarded to another cluster.
    pub forwarding: bool,
}

impl Settings {
    pub(crate) fn manages(&self, stackset: &Object) -> bool {
        stackset.entry(ANNOTATIONS, keys::CONTROLLER_ID).unwrap_or_default() == self.controller_id
    }
}

impl Support {
    pub(crate) fn covers(self, kind: Kind) -> bool {
        match kind {
            Kind::RouteGroup => self.route_groups,
            Kind::ConfigMap => self.config_maps,
            Kind::Secret => self.secrets,
            Kind::CredentialsSet => self.credentials_sets,
            _ => true,
        }
    }

    /// The kinds that the controller watches and writes.
    pub(crate) fn kinds(self) -> impl Iterator<Item = Kind> {
        Kind::ALL.into_iter().filter(move |kind| self.covers(*kind))
    }
}
