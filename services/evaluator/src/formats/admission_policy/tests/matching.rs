use postern_core::{Filter, Operation};
use serde_json::{Value, json};

use super::{config_map, constraints, documents, load};
use crate::Limits;
use crate::testing::{compile, create, review};

fn namespace_selector(selector: Value) -> Value {
    json!({"matchResources": {"namespaceSelector": selector}})
}

#[test]
fn an_unknown_namespace_fails_the_binding_unless_its_name_decides() {
    let not_named = |name| json!([{"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": [name]}]);
    let decide =
        |selector| load(json!({}), namespace_selector(selector)).validate(&create(&config_map()));

    assert!(
        decide(json!({"matchExpressions": not_named("other")}))
            .message
            .contains("failed expression")
    );
    assert!(
        decide(json!({"matchExpressions": not_named("shop"), "matchLabels": {"a": "b"}})).allowed
    );
    let undecided =
        decide(json!({"matchExpressions": not_named("other"), "matchLabels": {"a": "b"}}));
    assert!(!undecided.allowed);
    assert!(undecided.message.contains("`shop` is not known; give it with --context"));
}

#[test]
fn another_version_is_judged_with_a_warning() {
    let mut policy = constraints("example.com", "widgets");
    policy["matchConstraints"]["resourceRules"][0]["apiVersions"] = json!(["v2"]);
    let widget =
        json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}});
    let decision = load(policy, json!({})).validate(&create(&widget));
    assert!(!decision.allowed);
    assert!(decision.warnings[0].contains("read this v1 object unconverted"));
}

#[test]
fn exact_goes_by_what_the_client_sent() {
    let exact = load(json!({"matchConstraints": {"matchPolicy": "Exact"}}), json!({}));
    let sent_as = |version| {
        let resource = json!({"group": "", "version": version, "resource": "configmaps"});
        review(&config_map(), json!({"requestResource": resource}))
    };
    assert!(!exact.validate(&sent_as("v1")).allowed);
    assert!(exact.validate(&sent_as("v2")).allowed);
}

#[test]
fn subresources_match_as_in_the_api_server() {
    let options = json!({"apiVersion": "v1", "kind": "PodExecOptions"});
    let exec =
        json!({"operation": "CONNECT", "resource": {"resource": "pods"}, "subResource": "exec"});
    let allows = |resource, binding| {
        load(constraints("", resource), binding).validate(&review(&options, exec.clone())).allowed
    };
    for (resource, allowed) in [
        ("pods", true),
        ("*", true),
        ("pods/log", true),
        ("pods/*", false),
        ("*/exec", false),
        ("*/*", false),
    ] {
        assert_eq!(allows(resource, json!({})), allowed, "{resource}");
    }
    let unlabelled = json!({"matchExpressions": [{"key": "a", "operator": "DoesNotExist"}]});
    assert!(allows("pods/exec", json!({"matchResources": {"objectSelector": unlabelled}})));
}

#[test]
fn questions_about_access_are_exempt() {
    let question = json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview"});
    assert!(load(constraints("*", "*"), json!({})).validate(&create(&question)).allowed);
}

#[test]
fn the_filter_is_narrowed_only_where_that_is_safe() {
    let filter = |resource: &str, operations: Value| -> Filter {
        let rule = json!({
            "apiGroups": [""], "apiVersions": ["v1"], "resources": [resource],
            "operations": operations, "resourceNames": ["a"],
        });
        let resources = json!({
            "resourceRules": [rule],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "shop"}},
            "objectSelector": {"matchLabels": {"a": "b"}},
        });
        let text = documents(constraints("*", "*/*"), json!({"matchResources": resources}));
        let (policies, _) = compile(&text, "", &Limits::default());
        policies.description().capabilities[0].bindings[0].filter.clone()
    };
    let narrow = filter("pods", json!(["CREATE"]));
    let [target] = &narrow.targets[..] else { panic!("{narrow:?}") };
    assert_eq!((&*target.group, &*target.resource, &*target.subresource), ("", "pods", ""));
    assert_eq!(target.operations, [Operation::Create]);
    assert_eq!((narrow.names, narrow.namespaces), (vec!["a".into()], vec!["shop".into()]));
    assert_eq!(narrow.labels.len(), 1);

    let wide = filter("nodes", json!(["UPDATE"]));
    assert!(wide.namespaces.is_empty() && wide.labels.is_empty());
}
