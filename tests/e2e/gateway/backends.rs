//! Several backends, their replicas, and their faults.

use std::thread;

use postern_proto::v1::{self, outcome::Verdict};
use postern_tests::{Admission, Postern, Process, Signal, eventually, free_port};
use serde_json::{Value, json};
use tonic::Status;

use super::fixtures::*;
use super::scripted::{Scripted, allow, deny, outcome};

const WEBHOOKS: &str =
    "[{namespace: lax, failurePolicy: Ignore}, {namespace: strict, failurePolicy: Fail}]";

fn settings(on_error: &str) -> String {
    module(&format!("{{onError: {on_error}, additionalWebhooks: {WEBHOOKS}}}"))
}

/// Asserts that `response` treats an error, whose text holds all of `words`, as `on_error` says.
#[track_caller]
fn assert_follows(response: &Value, on_error: &str, words: &[&str]) {
    assert_eq!(response["allowed"], on_error != "reject", "{response}");
    assert_eq!(
        response["auditAnnotations"]["errors"].is_string(),
        on_error == "audit",
        "{response}"
    );
    let text = if on_error == "reject" {
        &response["status"]["message"]
    } else {
        &response["warnings"][0]
    };
    assert!(words.iter().all(|word| text.as_str().unwrap().contains(word)), "{response}");
}

#[test]
fn a_rule_that_fails_follows_on_error() {
    let failing = RULES
        .replace("containers.all(c, !c.image.endsWith(':latest'))", "object.spec.hostname == 'a'");
    for on_error in ["reject", "audit", "ignore"] {
        let policies = folder(&format!("{}---{failing}", settings(on_error)));
        let response = Admission::split(&policies).review("validate", &pinned());
        assert_follows(&response, on_error, &["images/pinned", "hostname"]);
    }
}

#[test]
fn a_backend_that_hangs_follows_on_error_within_the_timeout() {
    let backend = Scripted::hanging("slow");
    for on_error in ["reject", "audit", "ignore"] {
        let policies = folder(&settings(on_error));
        let admission = Admission::start(gateway([&*backend.url]).arg("-p").arg(policies.path()));
        let response = review_within(&admission, "1s", &pinned());
        assert_follows(&response, on_error, &["slow/check", "timed out"]);
        let granted: u32 =
            backend.header("grpc-timeout").strip_suffix('m').unwrap().parse().unwrap();
        assert!(granted <= 500, "{granted}");
    }
}

#[test]
fn without_a_timeout_the_module_gives_one() {
    let backend = Scripted::answering("checks", allow());
    let policies = folder(&module("{webhookTimeout: 30}"));
    let admission = Admission::start(gateway([&*backend.url]).arg("-p").arg(policies.path()));
    admission.review("validate", &pinned());
    let granted: u32 = backend.header("grpc-timeout").strip_suffix('m').unwrap().parse().unwrap();
    assert!((10_000..=28_900).contains(&granted), "{granted}");
}

#[test]
fn a_backend_that_is_gone_follows_the_failure_policy_of_the_namespace() {
    for (on_error, in_lax) in [("reject", "ignore"), ("audit", "audit"), ("ignore", "ignore")] {
        let policies = folder(&format!("{}---{RULES}", settings(on_error)));
        let evaluator = evaluator_at(free_port(), &policies);
        let admission = Admission::start(gateway([&*url_of(&evaluator)]));
        evaluator.signal(Signal::KILL);
        evaluator.wait();
        for (namespace, expected) in [("shop", on_error), ("lax", in_lax), ("strict", "reject")] {
            let response = admission.review("validate", &pod(namespace, "web:1"));
            assert_follows(&response, expected, &["images/pinned", "out of reach"]);
        }
        let unmatched = admission.review("validate", &creation("Service", "strict", json!({})));
        assert_eq!(unmatched, json!({"uid": "uid-1", "allowed": true}));
        assert!(admission.client.get(&format!("https://{}/readyz", admission.address)).is_ok());
    }
}

/// On a port that no other test will be given once it is free again.
fn evaluator_at(port: u16, policies: &tempfile::TempDir) -> Process {
    Postern::new(["evaluator", "--listen", &port.to_string(), "-p"]).arg(policies.path()).start()
}

#[test]
fn a_backend_never_described_is_an_error_until_it_comes() {
    let (port, policies) = (free_port(), folder(RULES));
    let admission = Admission::start(gateway([&*format!("late=http://127.0.0.1:{port}")]));
    let response = admission.review("validate", &creation("Service", "shop", json!({})));
    assert_follows(&response, "reject", &["late", "never described", "cannot connect"]);
    let _evaluator = evaluator_at(port, &policies);
    eventually("it is found", || admission.review("validate", &pinned())["allowed"] == true);
}

#[test]
fn a_senseless_answer_is_an_error_and_is_not_retried() {
    let replicas = [(); 2].map(|()| Scripted::hanging("odd"));
    let admission =
        Admission::start(gateway([&*format!("{},{}", replicas[0].url, replicas[1].url)]));
    let patch = outcome(Verdict::Patch(v1::Patch { json_patch: "not json".into() }));
    let answers = [
        (Ok(Vec::new()), "0 outcomes"),
        (Ok(vec![v1::Outcome::default()]), "no verdict"),
        (Ok(vec![patch]), "not a JSON Patch"),
        (Err(Status::internal("it broke")), "it broke"),
        (Err(Status::resource_exhausted("")), "ResourceExhausted"),
    ];
    for (done, (answer, cause)) in answers.into_iter().enumerate() {
        replicas.iter().for_each(|replica| replica.answer(answer.clone()));
        assert_follows(&admission.review("validate", &pinned()), "reject", &["odd/check", cause]);
        assert_eq!(replicas[0].calls() + replicas[1].calls(), done + 1);
    }
}

#[test]
fn backends_validate_at_once_and_deny_in_declared_order() {
    let (first, last) = (Scripted::hanging("first"), Scripted::answering("last", deny("last")));
    let policies = folder(RULES);
    let evaluator = evaluator(&policies).start();
    let urls = format!("{} {}\n{}", first.url, url_of(&evaluator), last.url);
    let admission = Admission::start(gateway([]).env("POSTERN_EVALUATOR", urls));
    thread::scope(|scope| {
        let request = scope.spawn(|| review_within(&admission, "30s", &latest()));
        last.wait_for_calls(1);
        first.answer(deny("first"));
        assert_eq!(denial(&request.join().unwrap()), "first; pin the image; last");
    });
}

#[test]
fn replicas_share_the_load_and_cover_for_one_that_is_unavailable() {
    let replicas = [(); 2].map(|()| Scripted::answering("checks", allow()));
    let admission =
        Admission::start(gateway([&*format!("{},{}", replicas[0].url, replicas[1].url)]));
    let ten_are_allowed =
        || (0..10).all(|_| admission.review("validate", &pinned())["allowed"] == true);
    assert!(ten_are_allowed());
    assert_eq!((replicas[0].calls(), replicas[1].calls()), (5, 5));
    replicas[0].answer(Err(Status::unavailable("draining")));
    assert!(ten_are_allowed());
    assert_eq!(replicas[1].calls(), 15);
}

#[test]
fn a_replica_that_dies_during_a_call_or_drains_fails_no_request() {
    let policies = folder(RULES);
    let [killed, drained, last] = [(); 3].map(|()| evaluator_at(free_port(), &policies));
    let admission = Admission::start(gateway([&*[&killed, &drained, &last].map(url_of).join(",")]));
    let send = |count| {
        for _ in 0..count {
            assert_eq!(denial(&review_within(&admission, "30s", &latest())), "pin the image");
        }
    };
    let requests = || metric(&admission.server, r#"postern_requests_total{phase="validate"}"#);
    thread::scope(|scope| {
        // Frozen first, so that calls are certain to be under way when it dies.
        killed.signal(Signal::STOP);
        for _ in 0..6 {
            scope.spawn(|| send(40));
        }
        eventually("requests are under way", || requests() >= 6.0);
        killed.signal(Signal::KILL);
        eventually("they go on", || requests() >= 60.0);
        drained.signal(Signal::TERM);
    });
    drained.wait().exits(143);
    send(3);
}

#[test]
fn a_frozen_replica_leaves_the_rotation_and_its_calls_go_to_another() {
    let policies = folder(RULES);
    let replicas = [(); 2].map(|()| evaluator(&policies).start());
    let admission = Admission::start(gateway([&*replicas.each_ref().map(url_of).join(",")]));
    replicas[0].signal(Signal::STOP);
    assert!((0..6).all(|_| admission.review("validate", &pinned())["allowed"] == true));
    admission.server.wait_for_log("out of reach");
}

#[test]
fn during_a_rollout_a_request_that_any_revision_matches_is_checked() {
    let old = folder(&RULES.replace("when: {kind: Pod}", "when: {kind: Deployment}"));
    let new = folder(RULES);
    let replicas = [evaluator(&old).start(), evaluator(&new).start()];
    let admission = Admission::start(gateway([&*replicas.each_ref().map(url_of).join(",")]));
    for _ in 0..6 {
        assert_eq!(denial(&admission.review("validate", &latest())), "pin the image");
    }
}

#[test]
fn serve_calls_the_backends_that_its_module_lists() {
    let backend = Scripted::answering("shared", deny("not here"));
    let spec = format!("{{backends: [{{name: shared, address: '{}'}}]}}", backend.url);
    let policies = folder(&format!("{}---{RULES}", module(&spec)));
    let response = Admission::serve(&policies).review("validate", &latest());
    assert_eq!(denial(&response), "pin the image; not here");
}
