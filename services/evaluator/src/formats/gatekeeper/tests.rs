use std::time::Duration;

use postern_core::{Decision, Phase};
use serde_json::{Value, json};

use crate::Limits;
use crate::testing::{Loaded, compile, create, review};

const ALWAYS: &str = r#"violation[{"msg": "no"}] { true }"#;
const NAMESPACES: &str =
    "{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {tier: gold}}}";

/// A template with these changes to its target and this schema, and one constraint.
fn policies(changes: Value, schema: Value, spec: Value) -> String {
    let mut target = json!({"target": "admission.k8s.gatekeeper.sh"});
    json_patch::merge(&mut target, &changes);
    let crd =
        json!({"spec": {"names": {"kind": "Rule"}, "validation": {"openAPIV3Schema": schema}}});
    let template = json!({
        "apiVersion": "templates.gatekeeper.sh/v1", "kind": "ConstraintTemplate",
        "metadata": {"name": "rule", "managedFields": []}, "status": {"created": true},
        "spec": {"crd": crd, "targets": [target]},
    });
    let constraint = json!({"apiVersion": "constraints.gatekeeper.sh/v1beta1", "kind": "Rule", "metadata": {"name": "one"}, "spec": spec});
    format!("---\n{template}\n---\n{constraint}\n")
}

fn rego(rules: &str) -> Value {
    json!({"rego": format!("package p\n{rules}")})
}

fn load(target: Value, spec: Value) -> Loaded {
    Loaded::with(&policies(target, Value::Null, spec), NAMESPACES, &Limits::default())
}

fn pod(metadata: Value) -> Value {
    let mut pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": "shop"}});
    json_patch::merge(&mut pod["metadata"], &metadata);
    pod
}

fn text(decision: &Decision) -> String {
    format!("{:?}", decision.message)
}

#[test]
fn each_field_of_match_selects_as_in_gatekeeper() {
    let plain = create(&pod(json!({})));
    let generated = create(&pod(json!({"name": null, "generateName": "web-"})));
    let unlabelled = review(
        &pod(json!({})),
        json!({"operation": "UPDATE", "oldObject": pod(json!({"labels": {"a": "b"}}))}),
    );
    let node = create(&json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n"}}));
    let namespace =
        create(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "lab"}}));
    let part = |name| {
        review(
            &pod(json!({})),
            json!({"operation": "UPDATE", "subResource": name, "oldObject": pod(json!({}))}),
        )
    };
    let (debugged, status) = (part("ephemeralcontainers"), part("status"));
    let pods = json!([{"apiGroups": [""], "kinds": ["Pod"]}]);
    let gold = json!({"matchLabels": {"tier": "gold"}});
    for (matching, request, matches) in [
        (json!({"kinds": pods}), &plain, true),
        (json!({"kinds": pods}), &node, false),
        (json!({"kinds": pods}), &debugged, true),
        (json!({"kinds": pods}), &status, false),
        (json!({"kinds": [{"apiGroups": ["apps"]}]}), &plain, false),
        (json!({"scope": "Cluster"}), &plain, false),
        (json!({"scope": "Namespaced"}), &namespace, false),
        (json!({"kinds": pods, "namespaces": ["x", "*ho*"]}), &plain, true),
        (json!({"kinds": pods, "namespaces": ["ho*"]}), &plain, false),
        (json!({"namespaces": ["shop"]}), &node, true),
        (json!({"namespaces": ["shop"]}), &namespace, false),
        (json!({"excludedNamespaces": ["*op"]}), &plain, false),
        (json!({"excludedNamespaces": ["*"]}), &node, true),
        (json!({"name": "web*"}), &generated, true),
        (json!({"name": "web-"}), &generated, false),
        (json!({"labelSelector": {"matchLabels": {"a": "b"}}}), &plain, false),
        (json!({"labelSelector": {"matchLabels": {"a": "b"}}}), &unlabelled, true),
        (json!({"namespaceSelector": gold}), &plain, true),
        (json!({"namespaceSelector": gold}), &node, true),
        (json!({"namespaceSelector": gold}), &namespace, false),
        (json!({"source": "Generated"}), &plain, false),
    ] {
        let decision = load(rego(ALWAYS), json!({"match": matching})).validate(request);
        assert_eq!(text(&decision).contains("[one] no"), matches, "{matching} on {request}");
    }
    let unknown = create(&pod(json!({"namespace": "other"})));
    let decision =
        load(rego(ALWAYS), json!({"match": {"namespaceSelector": gold}})).validate(&unknown);
    assert!(!decision.allowed && text(&decision).contains("`other` is not known"));
}

#[test]
fn a_delete_comes_only_when_asked_for_and_has_the_old_object_as_its_object() {
    let delete = review(
        &pod(json!({})),
        json!({"operation": "DELETE", "object": null, "oldObject": pod(json!({}))}),
    );
    let mut target = rego(
        r#"violation[{"msg": concat(" ", [r.object.metadata.name, r.namespaceObject.metadata.labels.tier])}] { r := input.review }"#,
    );
    assert!(load(target.clone(), json!({})).validate(&delete).allowed);
    target["operations"] = json!(["DELETE"]);
    let loaded = load(target, json!({}));
    assert!(text(&loaded.validate(&delete)).contains("[one] web gold"));
    assert!(loaded.validate(&create(&pod(json!({})))).allowed);
}

#[test]
fn a_policy_gets_the_operations_that_it_was_written_for() {
    let delete = review(
        &pod(json!({})),
        json!({"operation": "DELETE", "object": null, "oldObject": pod(json!({}))}),
    );
    let cel = |expression| json!({"code": [{"engine": "K8sNativeValidation", "source": {"validations": [{"expression": expression}]}}]});
    let mut protects = rego(r#"violation[{"msg": "no"}] { input.review.operation == "DELETE" }"#);
    assert!(!load(protects.clone(), json!({})).validate(&delete).allowed);
    assert!(!load(cel("request.operation != 'DELETE'"), json!({})).validate(&delete).allowed);
    assert!(load(cel("false"), json!({})).validate(&delete).allowed);
    let of_http = rego(r#"violation[{"msg": "no"}] { input.review.name != "DELETE" }"#);
    assert!(load(of_http, json!({})).validate(&delete).allowed);
    let listed = r#"violation[{"msg": "no"}] { input.review.operation == input.parameters.on[_] }"#;
    let on_delete = policies(rego(listed), Value::Null, json!({"parameters": {"on": ["DELETE"]}}));
    assert!(!Loaded::new(&on_delete).validate(&delete).allowed);
    protects["operations"] = json!(["CREATE"]);
    assert!(load(protects, json!({})).validate(&delete).allowed);

    let exec = review(
        &pod(json!({})),
        json!({"operation": "CONNECT", "subResource": "exec", "kind": {"kind": "PodExecOptions"}}),
    );
    let of_kind = |kind| json!({"match": {"kinds": [{"apiGroups": [""], "kinds": [kind]}]}});
    assert!(text(&load(rego(ALWAYS), of_kind("PodExecOptions")).validate(&exec)).contains("[one]"));
    assert!(load(rego(ALWAYS), of_kind("*")).validate(&exec).allowed);
}

#[test]
fn parameters_without_a_schema_are_passed_on_with_a_warning() {
    let target = rego(r#"violation[{"msg": input.parameters.text}] { true }"#);
    let policies = policies(target, Value::Null, json!({"parameters": {"text": "given"}}));
    let (_, problems) = compile(&policies, "", &Limits::default());
    assert!(!problems.has_errors() && problems.to_string().contains("has no schema"), "{problems}");
    let decision = Loaded::new(&policies).validate(&create(&pod(json!({}))));
    assert!(text(&decision).contains("[one] given"), "{decision:?}");
}

#[test]
fn enforcement_actions_deny_warn_or_only_record() {
    let scoped = |point| {
        json!({"enforcementAction": "scoped", "scopedEnforcementActions": [
            {"action": "deny", "enforcementPoints": [{"name": "audit.gatekeeper.sh"}]},
            {"action": "warn", "enforcementPoints": [{"name": point}]},
        ]})
    };
    for (spec, expected) in [
        (json!({}), (false, 0, 0)),
        (json!({"enforcementAction": "warn"}), (true, 1, 0)),
        (json!({"enforcementAction": "dryrun"}), (true, 0, 1)),
        (scoped("validation.gatekeeper.sh"), (true, 1, 0)),
        (scoped("gator.gatekeeper.sh"), (true, 0, 0)),
    ] {
        let it = load(rego(ALWAYS), spec.clone()).validate(&create(&pod(json!({}))));
        assert_eq!((it.allowed, it.warnings.len(), it.audit_annotations.len()), expected, "{spec}");
    }
}

#[test]
fn cel_is_preferred_and_sees_defaulted_parameters() {
    let mut target = rego(ALWAYS);
    target["code"] = json!([{"engine": "K8sNativeValidation", "source": {"validations": [{
        "expression": "variables.anyObject.metadata.name != variables.params.name",
        "messageExpression": "'not ' + variables.params.name",
    }]}}]);
    let schema =
        json!({"type": "object", "properties": {"name": {"type": "string", "default": "web"}}});
    let loaded = Loaded::new(&policies(target, schema, json!({"parameters": {}})));
    let decision = loaded.validate(&create(&pod(json!({}))));
    assert!(text(&decision).contains("[one] not web"), "{decision:?}");
    assert!(loaded.validate(&create(&pod(json!({"name": "api"})))).allowed);
}

#[test]
fn faults_are_load_errors() {
    let schema =
        json!({"type": "object", "properties": {"limit": {"type": "integer", "minimum": 1}}});
    let with = |spec| policies(rego(ALWAYS), schema.clone(), spec);
    let in_rego = "apiVersion: templates.gatekeeper.sh/v1beta1\nkind: ConstraintTemplate\nmetadata: {name: a}\nspec:\n  crd: {spec: {names: {kind: A}}}\n  targets:\n  - target: admission.k8s.gatekeeper.sh\n    rego: |\n      package a\n      violation[1] {\n        http.send({})\n      }\n";
    for (policies, expected) in [
        (with(json!({"parameters": {"limit": 0}})), "`minimum: 1`"),
        (with(json!({"parameters": {"limits": 1}})), "did you mean `limit`"),
        (with(json!({"match": {"namespace": ["a"]}})), "`namespace`"),
        (with(json!({"match": {"name": "a*b"}})), "only at the start"),
        (with(json!({"enforcementAction": "block"})), "block"),
        (
            with(json!({})).replace(r#""kind":"Rule","meta"#, r#""kind":"Rules","meta"#),
            "no ConstraintTemplate defines",
        ),
        (in_rego.into(), "policies.yaml:11"),
    ] {
        let (_, problems) = compile(&policies, "", &Limits::default());
        assert!(
            problems.has_errors() && problems.to_string().contains(expected),
            "{expected}: {problems}"
        );
    }
}

#[test]
fn a_runaway_fails_at_its_budget_or_at_the_deadline() {
    let spins =
        r#"violation[{"msg": "x"}] { n := numbers.range(1, 999); n[_]; n[_]; n[_]; n[_] < 0 }"#;
    let (policies, request) =
        (policies(rego(spins), Value::Null, json!({})), create(&pod(json!({}))));
    for (rego_steps, time, expected) in
        [(10_000, 60_000, "--max-rego-steps"), (u64::MAX, 400, "timed out")]
    {
        let loaded = Loaded::with(&policies, "", &Limits { rego_steps, ..Limits::default() });
        let decision = loaded.admit(Phase::Validate, &request, Duration::from_millis(time));
        assert!(!decision.allowed && text(&decision).contains(expected), "{decision:?}");
    }
}

const OTHER_RULE: &str =
    "{apiVersion: postern.dev/v1, kind: Capability, metadata: {name: own}, spec: {rules: [
    {name: r, when: {kind: Pod, name: own}, validate: {expression: 'false'}}]}}";

fn beside(rules: &str, documents: &[String], context: &str) -> Loaded {
    let pods = json!({"match": {"kinds": [{"kinds": ["Pod"]}]}});
    let all = policies(rego(rules), Value::Null, pods) + "---\n" + OTHER_RULE;
    Loaded::with(
        &documents.iter().fold(all, |all, it| all + "\n---\n" + it),
        context,
        &Limits::default(),
    )
}

fn config(namespace: &str, process: &str) -> String {
    let spec = json!({"match": [{"excludedNamespaces": [namespace], "processes": [process]}]});
    json!({"apiVersion": "config.gatekeeper.sh/v1alpha1", "kind": "Config", "metadata": {"name": "config"}, "spec": spec}).to_string()
}

fn scan(object: &Value) -> Value {
    review(object, json!({"uid": "scan-1", "userInfo": {"username": postern_core::SCAN_USER}}))
}

#[test]
fn a_scan_follows_the_action_of_the_audit_and_admission_that_of_the_webhook() {
    let at = |action, point| json!({"action": action, "enforcementPoints": [{"name": point}]});
    let (audit, webhook) = ("audit.gatekeeper.sh", "validation.gatekeeper.sh");
    for (actions, expected) in [
        (json!([at("deny", audit)]), [None, Some("enforce")]),
        (json!([at("deny", webhook)]), [Some("enforce"), None]),
        (json!([at("warn", "*")]), [Some("warn"); 2]),
        (json!([at("warn", audit), at("deny", webhook)]), [Some("enforce"), Some("warn")]),
    ] {
        let spec = json!({"enforcementAction": "scoped", "scopedEnforcementActions": actions});
        let (loaded, web) = (load(rego(ALWAYS), spec), pod(json!({})));
        let modes = [create(&web), scan(&web)].map(|request| {
            let mut findings = loaded.validate(&request).findings.into_iter();
            findings.find(|it| it.outcome.verdict.as_str() == "denied").map(|it| it.mode.as_str())
        });
        assert_eq!(modes, expected, "{actions}");
    }
}

#[test]
fn a_scan_has_an_object_and_its_names_but_no_user_and_no_operation() {
    let mut in_cel = rego(ALWAYS);
    let validations = json!([{"expression": "!has(request.userInfo.username)"}]);
    in_cel["code"] =
        json!([{"engine": "K8sNativeValidation", "source": {"validations": validations}}]);
    let when = |body: &str| rego(&format!(r#"violation[{{"msg": "no"}}] {{ {body} }}"#));
    for (target, is_allowed_in_a_scan) in [
        (when(r#"input.review.userInfo.username != "root""#), true),
        (when(r#"input.review.operation == "CREATE""#), true),
        (when("input.review.namespace == input.review.object.metadata.namespace"), false),
        (in_cel, true),
    ] {
        let (loaded, web) = (load(target.clone(), json!({})), pod(json!({})));
        let sent = review(&web, json!({"userInfo": {"username": "alice"}}));
        let allowed = [sent, scan(&web)].map(|request| loaded.validate(&request).allowed);
        assert_eq!(allowed, [false, is_allowed_in_a_scan], "{target}");
    }
}

#[test]
fn a_config_spares_a_namespace_from_constraints_in_the_processes_that_it_names() {
    let (web, own) = (pod(json!({})), pod(json!({"name": "own"})));
    let posing = review(&web, json!({"userInfo": {"username": postern_core::SCAN_USER}}));
    let requests = [create(&web), posing, scan(&web), create(&own)];
    for (namespace, process, expected) in [
        ("sh*", "webhook", [true, true, false, false]),
        ("*op", "audit", [false, false, true, false]),
        ("shop", "*", [true, true, true, false]),
        ("shop", "sync", [false; 4]),
        ("sho", "*", [false; 4]),
    ] {
        let loaded = beside(ALWAYS, &[config(namespace, process)], "");
        let allowed = requests.each_ref().map(|request| loaded.validate(request).allowed);
        assert_eq!(allowed, expected, "{namespace} {process}");
    }
}

#[test]
fn a_config_keeps_a_namespace_and_its_objects_out_of_the_inventory() {
    let rules = r#"violation[{"msg": "no"}] { data.inventory.namespace.shop }
        violation[{"msg": "no"}] { data.inventory.cluster.v1.Namespace.shop }"#;
    let context = format!("---\n{NAMESPACES}\n---\n{}", pod(json!({})));
    let allowed = ["sync", "audit"].map(|process| {
        beside(rules, &[config("shop", process)], &context)
            .validate(&create(&pod(json!({}))))
            .allowed
    });
    assert_eq!(allowed, [true, false]);
}

#[test]
fn an_inventory_without_objects_is_an_empty_object() {
    let rules = r#"violation[{"msg": "no"}] { data.inventory == {} }"#;
    let allowed = ["", NAMESPACES]
        .map(|context| beside(rules, &[], context).validate(&create(&pod(json!({})))).allowed);
    assert_eq!(allowed, [false, true]);
}

#[test]
fn the_ignore_label_spares_constraints_at_admission_and_only_exempt_namespaces_may_have_it() {
    let labelled = |name: &str| {
        let labels = json!({"admission.gatekeeper.sh/ignore": ""});
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}})
    };
    let with = |spec: Value| {
        let module = json!({"apiVersion": "postern.dev/v1", "kind": "Module", "metadata": {"name": "m"}, "spec": spec});
        beside(ALWAYS, &[module.to_string()], &labelled("shop").to_string())
    };
    let (web, exempt) = (pod(json!({})), json!({"exemptNamespaces": ["infra-*"]}));
    let loaded = with(json!({"gatekeeper": exempt}));
    let allows = |request: Value| loaded.validate(&request).allowed;
    assert!(allows(create(&web)) && !allows(scan(&web)));
    assert!(!allows(create(&pod(json!({"name": "own"})))));
    assert!(!allows(create(&pod(json!({"namespace": "infra-unknown"})))));

    let own = labelled("gatekeeper-system");
    assert!(allows(create(&labelled("infra-a"))) && !allows(create(&own)));
    assert!(allows(review(&own, json!({"operation": "UPDATE", "oldObject": own}))));
    let update = json!({"operation": "UPDATE", "oldObject": labelled("shop")});
    for request in [create(&labelled("shop")), review(&labelled("shop"), update.clone())] {
        assert!(text(&loaded.validate(&request)).contains("Only exempt namespace can have"));
    }
    let plain = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}});
    for door in ["status", "finalize"] {
        let from =
            |old: &Value| json!({"operation": "UPDATE", "subResource": door, "oldObject": old});
        assert!(!allows(review(&labelled("shop"), from(&plain))));
        assert!(allows(review(&labelled("shop"), from(&labelled("shop")))));
    }
    assert!(allows(review(&plain, update)));

    // These webhooks fail open, so the label may have been set while nothing guarded it.
    assert!(!with(json!({"onError": "ignore"})).validate(&create(&web)).allowed);
    let listed = json!({"onError": "ignore", "gatekeeper": {"exemptNamespaces": ["shop"]}});
    assert!(with(listed).validate(&create(&web)).allowed);
}
