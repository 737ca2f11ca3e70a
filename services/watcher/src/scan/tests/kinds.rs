use std::sync::Arc;

use postern_core::{Binding, Filter, Operation, Phase, Target};
use postern_json::Document;
use serde_json::json;

use super::resource;
use crate::scan::is_history;
use crate::scan::kinds::kinds_to_scan;
use crate::watches::Resource;

fn scanned(target: Target) -> Vec<String> {
    let filter = Filter { targets: vec![target], ..Filter::default() };
    scanned_for(vec![Binding::new("rule", Phase::Validate, filter)])
}

fn scanned_for(bindings: Vec<Binding>) -> Vec<String> {
    let served = [
        resource("", "v1", "Pod"),
        resource("", "v1", "Event"),
        resource("coordination.k8s.io", "v1", "Lease"),
        resource("example.com", "v2", "Widget"),
        resource("example.com", "v1", "Widget"),
        resource("wgpolicyk8s.io", "v1alpha2", "PolicyReport"),
        resource("openreports.io", "v1alpha1", "Report"),
    ];
    let chosen = kinds_to_scan(&bindings.iter().collect::<Vec<_>>(), &served);
    chosen.iter().map(|it| format!("{}/{}", it.version, it.kind)).collect()
}

#[test]
fn a_scan_covers_what_validations_of_creation_name() {
    let named = |group: &str, version: &str, kind: &str, operation| Target {
        group: group.into(),
        version: version.into(),
        kind: kind.into(),
        operations: vec![operation],
        ..Target::default()
    };
    assert_eq!(scanned(Target::everything()), ["v1/Pod", "v2/Widget"]);
    assert_eq!(scanned(named("example.com", "v1", "Widget", Operation::Create)), ["v1/Widget"]);
    assert_eq!(scanned(named("", "", "Event", Operation::Create)), ["v1/Event"]);
    assert!(scanned(named("wgpolicyk8s.io", "", "PolicyReport", Operation::Create)).is_empty());
    assert!(scanned(named("", "", "Pod", Operation::Delete)).is_empty());

    let widgets = |version| vec![named("example.com", version, "Widget", Operation::Create)];
    let of = |name, version| {
        Binding::new(
            name,
            Phase::Validate,
            Filter { targets: widgets(version), ..Filter::default() },
        )
    };
    let prefers_v1 = |name| Binding { preferred_targets: widgets("v1"), ..of(name, "") };
    assert_eq!(scanned_for(vec![prefers_v1("a")]), ["v1/Widget"]);
    assert_eq!(scanned_for(vec![prefers_v1("a"), prefers_v1("b"), of("c", "v2")]), ["v2/Widget"]);
}

#[test]
fn a_scan_of_some_namespaces_leaves_out_cluster_scoped_kinds() {
    let pods = resource("", "v1", "Pod");
    let nodes = Resource { namespaced: false, ..Arc::unwrap_or_clone(resource("", "v1", "Node")) };
    let some = ["a".to_owned(), "b".to_owned()];
    assert_eq!(pods.places(&some), ["a", "b"]);
    assert!(nodes.places(&some).is_empty());
    assert_eq!([pods.places(&[]), nodes.places(&[])], [[""], [""]]);
}

#[test]
fn history_is_what_has_finished_or_is_kept_for_a_rollback() {
    let owned = json!({"ownerReferences": [{"controller": true}]});
    let condition =
        |kind, status| json!({"status": {"conditions": [{"type": kind, "status": status}]}});
    for (group, kind, object, expected) in [
        ("", "Pod", json!({"status": {"phase": "Succeeded"}}), true),
        ("", "Pod", json!({"status": {"phase": "Failed"}}), true),
        ("", "Pod", json!({"status": {"phase": "Pending"}}), false),
        ("batch", "Job", condition("Complete", "True"), true),
        ("batch", "Job", condition("Failed", "False"), false),
        ("batch", "Job", condition("Suspended", "True"), false),
        ("apps", "ReplicaSet", json!({"metadata": owned, "spec": {"replicas": 0}}), true),
        ("apps", "ReplicaSet", json!({"metadata": owned, "spec": {"replicas": 1}}), false),
        ("apps", "ReplicaSet", json!({"spec": {"replicas": 0}}), false),
        ("apps", "Deployment", json!({"metadata": owned, "spec": {"replicas": 0}}), false),
        ("apps", "ControllerRevision", json!({"metadata": owned}), true),
        ("example.com", "Job", condition("Complete", "True"), false),
    ] {
        let document = Document::from_value(&object).unwrap();
        assert_eq!(
            is_history(&resource(group, "v1", kind), document.root()),
            expected,
            "{kind} {object}"
        );
    }
}
