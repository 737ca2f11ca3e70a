//! More than the gateway will take on.

use std::thread;

use postern_tests::Admission;
use serde_json::Value;

use super::fixtures::*;
use super::raw::Connection;
use super::scripted::{Scripted, allow};

fn large(namespace: &str) -> Value {
    pod(namespace, &"x".repeat(700 << 10))
}

#[test]
fn the_excess_gets_the_failure_policy_while_the_rest_wait_and_probes_answer() {
    let backend = Scripted::hanging("checks");
    let policies =
        folder(&module("{additionalWebhooks: [{namespace: edge, failurePolicy: Ignore}]}"));
    let command = gateway([&*backend.url]).args(["--max-concurrent-requests", "2", "-p"]);
    let admission = Admission::start(command.arg(policies.path()));
    thread::scope(|scope| {
        let held = [(); 2].map(|()| scope.spawn(|| review_within(&admission, "30s", &pinned())));
        backend.wait_for_calls(2);

        for review in [pinned(), large("shop")] {
            let response = admission.review("validate", &review);
            assert!(denial(&response).contains("overloaded"), "{response}");
            assert_eq!(response["uid"], "uid-1");
        }
        let spared = admission.review("validate", &large("edge"));
        assert_eq!(spared["allowed"], true);
        assert!(spared["warnings"][0].as_str().unwrap().contains("overloaded"), "{spared}");
        assert_eq!(admission.review("validate", &pod("kube-system", "a"))["allowed"], true);
        assert_eq!(admission.client.post(&admission.url("validate"), "{").status, 503);
        assert!(admission.client.get(&format!("https://{}/readyz", admission.address)).is_ok());

        backend.answer(allow());
        assert!(held.into_iter().all(|request| request.join().unwrap()["allowed"] == true));
    });
    assert_eq!(admission.review("validate", &pinned())["allowed"], true);
    assert_eq!(backend.calls(), 3);
    let overloads = r#"postern_errors_total{phase="validate",cause="overload"}"#;
    assert_eq!(metric(&admission.server, overloads), 5.0);
}

#[test]
fn large_reviews_are_bounded_together_and_leave_room_for_small_ones() {
    let backend = Scripted::hanging("checks");
    let limits = ["--max-review-size", "1MiB", "--max-in-flight-size", "1MiB"];
    let admission = Admission::start(gateway([&*backend.url]).args(limits));
    thread::scope(|scope| {
        let first = scope.spawn(|| review_within(&admission, "30s", &large("shop")));
        backend.wait_for_calls(1);
        assert!(denial(&admission.review("validate", &large("shop"))).contains("overloaded"));
        let mut chunked = Connection::begin(&admission, "", "Transfer-Encoding: chunked");
        chunked.send_chunk(large("shop").to_string().as_bytes());
        assert!(denial(&chunked.verdict()).contains("overloaded"));

        let small = scope.spawn(|| review_within(&admission, "30s", &pinned()));
        backend.wait_for_calls(2);
        backend.answer(allow());
        assert!(
            [first, small].into_iter().all(|request| request.join().unwrap()["allowed"] == true)
        );
    });
    assert_eq!(admission.review("validate", &large("shop"))["allowed"], true);
}
