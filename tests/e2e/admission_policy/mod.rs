//! Gives the same admission policies to the real API server and to `postern eval`.

mod answers;
mod loading;

use serde_json::{Value, json};

fn table(yaml: &str) -> Value {
    serde_saphyr::from_str(yaml).unwrap()
}

/// `base` after a JSON merge patch, if there is one.
fn overlaid(mut base: Value, patch: &Value) -> Value {
    if !patch.is_null() {
        json_patch::merge(&mut base, patch);
    }
    base
}

/// The policy and the binding of a table's row. The row gives only what is not usual about them.
fn documents(name: &str, row: &Value) -> [Value; 2] {
    let mut policy = json!({"matchConstraints": {"resourceRules": [
        {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["*"], "resources": ["configmaps", "pods"]},
    ]}});
    let usual_rule = policy["matchConstraints"]["resourceRules"][0].clone();
    policy["matchConstraints"]["resourceRules"][0] = overlaid(usual_rule, &row["rule"]);
    let mut binding = json!({"policyName": name});
    let steps = [
        ("apply", "ApplyConfiguration", "applyConfiguration"),
        ("patch", "JSONPatch", "jsonPatch"),
    ];
    let mutations: Vec<_> = (steps.iter().filter(|(key, ..)| row[key].is_string()))
        .map(|(key, kind, field)| json!({"patchType": kind, *field: {"expression": row[key]}}))
        .collect();
    let (kind, version) = if mutations.is_empty() {
        policy["validations"] =
            json!([{"expression": row["validate"].as_str().unwrap_or("false")}]);
        binding["validationActions"] = json!(["Deny"]);
        ("ValidatingAdmissionPolicy", "v1")
    } else {
        policy["mutations"] = mutations.into();
        policy["reinvocationPolicy"] = "Never".into();
        ("MutatingAdmissionPolicy", "v1beta1")
    };
    [("", policy, "policy"), ("Binding", binding, "binding")].map(|(suffix, spec, key)| {
        json!({
            "apiVersion": format!("admissionregistration.k8s.io/{version}"),
            "kind": format!("{kind}{suffix}"),
            "metadata": {"name": name},
            "spec": overlaid(spec, &row[key]),
        })
    })
}

/// Writes objects as a JSON stream, and gives the file's path.
fn write(folder: &tempfile::TempDir, name: &str, objects: &[Value]) -> std::path::PathBuf {
    let path = folder.path().join(name);
    let lines: Vec<_> = objects.iter().map(Value::to_string).collect();
    std::fs::write(&path, lines.join("\n")).unwrap();
    path
}
