use proptest::prelude::*;
use serde_json::{Value, json};

use super::fake::{Objects, World, route_group};
use crate::{api::keys, object::Kind, traffic::tests::seeded};

/// The ranges of one kind's segments in hundredths, read without the code under test.
fn ranges(objects: &Objects, kind: Kind) -> Vec<std::ops::Range<i64>> {
    let segments = objects
        .iter()
        .filter(|((each, name), _)| *each == kind && name.ends_with("-traffic-segment"));
    let range = |segment: &Value| {
        let predicate = match kind {
            Kind::Ingress => &segment["metadata"]["annotations"][keys::SKIPPER_PREDICATE],
            _ => &segment["spec"]["routes"][1]["predicates"][0],
        };
        let digits: String =
            predicate.as_str().unwrap().chars().filter(char::is_ascii_digit).collect();
        digits[..3].parse().unwrap()..digits[3..].parse().unwrap()
    };
    segments.map(|(_, segment)| range(segment)).collect()
}

fn assert_covered(objects: &Objects) {
    for kind in [Kind::Ingress, Kind::RouteGroup] {
        let ranges = ranges(objects, kind);
        let gap = (0..100)
            .find(|point| !ranges.is_empty() && !ranges.iter().any(|range| range.contains(point)));
        assert_eq!(gap, None, "{kind:?}: {ranges:?}");
    }
}

/// The segments tile 0 to 1 exactly as the status says.
fn assert_tiled(world: &World) {
    let objects = world.state().objects.clone();
    assert_covered(&objects);
    for kind in [Kind::Ingress, Kind::RouteGroup] {
        let widths: Vec<_> =
            ranges(&objects, kind).iter().map(|range| range.end - range.start).collect();
        assert_eq!(widths, world.actual(), "{kind:?}");
    }
    assert_eq!(world.actual().iter().sum::<i64>(), 100);
}

proptest! {
    #![proptest_config(seeded(24))]

    /// Some switches are cut short after a few writes, and then overtaken by the next.
    #[test]
    fn segments_cover_everything_after_every_write(
        switches in prop::collection::vec((prop::collection::vec(prop_oneof![Just(0), 1..60], 4), prop::option::of(0..14_usize)), 1..6),
    ) {
        let mut world = World::with_stacks(4, route_group());
        world.state().invariant = Some(assert_covered);
        for (weights, dies_after) in switches {
            world.ask(&weights);
            world.state().dies_after = dies_after;
            world.pass();
            world.restart();
        }
        world.settle();
        assert_tiled(&world);
        prop_assert!(world.state().events.iter().all(|event| event.starts_with("Normal")), "{:?}", world.state().events);
    }
}

#[test]
fn a_switch_that_dies_after_any_write_ends_the_same() {
    assert_resumes([20, 30, 50], [30, 60, 10], [0..30, 30..90, 90..100]);
    // Here the third range widens past the start of the second.
    assert_resumes([50, 50, 0], [10, 10, 80], [0..10, 10..20, 20..100]);
}

fn assert_resumes(from: [i32; 3], to: [i32; 3], expected: [std::ops::Range<i64>; 3]) {
    for writes in 0.. {
        let mut world = World::with_stacks(3, route_group());
        world.switch(&from);
        world.state().invariant = Some(assert_covered);
        world.ask(&to);
        world.state().dies_after = Some(writes);
        let finished = !world.pass().retry;
        world.restart();
        world.settle();
        assert_eq!(ranges(&world.state().objects, Kind::Ingress), expected, "after {writes}");
        assert_tiled(&world);
        if finished {
            return assert!(writes > 8);
        }
    }
}

#[test]
fn all_ranges_widen_before_any_narrows() {
    let mut world = World::with_stacks(3, json!({}));
    world.switch(&[20, 30, 50]);
    world.forget_history();
    world.state().invariant = Some(assert_covered);
    world.switch(&[30, 60, 10]);
    let expected = ["v2", "v1", "v2", "v3"]
        .map(|version| format!("Replace Ingress app-{version}-traffic-segment"));
    assert_eq!(world.state().writes[..4], expected);
    let switched = "Normal app TrafficSwitched: Switched traffic: app-v1: 20.0% to 30.0%, app-v2: 30.0% to 60.0%, app-v3: 50.0% to 10.0%";
    assert_eq!(world.state().events.last().unwrap(), switched);
}

#[test]
fn nothing_narrows_when_widening_fails() {
    let mut world = World::with_stacks(2, json!({}));
    world.state().refuse = Some("app-v2-traffic-segment");
    world.switch(&[0, 100]);
    assert_eq!(world.predicate("app-v1"), "TrafficSegment(0.00, 1.00)");
    assert_eq!(world.actual(), [100, 0]);
    world.assert_warned("FailedManageSegments", "denied by a webhook");
    assert!(world.wait(3600).retry);
    assert_eq!(world.get(Kind::Deployment, "app-v1")["spec"]["replicas"], 1);

    world.state().refuse = None;
    world.settle();
    assert_eq!(world.actual(), [0, 100]);
}

#[test]
fn an_unreadable_segment_keeps_every_range_until_it_is_deleted() {
    let mut world = World::with_stacks(3, json!({}));
    world.switch(&[40, 60, 0]);
    let garbled =
        json!({"metadata": {"annotations": {keys::SKIPPER_PREDICATE: "TrafficSegment(x, y)"}}});
    world.edit(Kind::Ingress, "app-v3-traffic-segment", garbled);
    // A new generation has the segments written again.
    world.edit(Kind::Stack, "app-v1", json!({"spec": {"minReadySeconds": 1}}));
    world.switch(&[0, 100, 0]);
    let predicates = ["app-v1", "app-v2", "app-v3"].map(|stack| world.predicate(stack));
    assert_eq!(
        predicates,
        ["TrafficSegment(0.00, 0.40)", "TrafficSegment(0.40, 1.00)", "TrafficSegment(x, y)"]
    );
    assert_eq!(world.actual(), [40, 60, 0]);
    world.assert_warned(
        "FailedManageSegments",
        "app-v3-traffic-segment has no readable TrafficSegment",
    );

    world.delete(Kind::Ingress, "app-v3-traffic-segment");
    world.settle();
    assert_eq!(world.actual(), [0, 100, 0]);
}

#[test]
fn twins_that_somebody_else_set_apart_are_an_error() {
    let mut world = World::with_stacks(2, route_group());
    world.switch(&[50, 50]);
    let edited = json!({"metadata": {"annotations": {keys::SKIPPER_PREDICATE: "TrafficSegment(0.00, 0.70)"}}});
    world.edit(Kind::Ingress, "app-v1-traffic-segment", edited);
    world.forget_history();
    world.settle();
    world.assert_warned(
        "FailedManageSegments",
        "its RouteGroup segment has TrafficSegment(0.00, 0.50)",
    );
    assert_eq!(world.state().writes, ["Status StackSet app"]);

    world.delete(Kind::Ingress, "app-v1-traffic-segment");
    world.settle();
    assert_eq!(world.predicate("app-v1"), "TrafficSegment(0.00, 0.50)");
}

#[test]
fn traffic_can_leave_a_stack_whose_routing_is_broken() {
    let mut world = World::with_stacks(2, route_group());
    let backends = json!([{"name": "app-v1", "type": "shunt"}]);
    world.edit(
        Kind::Stack,
        "app-v1",
        json!({"spec": {"routegroup": {"additionalBackends": backends}}}),
    );
    world.switch(&[0, 100]);
    world.assert_warned("FailedManageRouteGroup", "reuses the name or Service app-v1");
    assert_eq!(world.actual(), [0, 100]);
    assert_tiled(&world);
}

#[test]
fn a_lost_status_is_read_back_from_the_segments() {
    let mut world = World::with_stacks(3, json!({}));
    world.switch(&[0, 30, 70]);
    world.edit(Kind::StackSet, "app", json!({"status": null}));
    world.edit(Kind::Deployment, "app-v3", json!({"status": null}));
    world.settle();
    assert_eq!(world.actual(), [0, 30, 70]);
}

#[test]
fn a_fight_over_a_range_slows_down_but_holds_up_no_switch() {
    let mut world = World::with_stacks(2, json!({}));
    let reset = |world: &mut World| {
        let annotations = json!({keys::SKIPPER_PREDICATE: "TrafficSegment(0.00, 0.70)"});
        let edit = json!({"metadata": {"annotations": annotations}});
        world.edit(Kind::Ingress, "app-v1-traffic-segment", edit);
        world.settle().wake
    };
    for _ in 0..20 {
        reset(&mut world);
    }
    assert!((1..=6).contains(&world.state().writes.len()));
    assert_eq!(reset(&mut world), Some(world.now + jiff::SignedDuration::from_secs(1)));
    world.wait(1);
    assert_eq!(world.predicate("app-v1"), "TrafficSegment(0.00, 1.00)");

    reset(&mut world);
    world.switch(&[50, 50]);
    assert_eq!(world.predicate("app-v1"), "TrafficSegment(0.00, 0.50)");
}

#[test]
fn no_traffic_leaves_a_segment_for_a_stack_without_routing() {
    let mut world = World::with_stacks(1, json!({"spec": {"ingress": null}}));
    let routed = json!({"spec": {"ingress": {"hosts": ["app.example.org"], "backendPort": 80}}});
    world.edit(Kind::StackSet, "app", routed.clone());
    world.deploy("v2");
    world.run_pods();
    world.switch(&[0, 100]);
    world.state().invariant = Some(assert_covered);
    world.switch(&[100, 0]);
    world.assert_warned("FailedManageSegments", "Stack app-v1 has no ingress or routegroup");
    assert_eq!(world.actual(), [0, 100]);

    world.edit(Kind::Stack, "app-v1", routed);
    world.run_pods();
    assert_eq!(world.actual(), [100, 0]);
}
