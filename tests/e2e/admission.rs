//! Postern as the webhook of a real API server: the workload, and the faults that admission invites.

mod matching;
mod mutation;
mod workload;

use postern_tests::{Admission, ControlPlane, Registration};
use serde_json::{Value, json};
use tempfile::TempDir;

/// A namespace of the shared control plane, and the way in which Postern will guard it.
struct Scene {
    cluster: &'static ControlPlane,
    namespace: String,
    start: fn(&std::path::Path) -> Admission,
}

/// Postern, registered as the webhooks of a namespace.
struct Guard {
    _registration: Registration<'static>,
    _postern: Admission,
    _module: TempDir,
}

/// Runs a test on `serve`, and again on a gateway and an evaluator.
fn in_both_shapes(name: &str, test: impl Fn(&Scene)) {
    let cluster = ControlPlane::shared();
    let namespace = |shape| cluster.namespace(&format!("{name}-{shape}"));
    test(&Scene { cluster, namespace: namespace("serve"), start: |path| Admission::serve(path) });
    test(&Scene { cluster, namespace: namespace("split"), start: |path| Admission::split(path) });
}

impl Scene {
    /// Guards the namespace with one capability, `checks`, of these rules.
    fn guard(&self, rules: Value) -> Guard {
        self.guard_with(json!({}), &[own("Capability", "checks", json!({"rules": rules}))], &[])
    }

    /// Guards the namespace, and any others, with a module of these settings and documents.
    fn guard_with(&self, mut settings: Value, documents: &[Value], others: &[&str]) -> Guard {
        // A debug build on a busy machine may be slow, and no test here is about time.
        settings["webhookTimeout"] = 30.into();
        let module = TempDir::new().unwrap();
        let policies = module.path().join("policies");
        std::fs::create_dir(&policies).unwrap();
        let manifest = own("Module", "test", settings).to_string();
        std::fs::write(module.path().join("postern.yaml"), manifest).unwrap();
        for (index, document) in documents.iter().enumerate() {
            std::fs::write(policies.join(format!("{index}.json")), document.to_string()).unwrap();
        }
        let postern = (self.start)(module.path());
        let namespaces = others.iter().copied().chain([self.namespace.as_str()]);
        let registration =
            self.cluster.register(namespaces.flat_map(|each| postern.webhooks(each)));
        Guard { _registration: registration, _postern: postern, _module: module }
    }

    fn object(&self, api_version: &str, kind: &str, name: &str, mut rest: Value) -> Value {
        rest["apiVersion"] = api_version.into();
        rest["kind"] = kind.into();
        rest["metadata"]["name"] = name.into();
        rest["metadata"]["namespace"] = self.namespace.as_str().into();
        rest
    }

    fn config_map(&self, name: &str) -> Value {
        self.object("v1", "ConfigMap", name, json!({}))
    }

    fn pod(&self, name: &str) -> Value {
        self.object("v1", "Pod", name, json!({"spec": pod_spec()}))
    }

    fn deployment(&self, name: &str) -> Value {
        let template = json!({"metadata": {"labels": {"app": name}}, "spec": pod_spec()});
        let spec = json!({"selector": {"matchLabels": {"app": name}}, "template": template});
        self.object("apps/v1", "Deployment", name, json!({"spec": spec}))
    }
}

fn pod_spec() -> Value {
    json!({"containers": [{"name": "app", "image": "app:1"}]})
}

/// One of Postern's own documents.
fn own(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "postern.dev/v1", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

/// A validation whose message is its name.
fn rule(name: &str, when: Value, expression: &str) -> Value {
    json!({"name": name, "when": when, "validate": {"expression": expression, "message": name}})
}

/// What Postern said, in the API server's refusal.
#[track_caller]
fn denial(response: &postern_tests::Response) -> String {
    let refusal = response.refusal();
    refusal.split_once("denied the request: ").expect(&refusal).1.into()
}

#[test]
fn a_failing_rule_names_itself_and_its_cause_and_follows_on_error() {
    in_both_shapes("failing", |scene| {
        for on_error in ["reject", "audit", "ignore"] {
            let scene = Scene { namespace: scene.cluster.namespace(on_error), ..*scene };
            let rules = [rule("broken", json!({"kind": "ConfigMap"}), "object.data.absent == 'x'")];
            let capability = own("Capability", "checks", json!({"rules": rules}));
            let _guard = scene.guard_with(json!({"onError": on_error}), &[capability], &[]);
            let map = scene.object("v1", "ConfigMap", "a", json!({"data": {"present": "x"}}));
            let response = scene.cluster.create(&map);
            assert_eq!(response.is_ok(), on_error != "reject", "{on_error}: {}", response.text);
            let said =
                if response.is_ok() { response.warnings().join("\n") } else { denial(&response) };
            assert!(
                said.contains("checks/broken") && said.contains("no such key: absent"),
                "{said}"
            );
        }
    });
}

#[test]
fn the_largest_config_map_can_be_updated() {
    in_both_shapes("oversize", |scene| {
        let when = json!({"kind": "ConfigMap"});
        let labels = json!({"edition": "${object.data.edition}"});
        let _guard = scene.guard(json!([
            {"name": "label", "when": when, "mutate": {"merge": {"metadata": {"labels": labels}}}},
            rule("no-third", when, "object.data.edition != 'third'"),
        ]));
        // The API server sends each of these as six bytes, in both objects: 11 MB in all.
        let page = "<".repeat(940_000);
        let edition = |edition| {
            scene.object(
                "v1",
                "ConfigMap",
                "big",
                json!({"data": {"page": page, "edition": edition}}),
            )
        };
        let path = scene.cluster.path_of(&edition("first"));
        scene.cluster.create(&edition("first")).ok();
        let stored = scene.cluster.put(&path, &edition("second")).ok();
        assert_eq!(stored["metadata"]["labels"]["edition"], "second");
        assert!(stored["data"]["page"] == page);
        assert_eq!(denial(&scene.cluster.put(&path, &edition("third"))), "no-third");
    });
}
