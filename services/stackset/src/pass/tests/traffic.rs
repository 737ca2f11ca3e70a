use serde_json::json;

use super::fake::{World, prescaled, route_group};
use crate::{api::keys, object::Kind};

#[test]
fn traffic_waits_for_the_gaining_stacks() {
    let mut world = World::with_stacks(1, json!({}));
    world.deploy("v2");
    world.deploy("v3");
    world.switch(&[2, 1, 1]);
    world.assert_warned("TrafficNotSwitched", "stacks not ready: app-v2, app-v3");
    assert_eq!(world.actual(), [100, 0, 0]);
    assert_eq!(
        world.get(Kind::StackSet, "app")["spec"]["traffic"][0],
        json!({"stackName": "app-v1", "weight": 50})
    );
    world.run_pods();
    assert_eq!(world.actual(), [50, 25, 25]);
}

#[test]
fn a_negative_weight_or_an_unknown_stack_moves_nothing_and_stays_in_the_spec() {
    for (weights, cause) in [
        ([-10, 110, 0], "app-v1 the negative weight -10"),
        ([0, 50, 50], "unknown Stack app-v3"),
        ([0, 0, 1], "unknown Stack app-v3"),
    ] {
        let mut world = World::with_stacks(2, prescaled());
        world.ask(&weights);
        let asked = world.get(Kind::StackSet, "app")["spec"].clone();
        world.settle();
        world.assert_warned("TrafficNotSwitched", cause);
        assert_eq!(world.actual(), [100, 0]);
        assert_eq!(world.get(Kind::StackSet, "app")["spec"], asked);
        assert!(
            world.state().writes.iter().all(|write| write.starts_with("Status")),
            "{:?}",
            world.state().writes
        );
    }
}

#[test]
fn the_traffic_of_a_deleted_stack_goes_to_the_others() {
    let mut world = World::with_stacks(3, json!({}));
    world.switch(&[20, 20, 60]);
    world.delete(Kind::Stack, "app-v3");
    world.settle();
    assert_eq!(world.actual(), [50, 50]);
    assert_eq!(world.predicate("app-v2"), "TrafficSegment(0.50, 1.00)");
    assert!(world.get(Kind::Stack, "app-v3").is_null(), "a deleted Stack is not made again");
}

fn busy() -> World {
    let mut world = World::with_stacks(2, prescaled());
    world.edit(Kind::Deployment, "app-v1", json!({"spec": {"replicas": 10}}));
    world.run_pods();
    world
}

fn min_replicas(world: &World) -> i64 {
    world.get(Kind::Autoscaler, "app-v2")["spec"]["minReplicas"].as_i64().unwrap()
}

#[test]
fn prescaling_raises_the_autoscaler_until_the_delay_has_passed() {
    let mut world = busy();
    world.switch(&[30, 70]);
    assert_eq!((min_replicas(&world), world.actual()), (7, vec![100, 0]));
    world.wait(700);
    assert_eq!(min_replicas(&world), 7, "a pending gain keeps its target");

    world.edit(Kind::Deployment, "app-v2", json!({"spec": {"replicas": 7}}));
    world.run_pods();
    assert_eq!(world.actual(), [30, 70]);
    assert_eq!(world.wait(600).wake, Some(world.now));
    assert_eq!(min_replicas(&world), 7);
    assert_eq!(world.wait(1).wake, None);
    assert_eq!(min_replicas(&world), 2);
    assert_eq!(
        world.get(Kind::Stack, "app-v2")["status"]["prescalingStatus"],
        json!({"active": false})
    );
}

#[test]
fn a_target_never_lowers_the_autoscaler() {
    let mut world = busy();
    world.switch(&[99, 1]);
    assert_eq!(world.get(Kind::Stack, "app-v2")["status"]["prescalingStatus"]["replicas"], 1);
    assert_eq!(min_replicas(&world), 2);
}

#[test]
fn a_restart_after_any_write_keeps_the_target() {
    for writes in 0..8 {
        let mut world =
            World::with_stacks(2, json!({"spec": {"stackTemplate": {"spec": {"replicas": 4}}}}));
        world.switch(&[90, 10]);
        world.edit(Kind::StackSet, "app", json!({"metadata": prescaled()["metadata"]}));
        world.ask(&[10, 90]);
        world.state().dies_after = Some(writes);
        world.pass();
        world.restart();
        world.settle();
        assert_eq!(world.get(Kind::Deployment, "app-v2")["spec"]["replicas"], 8, "after {writes}");
    }
}

#[test]
fn removing_the_annotation_ends_prescaling() {
    let mut world = busy();
    world.switch(&[30, 70]);
    world.edit(Kind::StackSet, "app", json!({"metadata": {"annotations": {keys::PRESCALE: null}}}));
    world.settle();
    assert_eq!((min_replicas(&world), world.actual()), (2, vec![30, 70]));
    assert_eq!(world.get(Kind::Stack, "app-v2")["status"]["prescalingStatus"]["active"], false);
}

#[test]
fn a_forwarding_stack_needs_no_pods_even_with_prescaling() {
    let mut world = World::with_stacks(1, prescaled());
    world.edit(Kind::StackSet, "app", route_group());
    world.edit(Kind::StackSet, "app", json!({"metadata": {"annotations": {keys::FORWARD: "yes"}}}));
    world.deploy("v2");
    world.switch(&[0, 100]);
    assert_eq!(world.actual(), [0, 100]);
    assert_eq!(world.get(Kind::Stack, "app-v2")["metadata"]["annotations"][keys::FORWARD], "fwd");
    assert!(
        world.get(Kind::Deployment, "app-v2").is_null()
            && world.get(Kind::Autoscaler, "app-v2").is_null()
    );
    assert_eq!(
        world.get(Kind::Ingress, "app-v2")["metadata"]["annotations"][keys::SKIPPER_BACKEND],
        "forward"
    );
    let group = &world.get(Kind::RouteGroup, "app-v2-traffic-segment")["spec"];
    assert_eq!(group["backends"], json!([{"name": "fwd", "type": "forward"}]));
    assert_eq!(
        [&group["defaultBackends"], &group["routes"][0]["backends"]],
        [&json!([{"backendName": "fwd"}]); 2]
    );
}

#[test]
fn ignored_route_groups_take_no_traffic() {
    let mut world = World::with_stacks(1, json!({}));
    world.settings.support.route_groups = false;
    world.edit(Kind::StackSet, "app", route_group());
    world.edit(Kind::StackSet, "app", json!({"spec": {"ingress": null}}));
    world.deploy("v2");
    world.ask(&[0, 100]);
    world.run_pods();
    world.assert_warned("FailedManageRouteGroup", "--enable-routegroup-support");
    assert!(world.get(Kind::RouteGroup, "app-v2").is_null());
    assert_eq!(world.actual(), [100, 0]);
}

#[test]
fn an_external_ingress_gets_weights_and_no_routing_objects() {
    let mut world = World::with_stacks(
        2,
        json!({"spec": {"ingress": null, "externalIngress": {"backendPort": 80}}}),
    );
    world.switch(&[25, 75]);
    let entry =
        json!({"stackName": "app-v2", "serviceName": "app-v2", "servicePort": 80, "weight": 75});
    assert_eq!(world.get(Kind::StackSet, "app")["status"]["traffic"][1], entry);
    assert!(world.state().objects.keys().all(|(kind, _)| *kind != Kind::Ingress));
}

#[test]
fn differing_backend_ports_abort_the_pass() {
    let mut world = World::new(route_group());
    world.edit(Kind::StackSet, "app", json!({"spec": {"routegroup": {"backendPort": 81}}}));
    world.settle();
    world.assert_warned(
        "FailedManageStackSet",
        "ingress.backendPort is 80 but routegroup.backendPort is 81",
    );
    assert_eq!(world.state().writes, ["Status StackSet app"]);
}

#[test]
fn a_negative_weight_wakes_no_stack() {
    let mut world = World::with_stacks(2, json!({}));
    world.wait(301);
    let idle = world.get(Kind::Stack, "app-v2");
    world.switch(&[-10, 110]);
    assert_eq!(world.get(Kind::Stack, "app-v2"), idle);
    assert_eq!(world.get(Kind::Deployment, "app-v2")["spec"]["replicas"], 0);
}

#[test]
fn deleting_a_stack_in_the_middle_of_a_switch_wakes_no_retired_one() {
    for (serving, deleted, left) in
        [([0, 90, 10], "app-v3", [0, 100]), ([0, 100, 0], "app-v2", [0, 100])]
    {
        let mut world = World::with_stacks(3, json!({}));
        world.switch(&serving);
        world.ask(&[0, 0, 100]);
        world.delete(Kind::Stack, deleted);
        world.settle();
        assert_eq!(world.actual(), left);
    }
}

#[test]
fn a_stack_from_the_days_of_an_external_ingress_gets_no_traffic_that_cannot_reach_it() {
    let ingress = World::new(json!({})).get(Kind::StackSet, "app")["spec"]["ingress"].clone();
    let external = json!({"spec": {"ingress": null, "externalIngress": {"backendPort": 80}}});
    let mut world = World::with_stacks(1, external);
    world.edit(
        Kind::StackSet,
        "app",
        json!({"spec": {"ingress": ingress, "externalIngress": null}}),
    );
    world.deploy("v2");
    world.run_pods();
    world.switch(&[0, 100]);
    world.switch(&[100, 0]);
    assert_eq!(world.actual(), [0, 100]);
    assert_eq!(world.predicate("app-v2"), "TrafficSegment(0.00, 1.00)");
}

#[test]
fn a_stack_whose_segment_cannot_be_closed_keeps_its_pods() {
    let mut world = World::with_stacks(2, json!({}));
    let unreadable = json!({"metadata": {"annotations": {keys::SKIPPER_PREDICATE: "True()"}}});
    world.edit(Kind::Ingress, "app-v2-traffic-segment", unreadable);
    world.wait(301);
    assert_ne!(world.get(Kind::Deployment, "app-v2")["spec"]["replicas"], 0);
}
