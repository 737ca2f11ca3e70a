//! Postern loads what the API server creates, and nothing that it refuses.

use postern_tests::{ControlPlane, Postern};
use serde_json::json;

use super::{documents, table, write};

#[test]
fn a_policy_loads_if_the_api_server_takes_it() {
    let (plane, folder) = (ControlPlane::shared(), tempfile::tempdir().unwrap());
    let input = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "unmatched"}});
    let input = write(&folder, "input.json", &[input]);
    let mut differences = Vec::new();
    for (heading, rows) in table(include_str!("loading.yaml")).as_object().unwrap() {
        for row in rows.as_array().unwrap() {
            let documents = documents("loading", row);
            let answers = documents.each_ref().map(|document| {
                let path = plane.collection_of(document);
                plane.post(&format!("{path}?dryRun=All&fieldValidation=Strict"), document)
            });
            let refusal = answers.iter().find(|it| !it.is_ok()).map(|it| it.refusal());
            let policies = write(&folder, "policy.json", &documents);
            let output = Postern::new(["eval", "-p"]).arg(policies).arg(&input).run();
            let as_expected = match heading.as_str() {
                "accepted" => refusal.is_none() && output.code < 2,
                _ => {
                    refusal.is_some() && output.code == 2 && output.stderr.contains("policy.json:")
                }
            };
            if !as_expected {
                let ours = output.stderr.lines().find(|line| !line.is_empty());
                differences
                    .push(format!("{heading}: {row}\n  theirs: {refusal:?}\n  ours: {ours:?}"));
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn what_kubectl_exports_loads() {
    let (plane, folder) = (ControlPlane::shared(), tempfile::tempdir().unwrap());
    let row = json!({"rule": {"resourceNames": ["exported"]}});
    documents("exported", &row).iter().for_each(|document| drop(plane.apply(document).ok()));
    let kinds = "validatingadmissionpolicy,validatingadmissionpolicybinding";
    let export = plane.kubectl(&["get", kinds, "exported", "-oyaml", "--show-managed-fields"], "");
    let policies = folder.path().join("export.yaml");
    std::fs::write(&policies, export.exits(0).stdout).unwrap();
    let input = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "exported"}});
    let eval = Postern::new(["eval", "-", "-p"]).arg(policies).stdin(input.to_string());
    assert!(eval.run().exits(1).stdout.contains("failed expression: false"));
}
