//! Starting on the objects of another controller. `upstream.rs` does the same with the real one.

use serde_json::{Value, json};

use super::manifests::{GENERATION, PREDICATE, stackset};
use super::site::{Site, stop, writes};

fn owner(object: &Value) -> Value {
    json!([{"apiVersion": object["apiVersion"], "kind": object["kind"], "name": object["metadata"]["name"], "uid": object["metadata"]["uid"]}])
}

/// A Stack and its children, with the zero values that Go writes.
fn write_as_upstream(site: &Site, set: &Value, version: &str, segment: &str, manager: &str) {
    let name = format!("app-{version}");
    let selector = json!({"stackset": "app", "stack-version": version});
    let labels = json!({"stackset": "app", "stack-version": version, "application": "shop"});
    let create = |plural: &str,
                  name: &str,
                  parent: &Value,
                  predicate: Option<&str>,
                  mut object: Value| {
        let annotations = json!({GENERATION: "1", PREDICATE: predicate});
        let metadata = json!({"name": name, "labels": labels, "annotations": annotations, "ownerReferences": owner(parent)});
        json_patch::merge(&mut object, &json!({"metadata": metadata}));
        site.plane.post(&site.path(&format!("{plural}?fieldManager={manager}")), &object).ok()
    };
    let pod = json!({"containers": [{"name": "app", "image": "app:1", "resources": {"requests": {"cpu": "500m"}}}]});
    let ports = json!([{"port": 80, "protocol": "TCP", "targetPort": 0}]);
    let spec = json!({
        "ingress": {"hosts": ["app.example.org"], "backendPort": 80, "path": "", "metadata": {}},
        "service": {"metadata": {}, "ports": ports},
        "autoscaler": {"maxReplicas": 5, "metrics": [{"type": "CPU", "averageUtilization": 50}]},
        "podTemplate": {"metadata": {}, "spec": pod},
    });
    let stack = create(
        "stacks",
        &name,
        set,
        None,
        json!({"apiVersion": "zalando.org/v1", "kind": "Stack", "spec": spec}),
    );

    let template = json!({"metadata": {"labels": labels}, "spec": pod});
    let spec = json!({"replicas": 3, "selector": {"matchLabels": selector}, "strategy": {}, "template": template});
    let deployment = create("deployments", &name, &stack, None, json!({"spec": spec}));
    create(
        "services",
        &name,
        &deployment,
        None,
        json!({"spec": {"type": "ClusterIP", "selector": selector, "ports": ports}}),
    );
    let cpu = json!({"type": "Resource", "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 50}}});
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": name});
    create(
        "horizontalpodautoscalers",
        &name,
        &stack,
        None,
        json!({"spec": {"scaleTargetRef": target, "maxReplicas": 5, "metrics": [cpu]}}),
    );
    let paths = json!([{"pathType": "ImplementationSpecific", "backend": {"service": {"name": name, "port": {"number": 80}}}}]);
    let ingress =
        |host: &str| json!({"spec": {"rules": [{"host": host, "http": {"paths": paths}}]}});
    create("ingresses", &name, &stack, None, ingress(&format!("{name}.example.org")));
    create(
        "ingresses",
        &format!("{name}-traffic-segment"),
        &stack,
        Some(segment),
        ingress("app.example.org"),
    );
}

#[test]
fn taking_over_restarts_no_pod_and_moves_no_traffic() {
    let site = Site::new(&[]);
    let set = site.create(stackset("app", &json!({})));
    // The ranges are not in the order of the names, and one Stack was restored from a backup.
    write_as_upstream(&site, &set, "v1", "TrafficSegment(0.70, 1.00)", "stackset-controller");
    write_as_upstream(&site, &set, "v2", "TrafficSegment(0.00, 0.70)", "backup-restore");
    site.ask("app", &[30, 70]);
    let entry = |name: &str, weight: u8| json!({"stackName": name, "serviceName": name, "servicePort": 80, "weight": weight});
    let status = json!({"observedStackVersion": "v1", "traffic": [entry("app-v1", 30), entry("app-v2", 70)]});
    site.patch("stacksets/app/status", json!({"status": status}));
    for name in ["app-v1", "app-v2"] {
        site.expect(&format!("deployments/{name}"), "/status/readyReplicas", 3);
    }
    let before = site.children();

    let controller = site.start();
    site.expect("stacksets/app", "/status/readyStacks", 2);
    stop(&controller);
    assert_eq!(site.children(), before);
    assert_eq!(site.actual("app"), [30, 70]);
    let writes = writes(&controller);
    assert!(
        !writes.is_empty() && writes.iter().all(|write| write.starts_with("update the status")),
        "{writes:?}"
    );
}
