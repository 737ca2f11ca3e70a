use postern_core::Mode;
use serde_json::json;

use super::{applying, config_map, documents, stream};
use crate::Limits;
use crate::testing::{Loaded, compile, create};

/// Whether the policies load, and what is said of them.
fn report(policies: &str) -> (bool, String) {
    let (_, problems) = compile(policies, "", &Limits::default());
    (!problems.has_errors(), problems.to_string())
}

#[test]
fn what_does_nothing_says_so() {
    let (loads, text) = report(&documents(json!({}), json!({"policyName": "q"})));
    assert!(loads && text.contains("`p` has no binding, so it does nothing"), "{text}");
    assert!(text.contains("there is no ValidatingAdmissionPolicy `q`"), "{text}");

    let elsewhere = &super::constraints("apps", "deployments")["matchConstraints"];
    let (loads, text) = report(&documents(json!({}), json!({"matchResources": elsewhere})));
    assert!(loads && text.contains("no request can match both"), "{text}");
}

#[test]
fn an_error_names_its_line() {
    let policy =
        json!({"validations": [{"expression": "authorizer.path('/').check('get').allowed()"}]});
    let (loads, text) = report(&documents(policy, json!({"validationAction": []})));
    assert!(!loads && text.contains("it needs a cluster"), "{text}");
    assert!(text.contains("policies.yaml:2") && text.contains("policies.yaml:4"), "{text}");
    assert!(text.contains("did you mean `validationActions`"), "{text}");
}

#[test]
fn a_name_is_taken_once_in_each_kind() {
    let (loads, text) = report(&documents(json!({}), json!({})).repeat(2));
    assert!(!loads && text.contains("second ValidatingAdmissionPolicy named `p`"), "{text}");
    assert!(text.contains("second ValidatingAdmissionPolicyBinding named `b`"), "{text}");
}

#[test]
fn namesakes_both_run_and_one_exception_covers_both() {
    let exception = json!({
        "apiVersion": "postern.dev/v1", "kind": "Exception", "metadata": {"name": "e"},
        "spec": {"rules": ["p/b"], "when": {"kind": "ConfigMap", "namespaces": ["old"]}, "reason": "old"},
    });
    let mutating = documents(applying("Object{data: {'b': '2'}}"), json!({}));
    let loaded =
        Loaded::new(&(documents(json!({}), json!({})) + &mutating + &stream(&[exception])));
    let mut object = config_map();
    assert!(!loaded.validate(&create(&object)).allowed);
    assert_eq!(loaded.mutate(&create(&object)).1["data"]["b"], "2");

    object["metadata"]["namespace"] = "old".into();
    assert!(loaded.validate(&create(&object)).allowed);
    assert_eq!(loaded.mutate(&create(&object)).1, object);
}

#[test]
fn every_version_of_the_api_loads() {
    for version in ["v1", "v1beta1", "v1alpha1"] {
        let both = documents(json!({}), json!({"validationActions": ["Audit", "Warn"]}))
            + &documents(applying("Object{}"), json!({}));
        let text = both.replace("k8s.io/v1", &format!("k8s.io/{version}"));
        let (policies, problems) = compile(&text, "", &Limits::default());
        assert!(problems.is_empty(), "{problems}");
        let bindings = &policies.description().capabilities[0].bindings;
        let modes: Vec<_> = bindings.iter().map(|it| (it.mode, it.also_audit)).collect();
        assert_eq!(modes, [(Mode::Enforce, false), (Mode::Warn, true)]);
    }
    assert!(!report(&documents(json!({}), json!({})).replace("k8s.io/v1", "k8s.io/v2")).0);
}
