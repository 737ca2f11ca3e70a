//! The first object that each of Kubernetes' controllers makes for a workload.

use json_patch::merge;
use postern_core::{GroupVersion, clip, generated_name};
use postern_schema::Kinds;
use serde_json::{Value, json};

use super::daemon_set;

/// Stand-ins for what a cluster works out: a template's hash, an owner's uid, and a Job's minute.
const HASH: &str = "xxxxxxxxxx";
const UID: &str = "00000000-0000-4000-8000-000000000000";
const MINUTE: (u32, &str) = (29_453_760, "2026-01-01T00:00:00Z");

const COMPLETION_INDEX: &str = "batch.kubernetes.io/job-completion-index";
const COMPLETION_VARIABLE: &str = "JOB_COMPLETION_INDEX";

/// A ReplicaSet for a Deployment, a Job for a CronJob, and a Pod for any other workload.
pub(super) fn child_of(owner: &Value, kind: GroupVersion<'_>, kinds: &Kinds) -> Option<Value> {
    let path = kinds.pod_template_path(kind.group, kind.name)?;
    let template = path.iter().try_fold(owner, Value::get).filter(|it| it["spec"].is_object())?;
    let (metadata, spec) = (&owner["metadata"], &owner["spec"]);
    let name = match metadata["name"].as_str().filter(|name| !name.is_empty()) {
        Some(name) => name.to_owned(),
        None => generated_name(metadata["generateName"].as_str().unwrap_or_default()),
    };
    let uid = metadata["uid"].as_str().unwrap_or(UID);
    let mut child = match (kind.group, kind.name) {
        ("", "Pod" | "PodTemplate") => return None,
        ("apps", "Deployment") => replica_set(owner, &name),
        ("batch", "CronJob") => job(&spec["jobTemplate"], &name),
        ("apps", "StatefulSet") => stateful_pod(pod(template, &name), spec, &name),
        ("apps", "DaemonSet") => daemon_set::complete(pod(template, &name), HASH),
        ("batch", "Job") => job_pod(pod(template, &name), spec, &name, uid),
        _ => pod(template, &name),
    };
    let reference = json!({
        "apiVersion": owner["apiVersion"], "kind": kind.name, "name": name, "uid": uid,
        "controller": true, "blockOwnerDeletion": true,
    });
    let own = json!({"namespace": metadata["namespace"], "ownerReferences": [reference]});
    merge(&mut child, &json!({"metadata": own}));
    Some(child)
}

/// `fields` without those that are null.
fn present(fields: &Value) -> Value {
    let mut object = Value::Null;
    merge(&mut object, fields);
    object
}

fn pod(template: &Value, owner: &str) -> Value {
    let metadata = &template["metadata"];
    let metadata = present(&json!({
        "generateName": format!("{owner}-"),
        "labels": metadata["labels"],
        "annotations": metadata["annotations"],
        "finalizers": metadata["finalizers"],
    }));
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]})
}

fn replica_set(deployment: &Value, name: &str) -> Value {
    let (spec, hash) = (&deployment["spec"], json!({"pod-template-hash": HASH}));
    let replicas = spec["replicas"].as_u64().unwrap_or(1);
    let surge = &spec["strategy"]["rollingUpdate"]["maxSurge"];
    let percent = || surge.as_str()?.strip_suffix('%')?.parse::<u64>().ok();
    let surge = surge.as_u64().or_else(|| Some(replicas.saturating_mul(percent()?).div_ceil(100)));
    let mut set = present(&json!({
        "apiVersion": "apps/v1",
        "kind": "ReplicaSet",
        "metadata": {
            "name": format!("{name}-{HASH}"),
            "labels": spec["template"]["metadata"]["labels"],
            "annotations": deployment["metadata"]["annotations"],
        },
        "spec": {
            "replicas": replicas,
            "minReadySeconds": spec["minReadySeconds"],
            "selector": spec["selector"],
            "template": spec["template"],
        },
    }));
    let annotations = json!({
        "kubectl.kubernetes.io/last-applied-configuration": null,
        "deployment.kubernetes.io/revision": "1",
        "deployment.kubernetes.io/desired-replicas": replicas.to_string(),
        "deployment.kubernetes.io/max-replicas": replicas.saturating_add(surge.unwrap_or(0)).to_string(),
    });
    let own = json!({
        "metadata": {"labels": hash, "annotations": annotations},
        "spec": {"selector": {"matchLabels": hash}, "template": {"metadata": {"labels": hash}}},
    });
    merge(&mut set, &own);
    set
}

fn job(template: &Value, owner: &str) -> Value {
    let mut job = present(&json!({
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {
            "name": format!("{owner}-{}", MINUTE.0),
            "labels": template["metadata"]["labels"],
            "annotations": template["metadata"]["annotations"],
        },
        "spec": template["spec"],
    }));
    let scheduled = json!({"batch.kubernetes.io/cronjob-scheduled-timestamp": MINUTE.1});
    merge(&mut job, &json!({"metadata": {"annotations": scheduled}}));
    job
}

fn stateful_pod(mut pod: Value, spec: &Value, set: &str) -> Value {
    let ordinal = spec["ordinals"]["start"].as_u64().unwrap_or(0);
    let name = format!("{set}-{ordinal}");
    let claims =
        items(&spec["volumeClaimTemplates"]).filter_map(|it| it["metadata"]["name"].as_str());
    let claims: Vec<_> = claims.collect();
    let claimed = claims.iter().map(|claim| {
        json!({"name": claim, "persistentVolumeClaim": {"claimName": format!("{claim}-{name}")}})
    });
    let others =
        items(&pod["spec"]["volumes"]).filter(|it| claims.iter().all(|claim| it["name"] != *claim));
    let volumes: Vec<_> = claimed.chain(others.cloned()).collect();
    let own = json!({
        "metadata": {"name": name, "labels": {
            "statefulset.kubernetes.io/pod-name": name,
            "apps.kubernetes.io/pod-index": ordinal.to_string(),
            "controller-revision-hash": format!("{set}-{HASH}"),
        }},
        "spec": {
            "hostname": name,
            "subdomain": spec["serviceName"].as_str().filter(|it| !it.is_empty()),
            "volumes": (!volumes.is_empty()).then_some(volumes),
        },
    });
    merge(&mut pod, &own);
    pod
}

fn job_pod(mut pod: Value, spec: &Value, job: &str, uid: &str) -> Value {
    if spec["manualSelector"] != true {
        let labels = json!({
            "job-name": job, "batch.kubernetes.io/job-name": job,
            "controller-uid": uid, "batch.kubernetes.io/controller-uid": uid,
        });
        merge(&mut pod, &json!({"metadata": {"labels": labels}}));
    }
    let tracking = json!("batch.kubernetes.io/job-tracking");
    let others = items(&pod["metadata"]["finalizers"]).filter(|it| **it != tracking);
    let finalizers: Vec<_> = others.chain([&tracking]).cloned().collect();
    merge(&mut pod, &json!({"metadata": {"finalizers": finalizers}}));
    if spec["completionMode"] != "Indexed" {
        return pod;
    }
    let failures = spec["backoffLimitPerIndex"].is_number().then_some("0");
    let own = json!({
        "metadata": {
            "generateName": format!("{}-0-", clip(job, 55)),
            "labels": {COMPLETION_INDEX: "0"},
            "annotations": {COMPLETION_INDEX: "0", "batch.kubernetes.io/job-index-failure-count": failures},
        },
        "spec": {"hostname": format!("{job}-0")},
    });
    merge(&mut pod, &own);
    let source =
        json!({"fieldRef": {"fieldPath": format!("metadata.labels['{COMPLETION_INDEX}']")}});
    let variable = json!({"name": COMPLETION_VARIABLE, "valueFrom": source});
    for list in ["/spec/initContainers", "/spec/containers"] {
        for container in pod.pointer_mut(list).and_then(Value::as_array_mut).into_iter().flatten() {
            if items(&container["env"]).all(|it| it["name"] != COMPLETION_VARIABLE) {
                let env: Vec<_> = items(&container["env"]).chain([&variable]).cloned().collect();
                merge(container, &json!({"env": env}));
            }
        }
    }
    pod
}

pub(super) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
