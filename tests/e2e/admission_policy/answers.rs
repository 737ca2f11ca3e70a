//! Postern gives the API server's verdicts, codes, messages, warnings and mutated objects.

use postern_tests::{ControlPlane, Postern, Response, eventually};
use serde_json::{Value, json};

use super::{documents, overlaid, table, write};

/// Confines each row's policy to that row's objects.
const ROW_LABEL: &str = "admission-policy-row";

struct Case {
    title: String,
    operation: &'static str,
    object: Value,
    old_object: Value,
    allowed: bool,
    /// The message comes from a Go library, and Postern has its own words.
    own_words: bool,
}

#[test]
fn validating_policies_get_the_answers_of_the_api_server() {
    compare("validating", include_str!("validating.yaml"));
}

#[test]
fn mutating_policies_get_the_answers_of_the_api_server() {
    compare("mutating", include_str!("mutating.yaml"));
}

fn compare(prefix: &str, yaml: &str) {
    let (plane, folder) = (ControlPlane::shared(), tempfile::tempdir().unwrap());
    let (setting, rows) = (table(include_str!("setting.yaml")), table(yaml));
    let context = setting["context"].as_array().unwrap();
    for object in context {
        match object["kind"].as_str() {
            Some("CustomResourceDefinition") => plane.install_crd(object),
            _ => drop(plane.apply(object).ok()),
        }
    }
    let (mut policies, mut cases) = (Vec::new(), Vec::new());
    for (index, row) in rows.as_array().unwrap().iter().enumerate() {
        let name = format!("{prefix}-{index}");
        let [policy, binding] = documents(&name, row);
        let selector = json!({"objectSelector": {"matchLabels": {ROW_LABEL: name}}});
        policies
            .extend([overlaid(policy, &json!({"spec": {"matchConstraints": selector}})), binding]);
        cases.extend(cases_of(&name, row, &setting["objects"]));
    }
    for case in cases.iter().filter(|case| !case.old_object.is_null()) {
        plane.create(&case.old_object).ok();
    }
    policies.iter().for_each(|document| drop(plane.create(document).ok()));
    // Each table ends with a row that denies. Once that is in force, all are.
    let last = cases.last().unwrap();
    eventually("the policies are in force", || !send(plane, last).is_ok());

    let reviews: Vec<_> = cases.iter().map(review).collect();
    let output = Postern::new(["eval", "-ojson", "--as", "admin", "-p"])
        .arg(write(&folder, "policies.json", &policies))
        .arg("--context")
        .arg(write(&folder, "context.json", context))
        .arg(write(&folder, "reviews.json", &reviews))
        .run();
    let answers = output.exits(1).json_lines();
    assert_eq!(answers.len(), cases.len());
    let differences: Vec<_> = (cases.iter().zip(&answers))
        .filter_map(|(case, ours)| {
            let theirs = send(plane, case);
            let fault = difference(plane, case, &theirs, ours)?;
            let (message, warnings) = (&theirs.json()["message"], theirs.warnings());
            let ours = format!("{} {} {}", ours["code"], ours["message"], ours["warnings"]);
            let theirs = format!("{} {message} {warnings:?}", theirs.status);
            Some(format!("{}: {fault}\n  theirs: {theirs}\n  ours: {ours}", case.title))
        })
        .collect();
    policies.iter().for_each(|document| drop(plane.delete(&plane.path_of(document)).ok()));
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

/// A row lists requests under `allows` and `denies`, each as a change to one of the usual objects.
fn cases_of(name: &str, row: &Value, objects: &Value) -> Vec<Case> {
    let listed = |key| row[key].as_array().into_iter().flatten().map(move |request| (key, request));
    let case = |(index, (key, request)): (usize, (&str, &Value))| {
        let base =
            objects[request["of"].as_str().or(row["of"].as_str()).unwrap_or("ConfigMap")].clone();
        let metadata = json!({"name": format!("{name}-{index}"), "labels": {ROW_LABEL: name}});
        let base = overlaid(base, &json!({"metadata": metadata}));
        let written = |patch: &Value| overlaid(base.clone(), patch);
        let (operation, object, old_object) = match (&request["old"], &request["delete"]) {
            (Value::Null, Value::Null) => ("CREATE", written(&request["new"]), Value::Null),
            (old, Value::Null) => ("UPDATE", written(&request["new"]), written(old)),
            (_, old) => ("DELETE", Value::Null, written(old)),
        };
        Case {
            title: format!("{}, {key} {request}", row["name"]),
            operation,
            object,
            old_object,
            allowed: key == "allows",
            own_words: row["ownWords"] == true,
        }
    };
    listed("allows").chain(listed("denies")).enumerate().map(case).collect()
}

fn review(case: &Case) -> Value {
    json!({
        "apiVersion": "admission.k8s.io/v1",
        "kind": "AdmissionReview",
        "request": {"operation": case.operation, "object": case.object, "oldObject": case.old_object},
    })
}

/// A dry run, repeated while the API server is still learning a kind.
fn send(plane: &ControlPlane, case: &Case) -> Response {
    let stored = || format!("{}?dryRun=All", plane.path_of(&case.old_object));
    eventually("the API server knows the kinds", || {
        let response = match case.operation {
            "CREATE" => plane.dry_run(&case.object),
            "UPDATE" => plane.put(&stored(), &case.object),
            _ => plane.delete(&stored()),
        };
        let signs = ["not yet synced", "failed to find resource", "There can be a delay"];
        (!signs.iter().any(|sign| response.text.contains(sign))).then_some(response)
    })
}

fn difference(
    plane: &ControlPlane,
    case: &Case,
    theirs: &Response,
    ours: &Value,
) -> Option<String> {
    let our_warnings = ours["warnings"].as_array().unwrap();
    let is_given = |header: &String| {
        let text: String = serde_json::from_str(header.trim_start_matches("299 - ")).unwrap();
        our_warnings.iter().any(|ours| ours.as_str().unwrap().contains(&text))
    };
    if theirs.is_ok() != case.allowed || ours["allowed"] != case.allowed {
        return Some("the verdict".into());
    }
    if !theirs.warnings().iter().filter(|it| it.contains("AdmissionPolicy")).all(is_given) {
        return Some("the warnings".into());
    }
    if !case.allowed {
        let refusal = theirs.refusal();
        let text = refusal.split_once(" is forbidden: ").map_or(&*refusal, |(_, text)| text);
        let has_text = case.own_words || ours["message"].as_str().unwrap().contains(text);
        return (!has_text || ours["code"] != theirs.json()["code"]).then(|| "the status".into());
    }
    if case.operation != "CREATE" {
        return None;
    }
    // Without the label no policy matches, so the API server only fills in its defaults.
    let unlabelled = json!({"metadata": {"labels": {ROW_LABEL: null}}});
    let defaulted = plane.dry_run(&overlaid(ours["object"].clone(), &unlabelled)).json();
    let [theirs, ours] = [overlaid(theirs.json(), &unlabelled), defaulted].map(|mut object| {
        if let Some(metadata) = object["metadata"].as_object_mut() {
            metadata.retain(|key, value| {
                !matches!(&**key, "uid" | "creationTimestamp" | "managedFields")
                    && *value != json!({})
            });
        }
        object
    });
    (theirs != ours).then(|| format!("theirs becomes ours by {}", json_patch::diff(&theirs, &ours)))
}
