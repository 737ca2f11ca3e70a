use std::sync::Arc;

use postern_core::{ClusterKind, Generates};
use serde_json::{Value, json};

use super::mark::label_value;
use super::repair::{Additions, repaired};
use super::*;
use crate::watches::tests::widgets;
use crate::watches::{Object, Resource};

/// What a rule may make of `changes`, for the trigger `shop/web`.
fn wanted(resource: Resource, namespaces: &[&str], changes: Value) -> Result<Wanted, String> {
    let object =
        Object::read(&widgets(), r#"{"metadata":{"name":"web","namespace":"shop","uid":"1"}}"#)
            .unwrap();
    let trigger = Trigger::new(
        "demo",
        Origin::new("app/rule".into(), &widgets(), object.key.clone()),
        &widgets(),
        &object,
    );
    let generates = Generates {
        kind: ClusterKind::default(),
        namespaces: namespaces.iter().map(|it| (*it).into()).collect(),
    };
    let mut answer =
        json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "out"}});
    json_patch::merge(&mut answer, &changes);
    Wanted::new(&answer.to_string().into(), &Arc::new(resource), &generates, &trigger)
}

#[test]
fn a_backend_cannot_write_another_kind_or_in_a_place_that_it_did_not_declare() {
    let refusal = |resource, changes| wanted(resource, &["listed"], changes).err().unwrap();
    assert!(refusal(widgets(), json!({"kind": "Secret"})).contains("only example.com/v1/Widget"));
    assert!(
        refusal(widgets(), json!({"metadata": {"namespace": "kube-system"}}))
            .contains("kube-system")
    );
    let cluster_scoped = || Resource { namespaced: false, ..widgets() };
    assert!(refusal(cluster_scoped(), json!({})).contains("cluster-scoped"));
    let allowed = wanted(cluster_scoped(), &[""], json!({})).unwrap();
    assert_eq!(allowed.object["metadata"]["ownerReferences"], Value::Null);
    assert_eq!(wanted(widgets(), &[], json!({})).unwrap().key.to_string(), "shop/out");
}

#[test]
fn a_repair_removes_what_the_rule_dropped_and_keeps_what_is_not_its_own() {
    let before =
        json!({"metadata": {"labels": {"old": "1"}}, "spec": {"size": 1}, "dropped": true});
    let (before, after) = (
        wanted(widgets(), &[], before).unwrap(),
        wanted(widgets(), &[], json!({"spec": {"size": 2}})).unwrap(),
    );
    let mut live = before.object.clone();
    let others = json!({"metadata": {"labels": {"theirs": "1"}}, "status": {"ok": true}, "filled": 1, "spec": {"replicas": 7}});
    json_patch::merge(&mut live, &others);
    live["spec"]["added"] = true.into();
    let mut expected = after.object.clone();
    json_patch::merge(&mut expected, &others);
    let repair = |additions| {
        Value::from(repaired(live.as_object().unwrap(), &before.mark, &after, additions))
    };
    assert_eq!(repair(Additions::Remove), expected);
    expected["spec"]["added"] = true.into();
    assert_eq!(repair(Additions::Keep), expected);
}

#[test]
fn any_name_gives_a_valid_label_of_its_own() {
    let names = [
        "web".to_owned(),
        "n".repeat(253),
        "n".repeat(252),
        "system:node".into(),
        "é".repeat(99),
        "-".into(),
    ];
    let values: std::collections::HashSet<_> = names.iter().map(|name| label_value(name)).collect();
    assert!(values.len() == names.len() && values.contains("web"));
    assert!(values.iter().all(|value| postern_module::is_label_value(value)), "{values:?}");
}
