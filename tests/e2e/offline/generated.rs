//! `postern test` on what `generate` rules make.

use serde_json::json;

use super::{Project, assert_contains, capability, pod};

const RULES: [&str; 2] = [
    "{name: map, mode: audit, when: {kind: Pod}, generate: {object: {apiVersion: v1, kind: ConfigMap,
      metadata: {name: '${object.metadata.name}'}, data: {image: '${containers[0].image}'}}}}",
    "{name: broken, when: {kind: Pod, name: odd}, generate: {object: {apiVersion: v1, kind: Secret,
      metadata: {name: '${object.spec.absent}'}}}}",
];

#[test]
fn expectations_of_generated_objects_hold_or_say_what_differs() {
    let map = json!({"kind": "ConfigMap", "metadata": {"namespace": "default"}, "data": {"image": "a:1"}});
    let case = |name: &str, object: &str, mut expect: serde_json::Value| {
        expect["allowed"] = true.into();
        json!({"name": name, "object": pod(object, "a:1"), "expect": expect})
    };
    let cases = [
        case(
            "right",
            "web",
            json!({"generated": [map], "rules": {"c/map": "generated", "c/broken": "skipped"}}),
        ),
        case("foreseen", "odd", json!({"rules": {"c/broken": "failed"}})),
        case("other", "web", json!({"generated": [{"data": {"image": "b:2"}}]})),
        case("none", "web", json!({"generated": []})),
        case("twice", "web", json!({"generated": [map, map]})),
        case("unforeseen", "odd", json!({})),
    ];
    let test = json!({"apiVersion": "postern.dev/v1", "kind": "Test", "metadata": {"name": "t"}, "spec": {"cases": cases}});
    let project = Project::module(&capability(&RULES)).with("tests/t.json", test);
    assert_contains(
        &project.postern("test").run().exits(1).stdout,
        &[
            "ok    t/right",
            "ok    t/foreseen",
            "b:2",
            "the ConfigMap web is generated, but not expected",
            "expected 2 generated objects, but there are 1",
            "the rule c/broken failed",
            "2 passed, 4 failed; 2 of 2 rules reached",
        ],
    );
}
