//! What a pipeline needs of `eval`.

use serde_json::{Value, json};

use super::{Project, RULES, assert_contains, capability, pod, workload};

#[test]
fn a_warning_fails_the_run_only_on_request() {
    let project = Project::module(RULES);
    for input in [pod("a", "a:1"), workload("Job", "a:1")] {
        let eval = |flags: &str| {
            project.postern(&format!("eval {flags} -")).stdin(input.to_string()).run()
        };
        eval("-n prod").exits(0);
        eval("--fail-on-warnings").exits(0);
        assert_contains(&eval("-n prod --fail-on-warnings").exits(1).stdout, &["1 with warnings"]);
    }
}

#[test]
fn sarif_points_at_the_template_and_describes_the_rule() {
    let rule = "{name: r, description: Tags move. Pin them., severity: high, category: Images, when: {kind: Pod}, validate: {expression: 'false', message: m}}";
    let rendered = format!(
        "---\n# Source: shop/templates/web.yaml\n{}\n---\n# Source: shop/charts/db/templates/a.yaml\n{}\n---\n{}",
        workload("Deployment", "a:1"),
        pod("a", "a:1"),
        pod("b", "a:1")
    );
    let project = Project::module(&capability(&[rule]))
        .with("deploy/chart/Chart.yaml", "apiVersion: v2\nname: shop")
        .with(
            "deploy/chart/templates/web.yaml",
            "{{- if .Values.on }}\napiVersion: apps/v1\nkind: Deployment\n",
        )
        .with("out.yaml", rendered);
    let log: Value =
        serde_json::from_str(&project.postern("eval -o sarif out.yaml").run().exits(1).stdout)
            .unwrap();
    let run = &log["runs"][0];
    let place = |result: &Value| {
        let place = &result["locations"][0]["physicalLocation"];
        json!([place["artifactLocation"]["uri"], place["region"]["startLine"]])
    };
    assert_eq!(
        run["results"].as_array().unwrap().iter().map(place).collect::<Value>(),
        json!([
            ["deploy/chart/templates/web.yaml", 3],
            ["shop/charts/db/templates/a.yaml", 1],
            ["out.yaml", 8]
        ])
    );
    assert_eq!(run["results"][0]["message"]["text"], "the Pod of Deployment default/web: m");
    let rule = &run["tool"]["driver"]["rules"][0];
    assert_eq!(
        [&rule["shortDescription"]["text"], &rule["help"]["text"]],
        ["Tags move.", "Tags move. Pin them."]
    );
    assert_eq!(rule["properties"]["security-severity"], "8.0");
    assert_eq!(rule["properties"]["tags"], json!(["Images", "security"]));
}
