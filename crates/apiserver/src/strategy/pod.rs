//! What a new Pod gains before it is validated.

use serde_json::{Value, json};

use crate::json::{at_mut, fill, items, items_mut, now, push, set, text};
use crate::quantity::Quantity;

const APP_ARMOR: &str = "container.apparmor.security.beta.kubernetes.io/";

pub fn prepare(pod: &mut Value) {
    let status = json!({"phase": "Pending", "qosClass": quality_of_service(&pod["spec"])});
    set(pod, &["status"], status);
    if !pod["spec"]["schedulingGates"].is_null() {
        let gated = json!({
            "type": "PodScheduled", "status": "False", "lastProbeTime": null,
            "lastTransitionTime": now(), "reason": "SchedulingGated",
            "message": "Scheduling is blocked due to non-empty scheduling gates",
        });
        push(pod, &["status", "conditions"], gated);
    }
    let metadata = pod["metadata"].clone();
    let Some(spec) = pod.get_mut("spec") else { return };
    select_by_label_keys(spec, &metadata["labels"]);
    if spec["os"]["name"] != "windows" {
        app_armor_fields(spec, &metadata["annotations"]);
    }
}

fn quality_of_service(spec: &Value) -> &'static str {
    let containers = items(&spec["containers"]).iter().chain(items(&spec["initContainers"]));
    let holders: Vec<_> =
        if spec["resources"].is_null() { containers.collect() } else { vec![spec] };
    let (mut has_any, mut is_guaranteed) = (false, true);
    for resource in ["cpu", "memory"] {
        let amounts = |side: &'static str| {
            holders
                .iter()
                .map(move |it| Quantity::of(&it["resources"][side][resource]).nanos.max(0))
        };
        let [requested, limited] =
            ["requests", "limits"].map(|side| amounts(side).fold(0, i128::saturating_add));
        has_any |= requested > 0 || limited > 0;
        is_guaranteed &= requested == limited && amounts("limits").all(|limit| limit > 0);
    }
    match (has_any, is_guaranteed) {
        (false, _) => "BestEffort",
        (true, false) => "Burstable",
        (true, true) => "Guaranteed",
    }
}

/// `matchLabelKeys` and `mismatchLabelKeys` become expressions of the selector beside them.
fn select_by_label_keys(spec: &mut Value, labels: &Value) {
    let extend = |term: &mut Value| {
        for (field, operator) in [("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn")] {
            for key in items(&term[field].clone()) {
                if let Some(value) =
                    labels.get(text(key)).filter(|_| term["labelSelector"].is_object())
                {
                    let expression = json!({"key": key, "operator": operator, "values": [value]});
                    push(term, &["labelSelector", "matchExpressions"], expression);
                }
            }
        }
    };
    for side in ["podAffinity", "podAntiAffinity"] {
        let required = ["affinity", side, "requiredDuringSchedulingIgnoredDuringExecution"];
        items_mut(spec, &required).iter_mut().for_each(extend);
        let preferred = ["affinity", side, "preferredDuringSchedulingIgnoredDuringExecution"];
        let weighted = items_mut(spec, &preferred).iter_mut();
        weighted.filter_map(|it| at_mut(it, &["podAffinityTerm"])).for_each(extend);
    }
    items_mut(spec, &["topologySpreadConstraints"]).iter_mut().for_each(extend);
}

/// A container's AppArmor annotation becomes its field, unless the Pod's field says the same.
fn app_armor_fields(spec: &mut Value, annotations: &Value) {
    let of_pod = spec["securityContext"]["appArmorProfile"].clone();
    for list in ["initContainers", "containers"] {
        for container in items_mut(spec, &[list]) {
            let written = text(&annotations[format!("{APP_ARMOR}{}", text(&container["name"]))]);
            let profile = match (written, written.strip_prefix("localhost/")) {
                ("unconfined", _) => json!({"type": "Unconfined"}),
                ("runtime/default", _) => json!({"type": "RuntimeDefault"}),
                (_, Some(name)) if !name.is_empty() => {
                    json!({"type": "Localhost", "localhostProfile": name})
                }
                _ => continue,
            };
            if profile != of_pod {
                fill(container, &["securityContext", "appArmorProfile"], profile);
            }
        }
    }
}
