//! Reads and makes the status of Pods and Deployments.

use std::net::Ipv4Addr;

use serde_json::{Value, json};

use super::api::items;

pub(super) fn is_terminating(pod: &Value) -> bool {
    pod["metadata"]["deletionTimestamp"].is_string()
}

/// Whether a Service sends it new connections.
pub(super) fn is_ready(pod: &Value) -> bool {
    let mut conditions = items(&pod["status"]["conditions"]);
    !is_terminating(pod) && conditions.any(|it| it["type"] == "Ready" && it["status"] == "True")
}

pub(super) fn has_rolled_out(deployment: &Value) -> bool {
    let (status, wanted) = (&deployment["status"], deployment["spec"]["replicas"].as_u64());
    let is_full = |count: &&str| Some(status[count].as_u64().unwrap_or(0)) == wanted;
    status["observedGeneration"] == deployment["metadata"]["generation"]
        && ["replicas", "updatedReplicas", "availableReplicas"].iter().all(is_full)
}

/// A Pod's status, from those of its init containers and of the others.
pub(super) fn of_pod(address: Ipv4Addr, first: Vec<Value>, main: Vec<Value>) -> Value {
    let are_ready = |statuses: &[Value]| statuses.iter().all(|it| it["ready"] == true);
    let has_run = |it: &Value| it["state"]["running"].is_object() || it["restartCount"] != 0;
    let conditions = [
        ("PodScheduled", true),
        ("Initialized", are_ready(&first)),
        ("ContainersReady", are_ready(&main)),
        ("Ready", are_ready(&main)),
    ];
    let condition =
        |(name, holds)| json!({"type": name, "status": if holds { "True" } else { "False" }});
    json!({
        "phase": if main.iter().all(has_run) { "Running" } else { "Pending" },
        "podIP": address,
        "podIPs": [{"ip": address}],
        "conditions": conditions.map(condition),
        "initContainerStatuses": first,
        "containerStatuses": main,
    })
}
