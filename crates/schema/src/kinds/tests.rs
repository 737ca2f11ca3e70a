use serde_json::json;

use crate::*;

fn walk<'a>(shape: Shape<'a>, path: &str) -> Shape<'a> {
    path.split('.').fold(shape, |at, step| if step == "*" { at.item() } else { at.field(step) })
}

fn keys(shape: Shape<'_>) -> Vec<(&str, bool)> {
    let ListMerge::Map(keys) = shape.list_merge() else { panic!("not keyed: {shape:?}") };
    keys.iter().map(|key| (key.name.as_str(), key.required)).collect()
}

fn widgets() -> serde_json::Value {
    let parts = json!({
        "type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["id", "zone"],
        "items": {"type": "object", "properties": {
            "id": {"type": "integer"}, "zone": {"type": "string", "default": "a"}}},
    });
    let spec = json!({"type": "object", "properties": {
        "parts": parts,
        "tags": {"type": "array", "x-kubernetes-list-type": "set", "items": {"type": "string"}},
        "port": {"x-kubernetes-int-or-string": true},
        "selector": {"type": "object", "x-kubernetes-map-type": "atomic",
            "additionalProperties": {"type": "string"}},
        "inner": {"type": "object", "x-kubernetes-embedded-resource": true,
            "x-kubernetes-preserve-unknown-fields": true},
    }});
    json!({"metadata": {"name": "widgets.example.com"}, "spec": {
        "group": "example.com", "scope": "Cluster", "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [
            {"name": "v1", "served": true, "subresources": {"status": {}}, "schema": {"openAPIV3Schema":
                {"type": "object", "properties": {"metadata": {"type": "object"}, "spec": spec}}}},
            {"name": "v0", "served": false},
        ],
    }})
}

#[test]
fn finds_kinds_by_name_and_by_resource() {
    let kinds = Kinds::builtin();
    let versions = |name| kinds.named(name).map(Kind::api_version).collect::<Vec<_>>();
    assert_eq!(versions("Event"), ["v1", "events.k8s.io/v1"]);
    assert_eq!(versions("HorizontalPodAutoscaler"), ["autoscaling/v2", "autoscaling/v1"]);
    assert!(!kinds.get("", "v1", "Namespace").unwrap().namespaced);
    assert_eq!(kinds.by_resource("networking.k8s.io", "ingresses").next().unwrap().kind, "Ingress");
    assert_eq!(kinds.get("apps", "v1", "Pod"), None);
}

#[test]
fn subresources_say_what_admission_sees() {
    let kinds = Kinds::builtin();
    let seen = |kind, name| {
        let found = kinds.named(kind).next().unwrap().subresource(name).unwrap();
        (found.group.as_str(), found.kind.as_str(), found.operations.clone())
    };
    assert_eq!(seen("Pod", "exec"), ("", "PodExecOptions", vec![Operation::Connect]));
    assert_eq!(seen("Pod", "eviction"), ("policy", "Eviction", vec![Operation::Create]));
    assert_eq!(seen("Pod", "log"), ("", "Pod", vec![]));
    assert_eq!(seen("Deployment", "scale"), ("autoscaling", "Scale", vec![Operation::Update]));
    assert!(kinds.shape("autoscaling", "v1", "Scale").field("spec").is_known());
}

#[test]
fn guesses_plurals_as_kubernetes_does() {
    let guesses = ["Pod", "Ingress", "NetworkPolicy", "Endpoints", "Gateway", ""].map(guess_plural);
    assert_eq!(guesses, ["pods", "ingresses", "networkpolicies", "endpoints", "gatewaies", ""]);
}

#[test]
fn the_workloads_are_the_kinds_that_hold_containers() {
    fn holds_containers(shape: Shape<'_>, depth: usize) -> bool {
        shape.field_names().any(|name| {
            name == "initContainers" || depth > 0 && holds_containers(shape.field(name), depth - 1)
        })
    }
    let kinds = Kinds::builtin();
    for kind in kinds.all() {
        let shape = kinds.shape(&kind.group, &kind.version, &kind.kind);
        let path = pod_template_path(&kind.group, &kind.kind);
        assert_eq!(holds_containers(shape, 6), path.is_some(), "{kind:?}");
    }
    for Workload { group, version, kind, plural, template_path } in WORKLOADS {
        assert_eq!(kinds.get(group, version, kind).unwrap().plural, *plural);
        let shape = kinds.shape(group, version, kind);
        let template = template_path.iter().fold(shape, |at, name| at.field(name));
        assert!(walk(template, "spec.containers").is_known(), "{kind}");
    }
}

#[test]
fn a_pod_has_its_merge_keys_and_atomic_fields() {
    let kinds = Kinds::builtin();
    let at = |path| walk(kinds.shape("", "v1", "Pod"), path);
    assert_eq!(keys(at("spec.containers.*.ports")), [("containerPort", true), ("protocol", false)]);
    assert_eq!(at("metadata.finalizers").list_merge(), ListMerge::Set);
    for path in
        ["spec.tolerations", "spec.nodeSelector", "spec.containers.*.env.*.valueFrom.fieldRef"]
    {
        assert!(at(path).is_atomic(), "{path}");
    }
    assert!(!at("metadata.labels").is_atomic());
    assert_eq!(at("spec.containers.*.resources.limits.cpu").json_type(), JsonType::Quantity);
    assert!(at("spec").is_closed() && !at("spec.contianers").is_known());
    // The type is atomic, and this field overrules it.
    assert!(!walk(kinds.shape("", "v1", "PersistentVolume"), "spec.claimRef").is_atomic());
}

#[test]
fn an_unknown_kind_still_has_metadata() {
    let kinds = Kinds::builtin();
    let shape = kinds.shape("example.com", "v1", "Widget");
    assert!(!shape.is_known() && !shape.is_closed() && !shape.field("spec").is_known());
    assert_eq!(keys(walk(shape, "metadata.ownerReferences")), [("uid", true)]);
    assert!(!walk(shape, "spec.metadata").is_known());
}

#[test]
fn a_definition_gives_kinds_and_shapes() {
    let mut kinds = Kinds::builtin();
    kinds.add_crd(&widgets()).unwrap();
    kinds.add_crd(&widgets()).unwrap();
    let [widget] = kinds.named("Widget").collect::<Vec<_>>()[..] else { panic!("not one version") };
    assert!(!widget.namespaced && widget.subresource("scale").is_none());
    assert_eq!(widget.subresource("status").unwrap().kind, "Widget");
    let at = |path| walk(kinds.shape("example.com", "v1", "Widget"), path);
    assert_eq!(keys(at("spec.parts")), [("id", true), ("zone", false)]);
    for path in ["spec.tags", "metadata.finalizers", "spec.inner.metadata.finalizers"] {
        assert_eq!(at(path).list_merge(), ListMerge::Set, "{path}");
    }
    assert_eq!(at("spec.port").json_type(), JsonType::IntOrString);
    assert!(at("spec.selector").is_atomic() && at("spec.inner.anything").is_known());
}

#[test]
fn a_broken_definition_names_the_field() {
    let mut definition = widgets();
    definition["spec"]["names"]["plural"] = json!(null);
    assert_eq!(
        Kinds::builtin().add_crd(&definition).unwrap_err().to_string(),
        "CustomResourceDefinition \"widgets.example.com\": spec.names.plural must be set, to a string"
    );
    assert!(Kinds::builtin().add_crd(&json!([1])).is_err());
}
