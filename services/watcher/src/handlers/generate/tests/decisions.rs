//! The pure decisions about one object.

use std::sync::Arc;

use postern_core::{ClusterKind, Generates};
use serde_json::{Value, json};

use crate::handlers::generate::mark::{ANNOTATION, Mark, label_value};
use crate::handlers::generate::mark::{Install, Trigger};
use crate::handlers::generate::repair::{Additions, repaired};
use crate::handlers::generate::replacement::{Remedy, remedy};
use crate::handlers::generate::retirement::{Disposition, Retirement, Successor};
use crate::handlers::generate::{Desired, Origin, Output, forecast, ownership};
use crate::watches::tests::widgets;
use crate::watches::{Object, Resource};

/// What a rule may make of `changes`, for the trigger `shop/web`.
fn desired(resource: Resource, namespaces: &[&str], changes: Value) -> Result<Desired, String> {
    let object =
        Object::read(&widgets(), r#"{"metadata":{"name":"web","namespace":"shop","uid":"1"}}"#)
            .unwrap();
    let trigger = Trigger::new(
        Install { module: "demo".into(), name: "here".into() },
        Origin::new("app/rule".into(), &widgets(), object.key.clone()),
        &widgets(),
        &object,
    );
    let generates = Generates {
        kind: ClusterKind::default(),
        namespaces: namespaces.iter().map(|it| (*it).into()).collect(),
        ..Generates::default()
    };
    let mut answer =
        json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "out"}});
    json_patch::merge(&mut answer, &changes);
    Desired::new(&answer.to_string().into(), &Arc::new(resource), &generates, &trigger)
}

#[test]
fn a_backend_cannot_write_another_kind_or_in_a_place_that_it_did_not_declare() {
    let refusal = |resource, changes| desired(resource, &["listed"], changes).err().unwrap();
    assert!(refusal(widgets(), json!({"kind": "Secret"})).contains("only example.com/v1/Widget"));
    assert!(
        refusal(widgets(), json!({"metadata": {"namespace": "kube-system"}}))
            .contains("kube-system")
    );
    let cluster_scoped = || Resource { namespaced: false, ..widgets() };
    assert!(refusal(cluster_scoped(), json!({})).contains("cluster-scoped"));
    let allowed = desired(cluster_scoped(), &[""], json!({})).unwrap();
    assert_eq!(allowed.object["metadata"]["ownerReferences"], Value::Null);
    assert_eq!(desired(widgets(), &[], json!({})).unwrap().key.to_string(), "shop/out");
}

#[test]
fn a_repair_removes_what_the_rule_dropped_and_keeps_what_is_not_its_own() {
    let before =
        json!({"metadata": {"labels": {"old": "1"}}, "spec": {"size": 1}, "dropped": true});
    let (before, after) = (
        desired(widgets(), &[], before).unwrap(),
        desired(widgets(), &[], json!({"spec": {"size": 2}})).unwrap(),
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

fn of_kind(group: &str, kind: &str, changes: Value) -> Desired {
    let resource = Resource { group: group.into(), kind: kind.into(), ..widgets() };
    let mut answer = json!({"apiVersion": resource.api_version(), "kind": kind});
    json_patch::merge(&mut answer, &changes);
    desired(resource, &[], answer).unwrap()
}

#[test]
fn a_repair_that_keeps_additions_still_removes_a_key_that_the_rule_dropped() {
    let sized = |spec| desired(widgets(), &[], json!({"spec": spec})).unwrap();
    let (before, after) = (sized(json!({"on": {"a": 1, "b": 1}})), sized(json!({"on": {"a": 1}})));
    let mut live = before.object.as_object().unwrap().clone();
    live["spec"]["on"]["filled"] = 1.into();
    let repaired = repaired(&live, &before.mark, &after, Additions::Keep);
    assert_eq!(repaired["spec"], json!({"on": {"a": 1, "filled": 1}}));
}

#[test]
fn only_what_the_rule_changed_is_made_anew_and_never_what_holds_data() {
    let after = |group, kind, spec: Value, next: Value| {
        let [before, after] = [spec, next].map(|spec| of_kind(group, kind, json!({"spec": spec})));
        let after = Desired { may_delete: true, ..after };
        remedy(before.object.as_object().unwrap(), &before.mark, &after)
    };
    let (one, two) = (|| json!({"size": 1}), || json!({"size": 2}));
    assert_eq!(after("batch", "Job", one(), two()), Remedy::Replace);
    assert_eq!(after("batch", "Job", one(), one()), Remedy::Accept);
    assert_eq!(after("apps", "StatefulSet", one(), two()), Remedy::Replace);
    let with_claims = json!({"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"}});
    for refused in [
        after("apps", "StatefulSet", one(), one()),
        after("apps", "StatefulSet", with_claims, two()),
        after("", "PersistentVolume", one(), two()),
        after("apiextensions.k8s.io", "CustomResourceDefinition", one(), two()),
    ] {
        assert!(matches!(refused, Remedy::None(_)), "{refused:?}");
    }
}

#[test]
fn by_default_only_what_loses_nothing_is_made_anew() {
    let is_remade = |group, kind, field: &str, filled_in: Value| {
        let [mut before, after] = [1, 2].map(|value| of_kind(group, kind, json!({field: value})));
        json_patch::merge(&mut before.object, &filled_in);
        remedy(before.object.as_object().unwrap(), &before.mark, &after) == Remedy::Replace
    };
    assert!(is_remade("batch", "Job", "spec", json!({})));
    assert!(is_remade("storage.k8s.io", "StorageClass", "parameters", json!({})));
    assert!(is_remade("", "Secret", "data", json!({})));
    assert!(!is_remade("", "Secret", "type", json!({"data": {"anothers": ""}})));
    for (group, kind) in
        [("example.com", "Job"), ("apps", "StatefulSet"), ("", "Service"), ("", "Pod")]
    {
        assert!(!is_remade(group, kind, "spec", json!({})), "{kind}");
    }
}

#[test]
fn adoption_takes_nothing_that_another_install_or_rule_has() {
    let adopting = Desired { adopts: true, ..desired(widgets(), &[], json!({})).unwrap() };
    let may = |found: Mark| ownership::claim(Some(found), &adopting).is_ok();
    let own = || adopting.mark.clone();
    assert!(!may(Mark { install: "there".into(), ..own() }));
    assert!(!may(Mark { rule: "app/other".into(), ..own() }));
    assert!(!may(Mark { format: 3, ..own() }));
    assert!(may(Mark { install: "there".into(), released: true, ..own() }));
}

#[test]
fn what_dev_generated_passes_on_only_where_it_cannot_be_taken_back() {
    let passes = |from: &str, to: &str| {
        let mut desired = desired(widgets(), &[], json!({})).unwrap();
        let found = Mark { install: from.into(), rule: "app/old".into(), ..desired.mark.clone() };
        desired.mark.install = to.into();
        ownership::claim(Some(found), &desired).is_ok()
    };
    assert!(passes("here/a", "there") && passes("here/a", "here") && passes("here/a", "here/b"));
    assert!(!passes("here", "here/a") && !passes("here/a", "there/a"));
    assert!(!passes("here/a", "here/a"), "its own rules hand it over");
}

#[test]
fn an_object_is_deleted_only_once_no_other_rule_can_want_it() {
    let made = desired(widgets(), &[], json!({})).unwrap();
    let disposition = |mark: &Mark, wants: Option<Vec<_>>, is_trigger_gone| {
        let mut object = made.object.clone();
        object["metadata"]["annotations"][ANNOTATION] = json!(mark).to_string().into();
        let object = Object::read(&widgets(), &object.to_string()).unwrap().into();
        let Resource { group, kind, .. } = widgets();
        let kind = ClusterKind { group, kind, ..ClusterKind::default() };
        let successors = vec![Successor { rule: "app/new".into(), kind, wants }];
        Retirement { successors, generates: None, is_trigger_gone }
            .disposition(&Output { resource: widgets().into(), object })
    };
    let (none, it) = (|| Some(Vec::new()), Some(vec![made.key.clone()]));
    assert_eq!(disposition(&made.mark, None, false), Disposition::Wait);
    assert_eq!(disposition(&made.mark, it, false), Disposition::HandOver("app/new".into()));
    assert_eq!(disposition(&made.mark, none(), false), Disposition::Delete);
    let first_format = Mark { format: 1, install: String::new(), ..made.mark.clone() };
    assert_eq!(disposition(&first_format, none(), false), Disposition::Leave);
    assert_eq!(disposition(&first_format, none(), true), Disposition::Delete);
}

#[test]
fn a_forecast_tells_a_change_from_what_the_api_server_makes_of_the_same_object() {
    let foretold = |kind, before: Value, by_server: Value, after: Value| {
        let (mut live, desired) = (of_kind("", kind, before).object, of_kind("", kind, after));
        json_patch::merge(&mut live, &by_server);
        let live = Object::read(&desired.resource, &live.to_string()).unwrap();
        forecast::change(&desired, Some(&live), |_| false).map(|change| change.as_str())
    };
    let spec = || json!({"spec": {"ports": [{"port": 80}], "cpu": 0.5, "none": [], "on": "x"}});
    let filled = json!({"spec": {"ports": [{"port": 80, "protocol": "TCP"}], "cpu": "500m", "none": null, "type": "A"}});
    assert_eq!(foretold("Widget", spec(), filled, spec()), None);
    for edit in [json!({"on": "y"}), json!({"on": null}), json!({"ingress": [{}]})] {
        assert_eq!(foretold("Widget", spec(), json!({"spec": edit}), spec()), Some("update"));
    }
    assert_eq!(foretold("Widget", spec(), json!({}), json!({"spec": {}})), Some("update"));

    let secret = |text| json!({"stringData": {"a": text}});
    let stored = || json!({"stringData": null, "data": {"a": "eA=="}, "type": "Opaque"});
    assert_eq!(foretold("Secret", secret("x"), stored(), secret("x")), None);
    assert_eq!(foretold("Secret", secret("x"), stored(), secret("y")), Some("update"));
    let unmarked = json!({"metadata": {"annotations": null}});
    assert_eq!(foretold("Widget", spec(), unmarked, spec()), Some("fail"));
}
