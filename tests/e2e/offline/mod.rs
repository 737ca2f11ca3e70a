//! The commands that need no cluster: `eval`, `diff`, `test` and `schema`.

mod api_server;
mod audited;
mod ci;
mod diff;
mod eval;
mod gator;
mod generated;
mod left_out;
mod pods;
mod replay;
mod requests;
mod schema;
mod sequence;
mod test;

use postern_tests::Postern;

const MODULE: &str = "apiVersion: postern.dev/v1\nkind: Module\nmetadata: {name: sample}\n";

const RULES: &str = r#"
apiVersion: postern.dev/v1
kind: Capability
metadata: {name: pods}
spec:
  rules:
    - name: label
      when: {kind: Pod}
      mutate: {merge: {metadata: {labels: {seen: "true"}}}}
    - name: pinned
      when: {kind: Pod}
      validate:
        expression: containers.all(c, !c.image.endsWith(':latest'))
        message: "${containers[0].image} is not pinned"
    - name: owner
      when: {kind: Pod, namespaces: [prod]}
      mode: warn
      validate: {expression: "'owner' in object.metadata.labels", message: no owner}
"#;

fn pod(name: &str, image: &str) -> serde_json::Value {
    serde_json::json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name},
        "spec": {"containers": [{"name": "main", "image": image}]},
    })
}

/// A workload called `web`.
fn workload(kind: &str, image: &str) -> serde_json::Value {
    use serde_json::json;
    let (labels, mut spec) = (json!({"app": "web"}), pod("", image)["spec"].take());
    if kind.ends_with("Job") {
        spec["restartPolicy"] = "Never".into();
    }
    let template = json!({"metadata": {"labels": labels}, "spec": spec});
    let (version, spec) = match kind {
        "Job" => ("batch/v1", json!({"template": template})),
        "CronJob" => (
            "batch/v1",
            json!({"schedule": "@daily", "jobTemplate": {"spec": {"template": template}}}),
        ),
        "ReplicationController" => ("v1", json!({"template": template})),
        _ => ("apps/v1", json!({"selector": {"matchLabels": labels}, "template": template})),
    };
    json!({"apiVersion": version, "kind": kind, "metadata": {"name": "web"}, "spec": spec})
}

/// A Capability called `c` with these rules, in YAML's flow style.
fn capability(rules: &[&str]) -> String {
    format!(
        "apiVersion: postern.dev/v1\nkind: Capability\nmetadata: {{name: c}}\nspec: {{rules: [{}]}}",
        rules.join(", ")
    )
}

/// A temporary folder to run commands in.
struct Project(tempfile::TempDir);

impl Project {
    fn empty() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn module(policies: &str) -> Self {
        Self::empty().with("postern.yaml", MODULE).with("policies/rules.yaml", policies)
    }

    fn with(self, name: &str, content: impl ToString) -> Self {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content.to_string()).unwrap();
        self
    }

    /// `postern` with these arguments, which spaces separate.
    fn postern(&self, arguments: &str) -> Postern {
        Postern::new(arguments.split(' ')).current_dir(self.0.path())
    }
}

#[track_caller]
fn assert_contains(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}
