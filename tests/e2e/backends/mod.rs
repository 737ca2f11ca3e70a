//! A module's `backends`, as `serve`, `eval`, `test` and `scan` start them.

mod failures;
mod offline;
mod processes;
mod serve;

use std::path::PathBuf;
use std::sync::LazyLock;

use postern_tests::{Postern, example};
use serde_json::{Value, json};

const RULES: &str = "
apiVersion: postern.dev/v1
kind: Capability
metadata: {name: yaml}
spec:
  rules: [{name: order, when: {kind: Pod}, mutate: {merge: {metadata: {labels: {order: yaml}}}}}]
---
apiVersion: postern.dev/v1
kind: Exception
metadata: {name: agents}
spec: {rules: [sample/host], when: {kind: Pod, namespaces: [agents]}}
";

/// The program of `tests/examples/sample-backend.rs`.
static SAMPLE: LazyLock<PathBuf> = LazyLock::new(|| example("sample-backend"));

/// A module in a folder with a space in its name. Commands run in the folder above it.
struct Module(tempfile::TempDir);

impl Module {
    /// The first backend is on line 7.
    fn new(backends: &[Value]) -> Self {
        let module = Self(tempfile::tempdir().unwrap());
        let backends: String =
            backends.iter().map(|backend| format!("    - {backend}\n")).collect();
        let env = json!({"SAMPLE": *SAMPLE, "WITH_LEDGER": "1", "A": "module", "B": "module"});
        let head = "apiVersion: postern.dev/v1\nkind: Module\nmetadata: {name: m}";
        module.with("postern.yaml", format!("{head}\nspec:\n  env: {env}\n  backends:\n{backends}"))
    }

    /// The sample backend, after some lines of shell.
    fn after(script: &str) -> Self {
        let command = ["sh", "-c", &format!("{script}\nexec \"$SAMPLE\"")];
        Self::new(&[json!({"name": "code", "command": command, "env": {"B": "backend"}})])
    }

    fn with(self, name: &str, content: impl ToString) -> Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content.to_string()).unwrap();
        self
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("my module").join(name)
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    fn postern(&self, command: &str) -> Postern {
        let arguments = if command == "test" { &["my module"][..] } else { &["-p", "my module"] };
        Postern::new([command]).args(arguments).current_dir(self.0.path())
    }

    fn eval(&self, objects: &[Value]) -> Postern {
        let input: String = objects.iter().map(|object| format!("---\n{object}\n")).collect();
        self.postern("eval").args(["-o", "json", "-"]).stdin(input)
    }
}

fn pod(namespace: &str, name: &str, host_network: bool) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": namespace},
        "spec": {"hostNetwork": host_network, "containers": [{"name": "a", "image": "a:1"}]},
    })
}

fn config_map(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": "a"}})
}

fn test_of(cases: Value) -> Value {
    json!({"apiVersion": "postern.dev/v1", "kind": "Test", "metadata": {"name": "t"}, "spec": {"cases": cases}})
}

#[track_caller]
fn assert_contains(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}
