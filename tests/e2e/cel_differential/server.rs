//! Asks the API server what expressions mean.
//!
//! A dry run of a policy tells whether each compiles, and to what type. Stored policies then give
//! each value as a warning; they ignore failures, so an expression that fails gives none.

use postern_tests::{ControlPlane, eventually};
use serde_json::{Value as Json, json};

use super::{Answer, EVALUATES, SHOW, UNPRINTABLE};

const GROUP: &str = "cel.postern.test";
/// The server drops warnings past 4,096 characters.
const EXPRESSIONS_PER_POLICY: usize = 16;

pub fn answers(name: &str, sources: &[String], objects: &[Json]) -> Vec<Answer> {
    let cluster = ControlPlane::shared();
    cluster.install_crd(&definition());
    let types: Vec<Option<String>> =
        sources.chunks(100).flat_map(|chunk| static_types(cluster, chunk)).collect();
    let compiled: Vec<&String> = sources
        .iter()
        .zip(&types)
        .filter_map(|(source, found)| found.as_ref().map(|_| source))
        .collect();

    let batches: Vec<_> = (compiled.chunks(EXPRESSIONS_PER_POLICY).enumerate())
        .map(|(index, chunk)| (format!("{name}{index}"), chunk))
        .map(|(name, chunk)| (install(cluster, &name, chunk), name, chunk.len()))
        .collect();
    let mut values = Vec::new();
    for (installed, name, count) in batches {
        let warnings: Vec<_> =
            objects.iter().map(|object| warnings(cluster, &name, object)).collect();
        values.extend(
            (0..count)
                .map(|index| warnings.iter().map(|messages| value_of(index, messages)).collect()),
        );
        for object in installed {
            cluster.delete(&cluster.path_of(&object));
        }
    }
    let mut values = values.into_iter();
    types
        .into_iter()
        .map(|found| {
            found.map_or(Answer::Refused, |found| Answer::Compiled(found, values.next().unwrap()))
        })
        .collect()
}

fn definition() -> Json {
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("samples.{GROUP}")},
        "spec": {
            "group": GROUP,
            "scope": "Cluster",
            "names": {"kind": "Sample", "plural": "samples"},
            "versions": [{
                "name": "v1", "served": true, "storage": true,
                "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
            }],
        },
    })
}

fn policy(name: &str, sources: &[&String], validations: Vec<Json>) -> Json {
    let variables = sources
        .iter()
        .enumerate()
        .map(|(index, source)| json!({"name": format!("e{index}"), "expression": source}));
    json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingAdmissionPolicy",
        "metadata": {"name": name},
        "spec": {
            "failurePolicy": "Ignore",
            "matchConstraints": {
                "objectSelector": {"matchLabels": {"policy": name}},
                "resourceRules": [{"apiGroups": [GROUP], "apiVersions": ["v1"], "resources": ["samples"], "operations": ["CREATE"]}],
            },
            "variables": variables.collect::<Json>(),
            "validations": validations,
        },
    })
}

/// As a variable, an expression may have any type. As a validation, it is told its type.
fn static_types(cluster: &ControlPlane, sources: &[String]) -> Vec<Option<String>> {
    let validations =
        sources.iter().map(|source| json!({"expression": source, "message": "m"})).collect();
    let response =
        cluster.dry_run(&policy("types", &sources.iter().collect::<Vec<_>>(), validations));
    assert!([201, 422].contains(&response.status), "{response:?}");
    let status = response.json();
    let complaint = |field: String| {
        let causes = status["details"]["causes"].as_array()?;
        causes.iter().find(|cause| cause["field"] == *format!("spec.{field}.expression"))?["message"].as_str()
    };
    let static_type = |index| match complaint(format!("validations[{index}]")) {
        _ if complaint(format!("variables[{index}]")).is_some() => None,
        None => Some("bool".into()),
        Some(message) => Some(in_our_spelling(message.rsplit_once("but got ").expect(message).1)),
    };
    (0..sources.len()).map(static_type).collect()
}

fn in_our_spelling(name: &str) -> String {
    name.replace("google.protobuf.Duration", "duration")
        .replace("google.protobuf.Timestamp", "timestamp")
        .replace("_type", "")
}

fn install(cluster: &ControlPlane, name: &str, sources: &[&String]) -> [Json; 2] {
    let validations = (0..sources.len()).map(|index| {
        let of_variable = |text: &str| text.replace("VARIABLE", &format!("variables.e{index}"));
        json!({
            "expression": of_variable(EVALUATES),
            "messageExpression": format!("'{index}=' + {}", of_variable(SHOW)),
            "message": format!("{index}={UNPRINTABLE}"),
        })
    });
    let last = json!({"expression": "false", "message": "end"});
    let binding = json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingAdmissionPolicyBinding",
        "metadata": {"name": name},
        "spec": {"policyName": name, "validationActions": ["Warn"]},
    });
    [policy(name, sources, validations.chain([last]).collect()), binding].map(|object| {
        let response = cluster.create(&object);
        assert_eq!(response.status, 201, "{response:?}");
        object
    })
}

/// The messages of the policy `name`, once it is in force.
fn warnings(cluster: &ControlPlane, name: &str, object: &Json) -> Vec<String> {
    let mut object = object.clone();
    object["apiVersion"] = json!(format!("{GROUP}/v1"));
    object["kind"] = json!("Sample");
    object["metadata"] = json!({"name": "sample", "labels": {"policy": name}});
    eventually("the policy answers", || {
        let warnings = cluster.dry_run(&object).warnings();
        let messages: Vec<String> = warnings.iter().filter_map(|header| message(header)).collect();
        if messages.last().is_some_and(|last| last == "end") {
            Ok(messages)
        } else {
            Err(format!("{name}: {warnings:?}"))
        }
    })
}

/// A header reads `299 - "Validation failed for ... 'NAME': MESSAGE"`.
fn message(header: &str) -> Option<String> {
    let text: String = serde_json::from_str(header.strip_prefix("299 - ")?).ok()?;
    Some(text.split_once("': ")?.1.into())
}

fn value_of(index: usize, messages: &[String]) -> Option<String> {
    messages.iter().find_map(|message| message.strip_prefix(&format!("{index}="))).map(String::from)
}
