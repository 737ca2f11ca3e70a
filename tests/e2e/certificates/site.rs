//! A module installed by hand: what the chart would render, and processes in place of its Pods.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use postern_tests::{
    ControlPlane, Options, Postern, Process, Response, binary, eventually, free_port,
};
use serde_json::{Value, json};

pub const NAMESPACE: &str = "postern-demo";
pub const VALIDATING: &str =
    "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/postern-demo";
pub const MUTATING: &str =
    "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/postern-demo";
pub const OWNER: &str = "/apis/rbac.authorization.k8s.io/v1/clusterroles/postern-demo";

const SECRETS: [&str; 6] =
    ["ca", "token", "tls-admin", "tls-watcher", "tls-gateway", "tls-evaluator"];

pub struct Site {
    pub plane: ControlPlane,
    folder: tempfile::TempDir,
    kubeconfig: String,
    ports: [u16; 2],
}

impl Site {
    pub fn new(module: &str) -> Self {
        let plane = ControlPlane::start(Options::default());
        let kubeconfig = plane.kubeconfig_for("watcher", "none");
        let folder = tempfile::tempdir().unwrap();
        let site = Self { plane, folder, kubeconfig, ports: [free_port(), free_port()] };
        site.write_module(module);
        site.plane.install_definitions(binary());
        let names: Vec<_> = SECRETS.iter().map(|name| format!("postern-demo-{name}")).collect();
        let release = include_str!("release.yaml")
            .replace("SECRETS", &names.join(", "))
            .replace("PORT", &site.ports[0].to_string());
        site.plane.kubectl(&["apply", "-f", "-"], release).exits(0);
        site
    }

    pub fn write_module(&self, text: &str) {
        replace(&self.path("module.yaml"), text.as_bytes());
    }

    /// Returns once it has its own certificate.
    pub fn watcher(&self, flags: &[&str]) -> Process {
        let watcher = self.start_watcher("issue", flags);
        watcher.address("grpc");
        watcher
    }

    pub fn start_watcher(&self, certificates: &str, flags: &[&str]) -> Process {
        self.command("watcher")
            .args(["--kubeconfig", &self.kubeconfig, "--namespace", NAMESPACE])
            .args(["--listen=127.0.0.1:0", "--admin-listen=127.0.0.1:0", "--lease-duration=5s"])
            .args(["--certificates", certificates, "--certificate=evaluator=localhost"])
            .args(["--owner=postern-demo", &format!("--webhook-service=gateway:{}", self.ports[0])])
            .arg(self.evaluator_flag())
            .args(flags)
            .start()
    }

    pub fn evaluator(&self) -> Process {
        let evaluator = self.command("evaluator").args(self.grpc_flags("evaluator"));
        let evaluator = evaluator.arg(format!("--listen=127.0.0.1:{}", self.ports[1])).start();
        evaluator.address("grpc");
        evaluator
    }

    /// Starts a gateway, and marks its Pod as ready.
    pub fn gateway(&self) -> Process {
        let file = |name: &str| self.path(name).display().to_string();
        let gateway = (self.command("gateway").args(self.grpc_flags("gateway")))
            .args([format!("--listen=127.0.0.1:{}", self.ports[0]), self.evaluator_flag()])
            .args([
                "--tls-cert",
                &file("tls-gateway/tls.crt"),
                "--tls-key",
                &file("tls-gateway/tls.key"),
            ])
            .args(["--api-path-file", &file("token/accepted")])
            .start();
        gateway.address("admission");
        self.set_gateway_ready("True");
        gateway
    }

    pub fn set_gateway_ready(&self, status: &str) {
        let ready = json!({"status": {"conditions": [{"type": "Ready", "status": status}]}});
        self.plane
            .patch(&format!("/api/v1/namespaces/{NAMESPACE}/pods/gateway/status"), &ready)
            .ok();
    }

    pub fn grpc_flags(&self, name: &str) -> [String; 3] {
        [("cert", "tls.crt"), ("key", "tls.key"), ("ca", "ca.crt")].map(|(flag, file)| {
            format!("--grpc-{flag}={}", self.path(&format!("tls-{name}/{file}")).display())
        })
    }

    /// Does what a kubelet does with Secret volumes, once every Secret exists.
    pub fn mount(&self) {
        eventually("every Secret is issued", || self.mount_existing() == SECRETS.len());
    }

    /// Runs `action` while volumes follow their Secrets, and `beside` is called again and again.
    pub fn while_mounting(&self, beside: impl Fn() + Sync, action: impl FnOnce()) {
        struct Stop<'a>(&'a AtomicBool);
        impl Drop for Stop<'_> {
            fn drop(&mut self) {
                self.0.store(true, Ordering::Relaxed);
            }
        }
        let stopped = AtomicBool::new(false);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while !stopped.load(Ordering::Relaxed) {
                    self.mount_existing();
                    beside();
                    std::thread::sleep(Duration::from_millis(100));
                }
            });
            let _stop = Stop(&stopped);
            action();
        });
    }

    fn mount_existing(&self) -> usize {
        let mut mounted = 0;
        for (name, files) in SECRETS.iter().filter_map(|name| Some((name, self.files(name)?))) {
            std::fs::create_dir_all(self.path(name)).unwrap();
            for (file, text) in files {
                replace(&self.path(name).join(file), text.as_bytes());
            }
            mounted += 1;
        }
        mounted
    }

    pub fn secret_path(name: &str) -> String {
        format!("/api/v1/namespaces/{NAMESPACE}/secrets/postern-demo-{name}")
    }

    pub fn files(&self, secret: &str) -> Option<BTreeMap<String, String>> {
        let found =
            Some(self.plane.get(&Self::secret_path(secret))).filter(Response::is_ok)?.json();
        Some(
            found["data"].as_object()?.iter().map(|(key, it)| (key.clone(), decoded(it))).collect(),
        )
    }

    pub fn file(&self, secret: &str, key: &str) -> String {
        eventually("the Secret has the file", || self.files(secret)?.remove(key))
    }

    /// The first validating webhook, once the configuration's status has `status` in it.
    pub fn webhook_when(&self, status: &str) -> Value {
        eventually(&format!("the webhooks' status is {status}"), || {
            let found = self.plane.get(VALIDATING).json();
            let actual = found["metadata"]["annotations"]["postern.dev/status"].as_str();
            actual
                .filter(|it| it.starts_with(status))
                .map(|_| found["webhooks"][0].clone())
                .ok_or(found.clone())
        })
    }

    /// Takes a ConfigMap through admission.
    pub fn try_config_map(&self, namespace: &str, name: &str) -> Response {
        let path = format!("/api/v1/namespaces/{namespace}/configmaps?dryRun=All");
        self.plane.post(&path, &json!({"metadata": {"name": name}}))
    }

    fn command(&self, name: &str) -> Postern {
        Postern::new([name, "-p"]).arg(self.path("module.yaml"))
    }

    fn evaluator_flag(&self) -> String {
        format!("--evaluator=evaluator=https://localhost:{}", self.ports[1])
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}

pub fn decoded(base64: &Value) -> String {
    String::from_utf8(STANDARD.decode(base64.as_str().unwrap_or_default()).unwrap()).unwrap()
}

/// A module with one rule, which refuses objects named `bad`.
pub fn module(settings: &str, kinds: &str) -> String {
    format!(
        "apiVersion: postern.dev/v1
kind: Module
metadata: {{name: demo}}
spec: {{{settings}}}
---
apiVersion: postern.dev/v1
kind: Capability
metadata: {{name: names}}
spec:
  rules:
    - name: good
      when: {{kind: {kinds}}}
      validate: {{expression: \"object.metadata.name != 'bad'\", message: the name is bad}}
"
    )
}

fn replace(path: &Path, content: &[u8]) {
    let next = path.with_extension("next");
    std::fs::write(&next, content).unwrap();
    std::fs::rename(next, path).unwrap();
}
