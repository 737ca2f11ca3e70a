//! The example operator, as its own process.

use std::path::PathBuf;
use std::sync::LazyLock;

use postern_tests::*;
use serde_json::{Value, json};

use super::{Watcher, describe, gateway};

const NAME: &str = "website-operator";
const FINALIZER: &str = "example.postern.dev/host";

fn command() -> Postern {
    static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| example(NAME));
    Postern::at(&PROGRAM).env("POSTERN_LISTEN", "127.0.0.1:0")
}

fn website(namespace: &str, name: &str) -> Value {
    let sample = workspace_root().join("sdk/rust/examples/website-operator/shop.yaml");
    let mut site: Value =
        serde_saphyr::from_str(&std::fs::read_to_string(sample).unwrap()).unwrap();
    site["metadata"] = json!({"name": name, "namespace": namespace});
    site
}

#[test]
fn a_website_is_admitted_served_and_cleaned_up() {
    let (plane, watcher) = (ControlPlane::shared(), Watcher::plan());
    let namespace = plane.namespace("websites");
    let operator = command().env("POSTERN_WATCHER", &watcher.url).start();
    let url = format!("http://{}", operator.address("grpc"));
    plane.install_crd(&serde_json::from_slice(&describe(&url).definitions[0]).unwrap());
    let _watcher = watcher.start(&namespace, &url);
    let gateway = gateway(&url);
    let _webhooks = plane.register(gateway.webhooks(&namespace));
    operator.until("the schedule has run", || watcher.keys("websites").get("census").cloned());

    let created = plane.create(&website(&namespace, "shop")).ok();
    assert_eq!(created["metadata"]["finalizers"], json!([FINALIZER]));
    assert_eq!(created["spec"]["replicas"], 1);
    let path = plane.path_of(&created);
    let reaches = |phase: &str| {
        operator.until(phase, || (plane.get(&path).ok()["status"]["phase"] == phase).then_some(()));
    };
    reaches("Progressing");
    operator.wait_for_log("reconciled");
    let page_path = format!("/api/v1/namespaces/{namespace}/configmaps/shop");
    let deployment = plane.get(&format!("/apis/apps/v1/namespaces/{namespace}/deployments/shop"));
    for child in [plane.get(&page_path).ok(), deployment.ok()] {
        assert_eq!(child["metadata"]["ownerReferences"][0]["uid"], created["metadata"]["uid"]);
    }

    plane.delete(&page_path).ok();
    let page = operator.until("it is back", || plane.get(&page_path).json().get("data").cloned());
    assert_eq!(page["index.html"], created["spec"]["page"]);
    plane.patch(&path, &json!({"spec": {"replicas": 0}})).ok();
    reaches("Ready");

    let holder = || watcher.keys("websites")["hosts/shop.example.com"].take();
    assert_eq!(holder(), format!("{namespace}/shop"));
    let rival = plane.create(&website(&namespace, "rival"));
    assert_eq!(rival.json()["code"], 409);
    assert!(rival.refusal().contains(&format!("belongs to {namespace}/shop")));
    let moved = plane.patch(&path, &json!({"spec": {"host": "other.example.com"}}));
    assert!(moved.refusal().contains("the host cannot change"));

    plane.delete(&path).ok();
    operator.until("it is gone", || (plane.get(&path).json()["code"] == 404).then_some(()));
    assert_eq!(holder(), Value::Null);
    plane.dry_run(&website(&namespace, "rival")).ok();
}

#[test]
fn the_process_keeps_a_backends_contract() {
    let operator = command().env("POSTERN_ADMIN_LISTEN", "127.0.0.1:0").start();
    let ready = format!("http://{}/readyz", operator.address("admin"));
    operator.until("it is ready", || Client::plain().try_get(&ready).ok().filter(Response::is_ok));
    let revision =
        |process: &Process| describe(&format!("http://{}", process.address("grpc"))).revision;
    assert_eq!(revision(&operator), revision(&command().start()));
    assert_ne!(revision(&operator), revision(&command().env("POSTERN_REVISION", "2").start()));
    operator.signal(Signal::TERM);
    operator.wait().exits(143);

    let orphan = command().env("POSTERN_EXIT_WITH_STDIN", "true").run();
    assert!(orphan.stderr.contains("standard input has closed"), "{}", orphan.stderr);
    let misled = command().env("POSTERN_WATCHER", "no url").run().exits(2);
    assert!(misled.stderr.contains("error: POSTERN_WATCHER: "), "{}", misled.stderr);
}
