use serde_json::{Value, json};

use super::{ApplyError, Empties, apply};
use crate::Kinds;

fn on_pod(mut pod: Value, configuration: Value) -> Result<Value, ApplyError> {
    let kinds = Kinds::builtin();
    apply(&mut pod, &configuration, kinds.shape("", "v1", "Pod"), Empties::Omitted).map(|()| pod)
}

#[test]
fn shared_items_take_the_order_of_the_patch() {
    let pod = |names: &str| {
        let items: Vec<_> = names.chars().map(|name| json!({"name": name})).collect();
        json!({"spec": {"containers": items}})
    };
    for (present, patch, merged) in [
        ("ab", "x", "abx"),
        ("nahb", "hn", "ahbn"),
        ("abc", "xby", "axbcy"),
        ("abc", "cba", "cba"),
        ("aba", "x", "abax"),
        ("aba", "a", "ab"),
        ("", "yx", "yx"),
    ] {
        assert_eq!(on_pod(pod(present), pod(patch)), Ok(pod(merged)), "{present} with {patch}");
    }
}

#[test]
fn ports_pair_by_number_and_protocol() {
    let pod = |ports| json!({"spec": {"containers": [{"name": "app", "ports": ports}]}});
    let patch =
        json!([{"containerPort": 53, "name": "a"}, {"containerPort": 53, "protocol": "UDP"}]);
    let merged = json!([
        {"containerPort": 53, "protocol": "TCP", "name": "a"},
        {"containerPort": 53, "protocol": "UDP"},
    ]);
    let present = json!([{"containerPort": 53, "protocol": "TCP"}]);
    assert_eq!(on_pod(pod(present), pod(patch)), Ok(pod(merged)));
}

#[test]
fn every_atomic_place_is_named_even_where_the_object_lacks_it() {
    let patch = json!({"spec": {"nodeSelector": {}, "containers": [{"name": "a", "args": ["x"]}]}});
    let places = vec![".spec.nodeSelector".into(), ".spec.containers[0].args".into()];
    assert_eq!(on_pod(json!({}), patch), Err(ApplyError::Atomic(places)));
}

#[test]
fn a_configuration_must_fit_the_schema() {
    for (spec, fault) in [
        (json!({"hostNetwerk": true}), ".spec.hostNetwerk: field not declared"),
        (json!({"hostNetwork": "yes"}), ".spec.hostNetwork: expected true or false"),
        (json!({"hostNetwork": null}), ".spec.hostNetwork: expected a value, not null"),
        (json!({"volumes": [{"name": "a"}, {"name": "a"}]}), "element 1: duplicate entries"),
    ] {
        let error = on_pod(json!({}), json!({"spec": spec})).unwrap_err().to_string();
        assert!(error.contains(fault), "{error}");
    }
}

#[test]
fn only_a_struct_is_added_empty() {
    let patch =
        json!({"metadata": {"labels": {}, "finalizers": []}, "spec": {"securityContext": {}}});
    let merged = json!({"metadata": {}, "spec": {"securityContext": {}}});
    assert_eq!(on_pod(json!({}), patch), Ok(merged));
}

#[test]
fn a_list_of_an_unknown_kind_is_not_guessed_at() {
    let shape = crate::Shape::unknown_kind();
    let known = json!({"metadata": {"finalizers": ["a"]}, "spec": {"size": 1}});
    let mut object = json!({});
    assert_eq!(apply(&mut object, &known, shape, Empties::Kept), Ok(()));
    let refused = apply(&mut object, &json!({"spec": {"items": [1]}}), shape, Empties::Kept);
    assert_eq!((refused, object), (Err(ApplyError::UnknownList(".spec.items".into())), known));
}
