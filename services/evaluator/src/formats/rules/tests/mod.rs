mod filters;
mod generation;
mod loading;
mod mutations;
mod properties;
mod verdicts;

use serde_json::{Value, json};

/// The capability `app`, with these rules in flow style, one to a line from line 6.
fn capability(rules: &[&str]) -> String {
    let rules: String = rules.iter().map(|rule| format!("    - {{{rule}}}\n")).collect();
    format!(
        "apiVersion: postern.dev/v1\nkind: Capability\nmetadata: {{name: app}}\nspec:\n  rules:\n{rules}"
    )
}

/// One of Postern's documents, to follow another.
fn document(kind: &str, name: &str, spec: &str) -> String {
    format!(
        "---\napiVersion: postern.dev/v1\nkind: {kind}\nmetadata: {{name: {name}}}\nspec: {{{spec}}}\n"
    )
}

/// The Pod `shop/web`, with `changes` merged in.
fn pod(changes: Value) -> Value {
    let mut pod = json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "web", "namespace": "shop"},
        "spec": {"containers": [{"name": "app", "image": "app:1"}]},
    });
    json_patch::merge(&mut pod, &changes);
    pod
}

/// A workload of `kind` around the spec of [`pod`].
fn workload(kind: &str, metadata: Value) -> Value {
    let template = json!({"template": {"spec": pod(json!({}))["spec"]}});
    let (api_version, spec) = match kind {
        "CronJob" => ("batch/v1", json!({"jobTemplate": {"spec": template}})),
        "Job" => ("batch/v1", template),
        "Rollout" => ("example.com/v1", template),
        _ => ("apps/v1", template),
    };
    let mut object = pod(json!({"apiVersion": api_version, "kind": kind, "metadata": metadata}));
    object["spec"] = spec;
    object
}
