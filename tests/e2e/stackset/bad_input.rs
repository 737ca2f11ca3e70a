//! Mistakes give a Warning and a condition, move no traffic, and hold up nobody else.

use postern_tests::eventually;
use serde_json::{Value, json};

use super::manifests::{configuration, stackset, template};
use super::site::{Site, metrics};

#[track_caller]
fn expect_warning(site: &Site, stackset: &str, about: &str, reason: &str, cause: &str) {
    let event = site.expect_event(about, reason, cause);
    assert_eq!((&event["type"], &event["count"]), (&json!("Warning"), &json!(1)));
    eventually("a condition names the cause", || {
        let conditions = site.get(&format!("stacksets/{stackset}"))["status"]["conditions"].take();
        let names_it = |each: &Value| {
            each["status"] == "False" && each["message"].as_str().unwrap().contains(cause)
        };
        if conditions.as_array().unwrap().iter().any(names_it) { Ok(()) } else { Err(conditions) }
    });
    assert_eq!(site.actual(stackset), [100, 0], "{stackset}");
    assert_eq!(site.predicate(&format!("{stackset}-v1")), "TrafficSegment(0.00, 1.00)");
}

#[test]
fn each_mistake_is_named_and_stops_only_its_own_stackset() {
    let site = Site::new(&["--enable-configmap-support"]);
    // With one worker and no retries, a stuck pass or a missed event would stop the test.
    let controller = site.command().args(["--reconcile-workers=1", "--interval=1h"]).start();
    let rival = site.create(configuration("ConfigMap", "rival"))["metadata"].take();
    let owners =
        json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": "rival", "uid": rival["uid"]}]);
    let metadata = json!({"name": "held-v2", "ownerReferences": owners});
    let held = site.create(json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"ports": [{"port": 1}]}}));

    let autoscaler =
        |metric| json!({"autoscaler": {"minReplicas": 5, "maxReplicas": 2, "metrics": [metric]}});
    let cases = [
        ("negative", json!({}), &[-10, 110][..]),
        ("unknown", json!({}), &[0, 50, 50]),
        (
            "missing",
            json!({"configurationResources": [{"configMapRef": {"name": "settings"}}]}),
            &[0, 100],
        ),
        ("metric", autoscaler(json!({"type": "PodJSON", "average": 1})), &[0, 100]),
        ("refused", autoscaler(json!({"type": "CPU", "averageUtilization": 50})), &[0, 100]),
        ("held", json!({}), &[0, 100]),
        ("sound", json!({}), &[0, 100]),
    ];
    for (name, ..) in &cases {
        site.create(stackset(name, &json!({})));
    }
    for (name, changes, weights) in &cases {
        site.expect(&format!("stacksets/{name}"), "/status/observedStackVersion", "v1");
        let mut changes = template(changes.clone());
        changes["spec"]["stackTemplate"]["spec"]["version"] = json!("v2");
        site.patch(&format!("stacksets/{name}"), changes);
        site.ask(name, weights);
    }
    site.expect_actual("sound", &[0, 100]);
    site.expect_ready("negative-v2");
    site.expect_ready("unknown-v2");

    expect_warning(
        &site,
        "negative",
        "negative",
        "TrafficNotSwitched",
        "negative-v1 the negative weight -10",
    );
    expect_warning(&site, "unknown", "unknown", "TrafficNotSwitched", "unknown Stack unknown-v3");
    expect_warning(&site, "missing", "missing-v2", "FailedManageConfigMap", "ConfigMap settings");
    expect_warning(&site, "metric", "metric-v2", "FailedManageHPA", "PodJSON needs endpoint.name");
    expect_warning(&site, "refused", "refused-v2", "FailedManageHPA", "spec.maxReplicas");
    expect_warning(
        &site,
        "held",
        "held-v2",
        "FailedManageService",
        "already owned by ConfigMap rival",
    );
    assert_eq!(
        (site.get("deployments/missing-v2"), site.get("services/held-v2")),
        (Value::Null, held)
    );
    let metrics = metrics(&controller);
    assert!(
        !metrics.contains("\nstackset_errors_count 0\n")
            && metrics.contains("\nstackset_errors_panic_count 0\n"),
        "{metrics}"
    );
    correct_the_mistakes(&site);
}

fn correct_the_mistakes(site: &Site) {
    site.create(configuration("ConfigMap", "settings"));
    site.plane.delete(&site.path("services/held-v2")).ok();
    site.patch("stacks/metric-v2", json!({"spec": {"autoscaler": null}}));
    site.ask("negative", &[0, 110]);
    for name in ["missing", "held", "metric", "negative"] {
        site.expect_actual(name, &[0, 100]);
        site.expect(&format!("stacksets/{name}"), "/status/conditions/0/status", "True");
    }
}
