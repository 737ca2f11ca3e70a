//! Cluster state for backends, decisions and scans, on a real control plane.

mod authorizer;
mod cluster_state;
mod decisions;
mod laptop;
mod links;
mod owners;
mod previews;
mod reports;

use std::path::PathBuf;

use postern_tests::{Admission, Client, ControlPlane, Postern, Process, free_port};
use serde_json::{Value, json};
use tempfile::TempDir;

/// A module and a namespace of one name, and the addresses at which its services will be.
struct Site {
    plane: &'static ControlPlane,
    name: String,
    folder: TempDir,
    evaluator: String,
    watcher: String,
}

impl Site {
    /// In `policies`, `$NS` stands for the namespace.
    fn new(prefix: &str, policies: &str) -> Self {
        let plane = ControlPlane::shared();
        let [evaluator, watcher] = [(); 2].map(|()| format!("127.0.0.1:{}", free_port()));
        let site = Self {
            plane,
            name: plane.namespace(prefix),
            folder: TempDir::new().unwrap(),
            evaluator,
            watcher,
        };
        site.write(policies);
        site
    }

    fn path(&self) -> PathBuf {
        self.folder.path().join("policies.yaml")
    }

    fn write(&self, policies: &str) {
        let module = "{apiVersion: postern.dev/v1, kind: Module, metadata: {name: $NS}, spec: {webhookTimeout: 30}}";
        let draft = self.folder.path().join(".draft");
        std::fs::write(
            &draft,
            format!("---\n{module}\n---\n{policies}").replace("$NS", &self.name),
        )
        .unwrap();
        std::fs::rename(draft, self.path()).unwrap();
    }

    /// Applies YAML in which `$NS` stands for the namespace.
    fn apply(&self, manifests: &str) {
        let arguments = ["apply", "--server-side", "-n", &self.name, "-f", "-"];
        self.plane.kubectl(&arguments, manifests.replace("$NS", &self.name)).exits(0);
    }

    fn command(&self, name: &str) -> Postern {
        Postern::new([name, "-p"]).arg(self.path())
    }

    fn evaluator(&self) -> Process {
        let watcher = format!("http://{}", self.watcher);
        let process = self
            .command("evaluator")
            .args(["--listen", &self.evaluator, "--watcher", &watcher])
            .start();
        process.address("grpc");
        process
    }

    fn watcher_command(&self, listen: &str) -> Postern {
        let flags =
            ["--listen", listen, "--namespace", &self.name, "--admin-listen", "127.0.0.1:0"];
        self.command("watcher").args(flags).env("KUBECONFIG", &self.plane.kubeconfig)
    }

    /// Another test may define the other API of reports at any moment.
    fn watcher(&self, scan_interval: &str) -> Process {
        self.watcher_with(&["--scan-interval", scan_interval, "--scan-reports", "wgpolicyk8s.io"])
    }

    fn watcher_with(&self, flags: &[&str]) -> Process {
        let evaluator = format!("http://{}", self.evaluator);
        let command = self.watcher_command(&self.watcher).args(["--evaluator", &evaluator]);
        let process = command.args(flags).start();
        process.address("grpc");
        process
    }

    fn gateway(&self) -> Admission {
        Admission::start(Postern::new([
            "gateway",
            "--evaluator",
            &format!("http://{}", self.evaluator),
        ]))
    }

    /// An object of the core group in the namespace.
    fn object(&self, kind: &str, name: &str, fields: Value) -> Value {
        let mut object = json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": self.name}});
        json_patch::merge(&mut object, &fields);
        object
    }
}

/// The review of a core object's creation by `alice`.
fn review(object: &Value) -> Value {
    let (kind, metadata) = (object["kind"].as_str().unwrap(), &object["metadata"]);
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": "1",
        "operation": "CREATE",
        "kind": {"group": "", "version": "v1", "kind": kind},
        "resource": {"group": "", "version": "v1", "resource": kind.to_lowercase() + "s"},
        "name": metadata["name"],
        "namespace": metadata["namespace"],
        "userInfo": {"username": "alice", "groups": ["system:authenticated"]},
        "object": object,
    }})
}

/// The denial's message, or nothing.
fn denial(gateway: &Admission, object: &Value) -> String {
    let response = gateway.review("validate", &review(object));
    response["status"]["message"]
        .as_str()
        .filter(|_| response["allowed"] == false)
        .unwrap_or_default()
        .into()
}

/// The sum of a metric's series.
fn metric(process: &Process, name: &str) -> f64 {
    let text = Client::plain().get(&format!("http://{}/metrics", process.address("admin"))).text;
    let series = text.lines().filter(|line| line.starts_with(name));
    series.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
}

/// The log's lines with this message.
fn logged(process: &Process, message: &str) -> Vec<Value> {
    process.json_logs().into_iter().filter(|line| line["message"] == message).collect()
}
