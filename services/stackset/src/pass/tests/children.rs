use serde_json::json;

use super::fake::{World, prescaled, route_group};
use crate::{api::keys, object::Kind};

#[test]
fn children_are_written_in_order_up_to_the_first_failure() {
    let mut world = World::with_stacks(1, route_group());
    world.edit(Kind::StackSet, "app", prescaled());
    world.edit(Kind::ConfigMap, "settings", json!({"data": {}}));
    let template = json!({"configurationResources": [{"configMapRef": {"name": "settings"}}]});
    world.edit(Kind::StackSet, "app", json!({"spec": {"stackTemplate": {"spec": template}}}));
    world.state().refuse = Some("Create HPA");
    world.deploy("v2");
    world.assert_warned("FailedManageHPA", "denied by a webhook");
    let created: Vec<_> = world
        .state()
        .writes
        .iter()
        .filter_map(|write| write.strip_prefix("Create ").map(str::to_owned))
        .collect();
    let segment = "app-v2-traffic-segment";
    let routing =
        format!("Ingress app-v2, Ingress {segment}, RouteGroup app-v2, RouteGroup {segment}");
    assert_eq!(
        created.join(", "),
        format!("Stack app-v2, {routing}, ConfigMap app-v2-settings, Deployment app-v2")
    );
}

#[test]
fn a_deployment_and_a_service_follow_the_pod_template() {
    let containers = json!([
        {"name": "app", "ports": [{"containerPort": 80, "name": "web"}]},
        {"name": "dns", "ports": [{"containerPort": 9000}, {"containerPort": 53, "protocol": "UDP"}]},
    ]);
    let mut world = World::with_template(json!({
        "minReadySeconds": 5,
        "strategy": {"type": "Recreate"},
        "service": {"metadata": {"annotations": {"a": "b"}}},
        "podTemplate": {"metadata": {"labels": {"tier": "pod"}}, "spec": {"containers": containers}},
    }));
    world.edit(
        Kind::StackSet,
        "app",
        json!({"metadata": {"labels": {"tier": "set", "team": "a"}}}),
    );
    world.settle();
    let selector = json!({"stackset": "app", "stack-version": "v1"});
    let labels = json!({"stackset": "app", "stack-version": "v1", "tier": "pod", "team": "a"});
    let template = json!({"metadata": {"labels": labels, "annotations": {}}, "spec": {"containers": containers}});
    assert_eq!(
        world.get(Kind::Deployment, "app-v1")["spec"],
        json!({"replicas": 1, "minReadySeconds": 5, "strategy": {"type": "Recreate"}, "selector": {"matchLabels": selector}, "template": template})
    );
    let service = world.get(Kind::Service, "app-v1");
    let port = |name, protocol, port| json!({"name": name, "protocol": protocol, "port": port, "targetPort": port});
    let ports =
        [port("web", "TCP", 80), port("port-1-0", "TCP", 9000), port("port-1-1", "UDP", 53)];
    assert_eq!(service["spec"], json!({"type": "ClusterIP", "selector": selector, "ports": ports}));
    assert_eq!(service["metadata"]["annotations"], json!({"a": "b", keys::STACK_GENERATION: "1"}));
    assert_eq!(
        world.get(Kind::Stack, "app-v1")["status"]["labelSelector"],
        "stack-version=v1,stackset=app"
    );
}

#[test]
fn a_service_port_must_match_the_backend_port() {
    let mut world = World::with_template(json!({"service": {"ports": [{"port": 8080}]}}));
    world.settle();
    world.assert_warned("FailedManageService", "no service ports matching backendPort 80");
}

#[test]
fn a_worker_without_ports_is_ready_without_a_service() {
    let template = json!({"spec": {"podTemplate": {"spec": {"containers": [{"name": "worker"}]}}}});
    let world =
        World::with_stacks(1, json!({"spec": {"ingress": null, "stackTemplate": template}}));
    assert!(world.get(Kind::Service, "app-v1").is_null());
    assert_eq!(world.get(Kind::StackSet, "app")["status"]["readyStacks"], 1);
}

#[test]
fn a_stack_gets_a_host_only_under_a_whole_domain() {
    let hosts = json!(["z.example.org", "a.notexample.com", "b.example.org", "example.net"]);
    let annotations = json!({keys::SKIPPER_PREDICATE: "Method(\"GET\")"});
    let mut world = World::new(
        json!({"spec": {"ingress": {"hosts": hosts, "path": "/api", "metadata": {"annotations": annotations}}}}),
    );
    world.settings.cluster_domains =
        ["example.org", "example.com", "example.net"].map(Into::into).into();
    world.settle();
    let backend = json!({"service": {"name": "app-v1", "port": {"number": 80}}});
    let rule = |host| json!({"host": host, "http": {"paths": [{"path": "/api", "pathType": "ImplementationSpecific", "backend": backend}]}});
    assert_eq!(
        world.get(Kind::Ingress, "app-v1")["spec"]["rules"],
        json!(["app-v1.example.net", "app-v1.example.org"].map(rule))
    );
    let sorted = ["a.notexample.com", "b.example.org", "example.net", "z.example.org"];
    assert_eq!(
        world.get(Kind::Ingress, "app-v1-traffic-segment")["spec"]["rules"],
        json!(sorted.map(rule))
    );
    assert_eq!(world.predicate("app-v1"), "TrafficSegment(0.00, 1.00) && Method(\"GET\")");
}

#[test]
fn a_route_group_has_sorted_backends_and_the_range_in_each_route() {
    let mut world = World::new(route_group());
    let extra = json!({"name": "a-shunt", "type": "shunt"});
    world.edit(
        Kind::StackSet,
        "app",
        json!({"spec": {"routegroup": {"lbAlgorithm": "random", "additionalBackends": [extra]}}}),
    );
    world.settle();
    let own = json!({"name": "app-v1", "type": "service", "serviceName": "app-v1", "servicePort": 80, "algorithm": "random"});
    let all = "TrafficSegment(0.00, 1.00)";
    let expected = json!({
        "hosts": ["app.example.org"],
        "backends": [extra, own],
        "defaultBackends": [{"backendName": "app-v1", "weight": 100}],
        "routes": [{"pathSubtree": "/", "predicates": ["Method(\"GET\")", all]}, {"path": "/ping", "predicates": [all]}],
    });
    assert_eq!(world.get(Kind::RouteGroup, "app-v1-traffic-segment")["spec"], expected);
    assert_eq!(
        world.get(Kind::RouteGroup, "app-v1")["spec"]["hosts"],
        json!(["app-v1.example.org"])
    );
}

#[test]
fn synced_annotations_follow_the_live_stackset() {
    let annotate =
        |annotations| json!({"spec": {"ingress": {"metadata": {"annotations": annotations}}}});
    let mut world =
        World::with_stacks(1, annotate(json!({"synced": "old", "gone": "old", "fixed": "old"})));
    world.settings.synced_annotations = vec!["synced".into(), "gone".into()];
    world.edit(
        Kind::StackSet,
        "app",
        annotate(json!({"synced": "new", "gone": null, "fixed": "new"})),
    );
    world.settle();
    let annotations =
        &world.get(Kind::Ingress, "app-v1-traffic-segment")["metadata"]["annotations"];
    assert_eq!(
        json!([annotations["synced"], annotations["gone"], annotations["fixed"]]),
        json!(["new", null, "old"])
    );
}

#[test]
fn deletion_events_name_the_object() {
    let mut changes = route_group();
    json_patch::merge(&mut changes, &prescaled());
    let mut world = World::with_stacks(1, changes);
    let removal = json!({"metadata": {"annotations": {keys::FORWARD: "fwd"}}, "spec": {"ingress": null, "routegroup": null}});
    world.edit(Kind::Stack, "app-v1", removal);
    world.settle();
    for noun in ["Ingress", "RouteGroup", "Deployment", "HPA"] {
        assert!(
            world
                .state()
                .events
                .contains(&format!("Normal app-v1 Deleted{noun}: Deleted {noun} app-v1")),
            "{noun}"
        );
    }
}

#[test]
fn a_second_owner_hides_no_child_and_the_deployment_may_own_the_service() {
    let mut world = World::with_stacks(1, json!({}));
    let deployment = world.get(Kind::Deployment, "app-v1")["metadata"].clone();
    let owners = json!([{"kind": "Application", "name": "shop", "uid": "other"}, deployment["ownerReferences"][0]]);
    world.edit(Kind::Deployment, "app-v1", json!({"metadata": {"ownerReferences": owners}}));
    let by_deployment = json!([{"kind": "Deployment", "name": "app-v1", "uid": deployment["uid"]}]);
    world.edit(Kind::Service, "app-v1", json!({"metadata": {"ownerReferences": by_deployment}}));
    world.settle();
    assert_eq!(world.state().writes, [""; 0]);

    world.edit(Kind::Stack, "app-v1", json!({"spec": {"replicas": 2}}));
    world.settle();
    let updated = world.get(Kind::Deployment, "app-v1");
    assert_eq!(
        (&updated["metadata"]["ownerReferences"], &updated["spec"]["replicas"]),
        (&owners, &json!(2))
    );
}

#[test]
fn a_child_that_another_owner_holds_is_left_alone() {
    let mut world = World::with_stacks(1, json!({}));
    world.edit(
        Kind::Service,
        "app-v2",
        json!({"metadata": {"ownerReferences": [{"kind": "Shop", "name": "rival", "uid": "x"}]}}),
    );
    let held = world.get(Kind::Service, "app-v2");
    world.deploy("v2");
    world.ask(&[0, 100]);
    world.run_pods();
    world.assert_warned("FailedManageService", "Service app-v2 is already owned by Shop rival");
    assert_eq!((world.actual(), world.get(Kind::Service, "app-v2")), (vec![100, 0], held));
    let outcome = world.settle();
    assert!(outcome.troubled && !outcome.retry, "a watch, not a retry, ends this");
}

#[test]
fn a_label_edit_reaches_the_pods_unless_it_came_before_the_takeover() {
    for seen_before in [true, false] {
        let mut world = World::with_stacks(1, json!({}));
        world.edit(
            Kind::Stack,
            "app-v1",
            json!({"metadata": {"labels": {"team": "b", "stack-version": "edited"}}}),
        );
        if !seen_before {
            world.edit(Kind::Stack, "app-v1", json!({"status": {"conditions": null}}));
        }
        world.settle();
        let (deployment, service) =
            (world.get(Kind::Deployment, "app-v1"), world.get(Kind::Service, "app-v1"));
        assert_eq!(
            [&deployment["metadata"]["labels"]["team"], &service["metadata"]["labels"]["team"]],
            ["b"; 2]
        );
        let pod_labels = &deployment["spec"]["template"]["metadata"]["labels"];
        assert_eq!(pod_labels["team"] == "b", seen_before);
        assert_eq!(
            [&pod_labels["stack-version"], &service["spec"]["selector"]["stack-version"]],
            ["v1"; 2]
        );
    }
}

#[test]
fn a_fight_over_a_child_slows_down() {
    let mut world = World::with_stacks(1, json!({}));
    for _ in 0..20 {
        world.edit(Kind::Service, "app-v1", json!({"spec": {"type": "NodePort"}}));
        world.settle();
    }
    assert_eq!(world.state().writes.len(), 5);
    assert!(world.settle().wake.is_some());
    world.wait(1);
    assert_eq!(world.get(Kind::Service, "app-v1")["spec"]["type"], "ClusterIP");
}

#[test]
fn an_edit_to_an_inherited_pod_label_is_undone() {
    let mut world = World::with_stacks(1, json!({"metadata": {"labels": {"team": "a"}}}));
    let generation = format!("f:{}", crate::api::keys::STACK_GENERATION);
    let ours = json!({"f:metadata": {"f:annotations": {generation: {}}}});
    let edit = json!({
        "metadata": {"managedFields": [{"manager": "stackset-controller", "fieldsV1": ours}]},
        "spec": {"template": {"metadata": {"labels": {"team": "b", "theirs": "stays"}}}},
    });
    world.edit(Kind::Deployment, "app-v1", edit);
    world.settle();
    let labels = &world.get(Kind::Deployment, "app-v1")["spec"]["template"]["metadata"]["labels"];
    assert_eq!([&labels["team"], &labels["theirs"]], ["a", "stays"]);
}
