//! What `postern init --operator` writes in each language, on a real control plane and with the rights
//! that its chart grants.

use std::fs::{read_to_string, write};
use std::path::Path;
use std::process::Command;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

use postern_tests::*;
use serde_json::{Value, json};
use tempfile::TempDir;

const AUDIT_POLICY: &str = "
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules: [{level: Metadata, namespaces: [default], userGroups: ['system:serviceaccounts']}]";
const SITE: &str = "/apis/example.com/v1/namespaces/default/websites/shop";
const PAGE: &str = "/api/v1/namespaces/default/configmaps/shop";
const EVENTS: &str = "/api/v1/namespaces/default/events";

/// The starters define the same kind, so they take turns on it.
static SHARED: LazyLock<Mutex<(ControlPlane, TempDir)>> = LazyLock::new(|| {
    let audit = tempfile::tempdir().unwrap();
    let [policy, log] = ["policy", "log"].map(|name| audit.path().join(name));
    write(&policy, AUDIT_POLICY).unwrap();
    let flags = &[
        &*format!("--audit-policy-file={}", policy.display()),
        &*format!("--audit-log-path={}", log.display()),
        "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
    ];
    Mutex::new((ControlPlane::start(Options { flags, ..Options::default() }), audit))
});

#[test]
fn rust() {
    let module = init("rust");
    let mut cargo = Command::new(env!("CARGO"));
    run(cargo.args(["tree", "--offline"]).current_dir(&module), "").exits(0);
    // The same source, which the workspace has compiled. `operator_starter.rs` runs its unit tests.
    set_command(module.path(), "[cargo, run, --quiet]", &example("operator-starter"));
    operates("rust", module.path());
}

#[test]
fn go() {
    let module = installed("go", "go test ./... && go build -o backend .");
    // Killing `go run` would leave the program running.
    set_command(module.path(), "[go, run, .]", &module.path().join("backend"));
    operates("go", module.path());
}

#[test]
fn python() {
    operates("python", installed("python", ".venv/bin/python -m unittest").path());
}

#[test]
fn typescript() {
    operates("typescript", installed("typescript", "npm test").path());
}

fn init(language: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let init = Postern::new(["init", "--operator", "--language", language, "--name", language]);
    init.arg(folder.path()).run().exits(0);
    folder
}

/// A module whose own `unit_tests` pass. They and the install have no time limit, as they may download.
fn installed(language: &str, unit_tests: &str) -> TempDir {
    let module = init(language);
    let script = format!("\"$0\" install {language} \"$PWD\" && {unit_tests}");
    let mut shell = Command::new("sh");
    shell.args(["-c", &script]).arg(workspace_root().join("tools/starter/check"));
    let output = shell.current_dir(&module).output().unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(output.status.success(), "{stdout}{stderr}");
    module
}

fn set_command(module: &Path, written: &str, program: &Path) {
    let (file, command) = (module.join("postern.yaml"), json!([program]).to_string());
    let text = read_to_string(&file).unwrap();
    assert!(text.contains(written), "{text}");
    write(&file, text.replace(written, &command)).unwrap();
}

fn operates(name: &str, module: &Path) {
    let tested = Postern::new(["test"]).current_dir(module).run().exits(0);
    assert!(tested.stdout.contains("2 passed"), "{}", tested.stdout);
    Postern::new(["build"]).current_dir(module).run().exits(0);
    let (plane, audit) = &*SHARED.lock().unwrap_or_else(PoisonError::into_inner);
    let release = Release::install(plane, name, module);
    let running = release.start();

    let site = json!({"apiVersion": "example.com/v1", "kind": "Website",
        "metadata": {"name": "shop", "namespace": "default"}, "spec": {"host": "shop.example.com"}});
    let uid = eventually("the kind is served", || {
        let created = plane.post(SITE.trim_end_matches("/shop"), &site);
        created.json()["metadata"]["uid"].as_str().map(String::from).ok_or(created.text)
    });
    let ready = running.0.until("it is ready", || {
        Some(plane.get(SITE).ok()).filter(|it| it["status"]["conditions"][0]["status"] == "True")
    });
    assert_eq!(ready["status"]["url"], "https://shop.example.com");
    assert_eq!(ready["status"]["conditions"][0]["reason"], "Published");
    assert_eq!(ready["metadata"]["finalizers"], json!(["example.com/unpublish"]));
    assert_eq!(plane.get(PAGE).ok()["metadata"]["ownerReferences"][0]["uid"], uid);

    // The quickest of a few, since other tests share the machine.
    let restores_in_time = |_| {
        plane.delete(PAGE).ok();
        let deleted = Instant::now();
        running.0.until("it is back", || plane.get(PAGE).is_ok().then_some(()));
        deleted.elapsed() < Duration::from_secs(1)
    };
    assert!((0..3).any(restores_in_time));
    assert_eq!(plane.get(PAGE).ok()["data"]["index.html"], "hello");

    settles(&audit.path().join("log"), name);
    assert_eq!(plane.get(SITE).ok(), ready);

    drop(running);
    assert!(plane.delete(SITE).ok()["metadata"]["deletionTimestamp"].is_string());
    let running = release.start();
    running.0.until("it is finalized", || (plane.get(SITE).json()["code"] == 404).then_some(()));
    running.0.until("the Event is there", || {
        let events = plane.get(EVENTS).ok()["items"].take();
        let is_it =
            |it: &Value| it["involvedObject"]["uid"] == uid && it["reason"] == "Unpublished";
        events.as_array()?.iter().any(is_it).then_some(())
    });
    // No garbage collector runs here.
    plane.delete(PAGE).ok();
}

/// A second passes without a write, and there have been few.
fn settles(audit_log: &Path, name: &str) {
    let writes = || {
        let log = read_to_string(audit_log).unwrap();
        let entries = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let is_own_write = |it: &Value| {
            it["user"]["username"].to_string().contains(&format!(":postern-{name}:"))
                && !["get", "list", "watch"].iter().any(|verb| it["verb"] == *verb)
        };
        entries.filter(is_own_write).count()
    };
    let settled = eventually("it settles", || {
        let before = writes();
        std::thread::sleep(Duration::from_secs(1));
        Some(before).filter(|before| *before == writes())
    });
    assert!((4..=16).contains(&settled), "{settled} writes");
}

/// A module's definitions and accounts, as its chart makes them.
struct Release<'a> {
    plane: &'a ControlPlane,
    module: &'a Path,
    namespace: String,
    objects: Vec<Value>,
}

impl<'a> Release<'a> {
    fn install(plane: &'a ControlPlane, name: &str, module: &'a Path) -> Self {
        let manifests = read_to_string(module.join("dist/manifests.yaml")).unwrap();
        let objects: Vec<Value> = serde_saphyr::from_multiple(&manifests).unwrap();
        let wanted = [
            "Namespace",
            "CustomResourceDefinition",
            "ServiceAccount",
            "Role",
            "ClusterRole",
            "RoleBinding",
            "ClusterRoleBinding",
        ];
        let items: Vec<_> =
            objects.iter().filter(|it| wanted.iter().any(|kind| it["kind"] == *kind)).collect();
        let list = json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string();
        plane.kubectl(&["apply", "--server-side", "--force-conflicts", "-f", "-"], list).exits(0);
        Self { plane, module, namespace: format!("postern-{name}"), objects }
    }

    /// The credentials of the account that a component's Pods run under.
    fn kubeconfig(&self, component: &str) -> String {
        let is_it = |it: &&Value| {
            it["kind"] == "Deployment"
                && it["metadata"]["labels"]["app.kubernetes.io/component"] == component
        };
        let pod = &self.objects.iter().find(is_it).expect(component)["spec"]["template"]["spec"];
        let account = pod["serviceAccountName"].as_str().unwrap();
        let user = format!("system:serviceaccount:{}:{account}", self.namespace);
        self.plane.kubeconfig_for(&user, "system:serviceaccounts")
    }

    /// The watcher and the backend. Dropping them kills them.
    fn start(&self) -> (Process, Process) {
        let [watcher, backend] = [free_port(), free_port()].map(|port| format!("127.0.0.1:{port}"));
        let module: Value =
            serde_saphyr::from_str(&read_to_string(self.module.join("postern.yaml")).unwrap())
                .unwrap();
        let command: Vec<String> =
            serde_json::from_value(module["spec"]["backends"][0]["command"].clone()).unwrap();
        let code = Postern::at(Path::new("env"))
            .args(command)
            .env("POSTERN_LISTEN", &backend)
            .env("POSTERN_WATCHER", format!("http://{watcher}"))
            .env("KUBECONFIG", self.kubeconfig("code"));
        let watcher =
            Postern::new(["watcher", "--listen", &watcher, "--namespace", &self.namespace])
                .args([&format!("--evaluator=code=http://{backend}"), "--lease-duration=5s"])
                .env("KUBECONFIG", self.kubeconfig("watcher"));
        (watcher.current_dir(self.module).start(), code.current_dir(self.module).start())
    }
}
