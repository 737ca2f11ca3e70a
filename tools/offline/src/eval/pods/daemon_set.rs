//! What the DaemonSet controller adds to a Pod.

use serde_json::{Value, json};

use super::controllers::items;

/// Stands for the node that the Pod is for.
const NODE: &str = "node-xxxxx";

/// The conditions of a node that a daemon runs through, with their taints' effects.
const TOLERATED: [(&str, &str); 6] = [
    ("not-ready", "NoExecute"),
    ("unreachable", "NoExecute"),
    ("disk-pressure", "NoSchedule"),
    ("memory-pressure", "NoSchedule"),
    ("pid-pressure", "NoSchedule"),
    ("unschedulable", "NoSchedule"),
];
const TOLERATED_ON_HOST_NETWORK: (&str, &str) = ("network-unavailable", "NoSchedule");

pub(super) fn complete(mut pod: Value, hash: &str) -> Value {
    let mut tolerations: Vec<_> = items(&pod["spec"]["tolerations"]).cloned().collect();
    let on_host = (pod["spec"]["hostNetwork"] == true).then_some(TOLERATED_ON_HOST_NETWORK);
    for (condition, effect) in TOLERATED.into_iter().chain(on_host) {
        let key = format!("node.kubernetes.io/{condition}");
        let wanted = json!({"key": key, "operator": "Exists", "effect": effect});
        let is_alike =
            |it: &&mut Value| ["key", "operator", "effect"].iter().all(|at| it[at] == wanted[at]);
        match tolerations.iter_mut().find(is_alike) {
            Some(own) => *own = wanted,
            None => tolerations.push(wanted),
        }
    }
    let term =
        json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [NODE]}]});
    let affinity =
        json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}});
    let own = json!({
        "metadata": {"labels": {"controller-revision-hash": hash, "pod-template-generation": "1"}},
        "spec": {"tolerations": tolerations, "affinity": {"nodeAffinity": affinity}},
    });
    json_patch::merge(&mut pod, &own);
    pod
}
