//! An application's whole life, with Kubernetes' own autoscaler and garbage collector.

use std::collections::BTreeMap;

use postern_tests::{Process, Signal, eventually};
use serde_json::{Value, json};

use super::manifests::{PREDICATE, PRESCALE, configuration, policy, stackset, template};
use super::site::Site;

#[test]
fn a_rollout_ends_the_same_whether_or_not_the_controller_is_killed() {
    let sites = [(); 2].map(|()| Site::new(&["--enable-configmap-support"]));
    let _kubernetes =
        sites[0].run_kubernetes_controllers("garbagecollector,horizontalpodautoscaling");
    std::thread::scope(|scope| {
        for (site, with_kills) in sites.iter().zip([false, true]) {
            scope.spawn(move || Rollout { site, with_kills, controller: start(site) }.run());
        }
    });
}

fn start(site: &Site) -> Process {
    site.command().args(["--no-leader-election", "--interval=200ms"]).start()
}

struct Rollout<'a> {
    site: &'a Site<'a>,
    with_kills: bool,
    controller: Process,
}

impl Rollout<'_> {
    fn run(mut self) {
        let site = self.site;
        let autoscaler = json!({"minReplicas": 1, "maxReplicas": 8, "metrics": [{"type": "CPU", "averageUtilization": 50}]});
        let mut changes = template(
            json!({"autoscaler": autoscaler, "configurationResources": [{"configMapRef": {"name": "settings"}}]}),
        );
        changes["metadata"] = json!({"annotations": {PRESCALE: "yes"}});
        site.create(configuration("ConfigMap", "settings"));
        site.create(stackset("app", &changes));
        site.expect_ready("app-v1");
        site.patch("deployments/app-v1/scale", json!({"spec": {"replicas": 4}}));
        site.expect("stacks/app-v1", "/status/readyReplicas", 4);
        site.deploy("v2");
        site.expect_actual("app", &[100, 0]);

        let before = site.get("ingresses");
        self.prescale_and_switch();
        self.switch_fully();
        self.roll_back();
        assert_always_covered(site, &before);
        self.expire();

        site.plane.delete(&site.path("stacksets/app")).ok();
        eventually("only the template is left", || {
            let left: Vec<_> = site.children().into_keys().collect();
            if left == ["configmaps/settings"] && site.list("stacks").is_empty() {
                Ok(())
            } else {
                Err(left)
            }
        });
    }

    fn kill(&mut self) {
        if self.with_kills {
            self.controller.signal(Signal::KILL);
            self.controller.wait();
            self.controller = start(self.site);
        }
    }

    fn prescale_and_switch(&mut self) {
        let site = self.site;
        site.ask("app", &[50, 50]);
        site.expect_without_pods("horizontalpodautoscalers/app-v2", "/spec/minReplicas", 2);
        self.kill();
        site.expect_without_pods("stacks/app-v2", "/status/replicas", 2);
        assert_eq!(
            (site.actual("app"), site.predicate("app-v2")),
            (vec![100, 0], json!("TrafficSegment(0.00, 0.00)"))
        );
        site.expect_actual("app", &[50, 50]);
        assert_eq!(site.get("stacks/app-v2")["status"]["prescalingStatus"]["replicas"], 2);
    }

    /// A policy stops the switch between widening and narrowing, which is where the kill falls.
    fn switch_fully(&mut self) {
        let site = self.site;
        let rule = json!({"validations": [{"expression": "object.metadata.name != 'app-v1-traffic-segment'", "message": "not yet"}]});
        let brake = policy("Validating", &site.namespace, "ingresses", rule)
            .map(|object| site.plane.create(&object).ok());
        let probe = format!("{}?dryRun=All", site.path("ingresses/app-v1-traffic-segment"));
        eventually("the policy is in force", || {
            site.plane.patch(&probe, &json!({})).text.contains("not yet")
        });

        site.ask("app", &[0, 100]);
        site.expect("stacksets/app", "/status/conditions/0/reason", "FailedManageSegments");
        assert_eq!(
            [site.predicate("app-v1"), site.predicate("app-v2")],
            ["TrafficSegment(0.00, 0.50)", "TrafficSegment(0.00, 1.00)"]
        );
        assert_eq!(site.actual("app"), [50, 50]);
        self.kill();
        for object in brake {
            site.plane.delete(&site.plane.path_of(&object)).ok();
        }
        site.expect_actual("app", &[0, 100]);
        site.expect_event(
            "app",
            "TrafficSwitched",
            "app-v1: 50.0% to 0.0%, app-v2: 50.0% to 100.0%",
        );
        assert_eq!(site.get("stacks/app-v2")["status"]["readyReplicas"], 6);

        let delay =
            json!({"alpha.stackset-controller.zalando.org/reset-hpa-min-replicas-delay": "1s"});
        site.patch("stacksets/app", json!({"metadata": {"annotations": delay}}));
        site.expect("horizontalpodautoscalers/app-v2", "/spec/minReplicas", 1);
    }

    fn roll_back(&mut self) {
        let site = self.site;
        site.patch(
            "stacksets/app",
            json!({"spec": {"stackLifecycle": {"scaledownTTLSeconds": 1, "limit": 1}}}),
        );
        site.expect("stacks/app-v1", "/status/replicas", 0);
        assert_eq!(site.get("horizontalpodautoscalers/app-v1"), Value::Null);
        site.ask("app", &[100, 0]);
        self.kill();
        site.expect_actual("app", &[100, 0]);
        assert_eq!(site.get("stacks/app-v1")["status"]["readyReplicas"], 6);
        assert_eq!(
            [site.predicate("app-v1"), site.predicate("app-v2")],
            ["TrafficSegment(0.00, 1.00)", "TrafficSegment(0.00, 0.00)"]
        );
    }

    fn expire(&mut self) {
        let site = self.site;
        site.expect("stacks/app-v2", "/status/desiredReplicas", 0);
        site.patch("stacksets/app", template(json!({"version": "v3"})));
        site.expect_event("app", "DeletedExcessStack", "app-v2");
        eventually("nothing of the Stack is left", || {
            site.children().keys().all(|name| !name.contains("app-v2"))
        });
        site.expect("stacksets/app", "/status/traffic/1/stackName", "app-v3");
        assert_eq!(site.actual("app"), [100, 0]);
    }
}

/// Replays every write to an Ingress since the list `before`.
fn assert_always_covered(site: &Site, before: &Value) {
    let since = before["metadata"]["resourceVersion"].as_str().unwrap();
    let history = site
        .plane
        .get(&site.path(&format!("ingresses?watch=true&timeoutSeconds=1&resourceVersion={since}")))
        .text;
    let changes: Vec<_> =
        history.lines().map(|line| line.parse::<Value>().unwrap()["object"].take()).collect();
    assert!(changes.len() >= 6, "three switches of two segments, but: {history}");
    let mut ranges = BTreeMap::new();
    for ingress in before["items"].as_array().unwrap().iter().chain(&changes) {
        let Some(predicate) = ingress["metadata"]["annotations"][PREDICATE].as_str() else {
            continue;
        };
        let digits: String = predicate.chars().filter(char::is_ascii_digit).collect();
        ranges.insert(
            ingress["metadata"]["name"].to_string(),
            digits[..3].parse::<u8>().unwrap()..digits[3..].parse().unwrap(),
        );
        assert!(
            (0..100).all(|point| ranges.values().any(|range| range.contains(&point))),
            "a gap in {ranges:?}"
        );
    }
}
