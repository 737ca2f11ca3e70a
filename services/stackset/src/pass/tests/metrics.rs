use serde_json::{Value, json};

use super::fake::World;
use crate::{api::keys, object::Kind};

fn scaled_by(metrics: Value) -> Value {
    json!({"spec": {"stackTemplate": {"spec": {"autoscaler": {"maxReplicas": 5, "metrics": metrics}}}}})
}

#[test]
fn every_metric_type_is_converted_in_sorted_order() {
    let zmon = json!({"checkID": "12", "key": "k", "aggregators": ["avg", "max"], "tags": {"app": "shop"}});
    let metrics = json!([
        {"type": "ZMON", "average": 1, "zmon": zmon},
        {"type": "ScalingSchedule", "average": 1, "scalingSchedule": {"name": "peak"}},
        {"type": "RouteGroup", "average": 1},
        {"type": "RequestsPerSecond", "average": 1, "requestsPerSecond": {"hostnames": ["a.org", "b.org"]}},
        {"type": "PodJSON", "average": 1, "endpoint": {"name": "depth", "key": "$.d", "path": "/m", "port": 90}},
        {"type": "Memory", "averageUtilization": 70, "container": "app"},
        {"type": "Ingress", "average": 1},
        {"type": "ClusterScalingSchedule", "average": 1, "clusterScalingSchedule": {"name": "sale"}},
        {"type": "CPU", "averageUtilization": 50},
        {"type": "AmazonSQS", "average": 1, "queue": {"name": "b", "region": "r"}},
        {"type": "AmazonSQS", "average": 1, "queue": {"name": "a", "region": "r"}},
        {"type": "AmazonSQS", "average": "500m", "queue": {"name": "c", "region": "r"}},
    ]);
    let mut world = World::with_stacks(2, scaled_by(metrics));
    world.switch(&[60, 40]);

    let target = |average: Value| json!({"type": "AverageValue", "averageValue": average});
    let external = |name: &str, labels: Value, average: Value| json!({"type": "External", "external": {"metric": {"name": name, "selector": {"matchLabels": labels}}, "target": target(average)}});
    let sqs = |name, queue: &str, average| {
        external(
            name,
            json!({"type": "sqs-queue-length", "queue-name": queue, "region": "r"}),
            average,
        )
    };
    let object = |api: &str, kind: &str, name: &str, metric: Value| json!({"type": "Object", "object": {"describedObject": {"apiVersion": api, "kind": kind, "name": name}, "metric": metric, "target": target(json!(1))}});
    let utilization = |percent: i32| json!({"type": "Utilization", "averageUtilization": percent});
    let (zalando, segment) = ("zalando.org/v1", "app-v1-traffic-segment");
    // printf ns-app-v1 | sha1sum
    let hash = "dae3b4ebc3c208ab7be53c60f761fa1d116333a3";
    let expected = json!([
        sqs("sqs-queue-len-0", "c", json!("500m")),
        sqs("sqs-queue-len-1", "a", json!(1)),
        sqs("sqs-queue-len-2", "b", json!(1)),
        {"type": "Resource", "resource": {"name": "cpu", "target": utilization(50)}},
        object(zalando, "ClusterScalingSchedule", "sale", json!({"name": "sale"})),
        object("networking.k8s.io/v1", "Ingress", segment, json!({"name": "requests-per-second,app-v1"})),
        {"type": "ContainerResource", "containerResource": {"name": "memory", "container": "app", "target": utilization(70)}},
        {"type": "Pods", "pods": {"metric": {"name": "depth"}, "target": target(json!(1))}},
        external("app-v1-rps", json!({"type": "requests-per-second"}), json!(1)),
        object(zalando, "RouteGroup", segment, json!({"name": "requests-per-second", "selector": {"matchLabels": {"backend": "app-v1"}}})),
        object(zalando, "ScalingSchedule", "peak", json!({"name": "peak"})),
        external("zmon-check-11", json!({"type": "zmon", "check-id": "12", "duration": "5m", "aggregators": "avg,max", "stack": hash}), json!(1)),
    ]);
    let autoscaler = world.get(Kind::Autoscaler, "app-v1");
    assert_eq!(autoscaler["spec"]["metrics"], expected);
    let annotations = json!({
        keys::STACK_GENERATION: "1",
        "metric-config.pods.depth.json-path/json-key": "$.d",
        "metric-config.pods.depth.json-path/path": "/m",
        "metric-config.pods.depth.json-path/port": "90",
        "metric-config.external.app-v1-rps.requests-per-second/hostnames": "a.org,b.org",
        "metric-config.external.app-v1-rps.requests-per-second/weight": "60",
        "metric-config.external.zmon-check-11.zmon/key": "k",
        "metric-config.external.zmon-check-11.zmon/tag-app": "shop",
    });
    assert_eq!(autoscaler["metadata"]["annotations"], annotations);
}

#[test]
fn a_bad_metric_is_named_and_its_stack_gets_no_traffic() {
    for (metric, cause) in [
        (
            json!({"type": "PodJSON", "average": 1}),
            "metrics[0] of type PodJSON needs endpoint.name",
        ),
        (json!({"type": "CPU"}), "needs a positive averageUtilization"),
        (json!({"type": "Ingress"}), "needs average"),
        (json!({"type": "Ingress", "average": "lots"}), "not \"lots\""),
        (json!({"type": "AmazonSQS", "average": 1, "queue": {"name": "q"}}), "needs queue.region"),
        (json!({"type": "ZMON", "average": 1}), "needs zmon.checkID"),
        (json!({"type": "RequestsPerSecond", "average": 1}), "needs requestsPerSecond.hostnames"),
        (json!({"type": "ScalingSchedule", "average": 1}), "needs scalingSchedule.name"),
        (json!({"type": "Cpu"}), "Cpu is not supported; use CPU,"),
    ] {
        let mut world = World::with_stacks(1, json!({}));
        world.edit(Kind::StackSet, "app", scaled_by(json!([metric])));
        world.deploy("v2");
        world.ask(&[0, 100]);
        world.run_pods();
        world.assert_warned("FailedManageHPA", cause);
        assert_eq!(world.actual(), [100, 0]);
    }
}
