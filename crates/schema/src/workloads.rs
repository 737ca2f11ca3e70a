//! The kinds that hold a Pod.

/// Pod, or a built-in kind with a Pod template.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Workload {
    /// The API group; empty for the core group.
    pub group: &'static str,
    /// Its only served version.
    pub version: &'static str,
    /// Such as `CronJob`.
    pub kind: &'static str,
    /// Such as `cronjobs`.
    pub plural: &'static str,
    /// The fields that lead to what has the Pod's `metadata` and `spec`.
    pub template_path: &'static [&'static str],
}

/// A custom kind with a Pod template, in any version.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CustomWorkload {
    /// The API group.
    pub group: String,
    /// Such as `Rollout`.
    pub kind: String,
    /// Such as `rollouts`.
    pub plural: String,
    /// The fields that lead to what has the Pod's `metadata` and `spec`.
    pub template_path: Vec<String>,
}

const fn workload(
    group: &'static str,
    kind: &'static str,
    plural: &'static str,
    template_path: &'static [&'static str],
) -> Workload {
    Workload { group, version: "v1", kind, plural, template_path }
}

const IN_SPEC: &[&str] = &["spec", "template"];

/// Pod, then each built-in kind with a Pod template.
pub const WORKLOADS: &[Workload] = &[
    workload("", "Pod", "pods", &[]),
    workload("", "PodTemplate", "podtemplates", &["template"]),
    workload("", "ReplicationController", "replicationcontrollers", IN_SPEC),
    workload("apps", "DaemonSet", "daemonsets", IN_SPEC),
    workload("apps", "Deployment", "deployments", IN_SPEC),
    workload("apps", "ReplicaSet", "replicasets", IN_SPEC),
    workload("apps", "StatefulSet", "statefulsets", IN_SPEC),
    workload("batch", "CronJob", "cronjobs", &["spec", "jobTemplate", "spec", "template"]),
    workload("batch", "Job", "jobs", IN_SPEC),
];

/// The fields that lead to a kind's Pod template: none for a Pod, `None` for what is no workload.
pub fn pod_template_path(group: &str, kind: &str) -> Option<&'static [&'static str]> {
    let workload = WORKLOADS.iter().find(|each| each.kind == kind && each.group == group)?;
    Some(workload.template_path)
}

/// Whether most of a kind's Pod cannot change once it is created. Trying fails the whole update.
pub fn has_fixed_pod(group: &str, kind: &str) -> bool {
    matches!((group, kind), ("", "Pod") | ("batch", "Job"))
}
