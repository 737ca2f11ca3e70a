//! One namespace with StackSets, and controllers for it.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::LazyLock;

use postern_tests::{Client, ControlPlane, Postern, Process, Signal, eventually};
use serde_json::{Value, json};

use super::manifests::{PREDICATE, schemaless_crd};

pub const ALL_SUPPORT: [&str; 4] = [
    "--enable-routegroup-support",
    "--enable-configmap-support",
    "--enable-secret-support",
    "--enable-pcs-support",
];

/// What a Stack may own, directly or not.
pub const OWNED: [&str; 10] = [
    "deployments",
    "replicasets",
    "pods",
    "services",
    "horizontalpodautoscalers",
    "ingresses",
    "routegroups",
    "configmaps",
    "secrets",
    "platformcredentialssets",
];

/// The shared control plane, with the definitions installed as the docs say.
pub fn plane() -> &'static ControlPlane {
    static INSTALLED: LazyLock<()> = LazyLock::new(|| {
        install_crds(
            ControlPlane::shared(),
            Postern::new(["stackset", "crds"]).run().exits(0).stdout,
        );
    });
    LazyLock::force(&INSTALLED);
    ControlPlane::shared()
}

pub fn install_crds(plane: &ControlPlane, yaml: String) {
    plane.kubectl(&["apply", "-f", "-"], yaml).exits(0);
    await_crds(plane);
}

/// Adds the other projects' kinds, and waits until all are served.
pub fn await_crds(plane: &ControlPlane) {
    for kind in ["RouteGroup", "PlatformCredentialsSet"] {
        plane.install_crd(&schemaless_crd(kind));
    }
    for plural in ["stacksets", "stacks"] {
        eventually("the definition is served", || {
            plane.get(&format!("/apis/zalando.org/v1/{plural}")).is_ok()
        });
    }
}

pub struct Site<'a> {
    pub plane: &'a ControlPlane,
    pub namespace: String,
    scope: Vec<String>,
    kubeconfig: String,
}

impl<'a> Site<'a> {
    /// A new namespace, and the roles for a controller that works in it with those features.
    pub fn new(support: &[&str]) -> Self {
        Self::within(plane(), plane().namespace("stackset"), support)
    }

    pub fn within(plane: &'a ControlPlane, namespace: String, support: &[&str]) -> Self {
        let scope = [&["--namespace", &namespace], support].concat();
        Self::scoped(plane, namespace.clone(), &scope)
    }

    pub fn scoped(plane: &'a ControlPlane, namespace: String, scope: &[&str]) -> Self {
        let account = format!("--service-account={namespace}/controller");
        let roles = Postern::new(["stackset", "rbac", &account]).args(scope).run().exits(0).stdout;
        plane.kubectl(&["create", "--validate=false", "-f", "-"], roles).exits(0);
        let kubeconfig = plane.kubeconfig_for(
            &format!("system:serviceaccount:{namespace}:controller"),
            "system:serviceaccounts",
        );
        Self {
            plane,
            namespace,
            scope: scope.iter().map(|flag| (*flag).to_owned()).collect(),
            kubeconfig,
        }
    }

    pub fn command(&self) -> Postern {
        Postern::new([
            "stackset",
            "run",
            "--cluster-domain=example.org",
            "--metrics-address=127.0.0.1:0",
            "--debug",
        ])
        .args(["--lease-namespace", &self.namespace])
        .args(&self.scope)
        .env("KUBECONFIG", &self.kubeconfig)
    }

    pub fn start(&self) -> Process {
        self.command().start()
    }

    /// Starts a controller, and waits for the end of its first pass over a StackSet.
    pub fn start_and_visit(&self, stackset: &str) -> Process {
        let controller = self.start();
        eventually("the first pass has ended", || {
            metrics(&controller).contains(&format!("stackset=\"{stackset}\""))
        });
        controller
    }

    /// More of Kubernetes' controllers. Started now, the garbage collector knows the StackSet kinds
    /// at once, where the shared one takes up to half a minute.
    pub fn run_kubernetes_controllers(&self, controllers: &str) -> Process {
        Process::spawn(Command::new("kube-controller-manager").args([
            &format!("--kubeconfig={}", self.plane.kubeconfig),
            &format!("--controllers={controllers}"),
            "--horizontal-pod-autoscaler-sync-period=1s",
            "--kube-api-qps=500",
            "--leader-elect=false",
            "--secure-port=0",
        ]))
    }

    /// The path of `stacks`, `stacks/app-v1` or the like.
    pub fn path(&self, resource: &str) -> String {
        let root = match resource.split(['/', '?']).next().unwrap() {
            "deployments" | "replicasets" => "apis/apps/v1",
            "horizontalpodautoscalers" => "apis/autoscaling/v2",
            "ingresses" => "apis/networking.k8s.io/v1",
            "leases" => "apis/coordination.k8s.io/v1",
            "stacksets" | "stacks" | "routegroups" | "platformcredentialssets" => {
                "apis/zalando.org/v1"
            }
            _ => "api/v1",
        };
        format!("/{root}/namespaces/{}/{resource}", self.namespace)
    }

    /// The object, or null.
    pub fn get(&self, resource: &str) -> Value {
        Some(self.plane.get(&self.path(resource)))
            .filter(|answer| answer.status != 404)
            .map_or(Value::Null, |answer| answer.ok())
    }

    pub fn list(&self, plural: &str) -> Vec<Value> {
        self.get(plural)["items"].as_array().unwrap().clone()
    }

    #[track_caller]
    pub fn create(&self, mut object: Value) -> Value {
        object["metadata"]["namespace"] = json!(self.namespace);
        self.plane.create(&object).ok()
    }

    #[track_caller]
    pub fn patch(&self, resource: &str, changes: Value) -> Value {
        self.plane.patch(&self.path(resource), &changes).ok()
    }

    /// Waits until a field has that value. Meanwhile, Pods become ready.
    #[track_caller]
    pub fn expect(&self, resource: &str, pointer: &str, expected: impl Into<Value>) {
        self.wait(resource, pointer, &expected.into(), || self.run_pods());
    }

    /// The same, but no Pod becomes ready.
    #[track_caller]
    pub fn expect_without_pods(&self, resource: &str, pointer: &str, expected: impl Into<Value>) {
        self.wait(resource, pointer, &expected.into(), || {});
    }

    #[track_caller]
    fn wait(&self, resource: &str, pointer: &str, expected: &Value, meanwhile: impl Fn()) {
        eventually(&format!("{resource} has {expected} at {pointer}"), || {
            meanwhile();
            let object = self.get(resource);
            let is_there = object.pointer(pointer).unwrap_or(&Value::Null) == expected;
            if is_there { Ok(()) } else { Err(object.to_string()) }
        });
    }

    /// Stands in for the kubelets.
    pub fn run_pods(&self) {
        let status = json!({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}});
        for pod in self.list("pods?fieldSelector=status.phase%3DPending") {
            // It may be gone already.
            self.plane.patch(
                &self.path(&format!("pods/{}/status", pod["metadata"]["name"].as_str().unwrap())),
                &status,
            );
        }
    }

    /// Gives the StackSet `app` a new version, and waits until that Stack is ready.
    #[track_caller]
    pub fn deploy(&self, version: &str) {
        self.patch(
            "stacksets/app",
            json!({"spec": {"stackTemplate": {"spec": {"version": version}}}}),
        );
        self.expect_ready(&format!("app-{version}"));
    }

    #[track_caller]
    pub fn expect_ready(&self, stack: &str) {
        self.expect(&format!("stacks/{stack}"), "/status/conditions/1/reason", "Ready");
    }

    /// Sets the desired weights of `v1`, `v2` and so on.
    pub fn ask(&self, stackset: &str, weights: &[i32]) {
        let entries = (1..).zip(weights).filter(|(_, weight)| **weight != 0);
        let traffic: Value = entries
            .map(|(n, weight)| json!({"stackName": format!("{stackset}-v{n}"), "weight": weight}))
            .collect();
        self.patch(&format!("stacksets/{stackset}"), json!({"spec": {"traffic": traffic}}));
    }

    pub fn actual(&self, stackset: &str) -> Vec<i64> {
        let set = self.get(&format!("stacksets/{stackset}"));
        set["status"]["traffic"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|entry| entry["weight"].as_i64().unwrap())
            .collect()
    }

    #[track_caller]
    pub fn expect_actual(&self, stackset: &str, weights: &[i64]) {
        eventually(&format!("{stackset} has the weights {weights:?}"), || {
            self.run_pods();
            if self.actual(stackset) == weights {
                Ok(())
            } else {
                Err(self.get(&format!("stacksets/{stackset}"))["status"].to_string())
            }
        });
    }

    pub fn predicate(&self, stack: &str) -> Value {
        self.get(&format!("ingresses/{stack}-traffic-segment"))["metadata"]["annotations"]
            [PREDICATE]
            .clone()
    }

    /// Waits for an Event from the controller whose message holds `text`.
    #[track_caller]
    pub fn expect_event(&self, about: &str, reason: &str, text: &str) -> Value {
        eventually(&format!("{about} has the Event {reason} with {text}"), || {
            let events = self.list(&format!("events?fieldSelector=source%3Dstackset-controller,involvedObject.name%3D{about},reason%3D{reason}"));
            events
                .iter()
                .find(|event| event["message"].as_str().unwrap().contains(text))
                .cloned()
                .ok_or(events)
        })
    }

    /// Everything owned, less what Kubernetes' own controllers keep changing.
    pub fn children(&self) -> BTreeMap<String, Value> {
        let mut children = BTreeMap::new();
        for plural in OWNED {
            for mut child in self.list(plural) {
                json_patch::merge(
                    &mut child,
                    &json!({"status": null, "metadata": {"resourceVersion": null, "managedFields": null}}),
                );
                children.insert(
                    format!("{plural}/{}", child["metadata"]["name"].as_str().unwrap()),
                    child,
                );
            }
        }
        children
    }
}

pub fn stop(controller: &Process) {
    controller.signal(Signal::TERM);
    controller.wait().exits(143);
}

pub fn metrics(controller: &Process) -> String {
    Client::plain().get(&format!("http://{}/metrics", controller.address("admin"))).text
}

/// A controller's writes so far, such as `update Service app-v1`, even those that changed nothing.
pub fn writes(controller: &Process) -> Vec<String> {
    let requests = controller
        .json_logs()
        .into_iter()
        .filter(|line| line["message"] == "request" && line["verb"] != "get");
    requests
        .map(|line| ["verb", "kind", "name"].map(|field| line[field].as_str().unwrap()).join(" "))
        .collect()
}
