//! Admission policies, from their documents to the pipeline's decision.
//!
//! What a real API server can judge is compared with one in `tests/e2e/admission_policy`.

mod loading;
mod matching;
mod mutating;
mod validating;

use serde_json::{Value, json};

use crate::testing::Loaded;

/// A policy `p` for ConfigMaps and its binding `b`, with these changes to their `spec`s. It is a
/// mutating one if it has `mutations`, and otherwise denies everything.
fn documents(policy: Value, binding: Value) -> String {
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["*"], "resources": ["configmaps"]});
    let (kind, usual_policy, usual_binding) = match policy.get("mutations") {
        Some(_) => ("Mutating", json!({"reinvocationPolicy": "Never"}), json!({})),
        None => (
            "Validating",
            json!({"validations": [{"expression": "false"}]}),
            json!({"validationActions": ["Deny"]}),
        ),
    };
    let document = |suffix, name, mut spec: Value, changes: [Value; 2]| {
        changes.iter().for_each(|change| json_patch::merge(&mut spec, change));
        let kind = format!("{kind}AdmissionPolicy{suffix}");
        let version = "admissionregistration.k8s.io/v1";
        json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec})
    };
    let constraints = json!({"matchConstraints": {"resourceRules": [rule]}});
    stream(&[
        document("", "p", constraints, [usual_policy, policy]),
        document("Binding", "b", json!({"policyName": "p"}), [usual_binding, binding]),
    ])
}

fn stream(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("---\n{object}\n")).collect()
}

fn load(policy: Value, binding: Value) -> Loaded {
    Loaded::new(&documents(policy, binding))
}

/// Constraints of one rule, for every operation and version.
fn constraints(group: &str, resource: &str) -> Value {
    let rule = json!({"apiGroups": [group], "apiVersions": ["*"], "operations": ["*"], "resources": [resource]});
    json!({"matchConstraints": {"resourceRules": [rule]}})
}

fn applying(expression: &str) -> Value {
    json!({"mutations": [{"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": expression}}]})
}

fn config_map() -> Value {
    let metadata = json!({"name": "settings", "namespace": "shop"});
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"a": "1"}})
}
