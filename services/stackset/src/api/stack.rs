//! The Stack: one version of an application.

use k8s_openapi::{
    api::{
        apps::v1::DeploymentStrategy,
        core::v1::{PodSpec, ServicePort},
    },
    apimachinery::pkg::apis::meta::v1::{Condition, Time},
};
use kube::{CustomResource, ResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Number, Value};

use super::{Annotated, Autoscaler, ConfigurationResource, Routing, Strings, keys};

/// One version of an application, and how requests reach it.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema, CustomResource)]
#[kube(
    group = "zalando.org",
    version = "v1",
    kind = "Stack",
    doc = "One version of an application. A StackSet creates it.",
    namespaced,
    category = "all",
    status = "StackStatus",
    scale(
        spec_replicas_path = ".spec.replicas",
        status_replicas_path = ".status.replicas",
        label_selector_path = ".status.labelSelector"
    ),
    printcolumn = r#"{"name": "Desired", "type": "integer", "jsonPath": ".spec.replicas"}"#,
    printcolumn = r#"{"name": "Current", "type": "integer", "jsonPath": ".status.replicas"}"#,
    printcolumn = r#"{"name": "Up-To-Date", "type": "integer", "jsonPath": ".status.updatedReplicas"}"#,
    printcolumn = r#"{"name": "Ready", "type": "integer", "jsonPath": ".status.readyReplicas"}"#,
    printcolumn = r#"{"name": "Traffic", "type": "number", "jsonPath": ".status.actualTrafficWeight"}"#,
    printcolumn = r#"{"name": "No-Traffic-Since", "type": "date", "jsonPath": ".status.noTrafficSince"}"#,
    printcolumn = r#"{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#
)]
pub struct StackSpec {
    #[serde(flatten)]
    pub workload: Workload,
    #[serde(flatten)]
    pub routing: Routing,
}

impl Stack {
    pub fn name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }

    pub fn uid(&self) -> &str {
        self.metadata.uid.as_deref().unwrap_or_default()
    }

    /// Whether Skipper forwards this Stack's traffic to another cluster.
    pub fn forwards(&self) -> bool {
        self.annotations().contains_key(keys::FORWARD)
    }

    pub fn replicas(&self) -> i32 {
        self.spec.workload.replicas.unwrap_or(1)
    }
}

// Kubernetes' own structures stay JSON, so that a field newer than this program is not lost.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Workload {
    /// The number of Pods, or the number to start with under an autoscaler. The default is 1.
    pub replicas: Option<i32>,
    /// The Deployment's minReadySeconds.
    pub min_ready_seconds: Option<i32>,
    /// The Deployment's strategy.
    #[schemars(with = "Option<DeploymentStrategy>")]
    pub strategy: Option<Value>,
    /// The Deployment's Pod template.
    pub pod_template: PodTemplate,
    /// The Service's ports and annotations.
    #[serde(default)]
    pub service: Service,
    /// Gives the Stack a HorizontalPodAutoscaler.
    pub autoscaler: Option<Autoscaler>,
    /// ConfigMaps, Secrets and credentials that are deleted with the Stack.
    #[serde(default)]
    pub configuration_resources: Vec<ConfigurationResource>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PodTemplate {
    pub metadata: PodMetadata,
    #[schemars(with = "PodSpec")]
    pub spec: Value,
}

// Upstream's schema allows the last three fields. They have no effect there either.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PodMetadata {
    pub labels: Strings,
    pub annotations: Strings,
    name: String,
    namespace: String,
    finalizers: Vec<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Service {
    pub metadata: Annotated,
    /// The default is one for each container port.
    #[schemars(with = "Vec<ServicePort>")]
    pub ports: Vec<Value>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct StackStatus {
    /// The percentage of traffic that the Stack gets.
    #[schemars(with = "Option<f64>")]
    pub actual_traffic_weight: Option<Number>,
    /// The percentage of traffic that the Stack should get.
    #[schemars(with = "Option<f64>")]
    pub desired_traffic_weight: Option<Number>,
    pub replicas: i32,
    pub ready_replicas: i32,
    pub updated_replicas: i32,
    /// The Deployment's spec.replicas.
    pub desired_replicas: i32,
    pub prescaling_status: PrescalingStatus,
    /// When both weights became zero.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub no_traffic_since: Option<Time>,
    /// Selects the Stack's Pods.
    pub label_selector: String,
    /// Reconciled and Ready.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PrescalingStatus {
    pub active: bool,
    /// The number of Pods that must be ready before traffic moves.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicas: Option<i32>,
    /// The weight that the number was computed for.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<f64>")]
    pub desired_traffic_weight: Option<Number>,
    /// When the Stack last waited for more traffic.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_traffic_increase: Option<Time>,
}
