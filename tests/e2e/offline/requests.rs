//! The reviews that `eval` builds.

use postern_tests::{Admission, ControlPlane, Webhook};
use serde_json::{Value, json};

use super::{Project, capability, pod};

/// A module that refuses every request for `kinds`, with the value of `expression` for a message.
fn echo(kinds: &str, expression: &str) -> Project {
    let when = format!("{{kind: {kinds}, events: [create, update, delete]}}");
    Project::module(&capability(&[&format!(
        "{{name: echo, when: {when}, validate: {{expression: 'false', message: \"${{{expression}}}\"}}}}"
    )]))
}

fn echoed(project: &Project, arguments: &str, input: &Value) -> (Value, Value) {
    let line = project
        .postern(arguments)
        .stdin(input.to_string())
        .run()
        .exits(1)
        .json_lines()
        .pop()
        .unwrap();
    (
        serde_json::from_str(line["message"].as_str().unwrap())
            .unwrap_or_else(|_| panic!("{line}")),
        line["object"].clone(),
    )
}

#[test]
fn rules_see_what_the_api_server_would_send() {
    let project = echo(
        "[Pod, Secret, Namespace, ClusterRole]",
        "[request.kind.kind, request.resource.group, request.resource.resource, request.operation, request.name, \
         request.?namespace.orValue(''), object.metadata.?namespace.orValue(''), \
         object.metadata.labels[?'kubernetes.io/metadata.name'].orValue(''), object.?data.orValue({}), has(object.stringData)]",
    );
    let (plane, server) = (ControlPlane::shared(), Admission::serve(project.0.path()));
    let namespace = plane.namespace("eval");
    let labels = json!({"eval-test": namespace});
    let rules = json!([{"apiGroups": ["*"], "apiVersions": ["v1"], "resources": ["*"], "operations": ["CREATE"]}]);
    let webhook = |webhook: Webhook| {
        webhook
            .with("rules", rules.clone())
            .with("namespaceSelector", json!({}))
            .with("objectSelector", json!({"matchLabels": labels}))
    };
    let _registration = plane.register(server.webhooks(&namespace).map(webhook));

    for mut object in [
        pod("a", "a:1"),
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "data": {"a": "YQ==", "b": "Yg=="}, "stringData": {"b": "c"}}),
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "eval-echo"}}),
        json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "a", "namespace": namespace}}),
    ] {
        object["metadata"]["labels"] = labels.clone();
        let refusal =
            plane.kubectl(&["create", "-n", &namespace, "-f", "-"], object.to_string()).stderr;
        let (_, sent) =
            refusal.split_once("denied the request: ").unwrap_or_else(|| panic!("{refusal}"));
        let sent: Value = serde_json::from_str(sent).unwrap();
        assert_eq!(
            echoed(&project, &format!("eval -o json -n {namespace} -"), &object),
            (sent, object)
        );
    }
}

#[test]
fn a_short_review_is_completed() {
    let project = echo(
        "Pod",
        "[request.operation, request.namespace, object == null, oldObject == null, request.userInfo]",
    );
    let review = |request| json!({"apiVersion": "admission.k8s.io/v1beta1", "kind": "AdmissionReview", "request": request});
    let user = json!({"username": "ci", "groups": ["ops", "system:authenticated"]});
    let (arguments, object) = ("eval -o json --as ci --as-group ops -", pod("a", "a:1"));

    let update = review(json!({"operation": "UPDATE", "object": object}));
    assert_eq!(
        echoed(&project, arguments, &update),
        (json!(["UPDATE", "default", false, true, user]), object.clone())
    );
    let delete = review(json!({"operation": "DELETE", "namespace": "shop", "object": object}));
    assert_eq!(
        echoed(&project, arguments, &delete),
        (json!(["DELETE", "shop", true, false, user]), Value::Null)
    );

    for request in [
        json!({"operation": "PATCH", "object": object}),
        json!({"oldobject": object}),
        json!({}),
        Value::Null,
    ] {
        project.postern(arguments).stdin(review(request).to_string()).run().exits(2);
    }
}

#[test]
fn validators_get_a_generated_name_that_is_not_printed() {
    let mut object = pod("", "a:1");
    object["metadata"] = json!({"generateName": "web-"});
    assert_eq!(
        echoed(&echo("Pod", "[object.metadata.name]"), "eval -o json -", &object),
        (json!(["web-xxxxx"]), object)
    );
}

#[test]
fn a_definition_among_the_inputs_gives_resource_and_scope() {
    let project = echo(
        "example.com/v1/Mouse, plural: mice",
        "[request.resource.resource, request.?namespace.orValue('')]",
    );
    let definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "mice.example.com"},
        "spec": {
            "group": "example.com",
            "scope": "Cluster",
            "names": {"kind": "Mouse", "plural": "mice"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}}],
        },
    });
    let project = project.with("crd.json", definition);
    let mouse = json!({"apiVersion": "example.com/v1", "kind": "Mouse", "metadata": {"name": "a"}});
    for arguments in ["eval -o json crd.json -", "eval -o json --context crd.json -"] {
        assert_eq!(echoed(&project, arguments, &mouse).0, json!(["mice", ""]));
    }
}

#[test]
fn a_misspelt_kind_does_not_pass_unjudged() {
    let project = echo("Pod", "[]");
    let eval = |version: &str, kind: &str| {
        project
            .postern("eval -")
            .stdin(
                json!({"apiVersion": version, "kind": kind, "metadata": {"name": "a"}}).to_string(),
            )
            .run()
    };
    for (version, kind) in [
        ("v1", "pod"),
        ("v1", "Pods"),
        ("v1", "Ｐｏｄ"),
        ("apps/v1", "Deploymnet"),
        ("v1", "AdmissionReview"),
    ] {
        eval(version, kind).exits(2);
    }
    super::assert_contains(&eval("example.com/v1", "Pods").exits(0).stderr, &["are guessed"]);
}
