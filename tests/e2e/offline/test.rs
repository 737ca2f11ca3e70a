//! `postern test` on Postern's own format.

use super::{Project, RULES, assert_contains, capability, pod};

/// The first case is on line 6.
fn test_file(cases: &[&str]) -> String {
    let cases: String = cases.iter().map(|case| format!("  - {case}\n")).collect();
    format!(
        "apiVersion: postern.dev/v1\nkind: Test\nmetadata: {{name: t}}\nspec:\n  cases:\n{cases}"
    )
}

fn project(policies: &str, cases: &[&str]) -> Project {
    Project::module(policies)
        .with("tests/good.json", pod("good", "a:1"))
        .with("tests/bad.json", pod("bad", "a:latest"))
        .with("tests/t.yaml", test_file(cases))
}

#[test]
fn cases_pass_and_unreached_rules_are_listed() {
    let inline = format!(
        "{{name: inline, object: {}, expect: {{allowed: true, mutated: true, warnings: []}}}}",
        pod("a", "a:1")
    );
    let project = project(
        RULES,
        &[
            &inline,
            "{name: label, object: good.json, expect: {allowed: true, object: {metadata: {labels: {seen: 'true'}, namespace: null}}}}",
            "{name: deny, object: bad.json, expect: {allowed: false, code: 422, messages: [not pinned], deniedBy: [pods/pinned], rules: {pods/owner: skipped}}}",
        ],
    );
    for arguments in ["test", "test tests", "test tests/t.yaml ."] {
        let text = project.postern(arguments).run().exits(0).stdout;
        assert_contains(
            &text,
            &[
                "ok    t/inline",
                "No test reached:\n  pods/owner\n",
                "3 passed, 0 failed; 2 of 3 rules reached",
            ],
        );
    }
}

#[test]
fn every_expectation_can_fail() {
    for (expect, complaint) in [
        ("allowed: true", "expected allowed, but it was denied\n        a:latest is not pinned"),
        ("allowed: false, code: 403", "expected the code 403, but it was 422"),
        ("allowed: false, messages: [other]", "- other\n        + a:latest is not pinned"),
        ("allowed: false, messages: []", "+ a:latest is not pinned"),
        ("allowed: false, warnings: [no owner]", "- no owner"),
        ("allowed: false, deniedBy: [pods/owner]", "- pods/owner\n        + pods/pinned"),
        (
            "allowed: false, rules: {pods/label: allowed}",
            "expected pods/label to be allowed, but it was patched",
        ),
        ("allowed: false, mutated: false", "+     seen: \"true\""),
        (
            "allowed: false, object: {metadata: {labels: {seen: never}}}",
            "-     seen: never\n        +     seen: \"true\"",
        ),
    ] {
        let case = format!("{{name: c, object: bad.json, expect: {{{expect}}}}}");
        assert_contains(
            &project(RULES, &[&case]).postern("test").run().exits(1).stdout,
            &["FAIL  t/c (./tests/t.yaml:6)", complaint],
        );
    }
}

#[test]
fn a_case_sets_operation_old_object_user_and_context() {
    let rules = capability(&[
        "{name: same, when: {kind: Pod, events: [update]}, validate: {expression: object.spec == oldObject.spec}}",
        "{name: admins, when: {kind: Pod, events: [delete]}, validate: {expression: \"'admins' in request.userInfo.groups\"}}",
        "{name: open, when: {kind: Pod, events: [create]}, validate: {expression: \"namespaceObject.metadata.labels.open == 'yes'\"}}",
    ]);
    let in_shop = |open: &str, allowed: bool| {
        let namespace = format!(
            "{{apiVersion: v1, kind: Namespace, metadata: {{name: shop, labels: {{open: '{open}'}}}}}}"
        );
        format!(
            "{{name: c, object: good.json, namespace: shop, context: [{namespace}], expect: {{allowed: {allowed}}}}}"
        )
    };
    let cases = [
        "{name: c, object: good.json, operation: update, expect: {allowed: true}}",
        "{name: c, object: good.json, oldObject: bad.json, expect: {allowed: false, deniedBy: [c/same]}}",
        "{name: c, object: good.json, operation: delete, expect: {allowed: false, deniedBy: [c/admins]}}",
        "{name: c, object: good.json, operation: delete, user: {groups: [admins]}, expect: {allowed: true}}",
        &in_shop("yes", true),
        &in_shop("no", false),
    ];
    assert_contains(
        &project(&rules, &cases).postern("test").run().exits(0).stdout,
        &["6 passed, 0 failed; 3 of 3 rules"],
    );
}

#[test]
fn a_broken_rule_is_not_a_denial() {
    let rules =
        capability(&["{name: r, when: {kind: Pod}, validate: {expression: object.spec.hostPID}}"]);
    let cases = [
        "{name: blind, object: good.json, expect: {allowed: false}}",
        "{name: aware, object: good.json, expect: {allowed: false, rules: {c/r: failed}}}",
    ];
    assert_contains(
        &project(&rules, &cases).postern("test").run().exits(1).stdout,
        &["FAIL  t/blind", "the rule c/r failed", "ok    t/aware"],
    );
}

#[test]
fn a_mistake_in_a_test_fails_at_its_line() {
    for (case, complaint) in [
        (
            "{name: c, object: bad.json, expect: {allowed: false, deniedBy: [pods/pined]}}",
            "did you mean `pods/pinned`?",
        ),
        (
            "{name: c, object: good.json, expect: {allowed: true, rules: {gone: skipped}}}",
            "there is no rule `gone`",
        ),
        ("{name: c, object: gone.json, expect: {allowed: true}}", "there is no file `gone.json`"),
        ("{name: c, object: empty.yaml, expect: {allowed: true}}", "holds no Kubernetes object"),
        (
            "{name: c, object: good.json, expect: {allowed: true, mesages: []}}",
            "did you mean `messages`?",
        ),
        ("{name: c, object: good.json, expect: {}}", "missing the field `allowed`"),
        ("{name: c, object: {kind: Pod}, expect: {allowed: true}}", "`apiVersion` is missing"),
    ] {
        let output =
            project(RULES, &[case]).with("tests/empty.yaml", "").postern("test").run().exits(1);
        assert_contains(&output.stdout, &["tests/t.yaml:6:", complaint]);
    }
}

#[test]
fn tests_that_cannot_be_found_do_not_pass() {
    assert_contains(
        &Project::module(RULES).postern("test").run().exits(2).stderr,
        &["no tests were found"],
    );
    project(RULES, &[]).postern("test").run().exits(1);

    let case = "{name: c, object: good.json, expect: {allowed: true}}";
    project(RULES, &[case])
        .with("chart/pod.yaml", "a: {{ .Values.a }}")
        .postern("test")
        .run()
        .exits(0);
    for damaged in [test_file(&[case]).replace("Test", "Tests"), test_file(&["{name: ["])] {
        assert_contains(
            &project(RULES, &[case])
                .with("tests/u.yaml", damaged)
                .postern("test")
                .run()
                .exits(2)
                .stderr,
            &["u.yaml"],
        );
    }
}

#[test]
fn tests_and_fixtures_may_sit_beside_the_policies() {
    let project = Project::empty()
        .with("rules.yaml", RULES)
        .with("bad.json", pod("bad", "a:latest"))
        .with("t.yaml", test_file(&["{name: c, object: bad.json, expect: {allowed: false}}"]));
    project.postern("test").run().exits(0);
    project.postern("eval bad.json").run().exits(1);
}

#[test]
fn junit_counts_cases_and_keeps_text_as_text() {
    let cases = [
        "{name: passes, object: good.json, expect: {allowed: true}}",
        "{name: '\"><a>', object: odd.json, expect: {allowed: true}}",
        "{name: broken, object: gone.json, expect: {allowed: true}}",
    ];
    let project =
        project(RULES, &cases).with("tests/odd.json", pod("a", "</failure>]]>&\u{1}:latest"));
    project.postern("test --junit out/junit.xml").run().exits(1);
    assert_contains(
        &std::fs::read_to_string(project.0.path().join("out/junit.xml")).unwrap(),
        &[
            r#"tests="3" failures="1" errors="1" skipped="0""#,
            r#"<testcase name="&quot;&gt;&lt;a&gt;" classname="t" file="./tests/t.yaml" line="7""#,
            "&lt;/failure&gt;]]&gt;&amp;\\u{1}:latest",
        ],
    );
}

#[test]
fn the_manuals_example_passes() {
    let manual =
        std::fs::read_to_string(postern_tests::workspace_root().join("docs/testing.md")).unwrap();
    let example = manual.split("```").nth(1).unwrap().trim_start_matches("yaml");
    let rules = RULES
        .replace("name: pods", "name: workloads")
        .replace("name: pinned", "name: pinned-images")
        .replace("is not pinned", "uses the tag latest")
        .replace("seen", "example.com/admitted");
    let project = Project::module(&rules)
        .with("tests/t.yaml", example)
        .with("tests/pod.yaml", pod("a", "a:1"));
    assert_contains(&project.postern("test").run().exits(0).stdout, &["2 passed"]);
}
