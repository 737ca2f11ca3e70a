//! The defaults that depend on other fields, or on where a type stands. The table has the others.

mod image;
mod pod;
mod service;
mod workloads;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Value, json};

use crate::convert;
use crate::json::{fill, fill_map, items, members, now, set, take, text};

pub use service::is_external;
pub use workloads::TEMPLATE_GENERATION;

/// `value` is of the type `name`. Its fields are decoded, and its constant defaults come after this.
pub fn fill_conditional(name: &str, value: &mut Value) {
    match name {
        "v1/Pod" => pod::pod(value),
        "core.v1.PodSpec" => pod::spec(value),
        "core.v1.PodStatus" => first_of_list(value, "podIP", "podIPs", &["ip"]),
        "core.v1.PodIP" => fill(value, &["ip"], ""),
        "core.v1.Container" | "core.v1.EphemeralContainer" => {
            fill(value, &["imagePullPolicy"], image::pull_policy(text(&value["image"])));
        }
        "core.v1.Volume" => pod::volume(value),
        "v1/Service" => service::service(value),
        "core.v1.ServicePort" => service::port(value),
        "v1/ReplicationController" => workloads::replication_controller(value),
        "apps.v1.DeploymentStrategy" => {
            workloads::rolling_update(value, "25%".into(), "25%".into())
        }
        "apps.v1.DaemonSetUpdateStrategy" => workloads::rolling_update(value, 1.into(), 0.into()),
        "apps.v1.StatefulSetUpdateStrategy" => workloads::partition(value),
        "apps.v1.StatefulSetSpec" => workloads::claim_templates(value),
        "apps/v1/DaemonSet" => fill(value, &["metadata", "annotations", TEMPLATE_GENERATION], "0"),
        "batch/v1/Job" => workloads::job(value),
        "autoscaling.v2.HorizontalPodAutoscalerBehavior" => workloads::scaling_behavior(value),
        "autoscaling/v1/HorizontalPodAutoscaler" | "autoscaling/v2/HorizontalPodAutoscaler" => {
            convert::autoscaler::round_trip(value);
        }
        "v1/Secret" => secret(value),
        "v1/Namespace" => name_label(value),
        "v1/PersistentVolume" => {
            fill(value, &["spec", "persistentVolumeReclaimPolicy"], "Retain");
            fill(value, &["spec", "volumeMode"], "Filesystem");
        }
        "core.v1.NodeSpec" => first_of_list(value, "podCIDR", "podCIDRs", &[]),
        "core.v1.NodeStatus" => fill(value, &["allocatable"], value["capacity"].clone()),
        "core.v1.LimitRangeItem" if value["type"] == "Container" => container_limits(value),
        "networking.v1.NetworkPolicySpec" => {
            let types = if value["egress"].is_null() { 1 } else { 2 };
            fill(
                value,
                &["policyTypes"],
                Value::from_iter(["Ingress", "Egress"].into_iter().take(types)),
            );
        }
        "rbac.v1.Subject" if matches!(text(&value["kind"]), "User" | "Group") => {
            fill(value, &["apiGroup"], "rbac.authorization.k8s.io");
        }
        "apiextensions.k8s.io/v1/CustomResourceDefinition" => definition(value),
        _ if name.starts_with("resource.") => device(name, value),
        _ => {}
    }
}

/// A Namespace that has a name has it as a label too.
pub fn name_label(namespace: &mut Value) {
    let name = namespace["metadata"]["name"].clone();
    if !name.is_null() {
        set(namespace, &["metadata", "labels", "kubernetes.io/metadata.name"], name);
    }
}

/// The version that a definition's objects are stored in, as a list.
pub fn storage_versions(definition: &Value) -> Value {
    let stored = items(&definition["spec"]["versions"]).iter().find(|it| it["storage"] == true);
    stored.map_or(Value::Null, |version| json!([version["name"]]))
}

/// An older field holds the first item of a newer list, and wins if they differ.
fn first_of_list(value: &mut Value, single: &str, list: &str, within: &[&str]) {
    let first = crate::json::at(&value[list][0], within).clone();
    if value[single].is_null() {
        set(value, &[single], Some(first).filter(|first| first != ""));
    } else if value[single] != first {
        let mut item = Value::Null;
        set(&mut item, within, value[single].clone());
        set(value, &[list], vec![item]);
    }
}

fn secret(secret: &mut Value) {
    if secret["stringData"].is_object() {
        for (key, value) in members(&take(secret, &["stringData"])) {
            let written = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            set(secret, &["data", key], BASE64.encode(written));
        }
    }
}

fn container_limits(item: &mut Value) {
    for (to, from) in [("default", "max"), ("defaultRequest", "default"), ("defaultRequest", "min")]
    {
        fill_map(item, &[to], &item[from].clone());
    }
}

fn definition(definition: &mut Value) {
    let kind = text(&definition["spec"]["names"]["kind"]).to_owned();
    if !kind.is_empty() {
        fill(definition, &["spec", "names", "singular"], kind.to_lowercase());
        fill(definition, &["spec", "names", "listKind"], kind + "List");
    }
    if definition["spec"]["conversion"]["webhook"] == json!({}) {
        take(definition, &["spec", "conversion", "webhook"]);
    }
    if items(&definition["status"]["storedVersions"]).is_empty() {
        let stored = storage_versions(definition);
        if !stored.is_null() {
            set(definition, &["status", "storedVersions"], stored);
        }
    }
}

fn device(name: &str, value: &mut Value) {
    let is_request = name.ends_with(".ExactDeviceRequest")
        || name.ends_with(".DeviceSubRequest")
        || name == "resource.v1beta1.DeviceRequest" && !text(&value["deviceClassName"]).is_empty();
    if is_request {
        fill(value, &["allocationMode"], "ExactCount");
        if value["allocationMode"] == "ExactCount" {
            fill(value, &["count"], 1);
        }
    } else if name.ends_with(".DeviceTaint") {
        fill(value, &["timeAdded"], now());
    }
}
