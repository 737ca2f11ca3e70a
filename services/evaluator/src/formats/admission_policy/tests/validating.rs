use postern_core::AUDIT_VIOLATIONS;
use serde_json::{Value, json};

use super::{config_map, documents, load, stream};
use crate::Limits;
use crate::testing::{Loaded, compile, create};

fn limit(name: &str, most: i64) -> Value {
    json!({"apiVersion": "example.com/v1", "kind": "Limit", "metadata": {"name": name}, "most": most})
}

/// A policy whose message and audit annotation show each Limit that it is given.
fn showing_limits(reference: Value) -> String {
    let shown = "string(params.most)";
    let policy = json!({
        "paramKind": {"apiVersion": "example.com/v1", "kind": "Limit"},
        "validations": [{"expression": "false", "messageExpression": shown}],
        "auditAnnotations": [{"key": "most", "valueExpression": shown}],
    });
    documents(policy, json!({"paramRef": reference}))
}

#[test]
fn params_stand_beside_the_policies_or_in_the_context_which_wins() {
    let policies = showing_limits(json!({"selector": {}, "parameterNotFoundAction": "Deny"}))
        + &stream(&[limit("a", 1), limit("b", 2)]);
    assert!(compile(&policies, "", &Limits::default()).1.is_empty());
    let loaded = Loaded::with(&policies, &stream(&[limit("b", 3)]), &Limits::default());
    let decision = loaded.validate(&create(&config_map()));
    let title = "ValidatingAdmissionPolicy 'p' with binding 'b' denied request";
    assert_eq!(decision.message, format!("{title}: 1; {title}: 3"));
    assert_eq!(decision.audit_annotations["p_most"], "1, 3");
}

#[test]
fn a_param_without_a_namespace_is_in_default() {
    let policy = json!({"paramKind": {"apiVersion": "v1", "kind": "ConfigMap"}, "validations": [{"expression": "true"}]});
    let binding = json!({"paramRef": {"name": "a", "parameterNotFoundAction": "Deny"}});
    let param = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}});
    let loaded = Loaded::new(&(documents(policy, binding) + &stream(&[param])));
    let mut object = config_map();
    assert!(
        loaded.validate(&create(&object)).message.contains("give the ConfigMap with --context")
    );
    object["metadata"]["namespace"] = "default".into();
    assert!(loaded.validate(&create(&object)).allowed);
}

#[test]
fn actions_decide_where_a_violation_goes() {
    for (actions, expected) in [
        (json!(["Deny"]), (false, false, false)),
        (json!(["Deny", "Audit"]), (false, false, true)),
        (json!(["Warn"]), (true, true, false)),
        (json!(["Warn", "Audit"]), (true, true, true)),
        (json!(["Audit"]), (true, false, true)),
    ] {
        let loaded = load(json!({}), json!({"validationActions": actions}));
        let decision = loaded.validate(&create(&config_map()));
        let audited = decision.audit_annotations.contains_key(AUDIT_VIOLATIONS);
        assert_eq!(
            (decision.allowed, !decision.warnings.is_empty(), audited),
            expected,
            "{actions}"
        );
    }
}

#[test]
fn audit_annotations_fit_what_a_webhook_may_send() {
    let annotation = |key: &str, value| json!({"key": key, "valueExpression": value});
    let annotations = [
        annotation("null", "null"),
        annotation("blank", "' '"),
        annotation(&"k".repeat(62), "string(object.data.a)"),
        annotation(&"k".repeat(63), "'other'"),
    ];
    let mut object = config_map();
    object["data"]["a"] = "€".repeat(4000).into();
    let loaded = load(json!({"validations": null, "auditAnnotations": annotations}), json!({}));
    let published = loaded.validate(&create(&object)).audit_annotations;
    let mut lengths: Vec<_> =
        published.iter().map(|(key, value)| (key.len(), value.len())).collect();
    lengths.sort_unstable();
    assert_eq!(lengths, [(63, 5), (63, 10239)]);
}

#[test]
fn an_ignored_error_is_still_a_warning() {
    let validations = json!([{"expression": "object.data.b == ''"}, {"expression": "false"}]);
    let loaded = load(json!({"failurePolicy": "Ignore", "validations": validations}), json!({}));
    let decision = loaded.validate(&create(&config_map()));
    assert!(decision.message.ends_with("denied request: failed expression: false"));
    assert!(!decision.message.contains("no such key"));
    assert!(decision.warnings[0].contains("no such key: b"));
}

#[test]
fn expressions_share_a_budget() {
    let decide = |count| {
        let costly =
            json!({"expression": format!("{:?}.all(a, a + size(object.data) > 0)", [1; 100])});
        let policies = documents(json!({"validations": vec![costly; count]}), json!({}));
        Loaded::with(&policies, "", &Limits { cel_cost: 2000, ..Limits::default() })
            .validate(&create(&config_map()))
    };
    assert!(decide(2).allowed);
    let decision = decide(200);
    assert_eq!(decision.code, 422);
    assert!(decision.message.ends_with("no further validation rules will be run"), "{decision:?}");
}
