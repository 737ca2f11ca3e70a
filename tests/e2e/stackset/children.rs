//! Children as a real API server stores them, with its defaults and other writers.

use postern_tests::eventually;
use serde_json::{Value, json};

use super::manifests::{configuration, elaborate, policy, stackset, template};
use super::site::{ALL_SUPPORT, Site, stop, writes};

#[test]
fn every_kind_of_child_is_accepted_and_needs_no_write_after_a_restart() {
    let site = Site::new(&ALL_SUPPORT);
    let controller = site.start();
    for (kind, name) in [
        ("ConfigMap", "template"),
        ("ConfigMap", "plain"),
        ("ConfigMap", "app-v1-own"),
        ("Secret", "app-v1-token"),
    ] {
        site.create(configuration(kind, name));
    }
    let mut changes = elaborate();
    changes["spec"]["stackTemplate"]["spec"]["configurationResources"] = json!([
        {"configMapRef": {"name": "template"}},
        {"name": "plain"},
        {"configMapRef": {"name": "app-v1-own"}},
        {"secretRef": {"name": "app-v1-token"}},
        {"configMap": {"name": "app-v1-inline", "data": {"a": "1"}}},
        {"platformCredentialsSet": {"name": "app-v1-pcs", "tokens": {"read": {"privileges": []}}}},
    ]);
    changes["spec"]["stackTemplate"]["spec"]["podTemplate"]["spec"]["volumes"] =
        json!([{"name": "v", "configMap": {"name": "template"}}]);
    site.create(stackset("app", &changes));
    site.expect_ready("app-v1");

    let children = site.children();
    for name in [
        "configmaps/plain",
        "configmaps/app-v1-own",
        "secrets/app-v1-token",
        "platformcredentialssets/app-v1-pcs",
        "routegroups/app-v1",
    ] {
        assert_eq!(children[name]["metadata"]["ownerReferences"][0]["name"], "app-v1", "{name}");
    }
    assert_eq!(children["configmaps/app-v1-template"]["immutable"], true);
    assert_eq!(
        children["deployments/app-v1"]["spec"]["template"]["spec"]["volumes"][0]["configMap"]["name"],
        "app-v1-template"
    );
    assert_eq!(
        children["horizontalpodautoscalers/app-v1"]["spec"]["metrics"].as_array().unwrap().len(),
        10
    );

    site.patch("configmaps/app-v1-inline", json!({"data": {"a": "edited", "b": "added"}}));
    site.expect("configmaps/app-v1-inline", "/data", json!({"a": "1"}));
    site.patch("platformcredentialssets/app-v1-pcs", json!({"spec": {"token_version": "v1"}}));
    site.expect("platformcredentialssets/app-v1-pcs", "/spec/token_version", "v2");
    site.expect("stacksets/app", "/status/readyStacks", 1);
    stop(&controller);

    let controller = site.start_and_visit("app");
    stop(&controller);
    assert_eq!(writes(&controller), [""; 0]);
}

#[test]
fn drift_is_repaired_and_others_metadata_stays() {
    let site = Site::new(&[]);
    let _controller = site.start();
    let autoscaler =
        json!({"maxReplicas": 3, "metrics": [{"type": "CPU", "averageUtilization": 50}]});
    let service = json!({"metadata": {"annotations": {"ours": "yes"}}});
    site.create(stackset("app", &template(json!({"autoscaler": autoscaler, "service": service}))));
    site.expect_ready("app-v1");

    let theirs = json!({"annotations": {"theirs": "yes"}, "labels": {"theirs": "yes"}});
    site.patch("services/app-v1", json!({"metadata": theirs}));
    site.patch("deployments/app-v1", json!({"spec": {"template": {"metadata": theirs}}}));
    let address = site.get("services/app-v1")["spec"]["clusterIP"].take();
    let container = "/spec/template/spec/containers/0";
    for (resource, operation, path, value) in [
        ("deployments/app-v1", "replace", format!("{container}/image"), json!("other:1")),
        ("deployments/app-v1", "add", format!("{container}/command"), json!(["sleep"])),
        ("deployments/app-v1", "remove", format!("{container}/ports"), Value::Null),
        ("services/app-v1", "add", "/spec/selector/extra".into(), json!("x")),
        ("services/app-v1", "replace", "/spec/type".into(), json!("NodePort")),
        ("services/app-v1", "remove", "/metadata/labels/stackset".into(), Value::Null),
        ("horizontalpodautoscalers/app-v1", "replace", "/spec/maxReplicas".into(), json!(30)),
        (
            "ingresses/app-v1-traffic-segment",
            "replace",
            "/spec/rules/0/host".into(),
            json!("x.org"),
        ),
        (
            "ingresses/app-v1-traffic-segment",
            "replace",
            "/metadata/annotations/zalando.org~1skipper-predicate".into(),
            json!("TrafficSegment(0.00, 0.10)"),
        ),
    ] {
        let original = site.get(resource).pointer(&path).cloned().unwrap_or_default();
        let patch = json!([{"op": operation, "path": path, "value": value}]).to_string();
        site.plane
            .request("PATCH", &site.path(resource), "application/json-patch+json", patch)
            .ok();
        site.expect(resource, &path, original);
    }
    site.plane.delete(&site.path("ingresses/app-v1-traffic-segment")).ok();
    eventually("the segment is back", || site.predicate("app-v1") == "TrafficSegment(0.00, 1.00)");

    site.patch(
        "stacks/app-v1",
        json!({"metadata": {"labels": {"application": null, "team": "b"}}}),
    );
    let labels = json!({"stackset": "app", "stack-version": "v1", "team": "b", "theirs": "yes"});
    site.expect("services/app-v1", "/metadata/labels", labels.clone());
    site.expect("deployments/app-v1", "/spec/template/metadata/labels", labels);
    site.patch("stacks/app-v1", json!({"spec": {"service": null}}));
    site.expect("services/app-v1", "/metadata/annotations/ours", Value::Null);
    let service = site.get("services/app-v1");
    assert_eq!(
        (&service["metadata"]["annotations"]["theirs"], &service["spec"]["clusterIP"]),
        (&json!("yes"), &address)
    );
    assert_eq!(
        site.get("deployments/app-v1")["spec"]["template"]["metadata"]["annotations"]["theirs"],
        "yes"
    );
}

#[test]
fn what_admission_makes_of_a_deployment_is_no_drift() {
    let site = Site::new(&[]);
    let pin = "[JSONPatch{op: 'replace', path: '/spec/template/spec/containers/0/image', value: 'app:pinned'}]";
    let spec = json!({"reinvocationPolicy": "Never", "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": pin}}]});
    let mutation = policy("Mutating", &site.namespace, "deployments", spec)
        .map(|object| site.plane.create(&object).ok());
    let pod = json!({"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "app", "image": "app:1"}]}});
    let probe = json!({"metadata": {"name": "probe"}, "spec": {"selector": {"matchLabels": {"a": "b"}}, "template": pod}});
    eventually("the policy is in force", || {
        site.plane.post(&site.path("deployments?dryRun=All"), &probe).text.contains("app:pinned")
    });

    let controller = site.start();
    site.create(stackset("app", &json!({})));
    site.expect("stacksets/app", "/status/readyStacks", 1);
    stop(&controller);
    let restarted = site.start_and_visit("app");
    stop(&restarted);
    assert!(writes(&controller).contains(&"create Deployment app-v1".to_owned()));
    assert!(!writes(&controller).contains(&"update Deployment app-v1".to_owned()));
    assert_eq!(writes(&restarted), [""; 0]);
    for object in mutation {
        site.plane.delete(&site.plane.path_of(&object)).ok();
    }
}
