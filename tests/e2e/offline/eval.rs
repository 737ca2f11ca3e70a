//! What `eval` reads and prints.

use serde_json::{Value, json};

use super::{Project, RULES, assert_contains, capability, pod};

#[test]
fn json_has_a_line_for_each_input_in_order() {
    let list = json!({"apiVersion": "v1", "kind": "List", "items": [pod("c", "c:1")]});
    let project = Project::module(RULES)
        .with("in/a.yaml", format!("# two\n{}\n---\n{}", pod("a", "a:1"), pod("b", "b:latest")))
        .with("in/values.yaml", "replicas: 2");
    let output =
        project.postern("eval -o json -n prod in -").stdin(list.to_string()).run().exits(1);

    let line = |source, name, image, code, message| {
        let mut object = pod(name, image);
        object["metadata"]["labels"] = json!({"seen": "true"});
        let warnings = ["pods/owner: no owner"];
        json!({"source": source, "allowed": code == 200, "code": code, "message": message, "warnings": warnings, "object": object})
    };
    let expected = [
        line("in/a.yaml:2", "a", "a:1", 200, ""),
        line("in/a.yaml:4", "b", "b:latest", 422, "b:latest is not pinned"),
        line("-:1", "c", "c:1", 200, ""),
    ];
    assert_eq!(output.json_lines(), expected);
    assert_contains(&output.stderr, &["values.yaml: note: skipped"]);
}

#[test]
fn a_phase_runs_alone() {
    let project = Project::module(RULES).with("pod.json", pod("a", "a:latest"));
    let mutated =
        project.postern("eval -o json --phase mutate pod.json").run().exits(0).json_lines();
    assert_eq!(mutated[0]["object"]["metadata"]["labels"]["seen"], "true");
    let validated =
        project.postern("eval -o json --phase validate pod.json").run().exits(1).json_lines();
    assert_eq!(validated[0]["object"], pod("a", "a:latest"));
}

#[test]
fn people_get_a_verdict_a_diff_and_an_explanation() {
    let project = Project::module(RULES).with("pod.json", pod("a", "a:latest"));
    let text = project.postern("eval --explain pod.json").run().exits(1).stdout;
    assert_contains(
        &text,
        &[
            "denied  Pod default/a, mutated (pod.json:1)\n  pods/pinned: a:latest is not pinned\n",
            "+     seen: \"true\"",
            "ran     pods/label: patched",
            "skipped pods/owner: namespaces does not match",
        ],
    );
    let coloured = project.postern("eval pod.json").env("CLICOLOR_FORCE", "1").run().stdout;
    assert_contains(&coloured, &["\x1b[32m+     seen"]);
}

#[test]
fn an_unreadable_input_hides_no_other_result() {
    let project = Project::module(RULES)
        .with("mixed.yaml", format!("a: [\n---\n{}\n---\nkind: Pod", pod("a", "a:latest")));
    let output = project.postern("eval -o json missing.yaml mixed.yaml").run().exits(2);
    assert_eq!(output.json_lines().len(), 1);
    assert_contains(
        &output.stderr,
        &[
            "missing.yaml: cannot be read",
            "invalid YAML",
            "mixed.yaml:5:1",
            "`apiVersion` is missing",
        ],
    );
}

#[test]
fn nothing_passes_for_want_of_input_or_policies() {
    let project = Project::module(RULES).with("pod.json", pod("a", "a:1"));
    let empty = "---\n# nothing\n";
    assert_contains(
        &project.postern("eval -").stdin(empty).run().exits(2).stderr,
        &["no Kubernetes object"],
    );
    project.postern("eval --allow-empty -").stdin(empty).run().exits(0);
    project.postern("eval -p missing pod.json").run().exits(2);
    project.postern("eval -p pod.json pod.json").run().exits(2);
    project.postern("eval --context missing pod.json").run().exits(2);
}

#[test]
fn limits_are_named_and_can_be_raised() {
    let project = Project::module(RULES);
    let deep = format!(
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\nx: {}{}",
        "[".repeat(300),
        "]".repeat(300)
    );
    assert_contains(
        &project.postern("eval -").stdin(deep.clone()).run().exits(2).stderr,
        &["limit of 256 levels"],
    );
    project.postern("eval --max-depth 400 -").stdin(deep).run().exits(0);
}

#[test]
fn a_diff_hides_a_secrets_values() {
    let rule = "{name: r, when: {kind: Secret}, mutate: {merge: {data: {changed: bmV3LXZhbHVl, added: YWRkZWQ=}}}}";
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\ndata: {changed: b2xkLXZhbHVl}\nstringData: {plain: hunter2}";
    let text =
        Project::module(&capability(&[rule])).postern("eval -").stdin(secret).run().exits(0).stdout;
    assert_contains(&text, &["changed: ", "(hidden, changed)", "+   added: "]);
    for value in ["bmV3LXZhbHVl", "YWRkZWQ", "b2xkLXZhbHVl", "hunter2", "aHVudGVyMg"] {
        assert!(!text.contains(value), "{text}");
    }
}

#[test]
fn text_from_an_object_stays_text() {
    let hostile = "\x1b[2J\r\nallowed [a](b) {0}\u{202e}:latest";
    let project = Project::module(RULES).with("pod.json", pod(hostile, hostile));
    let text = project.postern("eval pod.json").env("CLICOLOR_FORCE", "1").run().exits(1).stdout;
    assert!(
        !["\x1b[2J", "\r", "\nallowed", "\u{202e}"].iter().any(|raw| text.contains(raw)),
        "{text:?}"
    );

    let log: Value =
        serde_json::from_str(&project.postern("eval -o sarif pod.json").run().stdout).unwrap();
    assert_contains(
        log["runs"][0]["results"][0]["message"]["text"].as_str().unwrap(),
        &["\\[a\\](b) {{0}}"],
    );
}

#[test]
fn sarif_gives_file_line_rule_and_level() {
    let project = Project::module(RULES)
        .with("in/my pods.yaml", format!("#\n{}\n---\n{}", pod("a", "a:1"), pod("b", "b:latest")));
    let output = project.postern("eval -o sarif -n prod ./in missing.yaml").run().exits(2);
    let log: Value = serde_json::from_str(&output.stdout).unwrap();
    let summary = |result: &Value| {
        let place = &result["locations"][0]["physicalLocation"];
        json!([
            result["ruleId"],
            result["level"],
            place["artifactLocation"]["uri"],
            place["region"]["startLine"]
        ])
    };
    assert_eq!(
        log["runs"][0]["results"].as_array().unwrap().iter().map(summary).collect::<Vec<_>>(),
        [
            json!(["pods/owner", "warning", "in/my%20pods.yaml", 2]),
            json!(["pods/pinned", "error", "in/my%20pods.yaml", 4]),
            json!(["pods/owner", "warning", "in/my%20pods.yaml", 4]),
        ]
    );
    assert_eq!(log["runs"][0]["invocations"][0]["executionSuccessful"], false);
}

#[test]
fn a_namespace_among_the_inputs_is_applied_over_that_of_the_context() {
    let rule = "{name: r, when: {kind: Pod}, validate: {expression: 'false', message: \"${namespaceObject.metadata.labels.tier} of ${namespaceObject.metadata.labels.?team.orValue('nobody')}\"}}";
    let namespace = |labels| {
        format!(
            "{{apiVersion: v1, kind: Namespace, metadata: {{name: shop, labels: {{{labels}}}}}}}"
        )
    };
    let project = Project::module(&super::capability(&[rule]))
        .with("in.yaml", format!("---\n{}\n---\n{}", namespace("tier: gold"), pod("a", "a:1")))
        .with("live.yaml", format!("---\n{}", namespace("tier: tin, team: web")));
    for (context, seen) in [("", "gold of nobody"), (" --context live.yaml", "gold of web")] {
        let output = project.postern(&format!("eval -n shop in.yaml{context}")).run().exits(1);
        assert_contains(&output.stdout, &[seen]);
    }
}

#[test]
fn a_refused_mutation_has_no_resulting_object() {
    let rule = "{name: r, when: {kind: Pod}, mutate: {merge: {metadata: {labels: {a: '${object.metadata.labels.b}'}}}}}";
    let project = Project::module(&super::capability(&[rule])).with("pod.json", pod("a", "a:1"));
    let output = project.postern("eval -o json pod.json").run().exits(1);
    let line: Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(line.get("object"), Some(&Value::Null));
}

#[test]
fn what_would_pass_unjudged_by_a_slip_is_named() {
    let mut misplaced = pod("a", "a:latest");
    misplaced["apiVersion"] = "core/v1".into();
    let project = Project::module(RULES).with("pod.json", misplaced).with("beside.yaml", RULES);
    let output = project.postern("eval pod.json").run().exits(2);
    assert_contains(
        &output.stderr,
        &["did you mean `v1`", "does not load this file", "beside.yaml"],
    );
}
