//! `serve` with a backend that it starts.

use postern_tests::{Admission, Authority, Signal, eventually};
use serde_json::json;

use super::*;

fn creation(object: Value) -> Value {
    let kind = object["kind"].as_str().unwrap();
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": "1", "operation": "CREATE", "object": object,
        "kind": {"group": "", "version": "v1", "kind": kind},
        "resource": {"group": "", "version": "v1", "resource": kind.to_lowercase() + "s"},
    }})
}

fn validate(serve: &Admission, object: Value) -> Value {
    serve.review("validate", &creation(object))
}

#[test]
fn it_gets_the_store_and_its_schedules_and_comes_back_after_crashes() {
    let module = Module::after("test -e broken && exit 9").with("policies/rules.yaml", RULES);
    // A certificate is for other processes, and does not keep the backend from its store.
    let authority = Authority::generate();
    let own = authority.server();
    let tls =
        ["--grpc-cert", &own.cert_file, "--grpc-key", &own.key_file, "--grpc-ca", &authority.file];
    let serve = Admission::start(module.postern("serve").args(tls));
    assert_eq!(validate(&serve, pod("a", "a", true))["status"]["code"], 403);
    assert_eq!(validate(&serve, pod("agents", "a", true))["allowed"], true);
    assert_contains(&validate(&serve, config_map("a")).to_string(), &["0 to 1"]);
    let line: Value = serde_json::from_str(&serve.server.wait_for_log("a schedule ran")).unwrap();
    assert_eq!(line["backend"], "code");

    let module = module.with("broken", "");
    assert_eq!(validate(&serve, pod("a", "crash", false))["allowed"], false);
    serve.server.wait_for_log("exited with status 9");
    serve.server.wait_for_log("restarting it in 400ms");
    assert_eq!(validate(&serve, pod("a", "a", false))["allowed"], false);
    std::fs::remove_file(module.path("broken")).unwrap();
    eventually("it is back", || validate(&serve, pod("a", "a", false))["allowed"] == true);
    assert_contains(&validate(&serve, config_map("a")).to_string(), &["1 to 2"]);
}

#[test]
fn it_outlasts_the_requests_under_way() {
    let module = Module::after("export POSTERN_SHUTDOWN_TIMEOUT=0s");
    let serve = Admission::start(module.postern("serve"));
    std::thread::scope(|scope| {
        let request = scope.spawn(|| validate(&serve, pod("a", "slow", false)));
        serve.server.wait_for_log("holding a request");
        serve.server.signal(Signal::TERM);
        serve.server.wait_for_log("closed the listener");
        std::fs::write(module.path("release"), "").unwrap();
        assert_eq!(request.join().unwrap()["allowed"], true);
    });
    serve.server.wait().exits(143);
}
