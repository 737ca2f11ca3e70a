//! `PrepareForCreate`.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use super::{Strategy, pod, tidy};
use crate::defaults::{TEMPLATE_GENERATION, name_label, storage_versions};
use crate::json::{
    annotate, annotation, fill, items, kind_of, members, now, push, set, take, text,
};
use crate::{Write, convert, decode};

pub fn prepare(object: &mut Value, strategy: &Strategy, write: &Write<'_>) {
    let kind = strategy.builtin.as_str();
    set(object, &["metadata", "uid"], uid_of(object));
    set(object, &["metadata", "creationTimestamp"], now());
    if strategy.counts_generations || kind == "PriorityClass" {
        set(object, &["metadata", "generation"], 1);
    }
    if strategy.owns_status && kind != "Node" {
        take(object, &["status"]);
        if kind == "HorizontalPodAutoscaler" {
            convert::autoscaler::STATUS_ANNOTATIONS
                .iter()
                .for_each(|key| annotate(object, key, Value::Null));
        }
        let mut empty = json!({"apiVersion": object["apiVersion"], "kind": object["kind"]});
        decode::object(&mut empty);
        set(object, &["status"], take(&mut empty, &["status"]));
    }
    tidy(object, &Value::Null, kind);
    match kind {
        "Pod" => pod::prepare(object),
        "Job" if object["spec"]["manualSelector"] != true => select_own_pods(object, write),
        "DaemonSet" if text(annotation(object, TEMPLATE_GENERATION)) == "0" => {
            annotate(object, TEMPLATE_GENERATION, "1");
        }
        "Namespace" => {
            name_label(object);
            if !items(&object["spec"]["finalizers"]).iter().any(|it| it == "kubernetes") {
                push(object, &["spec", "finalizers"], "kubernetes");
            }
        }
        "PersistentVolume" => set(object, &["status", "lastPhaseTransitionTime"], now()),
        "PersistentVolumeClaim" => drop(take(object, &["status", "phase"])),
        "CertificateSigningRequest" => {
            for field in ["username", "uid", "groups", "extra"] {
                set(object, &["spec", field], write.user[field].clone());
            }
        }
        "CustomResourceDefinition" => {
            set(object, &["status", "storedVersions"], storage_versions(object));
        }
        "APIService" if object["spec"]["service"].is_null() => {
            let local = json!({
                "type": "Available", "status": "True", "lastTransitionTime": now(),
                "reason": "Local", "message": "Local APIServices are always available",
            });
            push(object, &["status", "conditions"], local);
        }
        _ => {}
    }
}

/// Stands for the one that the API server makes up. A rule may tell two objects apart by it.
fn uid_of(object: &Value) -> String {
    let (metadata, mut hasher) = (&object["metadata"], DefaultHasher::new());
    (kind_of(object), text(&metadata["namespace"]), text(&metadata["name"])).hash(&mut hasher);
    format!("00000000-0000-4000-8000-{:012x}", hasher.finish() >> 16)
}

fn select_own_pods(job: &mut Value, write: &Write<'_>) {
    // A Job without labels shares its template's map, until a patch has it decoded anew.
    let shares_labels = job["metadata"]["labels"].is_object()
        && write.unpatched.is_some_and(|it| members(&it["metadata"]["labels"]).next().is_none());
    let [name, uid] = ["name", "uid"].map(|field| job["metadata"][field].clone());
    for prefix in ["", "batch.kubernetes.io/"] {
        for (key, value) in [("job-name", name.clone()), ("controller-uid", uid.clone())] {
            fill(
                job,
                &["spec", "template", "metadata", "labels", &format!("{prefix}{key}")],
                value,
            );
        }
    }
    if shares_labels {
        set(job, &["metadata", "labels"], job["spec"]["template"]["metadata"]["labels"].clone());
    }
    fill(job, &["spec", "selector", "matchLabels", "batch.kubernetes.io/controller-uid"], uid);
}
