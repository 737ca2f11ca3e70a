//! How requests reach a Stack.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Strings;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Routing {
    /// Routes traffic through Ingresses.
    pub ingress: Option<IngressRouting>,
    /// Routes traffic through Skipper's RouteGroups.
    pub routegroup: Option<RouteGroupRouting>,
    /// Leaves routing to another controller, which reads the StackSet's status.traffic.
    pub external_ingress: Option<ExternalRouting>,
}

impl Routing {
    pub fn is_configured(&self) -> bool {
        self.has_segments() || self.external_ingress.is_some()
    }

    pub fn has_segments(&self) -> bool {
        self.ingress.is_some() || self.routegroup.is_some()
    }

    /// The Service port that takes traffic.
    pub fn backend_port(&self) -> Result<Option<IntOrString>, String> {
        let ingress = self.ingress.as_ref().map(|ingress| &ingress.backend_port);
        let Some(port) = self.routegroup.as_ref().map(|group| group.backend_port) else {
            return Ok(ingress
                .or(self.external_ingress.as_ref().map(|external| &external.backend_port))
                .cloned());
        };
        let other = match ingress {
            Some(IntOrString::Int(number)) if *number != port => number.to_string(),
            Some(IntOrString::String(name)) if *name != port.to_string() => name.clone(),
            _ => return Ok(Some(IntOrString::Int(port))),
        };
        Err(format!(
            "ingress.backendPort is {other} but routegroup.backendPort is {port}; make them equal"
        ))
    }
}

/// Metadata for the generated objects.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Annotated {
    /// Annotations to set.
    #[serde(default)]
    pub annotations: Strings,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct IngressRouting {
    #[serde(default)]
    pub metadata: Annotated,
    /// The hosts whose traffic the Stacks share.
    #[schemars(length(min = 1), extend("x-kubernetes-list-type" = "set"))]
    pub hosts: Vec<String>,
    /// The number or name of the Service port.
    pub backend_port: IntOrString,
    /// The path to route. Empty means every path.
    #[serde(default)]
    pub path: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExternalRouting {
    /// The number or name of the Service port.
    pub backend_port: IntOrString,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RouteGroupRouting {
    #[serde(default)]
    pub metadata: Annotated,
    /// The hosts whose traffic the Stacks share.
    #[schemars(length(min = 1), extend("x-kubernetes-list-type" = "set"))]
    pub hosts: Vec<String>,
    /// The number of the Service port.
    pub backend_port: i32,
    /// The RouteGroup's routes.
    #[schemars(with = "Vec<Route>", length(min = 1))]
    pub routes: Vec<Value>,
    /// Backends that routes may name, besides the Stack.
    #[serde(default)]
    #[schemars(with = "Vec<Backend>")]
    pub additional_backends: Vec<Value>,
    /// How Skipper balances over a Stack's Pods.
    #[serde(default)]
    pub lb_algorithm: String,
}

// Routes and backends are copied as JSON. These types only give the CRD its schema.

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Route {
    path: Option<String>,
    path_subtree: Option<String>,
    path_regexp: Option<String>,
    methods: Option<Vec<String>>,
    predicates: Option<Vec<String>>,
    filters: Option<Vec<String>>,
    backends: Option<Vec<BackendReference>>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct BackendReference {
    backend_name: String,
    #[schemars(range(min = 0))]
    weight: Option<i64>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Backend {
    name: String,
    r#type: String,
    address: Option<String>,
    algorithm: Option<String>,
    endpoints: Option<Vec<String>>,
    service_name: Option<String>,
    service_port: Option<i64>,
}
