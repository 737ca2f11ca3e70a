//! The CustomResourceDefinitions, generated from the Rust types.

use kube::CustomResourceExt;
use serde_json::{Value, json};

use super::{Stack, StackSet};

/// Fields whose schema is Kubernetes' own. With their descriptions, a CRD would outgrow the
/// annotation in which `kubectl apply` keeps it.
const BORROWED: [&str; 5] = ["podTemplate", "strategy", "behavior", "ports", "conditions"];

/// Pod fields newer than the oldest Kubernetes that Postern supports, by the field that holds them.
const NEWER_POD_FIELDS: [(&str, &[&str]); 16] = [
    ("spec", &["evictionResponders", "hostnameOverride", "schedulingGroup", "workloadRef"]),
    ("containers", &["restartPolicyRules"]),
    ("initContainers", &["restartPolicyRules"]),
    ("ephemeralContainers", &["restartPolicyRules"]),
    ("valueFrom", &["fileKeyRef"]),
    ("volumeMounts", &["bindMountOptions"]),
    ("grpc", &["mode"]),
    ("httpGet", &["protocol"]),
    ("emptyDir", &["mode"]),
    ("sources", &["podCertificate"]),
    ("configMap", &["defaultUser"]),
    ("secret", &["defaultUser"]),
    ("projected", &["defaultUser"]),
    ("downwardAPI", &["defaultUser"]),
    ("items", &["user"]),
    ("serviceAccountToken", &["user"]),
];

/// The definitions of StackSet and Stack.
pub fn crds() -> Vec<Value> {
    let mut crds = vec![json!(StackSet::crd()), json!(Stack::crd())];
    for crd in &mut crds {
        if let Some(schema) = crd.pointer_mut("/spec/versions/0/schema/openAPIV3Schema") {
            tidy(schema, "", None);
        }
    }
    crds
}

/// `field` holds this schema, and `within` is the borrowed field above it.
fn tidy(schema: &mut Value, field: &str, within: Option<&str>) {
    let Some(schema) = schema.as_object_mut() else { return };
    // Defaults are the controller's business: stored manifests stay as their authors wrote them.
    schema.retain(|key, _| !matches!(key.as_str(), "default" | "nullable"));
    if within.is_some() {
        schema.shift_remove("description");
    }
    let within = within.or(BORROWED.contains(&field).then_some(field));
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        for (name, property) in properties.iter_mut() {
            tidy(property, name, within);
        }
        let newer = NEWER_POD_FIELDS
            .iter()
            .filter(|(holder, _)| *holder == field && within == Some("podTemplate"));
        for name in newer.flat_map(|(_, names)| *names) {
            properties
                .entry(*name)
                .or_insert(json!({"x-kubernetes-preserve-unknown-fields": true}));
        }
    }
    for nested in ["items", "additionalProperties"] {
        if let Some(nested) = schema.get_mut(nested) {
            tidy(nested, field, within);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_definition_fits_the_annotation_of_kubectl_apply() {
        for crd in crds() {
            assert!(crd.to_string().len() < 128 * 1024, "{}", crd["metadata"]["name"]);
        }
    }

    #[test]
    fn newer_pod_fields_are_kept() {
        let stack = &crds()[1]["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
        let pod = &stack["properties"]["spec"]["properties"]["podTemplate"]["properties"]["spec"]["properties"];
        assert!(pod["hostnameOverride"].is_object());
        assert!(pod["containers"]["items"]["properties"]["restartPolicyRules"].is_object());
        assert!(stack["properties"]["spec"]["properties"]["hostnameOverride"].is_null());
    }
}
