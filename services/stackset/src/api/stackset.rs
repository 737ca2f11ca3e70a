//! The StackSet: the template for an application's Stacks, and how traffic is split among them.

use k8s_openapi::apimachinery::pkg::{apis::meta::v1::Condition, util::intstr::IntOrString};
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Number;

use super::{Annotated, Routing, stack::Workload};

/// The next Stack, and the traffic that each Stack should get.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema, CustomResource)]
#[kube(
    group = "zalando.org",
    version = "v1",
    kind = "StackSet",
    doc = "The versions of an application, and how traffic is split among them.",
    namespaced,
    category = "all",
    status = "StackSetStatus",
    printcolumn = r#"{"name": "Stacks", "type": "integer", "jsonPath": ".status.stacks"}"#,
    printcolumn = r#"{"name": "Ready", "type": "integer", "jsonPath": ".status.readyStacks"}"#,
    printcolumn = r#"{"name": "Traffic", "type": "integer", "jsonPath": ".status.stacksWithTraffic"}"#,
    printcolumn = r#"{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct StackSetSpec {
    #[serde(flatten)]
    pub routing: Routing,
    /// The weight that each Stack should get. The controller scales the weights to 100.
    #[serde(default)]
    pub traffic: Vec<DesiredTraffic>,
    /// The percentage of a Stack's Pods that must be ready. Outside 1 to 99 it means 100.
    #[serde(default)]
    pub min_ready_percent: i64,
    /// What happens to Stacks without traffic.
    #[serde(default)]
    pub stack_lifecycle: StackLifecycle,
    /// Copied into a new Stack, once for each version.
    pub stack_template: StackTemplate,
}

impl StackSet {
    pub fn name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }

    pub fn version(&self) -> &str {
        Some(self.spec.stack_template.spec.version.as_str())
            .filter(|version| !version.is_empty())
            .unwrap_or("default")
    }

    /// The name of the current version's Stack.
    pub fn stack_name(&self) -> String {
        format!("{}-{}", self.name(), self.version())
    }

    /// `spec.traffic`, by Stack.
    pub fn desired_weights(&self) -> impl Iterator<Item = (String, f64)> {
        self.spec.traffic.iter().map(|entry| (entry.stack_name.clone(), entry.weight))
    }

    /// `status.traffic`, by Stack.
    pub fn actual_weights(&self) -> impl Iterator<Item = (String, f64)> {
        let traffic = self.status.iter().flat_map(|status| &status.traffic);
        traffic.map(|entry| (entry.service_name.clone(), entry.weight.as_f64().unwrap_or_default()))
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DesiredTraffic {
    pub stack_name: String,
    pub weight: f64,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct StackLifecycle {
    /// How long a Stack keeps its Pods without traffic. The default is 300.
    #[serde(rename = "scaledownTTLSeconds")]
    pub scaledown_ttl_seconds: Option<i64>,
    /// How many scaled-down Stacks are kept. The default is 10.
    #[schemars(range(min = 1))]
    pub limit: Option<i32>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct StackTemplate {
    #[serde(default)]
    pub metadata: Annotated,
    pub spec: VersionedWorkload,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct VersionedWorkload {
    /// Ends the Stack's name. A new value makes a new Stack. Empty means "default".
    #[serde(default)]
    #[schemars(regex(pattern = r"^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$"))]
    pub version: String,
    #[serde(flatten)]
    pub workload: Workload,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct StackSetStatus {
    pub stacks: i64,
    pub ready_stacks: i64,
    pub stacks_with_traffic: i64,
    /// The last version that had a Stack. A Stack deleted by hand is not made again.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub observed_stack_version: String,
    /// The weight that each Stack gets.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub traffic: Vec<ActualTraffic>,
    /// Reconciled and TrafficSwitched.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ActualTraffic {
    pub stack_name: String,
    pub service_name: String,
    pub service_port: IntOrString,
    #[schemars(with = "f64")]
    pub weight: Number,
}
