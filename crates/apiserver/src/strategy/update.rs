//! `PrepareForUpdate`, for an object and for its subresources.

use serde_json::Value;

use super::{Strategy, tidy};
use crate::defaults::TEMPLATE_GENERATION;
use crate::json::{annotate, annotation, copy, fill, items, items_mut, members, set, text};

pub fn prepare(object: &mut Value, old: &Value, subresource: &str, strategy: &Strategy) {
    let kind = strategy.builtin.as_str();
    for field in ["uid", "resourceVersion", "deletionGracePeriodSeconds"] {
        fill(object, &["metadata", field], old["metadata"][field].clone());
    }
    for field in ["creationTimestamp", "deletionTimestamp"] {
        if !old["metadata"][field].is_null() {
            copy(object, &["metadata", field], old);
        }
    }
    copy(object, &["metadata", "generation"], old);
    match (kind, subresource) {
        (_, "") => whole(object, old, strategy),
        ("", "status") => take_only(object, old, &["status"]),
        (_, "status" | "approval") => return copy(object, &["spec"], old),
        ("Pod", "ephemeralcontainers") => take_only(object, old, &["spec", "ephemeralContainers"]),
        ("Pod", "resize") => resize(object, old),
        _ => return,
    }
    let is_counted = strategy.counts_generations || kind == "CSIDriver";
    if is_counted && subresource != "status" && has_changed(object, old, kind) {
        let last = old["metadata"]["generation"].as_i64().unwrap_or_default();
        set(object, &["metadata", "generation"], last.saturating_add(1));
    }
}

fn whole(object: &mut Value, old: &Value, strategy: &Strategy) {
    let kind = strategy.builtin.as_str();
    if strategy.owns_status {
        copy(object, &["status"], old);
    }
    tidy(object, old, kind);
    match kind {
        "Namespace" => copy(object, &["spec", "finalizers"], old),
        "CertificateSigningRequest" => copy(object, &["spec"], old),
        "DaemonSet" => {
            let last: i64 = text(annotation(old, TEMPLATE_GENERATION)).parse().unwrap_or_default();
            let step = i64::from(object["spec"]["template"] != old["spec"]["template"]);
            annotate(object, TEMPLATE_GENERATION, last.saturating_add(step).to_string());
        }
        _ => {}
    }
}

/// The stored object, with one field of the new one.
fn take_only(object: &mut Value, old: &Value, path: &[&str]) {
    let new = std::mem::replace(object, old.clone());
    copy(object, path, &new);
}

fn resize(pod: &mut Value, old: &Value) {
    let new = std::mem::replace(pod, old.clone());
    for list in ["containers", "initContainers"] {
        for (container, new) in
            items_mut(pod, &["spec", list]).iter_mut().zip(items(&new["spec"][list]))
        {
            copy(container, &["resources"], new);
            copy(container, &["resizePolicy"], new);
        }
    }
}

fn has_changed(object: &Value, old: &Value, kind: &str) -> bool {
    let differs = |field: &str| object["metadata"][field] != old["metadata"][field];
    let mut fields = members(object).chain(members(old)).map(|(field, _)| field);
    fields.any(|field| field != "metadata" && object[field] != old[field])
        || kind == "Deployment" && differs("annotations")
        || kind == "EndpointSlice" && differs("labels")
}
