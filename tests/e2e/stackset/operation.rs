//! Leadership, scope, metrics and traces.

use postern_tests::{Client, Process, Signal, eventually};
use serde_json::{Value, json};

use super::manifests::stackset;
use super::site::{Site, metrics, plane, stop, writes};
use crate::gateway::collector::{Collector, attribute};

fn leads(controller: &Process) -> bool {
    metrics(controller).contains("\npostern_stackset_leader 1\n")
}

fn lease(site: &Site) -> String {
    format!("leases/{}", site.list("leases")[0]["metadata"]["name"].as_str().unwrap())
}

fn probe(controller: &Process, path: &str) -> u16 {
    Client::plain().get(&format!("http://{}{path}", controller.address("admin"))).status
}

#[test]
fn one_replica_leads_and_another_follows_a_stop_or_a_crash() {
    let site = Site::new(&[]);
    // No Lease of an hour expires by itself during the test, however busy the machine is.
    let start = || site.command().arg("--lease-duration=1h").start();
    let first = start();
    site.create(stackset("app", &json!({})));
    site.expect_ready("app-v1");
    let second = start();
    eventually("the standby is ready", || probe(&second, "/readyz") == 200);
    site.deploy("v2");
    assert!(leads(&first) && !leads(&second) && writes(&second).is_empty());

    stop(&first);
    site.ask("app", &[50, 50]);
    site.expect_actual("app", &[50, 50]);

    let _third = start();
    second.signal(Signal::KILL);
    second.wait();
    site.patch(&lease(&site), json!({"spec": {"leaseDurationSeconds": 1}}));
    site.ask("app", &[0, 100]);
    site.expect_actual("app", &[0, 100]);
}

#[test]
fn a_leader_that_loses_its_lease_stops_and_stands_again() {
    let site = Site::new(&[]);
    let controller = site.start();
    site.create(stackset("app", &json!({})));
    site.expect_ready("app-v1");
    site.patch(
        &lease(&site),
        json!({"spec": {"holderIdentity": "another", "leaseDurationSeconds": 3600}}),
    );
    eventually("the leader steps down", || !leads(&controller));
    assert!(!metrics(&controller).contains("app-v1"));
    site.patch(&lease(&site), json!({"spec": {"holderIdentity": null}}));
    site.deploy("v2");
}

#[test]
fn a_controller_for_all_namespaces_manages_its_own_id_and_reports_on_it() {
    let namespace = plane().namespace("stackset");
    let site = Site::scoped(plane(), namespace.clone(), &["--controller-id", &namespace]);
    let collector = Collector::start();
    let controller = site
        .command()
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url)
        .env("OTEL_TRACES_SAMPLER", "always_on")
        .start();
    site.create(stackset("unclaimed", &json!({})));
    site.create(stackset("app", &json!({"metadata": {"annotations": {"stackset-controller.zalando.org/controller": namespace}}})));
    site.expect_ready("app-v1");
    assert_eq!(site.get("stacksets/unclaimed")["status"], Value::Null);
    site.expect_event("app", "CreatedStack", "Created stack app-v1");
    assert_eq!(
        site.expect_event("app-v1", "CreatedDeployment", "Created Deployment app-v1")["type"],
        "Normal"
    );

    let labels = format!("application=\"shop\",namespace=\"{namespace}\"");
    let gauges = [
        ("desired_traffic_weight", 100),
        ("actual_traffic_weight", 100),
        ("ready", 1),
        ("prescaling_active", 0),
        ("prescaling_replicas", 0),
    ];
    let lines = gauges.map(|(gauge, value)| {
        format!("stackset_stack_{gauge}{{{labels},stack=\"app-v1\"}} {value}")
    });
    for line in lines
        .into_iter()
        .chain([format!("stackset_stackset_stacks{{{labels},stackset=\"app\"}} 1")])
    {
        eventually(&line, || metrics(&controller).lines().any(|each| each == line));
    }
    assert_eq!([probe(&controller, "/healthz"), probe(&controller, "/readyz")], [200, 200]);
    site.plane.delete(&site.path("stacksets/app")).ok();
    eventually("the gauges go with the StackSet", || !metrics(&controller).contains(&labels));

    stop(&controller);
    let spans = collector.spans();
    let (service, request) =
        spans.iter().find(|(_, span)| span.name == "create Deployment").unwrap();
    let (_, pass) = spans.iter().find(|(_, span)| span.span_id == request.parent_span_id).unwrap();
    assert_eq!((service.as_str(), pass.name.as_str()), ("postern-stackset", "reconcile StackSet"));
    assert_eq!(attribute(&pass.attributes, "stackset").as_deref(), Some("app"));
}

#[test]
fn a_missing_permission_is_explained_and_fails_the_health_check() {
    let site = Site::new(&[]);
    let controller = site.command().args(["--enable-secret-support", "--interval=20ms"]).start();
    assert!(controller.wait_for_log("cannot watch").contains("postern stackset rbac"));
    eventually("the health check fails", || probe(&controller, "/healthz") == 503);
    assert_eq!(probe(&controller, "/readyz"), 503);
    stop(&controller);
}
