//! What happens to an object between mutators and validators: its kind's `PrepareForCreate` or
//! `PrepareForUpdate`, and what the cluster allocates.
//!
//! The API server also drops the fields of features that are off. Those stay here, because another
//! cluster has them on.

mod create;
mod pod;
mod service;
mod update;

use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::json::{fill, items_mut, kind_of, set, take, text};
use crate::{Write, table};

/// The built-in kinds whose `metadata.generation` starts at 1.
const COUNTED: [&str; 20] = [
    "CronJob",
    "CustomResourceDefinition",
    "DaemonSet",
    "Deployment",
    "DeviceClass",
    "DeviceTaintRule",
    "EndpointSlice",
    "FlowSchema",
    "Ingress",
    "IngressClass",
    "Job",
    "NetworkPolicy",
    "Pod",
    "PodDisruptionBudget",
    "PodTemplate",
    "PriorityLevelConfiguration",
    "ReplicaSet",
    "ReplicationController",
    "ResourceSlice",
    "StatefulSet",
];

/// What the strategy of an object's kind looks after.
struct Strategy {
    /// Empty for a custom kind.
    builtin: String,
    /// Only the subresource can write the status.
    owns_status: bool,
    counts_generations: bool,
}

pub fn prepare(object: &mut Value, write: &Write<'_>, cluster: &Cluster) {
    let (group, kind) = kind_of(object);
    let is_stored = !matches!(group, "authentication.k8s.io" | "authorization.k8s.io")
        && !matches!(
            (group, kind),
            ("", "Binding") | ("policy", "Eviction") | ("autoscaling", "Scale")
        );
    if !is_stored {
        return;
    }
    let strategy = match table::fields(&format!("{}/{kind}", text(&object["apiVersion"]))) {
        Some(fields) => Strategy {
            builtin: kind.to_owned(),
            owns_status: fields.contains_key("status") && kind != "ServiceCIDR",
            counts_generations: COUNTED.contains(&kind),
        },
        None => Strategy {
            builtin: String::new(),
            owns_status: cluster.custom_of(object).is_some_and(|it| it.has_status()),
            counts_generations: true,
        },
    };
    match write.old {
        None => create::prepare(object, &strategy, write),
        Some(old) => update::prepare(object, old, write.subresource, &strategy),
    }
}

/// What a creation and an update both do.
fn tidy(object: &mut Value, old: &Value, kind: &str) {
    match kind {
        "Service" => service::allocate(object, old),
        "PersistentVolumeClaim" => data_sources(object, old),
        "ServiceAccount" => {
            for secret in items_mut(object, &["secrets"]) {
                let name = take(secret, &["name"]);
                *secret = json!({});
                set(secret, &["name"], name);
            }
        }
        "EndpointSlice" if object["endpoints"] != old["endpoints"] => {
            for endpoint in items_mut(object, &["endpoints"]) {
                take(endpoint, &["deprecatedTopology"]);
            }
        }
        _ => {}
    }
}

/// Each of a claim's two fields for its source is filled from the other.
fn data_sources(claim: &mut Value, old: &Value) {
    let Some(spec) = claim.get_mut("spec") else { return };
    let (source, reference) = (spec["dataSource"].clone(), spec["dataSourceRef"].clone());
    let is_classic = matches!(
        (text(&source["apiGroup"]), text(&source["kind"])),
        ("", "PersistentVolumeClaim") | ("snapshot.storage.k8s.io", "VolumeSnapshot")
    );
    let had_one = ["dataSource", "dataSourceRef"].iter().any(|it| !old["spec"][it].is_null());
    if reference.is_null() {
        let source = Some(source).filter(|_| is_classic || had_one);
        set(spec, &["dataSource"], source.clone());
        set(spec, &["dataSourceRef"], source);
    } else if text(&reference["namespace"]).is_empty() {
        fill(spec, &["dataSource"], reference);
        take(spec, &["dataSource", "namespace"]);
    }
}
