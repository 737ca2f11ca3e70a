//! The defaults of controllers and autoscalers.

use serde_json::{Value, json};

use crate::json::{fill, items_mut, set};

/// The annotation in which a DaemonSet counts the changes to its template.
pub const TEMPLATE_GENERATION: &str = "deprecated.daemonset.template.generation";

pub fn replication_controller(controller: &mut Value) {
    let labels = controller["spec"]["template"]["metadata"]["labels"].clone();
    fill(controller, &["spec", "selector"], labels.clone());
    fill(controller, &["metadata", "labels"], labels);
}

pub fn rolling_update(strategy: &mut Value, max_unavailable: Value, max_surge: Value) {
    fill(strategy, &["type"], "RollingUpdate");
    if strategy["type"] == "RollingUpdate" {
        fill(strategy, &["rollingUpdate", "maxUnavailable"], max_unavailable);
        fill(strategy, &["rollingUpdate", "maxSurge"], max_surge);
    } else if strategy["rollingUpdate"].is_object() {
        // The API server's own form of these cannot be absent.
        fill(strategy, &["rollingUpdate", "maxUnavailable"], 0);
        fill(strategy, &["rollingUpdate", "maxSurge"], 0);
    }
}

/// A StatefulSet that names the type `RollingUpdate` and no more gets no partition.
pub fn partition(strategy: &mut Value) {
    let kind = &strategy["type"];
    if kind.is_null() || kind == "RollingUpdate" && strategy["rollingUpdate"].is_object() {
        fill(strategy, &["rollingUpdate", "partition"], 0);
    }
}

pub fn claim_templates(spec: &mut Value) {
    for claim in items_mut(spec, &["volumeClaimTemplates"]) {
        set(claim, &["apiVersion"], "v1");
        set(claim, &["kind"], "PersistentVolumeClaim");
    }
}

/// A CronJob's template gets none of these.
pub fn job(job: &mut Value) {
    fill(job, &["metadata", "labels"], job["spec"]["template"]["metadata"]["labels"].clone());
    let Some(spec) = job.get_mut("spec") else { return };
    if spec["parallelism"].is_null() {
        fill(spec, &["completions"], 1);
    }
    let backoff_limit = if spec["backoffLimitPerIndex"].is_null() { 6 } else { i32::MAX };
    let replaces =
        if spec["podFailurePolicy"].is_null() { "TerminatingOrFailed" } else { "Failed" };
    fill(spec, &["parallelism"], 1);
    fill(spec, &["backoffLimit"], backoff_limit);
    fill(spec, &["completionMode"], "NonIndexed");
    fill(spec, &["suspend"], false);
    fill(spec, &["podReplacementPolicy"], replaces);
    fill(spec, &["manualSelector"], false);
}

pub fn scaling_behavior(behavior: &mut Value) {
    let policy = |kind, value| json!({"type": kind, "value": value, "periodSeconds": 15});
    fill(behavior, &["scaleUp", "stabilizationWindowSeconds"], 0);
    fill(behavior, &["scaleUp", "policies"], vec![policy("Pods", 4), policy("Percent", 100)]);
    fill(behavior, &["scaleDown", "policies"], vec![policy("Percent", 100)]);
}
