//! The Pods of the benchmark.

use std::ops::Range;

use postern_tests::ControlPlane;
use serde_json::{Value, json};

const NAMESPACES: u32 = 50;
const WRITERS: usize = 8;

/// Creates the Pods of these numbers, spread over namespaces.
pub fn create(plane: &ControlPlane, numbers: Range<u32>) {
    for number in 0..NAMESPACES {
        let metadata = json!({"name": format!("team-{number}"), "labels": {"team": "shop"}});
        plane.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})).ok();
    }
    std::thread::scope(|scope| {
        for writer in 0..WRITERS {
            let own = numbers.clone().skip(writer).step_by(WRITERS);
            scope.spawn(move || {
                for number in own {
                    let path = format!("/api/v1/namespaces/team-{}/pods", number % NAMESPACES);
                    plane.post(&path, &pod(number)).ok();
                }
            });
        }
    });
}

/// Two containers, with the usual probes, limits and mounts. One Pod in ten breaks a rule.
fn pod(number: u32) -> Value {
    let tag = if number.is_multiple_of(10) { "latest" } else { "1.4.2" };
    let container = |name: &str, port: u16| {
        let variables: Vec<_> = (0..8)
            .map(|at| json!({"name": format!("SETTING_{at}"), "value": format!("value-{number}-{at}")}))
            .collect();
        let probe = json!({"httpGet": {"path": "/healthz", "port": port}});
        json!({
            "name": name,
            "image": format!("registry.example.com/shop/{name}:{tag}"),
            "env": variables,
            "ports": [{"name": name, "containerPort": port}],
            "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "256Mi"}},
            "livenessProbe": probe,
            "readinessProbe": probe,
            "volumeMounts": [{"name": "settings", "mountPath": "/etc/settings", "readOnly": true}],
            "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
        })
    };
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": format!("web-{number}"),
            "labels": {"team": "shop", "app.kubernetes.io/name": "web", "app.kubernetes.io/version": tag},
            "annotations": {"prometheus.io/scrape": "true", "prometheus.io/port": "9090"},
        },
        "spec": {
            "containers": [container("web", 8080), container("proxy", 9090)],
            "volumes": [{"name": "settings", "configMap": {"name": "settings"}}],
            "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
        },
    })
}
