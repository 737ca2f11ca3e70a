//! The StackSets of the benchmark, and the API server's count of the requests about them.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use postern_tests::ControlPlane;
use serde_json::{Value, json};

use crate::{progress, wait_until};

const STACKSETS: &str = "/apis/zalando.org/v1/namespaces/default/stacksets";
const DEPLOYMENTS: &str = "/apis/apps/v1/namespaces/default/deployments";
const COUNTED: [&str; 7] = [
    "stacksets",
    "stacks",
    "deployments",
    "services",
    "horizontalpodautoscalers",
    "ingresses",
    "events",
];
const POLL: Duration = Duration::from_millis(5);

pub struct Fleet<'a> {
    plane: &'a ControlPlane,
    size: u16,
}

#[derive(Default)]
pub struct Requests {
    pub writes: u64,
    pub lists: u64,
}

impl<'a> Fleet<'a> {
    /// Has the running controller make three ready Stacks for each StackSet, all with traffic.
    pub fn build(plane: &'a ControlPlane, size: u16) -> Result<Self> {
        let fleet = Self { plane, size };
        for version in ["v1", "v2", "v3"] {
            progress(&format!("deploying {version}"));
            for name in fleet.names() {
                plane.apply(&stackset(&name, version)).ok();
            }
            for name in fleet.names() {
                fleet.wait_for(&name, |status| status["observedStackVersion"] == version)?;
            }
        }
        progress("starting Pods");
        for name in fleet.names() {
            fleet.ask(&name, [50, 30, 20]);
            for version in ["v1", "v2", "v3"] {
                fleet.mark_ready(&format!("{DEPLOYMENTS}/{name}-{version}"))?;
            }
        }
        for name in fleet.names() {
            fleet.wait_for(&name, |status| status["traffic"][0]["weight"] == 50)?;
        }
        Ok(fleet)
    }

    /// Moves all three segments of one StackSet, and times that.
    pub fn switch(&self, turn: u16) -> Result<Duration> {
        let name = format!("app-{}", u32::from(turn) * 37 % u32::from(self.size));
        let present = self.plane.get(&format!("{STACKSETS}/{name}")).ok();
        let weights = if present["status"]["traffic"][0]["weight"] == 50 {
            [20, 30, 50]
        } else {
            [50, 30, 20]
        };
        let start = Instant::now();
        self.ask(&name, weights);
        self.wait_for(&name, |status| status["traffic"][0]["weight"] == weights[0])?;
        Ok(start.elapsed())
    }

    /// Waits for the Events that trail a burst of work.
    pub fn wait_until_quiet(&self) -> Result<()> {
        let mut earlier = None;
        wait_until("the writes stop", Duration::from_secs(3), || {
            let writes = Some(self.requests()?.writes);
            Ok(std::mem::replace(&mut earlier, writes) == writes)
        })
    }

    /// Requests so far. Writes that changed nothing or failed count too.
    pub fn requests(&self) -> Result<Requests> {
        let metrics = self.plane.get("/metrics").text;
        let mut requests = Requests::default();
        for line in metrics.lines().filter(|line| line.starts_with("apiserver_request_total{")) {
            let has = |label: &str, values: &[&str]| {
                values.iter().any(|value| line.contains(&format!(",{label}=\"{value}\"")))
            };
            let count = line
                .rsplit(' ')
                .next()
                .and_then(|count| count.parse::<f64>().ok())
                .context("a metric has no value")? as u64;
            if has("resource", &COUNTED)
                && has("verb", &["POST", "PUT", "PATCH", "APPLY", "DELETE"])
            {
                requests.writes += count;
            } else if has("resource", &COUNTED) && has("verb", &["LIST"]) {
                requests.lists += count;
            }
        }
        anyhow::ensure!(
            requests.writes > 0,
            "the API server's metrics do not count the benchmark's own writes"
        );
        Ok(requests)
    }

    fn names(&self) -> impl Iterator<Item = String> + use<> {
        (0..self.size).map(|number| format!("app-{number}"))
    }

    fn ask(&self, name: &str, weights: [u8; 3]) {
        let traffic: Value = (1..)
            .zip(weights)
            .map(|(n, weight)| json!({"stackName": format!("{name}-v{n}"), "weight": weight}))
            .collect();
        self.plane
            .patch(&format!("{STACKSETS}/{name}"), &json!({"spec": {"traffic": traffic}}))
            .ok();
    }

    fn wait_for(&self, name: &str, condition: impl Fn(&Value) -> bool) -> Result<()> {
        let path = format!("{STACKSETS}/{name}");
        wait_until(&format!("{name} has settled"), POLL, || {
            Ok(condition(&self.plane.get(&path).ok()["status"]))
        })
    }

    /// Stands in for the Deployment controller and the kubelets.
    fn mark_ready(&self, path: &str) -> Result<()> {
        wait_until(&format!("{path} exists"), POLL, || Ok(self.plane.get(path).is_ok()))?;
        let generation = &self.plane.get(path).ok()["metadata"]["generation"];
        let status = json!({"observedGeneration": generation, "replicas": 2, "updatedReplicas": 2, "readyReplicas": 2});
        self.plane.patch(&format!("{path}/status"), &json!({"status": status})).ok();
        Ok(())
    }
}

fn stackset(name: &str, version: &str) -> Value {
    let env: Value = (0..10)
        .map(|n| json!({"name": format!("SETTING_{n}"), "value": format!("a value for {name}")}))
        .collect();
    let container = json!({
        "name": "app",
        "image": format!("registry.example.com/{name}:{version}"),
        "env": env,
        "ports": [{"name": "http", "containerPort": 8080}],
        "readinessProbe": {"httpGet": {"path": "/ready", "port": "http"}},
        "resources": {"requests": {"cpu": "100m", "memory": "256Mi"}, "limits": {"memory": "256Mi"}},
    });
    let metrics =
        json!([{"type": "CPU", "averageUtilization": 60}, {"type": "Ingress", "average": 100}]);
    json!({
        "apiVersion": "zalando.org/v1",
        "kind": "StackSet",
        "metadata": {"name": name, "labels": {"application": name}},
        "spec": {
            "ingress": {"hosts": [format!("{name}.example.org")], "backendPort": 8080},
            "stackLifecycle": {"scaledownTTLSeconds": 86400},
            "stackTemplate": {"spec": {
                "version": version,
                "replicas": 2,
                "autoscaler": {"minReplicas": 2, "maxReplicas": 10, "metrics": metrics},
                "podTemplate": {"spec": {"containers": [container]}},
            }},
        },
    })
}
