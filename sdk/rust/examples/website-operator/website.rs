//! The custom resource.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A page, served at a host name that no other Website has.
#[derive(Clone, Debug, CustomResource, Deserialize, Serialize, JsonSchema)]
#[kube(group = "example.postern.dev", version = "v1", kind = "Website", namespaced)]
#[kube(status = "WebsiteStatus")]
pub struct WebsiteSpec {
    /// Such as `shop.example.com`.
    pub host: String,
    /// The page, in HTML.
    pub page: String,
    /// How many Pods serve it.
    pub replicas: Option<i32>,
}

/// What the operator last saw.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct WebsiteStatus {
    /// The generation that this status is about.
    pub observed_generation: Option<i64>,
    /// `Ready`, `Progressing`, or `HostTaken`.
    pub phase: String,
    /// How many Pods serve the page.
    pub ready_replicas: i32,
}

impl WebsiteStatus {
    /// The status of this generation of `site`.
    pub fn of(site: &Website, phase: &str, ready_replicas: i32) -> Self {
        Self { observed_generation: site.metadata.generation, phase: phase.into(), ready_replicas }
    }
}
