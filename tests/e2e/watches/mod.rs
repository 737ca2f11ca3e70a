//! Watches, handlers, finalizers and `generate`, with the `watcher` command on a real control plane.

mod children;
mod definitions;
mod faults;
mod finalizers;
mod generate;
mod generated_ownership;
mod leadership;
mod operator;
mod rights;

use std::sync::LazyLock;

use postern_tests::*;
use serde_json::{Value, json};
use tempfile::TempDir;

/// Their own, since they break discovery. It has no garbage collector, so that whatever is deleted
/// was deleted by the watcher.
fn plane() -> &'static ControlPlane {
    static PLANE: LazyLock<ControlPlane> =
        LazyLock::new(|| ControlPlane::start(Options::default()));
    &PLANE
}

/// One test's namespace, and a module of the same name.
struct Site {
    name: String,
    module: TempDir,
}

impl Site {
    fn new(prefix: &str) -> Self {
        Self::named(plane().namespace(prefix))
    }

    fn named(name: String) -> Self {
        let site = Self { name, module: TempDir::new().unwrap() };
        let module = json!({"apiVersion": "postern.dev/v1", "kind": "Module", "metadata": {"name": site.name}});
        std::fs::create_dir(site.module.path().join("policies")).unwrap();
        std::fs::write(site.module.path().join("postern.yaml"), module.to_string()).unwrap();
        site
    }

    fn write(&self, file: &str, content: String) {
        std::fs::write(self.module.path().join(file), content).unwrap();
    }

    fn write_module(&self, spec: Value) {
        let metadata = json!({"name": self.name});
        let module = json!({"apiVersion": "postern.dev/v1", "kind": "Module", "metadata": metadata, "spec": spec});
        self.write("postern.yaml", module.to_string());
    }

    /// One that generates the ConfigMap `copy` for the ConfigMap `trigger`.
    fn write_copying_rule(&self) {
        let when = json!({"kind": "ConfigMap", "name": "trigger", "namespaces": [self.name]});
        let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "copy"}});
        let spec =
            json!({"rules": [{"name": "copy", "when": when, "generate": {"object": object}}]});
        let capability = json!({"apiVersion": "postern.dev/v1", "kind": "Capability", "metadata": {"name": "app"}, "spec": spec});
        self.write("policies/app.yaml", capability.to_string());
    }

    fn dev(&self, flags: &[&str]) -> Process {
        let dev =
            self.command("dev").args(["--yes", "--listen=127.0.0.1:0", "--namespace", &self.name]);
        let dev = dev.args(["--kubeconfig", &plane().kubeconfig]).args(flags).start();
        dev.wait_for_log("Save a file to reload it");
        dev
    }

    fn command(&self, name: &str) -> Postern {
        Postern::new([name, "-p"]).arg(self.module.path())
    }

    fn watcher(&self, backend: &str) -> Process {
        self.watcher_with(backend, &plane().kubeconfig, &[])
    }

    /// Its Lease outlasts any fault, so that the leader stays the leader.
    fn watcher_with(&self, backend: &str, kubeconfig: &str, flags: &[&str]) -> Process {
        (self.command("watcher"))
            .args([
                "--listen",
                "127.0.0.1:0",
                "--admin-listen",
                "127.0.0.1:0",
                "--namespace",
                &self.name,
            ])
            .args(["--evaluator", backend, "--kubeconfig", kubeconfig, "--lease-duration", "60s"])
            .args(flags)
            .start()
    }

    fn maps(&self) -> String {
        format!("/api/v1/namespaces/{}/configmaps", self.name)
    }

    fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.maps())
    }

    /// Creates a ConfigMap with the label that the tests' bindings match.
    fn create(&self, name: &str, value: &str) -> Value {
        plane().post(&self.maps(), &map(name, value)).ok()
    }

    fn set(&self, name: &str, value: &str) {
        plane().patch(&self.path(name), &json!({"data": {"value": value}})).ok();
    }

    fn unlabel(&self, name: &str) {
        plane().patch(&self.path(name), &json!({"metadata": {"labels": {"watched": null}}})).ok();
    }

    fn get(&self, name: &str) -> Option<Value> {
        let answer = plane().get(&self.path(name));
        (answer.status != 404).then(|| answer.ok())
    }

    fn delete(&self, name: &str) {
        plane().delete(&self.path(name)).ok();
    }

    fn wait_until_gone(&self, name: &str) {
        eventually(&format!("{name} is gone"), || self.get(name).is_none());
    }

    fn wait_for_event(&self, reason: &str, text: &str) -> Value {
        eventually(&format!("there is a {reason} Event with {text:?}"), || {
            let events = plane().get(&format!("/api/v1/namespaces/{}/events", self.name)).ok();
            let fits = |it: &&Value| {
                it["reason"] == reason && it["message"].as_str().unwrap().contains(text)
            };
            events["items"].as_array().unwrap().iter().find(fits).cloned()
        })
    }
}

fn map(name: &str, value: &str) -> Value {
    json!({"metadata": {"name": name, "labels": {"watched": "yes"}}, "data": {"value": value}})
}

fn stop(process: Process) {
    process.signal(Signal::TERM);
    process.wait().exits(143);
}

/// The sum of a metric's series whose labels contain `labels`.
fn metric(watcher: &Process, name: &str, labels: &str) -> f64 {
    let text = Client::plain().get(&format!("http://{}/metrics", watcher.address("admin"))).text;
    let series = text
        .lines()
        .filter(|line| line.starts_with(&format!("postern_{name}")) && line.contains(labels));
    series.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
}
