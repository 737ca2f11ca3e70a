//! A Service's defaults, which follow its type.

use serde_json::Value;

use crate::json::{fill, items_mut, set, take, text};

/// Whether traffic from outside the cluster can reach a Service with this `spec`.
pub fn is_external(spec: &Value) -> bool {
    match text(&spec["type"]) {
        "ClusterIP" => !spec["externalIPs"].is_null(),
        kind => matches!(kind, "NodePort" | "LoadBalancer"),
    }
}

pub fn service(service: &mut Value) {
    let Some(spec) = service.get_mut("spec") else { return };
    match text(&spec["sessionAffinity"]) {
        "None" => drop(take(spec, &["sessionAffinityConfig"])),
        "ClientIP" => fill(spec, &["sessionAffinityConfig", "clientIP", "timeoutSeconds"], 10_800),
        _ => {}
    }
    if is_external(spec) {
        fill(spec, &["externalTrafficPolicy"], "Cluster");
    }
    if matches!(text(&spec["type"]), "ClusterIP" | "NodePort" | "LoadBalancer") {
        fill(spec, &["internalTrafficPolicy"], "Cluster");
    }
    if spec["type"] == "LoadBalancer" {
        fill(spec, &["allocateLoadBalancerNodePorts"], true);
        for ingress in items_mut(service, &["status", "loadBalancer", "ingress"]) {
            fill(ingress, &["ipMode"], ingress.get("ip").map(|_| "VIP"));
        }
    }
}

pub fn port(port: &mut Value) {
    let target = &port["targetPort"];
    if target.is_null() || target == 0 || target == "" {
        set(port, &["targetPort"], port["port"].clone());
    }
}
