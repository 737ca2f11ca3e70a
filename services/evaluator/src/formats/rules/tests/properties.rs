use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::Limits;
use crate::testing::{Loaded, compile, create, review};

fn capability_of(rules: Vec<Value>) -> String {
    json!({"apiVersion": "postern.dev/v1", "kind": "Capability", "metadata": {"name": "app"}, "spec": {"rules": rules}}).to_string()
}

/// Some of these members, each with one of its values.
fn some_of(
    members: Vec<(&'static str, BoxedStrategy<Value>)>,
    chance: f64,
) -> impl Strategy<Value = Value> {
    let members: Vec<_> = members
        .into_iter()
        .map(|(key, value)| prop::option::weighted(chance, (Just(key), value)))
        .collect();
    members.prop_map(|members| members.into_iter().flatten().collect())
}

fn one_of(values: Value) -> BoxedStrategy<Value> {
    select(values.as_array().unwrap().clone()).boxed()
}

/// Items with distinct names, in any order.
fn named(item: impl Strategy<Value = Value> + 'static) -> BoxedStrategy<Value> {
    let names = subsequence(vec!["a", "b", "c"], 0..=3).prop_shuffle();
    let name = |(name, mut item): (&str, Value)| {
        item["name"] = name.into();
        item
    };
    (names, prop::collection::vec(item, 3))
        .prop_map(move |(names, items)| names.into_iter().zip(items).map(name).collect())
        .boxed()
}

fn any_pod_fields() -> impl Strategy<Value = Value> {
    let env = named(some_of(vec![("value", one_of(json!(["1", "2"])))], 0.7));
    let ports = one_of(
        json!([[{"containerPort": 80}], [{"containerPort": 80, "protocol": "UDP"}, {"containerPort": 81}]]),
    );
    let container = some_of(
        vec![("env", env), ("ports", ports), ("args", one_of(json!([[], ["x"], ["y", "x"]])))],
        0.6,
    );
    let spec = some_of(
        vec![("containers", named(container)), ("hostPID", one_of(json!([true, false])))],
        0.8,
    );
    let labels = one_of(json!([{}, {"a": "1"}, {"a": "2", "b/c": "3"}]));
    let metadata =
        some_of(vec![("labels", labels), ("finalizers", one_of(json!([["f"], ["g", "f"]])))], 0.6);
    some_of(vec![("metadata", metadata.boxed()), ("spec", spec.boxed())], 0.9)
}

fn any_when() -> impl Strategy<Value = Value> {
    let filters = some_of(
        vec![
            ("events", one_of(json!([["create"], ["update"], ["delete", "update"]]))),
            ("subresources", one_of(json!([["status"], ["scale"], ["", "status"]]))),
            ("name", one_of(json!([["a"], ["a", "b"]]))),
            ("nameRegex", one_of(json!([["^a"], ["b$"]]))),
            ("namespaces", one_of(json!([["a"], ["a", "b"]]))),
            ("namespaceRegex", one_of(json!([["^a"], ["b$"]]))),
            ("labels", one_of(json!([{"k": ""}, {"k": "v"}]))),
            ("annotations", one_of(json!([{"k": ""}, {"k": "v"}]))),
        ],
        0.18,
    );
    let kinds = one_of(json!([
        ["Pod"],
        ["workloads"],
        ["Namespace", "apps/v1/Deployment"],
        ["Node", "v1/Pod"],
        ["*"]
    ]));
    (kinds, filters).prop_map(|(kind, mut when)| {
        when["kind"] = kind;
        when
    })
}

fn any_request() -> impl Strategy<Value = Value> {
    let entries = || one_of(json!([{}, {"k": "v"}, {"k": "w"}]));
    let identity = || one_of(json!(["a", "b", "ab"]));
    let metadata = some_of(
        vec![
            ("name", identity()),
            ("namespace", identity()),
            ("labels", entries()),
            ("annotations", entries()),
        ],
        0.85,
    );
    let kind =
        select(vec![("v1", "Pod"), ("apps/v1", "Deployment"), ("v1", "Namespace"), ("v1", "Node")]);
    let call = select(vec![
        ("CREATE", ""),
        ("UPDATE", ""),
        ("DELETE", ""),
        ("UPDATE", "status"),
        ("UPDATE", "resize"),
    ]);
    (kind, metadata, call).prop_map(
        |((api_version, kind), mut metadata, (operation, subresource))| {
            if matches!(kind, "Namespace" | "Node") {
                metadata.as_object_mut().unwrap().remove("namespace");
            }
            let object = json!({"apiVersion": api_version, "kind": kind, "metadata": metadata});
            let mut review =
                review(&object, json!({"operation": operation, "subResource": subresource}));
            if operation == "DELETE" {
                review["request"]["oldObject"] = review["request"]["object"].take();
                review["request"]["name"].take();
            }
            review
        },
    )
}

/// What the manual says of `when`, written without the matcher, its targets or its index.
fn is_for(when: &Value, review: &Value) -> bool {
    let request = &review["request"];
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let list = |field: &str| {
        when[field].as_array().map(|list| list.iter().filter_map(text).collect::<Vec<_>>())
    };
    let (kind, event) = (
        text(&request["kind"]["kind"]).unwrap(),
        text(&request["operation"]).unwrap().to_lowercase(),
    );
    let metadata = &request[if event == "delete" { "oldObject" } else { "object" }]["metadata"];
    let name = text(&metadata["name"]);
    let namespace = if kind == "Namespace" { name.clone() } else { text(&metadata["namespace"]) };

    let names_kind = |entry: &String| {
        entry.rsplit('/').next() == Some(&kind)
            || entry == "workloads" && matches!(&*kind, "Pod" | "Deployment")
    };
    let named = list("kind").unwrap().iter().any(names_kind) || when["kind"][0] == "*";
    let subresources = list("subresources").unwrap_or(vec![String::new()]);
    let subresource = text(&request["subResource"]).unwrap();
    let side_door =
        named && kind == "Pod" && subresource == "resize" && subresources.contains(&String::new());
    let listed = |field, value: &Option<String>| {
        list(field).is_none_or(|list| value.as_ref().is_some_and(|it| list.contains(it)))
    };
    let matched = |field, value: &Option<String>| {
        let fits = |pattern: &str, value: &str| {
            if pattern == "^a" { value.starts_with('a') } else { value.ends_with('b') }
        };
        list(field).is_none_or(|list| value.as_ref().is_some_and(|it| fits(&list[0], it)))
    };
    let has = |field: &str| {
        when[field].is_null()
            || metadata[field]["k"] == when[field]["k"]
            || when[field]["k"] == "" && metadata[field]["k"].is_string()
    };

    named
        && (subresources.contains(&subresource) || side_door)
        && list("events").map_or(event != "delete", |events| events.contains(&event))
        && listed("name", &name)
        && matched("nameRegex", &name)
        && listed("namespaces", &namespace)
        && matched("namespaceRegex", &namespace)
        && has("labels")
        && has("annotations")
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn merge_and_defaults_are_idempotent(
        mut pod in any_pod_fields(),
        step in select(vec!["merge", "defaults"]),
        fields in any_pod_fields(),
    ) {
        (pod["apiVersion"], pod["kind"]) = ("v1".into(), "Pod".into());
        let loaded = Loaded::new(&capability_of(vec![json!({"name": "r", "when": {"kind": "Pod"}, "mutate": {step: fields}})]));
        let (first, once) = loaded.mutate(&create(&pod));
        prop_assert!(first.allowed, "{}", first.message);

        let (kinds, mut whole) = (postern_schema::Kinds::builtin(), pod);
        let merge = if step == "merge" { postern_schema::merge } else { postern_schema::defaults };
        merge(&mut whole, &fields, kinds.shape("", "v1", "Pod")).unwrap();
        prop_assert_eq!(&once, &whole);
        prop_assert_eq!(loaded.mutate(&create(&once)).0.patch, None);
    }

    #[test]
    fn the_callers_filter_selects_just_the_bindings_that_match(
        whens in prop::collection::vec(any_when(), 1..8),
        reviews in prop::collection::vec(any_request(), 16),
    ) {
        let rule = |index: usize, when: &Value| json!({"name": format!("r{index}"), "when": when, "validate": {"expression": "true"}});
        let loads = |rule: &Value| !compile(&capability_of(vec![rule.clone()]), "", &Limits::default()).1.has_errors();
        let rules: Vec<_> = whens.iter().enumerate().map(|(index, when)| rule(index, when)).filter(loads).collect();
        let loaded = Loaded::new(&capability_of(rules.clone()));
        for review in &reviews {
            let expected = rules.iter().filter(|rule| is_for(&rule["when"], review));
            let expected: Vec<_> = expected.map(|rule| format!("app/{}", rule["name"].as_str().unwrap())).collect();
            let ran: Vec<_> = loaded.validate(review).findings.iter().map(|finding| finding.binding.to_string()).collect();
            prop_assert_eq!(ran, expected, "{}", review);
        }
    }
}
