use serde_json::{Value, json};

use crate::Review;

/// A CREATE of the Pod `shop/web`, with `changes` merged into its request.
pub(crate) fn review_json(changes: Value) -> Value {
    let mut request = json!({
        "uid": "1",
        "operation": "CREATE",
        "kind": {"group": "", "version": "v1", "kind": "Pod"},
        "resource": {"group": "", "version": "v1", "resource": "pods"},
        "name": "web",
        "namespace": "shop",
        "object": {"metadata": {"name": "web", "namespace": "shop"}},
    });
    json_patch::merge(&mut request, &changes);
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request})
}

pub(crate) fn review(changes: Value) -> Review {
    Review::from_value(&review_json(changes)).unwrap()
}

#[test]
fn a_review_that_cannot_be_matched_is_refused_by_field() {
    for (changes, field) in [
        (json!({"uid": null}), "request.uid"),
        (json!({"kind": "Pod"}), "request.kind.kind"),
        (json!({"resource": null}), "request.resource.resource"),
        (json!({"operation": "create"}), "request.operation"),
        (json!({"namespace": 7}), "request.namespace"),
        (json!({"object": null}), "request.object"),
        (json!({"oldObject": []}), "request.oldObject"),
    ] {
        let error = Review::from_value(&review_json(changes)).unwrap_err().to_string();
        assert!(error.contains(&format!("{field} must be")), "{error}");
    }
    assert!(Review::parse("[]".into()).unwrap_err().to_string().contains("apiVersion must be"));
}

#[test]
fn the_nesting_limit_counts_from_the_object() {
    let nested = |levels: usize| {
        let spec = (1..levels).fold(json!(0), |inner, _| json!([inner]));
        Review::parse_with_depth(
            review_json(json!({"object": {"spec": spec}})).to_string().into(),
            20,
        )
    };
    assert!(nested(20).is_ok());
    assert!(nested(21).unwrap_err().to_string().contains("limit of 20 levels"));
}

#[test]
fn names_come_from_the_object_then_the_request() {
    let collection = review(json!({
        "operation": "DELETE", "name": null, "object": null, "oldObject": {"metadata": {"name": "old"}},
    }));
    assert_eq!(
        (collection.subject().name, collection.subject().namespace),
        (Some("old"), Some("shop"))
    );

    let generated =
        review(json!({"name": null, "object": {"metadata": {"name": "", "generateName": "web-"}}}));
    assert_eq!(generated.subject().name, None);

    let exec = review(json!({"operation": "CONNECT", "object": {"metadata": null}}));
    assert_eq!(exec.subject().name, Some("web"));
}

#[test]
fn a_namespace_is_in_itself() {
    let namespace = review(json!({
        "kind": {"kind": "Namespace"}, "namespace": null, "object": {"metadata": {"name": "team", "namespace": null}},
    }));
    assert_eq!(namespace.subject().namespace, Some("team"));
}

#[test]
fn finalizer_removal_is_recognised_only_when_nothing_else_changes() {
    let old = json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z", "finalizers": ["a", "b"]}, "spec": 1});
    let only_removes = |old: &Value, changes: Value| {
        let mut request = review_json(json!({"operation": "UPDATE", "oldObject": old}));
        request["request"]["object"] = old.clone();
        json_patch::merge(&mut request["request"]["object"], &changes);
        Review::from_value(&request).unwrap().subject().only_removes_finalizers()
    };
    assert!(only_removes(&old, json!({"metadata": {"finalizers": ["b"], "managedFields": [1]}})));
    assert!(only_removes(&old, json!({"metadata": {"finalizers": null}})));
    assert!(!only_removes(&old, json!({})));
    assert!(!only_removes(&old, json!({"metadata": {"finalizers": ["c"]}})));
    assert!(!only_removes(&old, json!({"metadata": {"finalizers": []}, "spec": 2})));
    assert!(!only_removes(&old, json!({"metadata": {"finalizers": [], "labels": {"a": "b"}}})));

    let live = json!({"metadata": {"finalizers": ["a"]}});
    assert!(!only_removes(
        &live,
        json!({"metadata": {"finalizers": [], "deletionTimestamp": "2026-01-01T00:00:00Z"}})
    ));
}
