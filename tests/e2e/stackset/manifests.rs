//! The objects that the tests apply.

use serde_json::{Value, json};

pub const PREDICATE: &str = "zalando.org/skipper-predicate";
pub const PRESCALE: &str = "alpha.stackset-controller.zalando.org/prescale-stacks";
pub const GENERATION: &str = "stackset-controller.zalando.org/stack-generation";

/// A StackSet with an Ingress and the version `v1`, with `changes` merged in.
pub fn stackset(name: &str, changes: &Value) -> Value {
    let container = json!({"name": "app", "image": "app:1", "ports": [{"containerPort": 80}]});
    let mut set = json!({
        "apiVersion": "zalando.org/v1",
        "kind": "StackSet",
        "metadata": {"name": name, "labels": {"application": "shop"}},
        "spec": {
            "ingress": {"hosts": [format!("{name}.example.org")], "backendPort": 80},
            "stackLifecycle": {},
            "stackTemplate": {"spec": {"version": "v1", "podTemplate": {"spec": {"containers": [container]}}}},
        },
    });
    json_patch::merge(&mut set, changes);
    set
}

/// Changes to a StackSet's `stackTemplate.spec`.
pub fn template(changes: Value) -> Value {
    json!({"spec": {"stackTemplate": {"spec": changes}}})
}

/// A ConfigMap or Secret.
pub fn configuration(kind: &str, name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, "data": {"key": "dmFsdWU="}})
}

/// Every kind of route and metric, with values that the API server defaults, drops or respells.
pub fn elaborate() -> Value {
    let metrics = json!([
        {"type": "CPU", "averageUtilization": 50},
        {"type": "Memory", "averageUtilization": 70, "container": "app"},
        {"type": "AmazonSQS", "average": "0.5", "queue": {"name": "orders", "region": "eu-central-1"}},
        {"type": "PodJSON", "average": 10, "endpoint": {"name": "depth", "key": "$.depth", "path": "/stats", "port": 80}},
        {"type": "Ingress", "average": "20000m"},
        {"type": "RouteGroup", "average": "1000"},
        {"type": "RequestsPerSecond", "average": 5, "requestsPerSecond": {"hostnames": ["a.example.org", "b.example.org"]}},
        {"type": "ZMON", "average": 1, "zmon": {"checkID": "12", "key": "k", "aggregators": ["avg"], "tags": {"app": "shop"}}},
        {"type": "ScalingSchedule", "average": 1, "scalingSchedule": {"name": "peak"}},
        {"type": "ClusterScalingSchedule", "average": 1, "clusterScalingSchedule": {"name": "sale"}},
    ]);
    let container = json!({
        "name": "app",
        "image": "app:1",
        "stdin": false,
        "args": [],
        "env": [{"name": "EMPTY", "value": ""}, {"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}],
        "ports": [{"containerPort": 80}],
        "readinessProbe": {"httpGet": {"port": 80}, "initialDelaySeconds": 0},
        "resources": {"requests": {"cpu": "0.5", "memory": "1024Mi"}, "limits": {"cpu": 1}},
    });
    let mut changes = template(json!({
        "replicas": 2,
        "minReadySeconds": 0,
        "strategy": {"rollingUpdate": {"maxSurge": 1}},
        "service": {"metadata": {"annotations": {"team": "a"}}, "ports": [{"port": 80}]},
        "autoscaler": {"maxReplicas": 9, "metrics": metrics, "behavior": {"scaleDown": {"stabilizationWindowSeconds": 0}}},
        "podTemplate": {"metadata": {"annotations": {"scrape": "yes"}}, "spec": {"containers": [container]}},
    }));
    changes["spec"]["ingress"] =
        json!({"metadata": {"annotations": {PREDICATE: "Method(\"GET\")"}}});
    changes["spec"]["routegroup"] = json!({
        "hosts": ["z.example.org", "api.example.org"],
        "backendPort": 80,
        "lbAlgorithm": "random",
        "additionalBackends": [{"name": "drop", "type": "shunt"}],
        "routes": [{"pathSubtree": "/", "filters": []}, {"path": "/admin", "backends": [{"backendName": "drop"}]}],
    });
    changes
}

/// Stands in for the definition of another project's `zalando.org/v1` kind.
pub fn schemaless_crd(kind: &str) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.zalando.org")},
        "spec": {
            "group": "zalando.org",
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    })
}

/// A Validating or Mutating admission policy for one resource in one namespace, and its binding.
pub fn policy(phase: &str, namespace: &str, resource: &str, mut spec: Value) -> [Value; 2] {
    let version = if phase == "Mutating" { "v1beta1" } else { "v1" };
    let object = |kind: &str, spec| json!({"apiVersion": format!("admissionregistration.k8s.io/{version}"), "kind": format!("{phase}{kind}"), "metadata": {"name": namespace}, "spec": spec});
    spec["matchConstraints"] = json!({
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "resourceRules": [{"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"], "resources": [resource]}],
    });
    let mut binding = json!({"policyName": namespace});
    if phase == "Validating" {
        binding["validationActions"] = json!(["Deny"]);
    }
    [object("AdmissionPolicy", spec), object("AdmissionPolicyBinding", binding)]
}
