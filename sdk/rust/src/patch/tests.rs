use postern_schema::{Kinds, Shape};
use serde_json::{Value, json};

use super::carry_over;

/// What a type that knows no field called `x` makes of `real`.
fn typed(real: &Value) -> Value {
    match real {
        Value::Object(fields) => {
            let known = fields.iter().filter(|(name, _)| *name != "x");
            known.map(|(name, field)| (name.clone(), typed(field))).collect()
        }
        Value::Array(items) => items.iter().map(typed).collect(),
        _ => real.clone(),
    }
}

/// Checks that the typed change from `real` to `wanted` gives `wanted`, with its order of fields.
#[track_caller]
fn check(real: Value, wanted: Value, shape: Shape<'_>) {
    let mut changed = real.clone();
    carry_over(&mut changed, &typed(&real), &typed(&wanted), shape);
    assert_eq!(changed.to_string(), wanted.to_string(), "from {real}");
}

#[test]
fn items_without_a_key_keep_their_unknown_fields() {
    let (a, b) = (json!({"x": 1, "host": "a", "port": 1}), json!({"host": "b", "x": 2, "port": 1}));
    let (new, edited) = (json!({"host": "c", "port": 9}), json!({"host": "b", "x": 2, "port": 5}));
    for wanted in [json!([b, a]), json!([b]), json!([new, a, b]), json!([new, edited, a])] {
        check(json!([a, b]), wanted, Shape::unknown());
    }
    check(json!([{"port": 1, "x": 1}]), json!([{"port": 2, "x": 1}]), Shape::unknown());
    let twins = json!([{"port": 1, "x": 1}, {"port": 1, "x": 2}]);
    check(twins, json!([{"port": 2, "x": 1}, {"port": 1, "x": 2}]), Shape::unknown());
}

#[test]
fn a_renamed_item_keeps_them_and_a_replaced_one_does_not() {
    let kinds = Kinds::builtin();
    let spec = kinds.shape("", "v1", "Pod").field("spec");
    let renamed = json!([{"name": "new"}, {"name": "b", "image": "i", "x": 1}]);
    check(json!([{"name": "a", "image": "i", "x": 1}]), renamed, spec.field("containers"));
    let replaced = json!([{"name": "b", "emptyDir": {}}]);
    check(json!([{"name": "a", "x": {"new": "source"}}]), replaced, spec.field("volumes"));
}

#[test]
fn the_types_defaults_and_nulls_stay_out() {
    let mut real = json!({"spec": {"size": 1.0}});
    let before =
        json!({"spec": {"size": 1, "tier": "a", "gone": null, "tls": {"on": false, "port": 1}}});
    let mut after = before.clone();
    after["spec"]["tls"]["on"] = true.into();
    after["spec"]["added"] = json!({"some": 1, "none": null});
    carry_over(&mut real, &before, &after, Shape::unknown());
    assert_eq!(real.to_string(), r#"{"spec":{"size":1.0,"tls":{"on":true},"added":{"some":1}}}"#);
}

#[test]
fn a_type_that_sorts_its_items_removes_the_right_one() {
    let mut real = json!(["b", "a", "c"]);
    carry_over(&mut real, &json!(["a", "b", "c"]), &json!(["b", "c"]), Shape::unknown());
    assert_eq!(real, json!(["b", "c"]));
}

#[test]
fn random_edits_of_named_items_lose_nothing() {
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..300 {
        let item = |n| json!({"x": n, "name": format!("c{n}"), "env": [{"name": "A", "x": n}]});
        let real: Vec<_> = (0..random.usize(..8)).map(item).collect();
        let mut wanted = real.clone();
        wanted.retain(|_| random.u8(..4) > 0);
        for item in &mut wanted {
            if random.bool() {
                item["env"].as_array_mut().unwrap().insert(0, json!({"name": "B"}));
                item["image"] = "changed".into();
            }
        }
        wanted.extend(
            (0..random.usize(..3)).map(|n| json!({"name": format!("new{n}"), "tty": true})),
        );
        random.shuffle(&mut wanted);
        check(real.into(), wanted.into(), Shape::unknown());
    }
}
