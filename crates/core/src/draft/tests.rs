use json_patch::Patch;
use postern_json::Document;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, from_value, json};

use crate::{Draft, PatchError, Paths};

#[test]
fn a_patch_cannot_leave_anything_but_an_object() {
    let document = Document::from_value(&json!({"a": 1})).unwrap();
    let mut draft = Draft::new(document.root());
    let result =
        draft.apply(&from_value(json!([{"op": "replace", "path": "", "value": 7}])).unwrap());
    assert!(matches!(result, Err(PatchError::NotAnObject)));
    assert_eq!(draft.to_value(), json!({"a": 1}));
}

#[test]
fn members_keep_their_order() {
    let document = Document::from_value(&json!({"z": {"y": 1, "x": 2, "w": 3}, "a": 1})).unwrap();
    let mut draft = Draft::new(document.root());
    let patch =
        json!([{"op": "remove", "path": "/z/y"}, {"op": "add", "path": "/z/b", "value": 4}]);
    draft.apply(&from_value(patch).unwrap()).unwrap();
    assert_eq!(draft.to_json(), r#"{"z":{"x":2,"w":3,"b":4},"a":1}"#);
}

/// Few keys, so that patches and objects meet often. Two of them need escaping in a pointer.
const KEYS: [&str; 4] = ["a", "0", "x/y", "~"];

fn any_value() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        Just(Value::Null),
        Just(json!(9_007_199_254_740_993_u64)),
        Just(json!("")),
        Just(json!(1))
    ];
    scalar.prop_recursive(3, 24, 4, |inner| {
        prop_oneof![1 => prop::collection::vec(inner.clone(), 0..4).prop_map(Value::Array), 3 => object_of(inner)]
    })
}

fn object_of(values: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
    prop::collection::vec((prop::sample::select(&KEYS[..]), values), 0..6)
        .prop_map(Value::from_iter)
}

fn any_patch() -> impl Strategy<Value = Patch> {
    let pointer = || "(/(a|0|x~1y|~0|-)){1,3}";
    let operation = ("add|add|remove|replace|move|copy|test", pointer(), pointer(), any_value())
        .prop_map(
            |(op, path, from, value)| json!({"op": op, "path": path, "from": from, "value": value}),
        );
    prop::collection::vec(operation, 1..3)
        .prop_map(|operations| from_value(operations.into()).unwrap())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_patch_applied_to_the_input_gives_the_mutated_object(
        input in object_of(any_value()),
        patches in prop::collection::vec(any_patch(), 0..24),
    ) {
        let document = Document::from_value(&input).unwrap();
        let (mut draft, mut mutated) = (Draft::new(document.root()), input.clone());
        for patch in &patches {
            let mut attempt = mutated.clone();
            let applies = json_patch::patch(&mut attempt, patch).is_ok();
            prop_assert_eq!(draft.apply(patch).is_ok(), applies);
            if applies {
                mutated = attempt;
            }
        }
        prop_assert_eq!(&draft.to_value(), &mutated);
        prop_assert_eq!(&serde_json::from_slice::<Value>(&draft.to_json()).unwrap(), &mutated);
        let mut patched = input;
        json_patch::patch(&mut patched, &draft.patch()).unwrap();
        prop_assert_eq!(patched, mutated);
    }

    #[test]
    fn merging_into_an_excerpt_is_merging_into_the_whole(
        input in object_of(any_value()),
        partials in prop::collection::vec(object_of(any_value()), 1..4),
    ) {
        let document = Document::from_value(&input).unwrap();
        let (mut draft, mut mutated) = (Draft::new(document.root()), input);
        for partial in &partials {
            let mut paths = Paths::default();
            paths.add_leaves_of(partial);
            let before = draft.excerpt(&paths);
            let mut after = before.clone();
            json_patch::merge(&mut after, partial);
            draft.apply(&json_patch::diff(&before, &after)).unwrap();
            json_patch::merge(&mut mutated, partial);
        }
        prop_assert_eq!(draft.to_value(), mutated);
    }
}
