use std::sync::LazyLock;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;
use crate::Kinds;

type Merger = fn(&mut Value, &Value, Shape<'_>) -> Result<(), Error>;

fn pod() -> Shape<'static> {
    static KINDS: LazyLock<Kinds> = LazyLock::new(Kinds::builtin);
    KINDS.shape("", "v1", "Pod")
}

fn result(merger: Merger, mut target: Value, patch: &Value) -> Value {
    merger(&mut target, patch, pod()).unwrap();
    target
}

fn with_container(mut container: Value) -> Value {
    container["name"] = json!("app");
    json!({"spec": {"containers": [container]}})
}

#[test]
fn merge_pairs_ports_by_number_and_protocol() {
    let target =
        json!({"ports": [{"containerPort": 53, "protocol": "UDP"}, {"containerPort": 53}]});
    let patch = json!({"ports": [
        {"containerPort": 80}, {"containerPort": 53, "protocol": "TCP", "name": "dns"}]});
    let expected = json!({"ports": [
        {"containerPort": 53, "protocol": "UDP"},
        {"containerPort": 53, "protocol": "TCP", "name": "dns"},
        {"containerPort": 80},
    ]});
    assert_eq!(
        result(merge, with_container(target), &with_container(patch)),
        with_container(expected)
    );
}

#[test]
fn merge_reaches_every_repeat_of_a_key() {
    let env = |values: &[&str]| {
        let env: Vec<_> = values.iter().map(|value| json!({"name": "A", "value": value})).collect();
        with_container(json!({"env": env}))
    };
    assert_eq!(result(merge, env(&["1", "2"]), &env(&["3"])), env(&["3", "3"]));
}

#[test]
fn merge_unites_sets_and_joins_atomic_maps() {
    let object = |finalizers: Value, selector: Value, tolerations: Value| {
        json!({"metadata": {"finalizers": finalizers},
            "spec": {"nodeSelector": selector, "tolerations": tolerations}})
    };
    let target =
        object(json!(["b", "a"]), json!({"os": "linux", "old": "x"}), json!([{"key": "a"}]));
    let patch = object(json!(["a", "c"]), json!({"zone": "1", "old": null}), json!([{"key": "b"}]));
    assert_eq!(
        result(merge, target, &patch),
        object(
            json!(["b", "a", "c"]),
            json!({"os": "linux", "zone": "1"}),
            json!([{"key": "a"}, {"key": "b"}])
        )
    );
}

#[test]
fn merge_gives_the_results_that_every_sdk_gives() {
    let cases: Vec<Value> =
        serde_json::from_str(include_str!("../../../../proto/cases/merge.json")).unwrap();
    for case in cases {
        let mut kinds = Kinds::builtin();
        case.get("definition").inspect(|definition| kinds.add_crd(definition).unwrap());
        let [api_version, kind] = ["apiVersion", "kind"].map(|it| case[it].as_str().unwrap());
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let mut object = case["object"].clone();
        for _ in 0..2 {
            let merged = merge(&mut object, &case["patch"], kinds.shape(group, version, kind));
            match case["error"].as_str() {
                Some(text) => assert!(merged.unwrap_err().to_string().contains(text)),
                None => assert_eq!(object, case["result"], "{}: {merged:?}", case["name"]),
            }
        }
    }
}

#[test]
fn defaults_pair_a_custom_kinds_named_items_and_leave_a_set_alone() {
    let mut object = json!({"parts": [{"name": "a", "size": 1}], "tags": ["x"]});
    let patch = json!({"parts": [{"name": "a", "size": 2, "on": true}], "tags": ["y"]});
    defaults(&mut object, &patch, Shape::unknown_kind()).unwrap();
    assert_eq!(object, json!({"parts": [{"name": "a", "size": 1, "on": true}], "tags": ["x"]}));
    let tolerating = |key| json!({"spec": {"tolerations": [{"key": key}]}});
    assert_eq!(result(defaults, tolerating("a"), &tolerating("b")), tolerating("a"));
}

#[test]
fn removing_what_is_absent_creates_no_parents() {
    let patch = json!({"metadata": {"annotations": {"a": null}}, "spec": {"securityContext": {}}});
    assert_eq!(result(merge, json!({}), &patch), json!({"spec": {"securityContext": {}}}));
}

#[test]
fn defaults_fill_only_gaps() {
    let target = json!({"image": "mine", "tty": false, "args": [], "workingDir": null,
        "env": [{"name": "A"}, {"name": "B", "value": ""}]});
    let patch = json!({"image": null, "tty": true, "args": ["x"], "workingDir": "/", "command": ["y"],
        "env": [{"name": "C"}, {"name": "B", "value": "2"}, {"name": "A", "value": "1"}]});
    let expected = json!({"image": "mine", "tty": false, "args": [], "workingDir": "/", "command": ["y"],
        "env": [{"name": "A", "value": "1"}, {"name": "B", "value": ""}, {"name": "C"}]});
    assert_eq!(
        result(defaults, with_container(target), &with_container(patch)),
        with_container(expected)
    );
}

#[test]
fn an_item_without_its_key_is_an_error_that_changes_nothing() {
    let cases = [
        (json!({"containers": [{"image": "a"}]}), "spec.containers[0]", "name"),
        (json!({"imagePullSecrets": [{"name": "a"}, "b"]}), "spec.imagePullSecrets[1]", "name"),
        (
            json!({"containers": [{"name": "a", "ports": [{"protocol": "UDP"}]}]}),
            "spec.containers[0].ports[0]",
            "containerPort",
        ),
    ];
    for (spec, path, key) in cases {
        for merger in [merge as Merger, defaults] {
            let mut target = json!({});
            let error = merger(&mut target, &json!({"kind": "Pod", "spec": spec}), pod());
            assert_eq!(error, Err(Error::MissingMergeKey { path: path.into(), key: key.into() }));
            assert_eq!(target, json!({}));
        }
    }
}

/// Long enough that comparing each item with each would take minutes.
#[test]
fn long_lists_merge() {
    let env = |names: std::ops::Range<u32>| {
        let env: Vec<_> = names.map(|name| json!({"name": name.to_string()})).collect();
        with_container(json!({"env": env}))
    };
    assert!(result(merge, env(0..20_000), &env(10_000..30_000)) == env(0..30_000));
}

#[test]
fn numbers_and_field_order_do_not_change_an_identity() {
    let key = |value| ItemKey::of_value(&value);
    assert_eq!(key(json!({"a": 80, "b": 1})), key(json!({"b": 1, "a": 80.0})));
    assert_ne!(key(json!(9007199254740993_u64)), key(json!(9007199254740992_u64)));
    assert_ne!(key(json!(80)), key(json!("80")));
}

/// An object whose every field may also be absent, null, or of the wrong type.
fn object(fields: Vec<(&'static str, BoxedStrategy<Value>)>) -> BoxedStrategy<Value> {
    let fields = fields.into_iter().map(|(name, value)| {
        let value = prop_oneof![8 => value, 1 => Just(Value::Null), 1 => text()];
        proptest::option::weighted(0.8, value.prop_map(move |value| (name.to_owned(), value)))
    });
    let fields: Vec<_> = fields.collect();
    fields.prop_map(|fields| Value::Object(fields.into_iter().flatten().collect())).boxed()
}

fn text() -> BoxedStrategy<Value> {
    proptest::sample::select(vec![json!("a"), json!("b"), json!("TCP")]).boxed()
}

fn list(item: BoxedStrategy<Value>) -> BoxedStrategy<Value> {
    vec(item, 0..4).prop_map(Value::Array).boxed()
}

fn keyed(key: &'static str, item: BoxedStrategy<Value>) -> BoxedStrategy<Value> {
    let item = (item, text()).prop_map(move |(mut item, name)| {
        item[key] = name;
        item
    });
    list(item.boxed())
}

fn any_pod() -> BoxedStrategy<Value> {
    let unkeyed = |key| {
        let within = object(vec![("a", text())]);
        list(object(vec![(key, text()), ("more", list(text())), ("within", within)]))
    };
    let container = object(vec![
        ("args", list(text())),
        ("resizePolicy", unkeyed("resourceName")),
        ("unknown", unkeyed("name")),
        ("env", keyed("name", object(vec![("value", text())]))),
        ("ports", keyed("containerPort", object(vec![("protocol", text()), ("name", text())]))),
    ]);
    let labels = object(vec![("a", text()), ("b", text())]);
    let term = object(vec![("matchExpressions", unkeyed("key")), ("matchFields", unkeyed("key"))]);
    let spec = object(vec![
        ("containers", keyed("name", container)),
        ("nodeSelectorTerms", list(term)),
        ("tolerations", unkeyed("key")),
        ("unknown", unkeyed("name")),
    ]);
    object(vec![
        ("metadata", object(vec![("labels", labels), ("finalizers", list(text()))])),
        ("spec", spec),
    ])
}

fn keeps(before: &Value, after: &Value) -> bool {
    match before {
        Value::Null => true,
        Value::Object(fields) => fields.iter().all(|(name, field)| keeps(field, &after[name])),
        Value::Array(items) => items.iter().enumerate().all(|(at, item)| keeps(item, &after[at])),
        _ => before == after,
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn merge_and_defaults_are_idempotent(target in any_pod(), patch in any_pod()) {
        for merger in [merge as Merger, defaults] {
            let once = result(merger, target.clone(), &patch);
            prop_assert_eq!(result(merger, once.clone(), &patch), once);
        }
    }

    #[test]
    fn defaults_keep_every_value_in_its_place(target in any_pod(), patch in any_pod()) {
        prop_assert!(keeps(&target, &result(defaults, target.clone(), &patch)));
    }
}

#[test]
fn of_fields_that_exclude_each_other_one_is_left() {
    let pod = |variable: Value, probe: Value, mut volume: Value| {
        let mut pod = with_container(json!({"env": [variable], "livenessProbe": probe}));
        volume["name"] = json!("v");
        pod["spec"]["volumes"] = json!([volume]);
        pod
    };
    let theirs = pod(
        json!({"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "x"}}}),
        json!({"httpGet": {"port": 1}, "periodSeconds": 1}),
        json!({"configMap": {"name": "c"}}),
    );
    let ours = pod(
        json!({"name": "A", "value": "b"}),
        json!({"tcpSocket": {"port": 2}, "periodSeconds": 1}),
        json!({"emptyDir": {}}),
    );
    assert_eq!(result(defaults, theirs.clone(), &ours), theirs);
    assert_eq!(result(merge, theirs, &ours), ours);
}
