//! A Stack's autoscaler. Incomplete metrics decode, so that the controller can say what they lack.

use k8s_openapi::{
    api::autoscaling::v2::HorizontalPodAutoscalerBehavior,
    apimachinery::pkg::api::resource::Quantity,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Strings;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Autoscaler {
    /// The fewest Pods. The default is 1.
    pub min_replicas: Option<i32>,
    /// The most Pods.
    pub max_replicas: i32,
    /// What to scale by.
    #[serde(default)]
    pub metrics: Vec<Metric>,
    /// The HorizontalPodAutoscaler's behavior.
    #[schemars(with = "Option<HorizontalPodAutoscalerBehavior>")]
    pub behavior: Option<Value>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Metric {
    /// CPU, Memory, AmazonSQS, PodJSON, Ingress, RouteGroup, RequestsPerSecond, ZMON, ScalingSchedule or ClusterScalingSchedule.
    pub r#type: String,
    /// The target per Pod, for every type but CPU and Memory.
    #[schemars(with = "Option<Quantity>")]
    pub average: Option<Value>,
    /// The target in percent of the request, for CPU and Memory.
    pub average_utilization: Option<i32>,
    /// The one container to measure, for CPU and Memory.
    #[serde(default)]
    pub container: String,
    /// For PodJSON.
    #[serde(default)]
    pub endpoint: Endpoint,
    /// For AmazonSQS.
    #[serde(default)]
    pub queue: Queue,
    /// For ZMON.
    #[serde(default)]
    pub zmon: Zmon,
    /// For ScalingSchedule.
    #[serde(default)]
    pub scaling_schedule: Schedule,
    /// For ClusterScalingSchedule.
    #[serde(default)]
    pub cluster_scaling_schedule: Schedule,
    /// For RequestsPerSecond.
    #[serde(default)]
    pub requests_per_second: RequestsPerSecond,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Endpoint {
    pub name: String,
    pub key: String,
    pub path: String,
    pub port: i32,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Queue {
    pub name: String,
    pub region: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Zmon {
    #[serde(rename = "checkID")]
    pub check_id: String,
    pub key: Option<String>,
    /// The default is 5m.
    pub duration: String,
    pub aggregators: Vec<String>,
    pub tags: Strings,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Schedule {
    pub name: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RequestsPerSecond {
    pub hostnames: Vec<String>,
}
