use std::collections::BTreeMap;

use serde::Deserialize;

use super::{document, key};
use crate::Problems;

#[derive(Debug, Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
struct Spec {
    rules: Vec<Rule>,
    labels: BTreeMap<String, String>,
    timeout: u8,
    tagged: Option<Tagged>,
    lenient: Option<Lenient>,
}

#[derive(Debug, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
struct Rule {
    name: String,
    mode: Option<Mode>,
}

#[derive(Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Enforce,
    Warn,
}

#[derive(Debug, Deserialize, PartialEq)]
#[serde(tag = "type")]
enum Tagged {
    One { rule: Rule },
}

#[derive(Debug, Deserialize, PartialEq)]
struct Lenient {
    known: bool,
}

fn parse(text: &str) -> (Option<Spec>, Vec<String>) {
    let mut problems = Problems::default();
    let spec = document(text).parse(&key("spec"), &mut problems);
    (spec, problems.iter().map(ToString::to_string).collect())
}

#[test]
fn every_unknown_field_is_reported_and_the_value_still_returned() {
    let (spec, problems) = parse(
        "spec:\n  timeOut: 1\n  rules:\n  - {name: a, mod: warn}\n  - {name: b, zzz: }\n  \
         tagged: {type: One, rule: {name: c, mdoe: 1}}\n  lenient: {known: true, other: 1}",
    );
    assert_eq!(spec.unwrap().rules.len(), 2);
    assert_eq!(
        problems,
        [
            "f.yaml:2:3: unknown field `timeOut`; did you mean `timeout`?",
            "f.yaml:4:15: unknown field `mod`; did you mean `mode`?",
            "f.yaml:5:15: unknown field `zzz`; the nearest known field is `name`, of `name`, `mode`",
            "f.yaml:6:39: unknown field `mdoe`; did you mean `mode`?",
        ]
    );
}

#[test]
fn a_thousand_unknown_fields_are_all_reported() {
    let (spec, problems) =
        parse(&format!("spec:\n  rules:\n{}", "  - {name: a, mod: warn}\n".repeat(1000)));
    assert_eq!((spec.unwrap().rules.len(), problems.len()), (1000, 1000));
}

#[test]
fn other_faults_come_in_one_run_without_their_consequences() {
    let (spec, problems) = parse(
        "spec:\n  timeout: 300\n  labels: {a: yes}\n  rules:\n  - {name: [a]}\n  - {nmae: b}\n  - {mode: wran}",
    );
    assert_eq!(spec, None);
    assert_eq!(
        problems,
        [
            "f.yaml:2:12: `spec.timeout` must be a whole number from 0 to 255",
            "f.yaml:3:15: `spec.labels.a` must be a string, not a boolean; YAML reads yes as true; quote it: \"yes\"",
            "f.yaml:5:6: `spec.rules[0].name` must be a string, not a list",
            "f.yaml:6:6: unknown field `nmae`; did you mean `name`?",
            "f.yaml:7:12: unknown value `wran` for `spec.rules[2].mode`; did you mean `warn`?",
            "f.yaml:7:6: `spec.rules[2]` is missing the field `name`",
        ]
    );
}

#[test]
fn null_counts_as_absent() {
    for text in ["other: 1", "spec:", "spec: {rules: , timeout: null}"] {
        assert_eq!(parse(text), (Some(Spec::default()), vec![]));
    }
    assert_eq!(parse("spec: {labels: {a: }}").0.unwrap().labels["a"], "");
}
