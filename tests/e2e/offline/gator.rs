//! `postern test` on gator's suites.

use super::{Project, assert_contains};

const TEMPLATE: &str = r#"
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: needs}
spec:
  crd:
    spec:
      names: {kind: Needs}
      validation:
        openAPIV3Schema: {type: object, properties: {keys: {type: array, items: {type: string}}}}
  targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package needs
        violation[{"msg": msg}] {
          key := input.parameters.keys[_]
          not input.review.object.metadata[key]
          msg := sprintf("lacks %v", [key])
        }
        violation[{"msg": "name is taken"}] {
          data.inventory.namespace[_].v1.ConfigMap[input.review.object.metadata.name]
        }
"#;

fn constraint(keys: &str) -> String {
    let spec = format!("{{enforcementAction: dryrun, parameters: {{keys: {keys}}}}}");
    format!(
        "apiVersion: constraints.gatekeeper.sh/v1beta1\nkind: Needs\nmetadata: {{name: needs}}\nspec: {spec}"
    )
}

fn project(tests: &[&str]) -> Project {
    let object = |metadata| {
        format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a, {metadata}}}}}")
    };
    let review = format!(
        "apiVersion: admission.k8s.io/v1beta1\nkind: AdmissionReview\nrequest: {{operation: UPDATE, object: {}}}",
        object("")
    );
    let tests: String = tests
        .iter()
        .map(|test| format!("- {{name: t, template: template.yaml, {test}}}\n"))
        .collect();
    Project::empty()
        .with("template.yaml", TEMPLATE)
        .with("c.yaml", constraint("[namespace, labels]"))
        .with("invalid.yaml", constraint("7"))
        .with("bare.yaml", object(""))
        .with("system.yaml", object("namespace: kube-system"))
        .with("full.yaml", object("namespace: shop, labels: {a: b}"))
        .with("review.yaml", review)
        .with(
            "suite.yaml",
            format!("apiVersion: test.gatekeeper.sh/v1alpha1\nkind: Suite\ntests:\n{tests}"),
        )
}

#[test]
fn a_suite_runs_by_gators_rules() {
    let cases = [
        "{name: no-default-namespace, object: bare.yaml, assertions: [{violations: 2}, {violations: 1, message: '^lacks n'}]}",
        "{name: review, object: review.yaml, assertions: [{violations: 2}, {violations: 'no', message: taken}]}",
        "{name: kube-system, object: system.yaml, assertions: [{violations: yes}]}",
        "{name: inventory, object: full.yaml, inventory: [system.yaml], assertions: [{message: taken}]}",
        "{name: inventory-is-gone, object: full.yaml, assertions: [{violations: no}]}",
        "{name: skipped, object: gone.yaml, skip: true}",
    ];
    let tests = [
        &format!("constraint: c.yaml, cases: [{}]", cases.join(", ")),
        "constraint: invalid.yaml, invalid: true",
        "skip: true",
    ];
    assert_contains(
        &project(&tests).postern("test").run().exits(0).stdout,
        &["6 passed, 0 failed, 2 skipped"],
    );
}

#[test]
fn a_suite_fails_where_gator_does() {
    let with_case = |case: &str| format!("constraint: c.yaml, cases: [{{name: c, {case}}}]");
    for (test, complaint) in [
        (
            with_case("object: bare.yaml, assertions: [{violations: no}]"),
            "expected 0 violations, but found 2",
        ),
        (
            with_case("object: bare.yaml, assertions: [{message: other}]"),
            "at least 1 violation matching `other`",
        ),
        (with_case("object: bare.yaml, assertions: [{violations: -1}]"), "must be yes, no, or"),
        (
            with_case("object: bare.yaml, assertions: [{message: '('}]"),
            "invalid regular expression",
        ),
        (with_case("object: bare.yaml"), "no `assertions`"),
        (with_case("object: gone.yaml, assertions: [{}]"), "there is no file `gone.yaml`"),
        ("constraint: c.yaml, invalid: true".to_owned(), "but it loads"),
        ("constraint: gone.yaml, invalid: true".to_owned(), "there is no file `gone.yaml`"),
    ] {
        assert_contains(
            &project(&[&test]).postern("test").run().exits(1).stdout,
            &["suite.yaml:4", complaint],
        );
    }
}

#[test]
fn a_path_may_end_in_three_dots() {
    let case = "{name: c, object: full.yaml, assertions: [{violations: no}]}";
    let project = project(&[&format!("constraint: c.yaml, cases: [{case}]")]);
    for path in ["./...", "..."] {
        let output = project.postern(&format!("test {path}")).run().exits(0);
        assert_contains(&output.stdout, &["1 passed"]);
    }
}
