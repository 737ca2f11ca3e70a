//! Compares what happened with what a case expects.

use postern_core::{Finding, Verdict};
use postern_source::printable;
use serde_json::{Map, Value};

use super::format::{Expectation, RuleResult};
use super::generated;
use super::results::Line;
use crate::{Admission, Change, DiffLine, denials, diff, is_secret};

/// Lines that say how `admission` of the object `written` falls short; none if it does not.
pub fn mismatches(expected: &Expectation, written: &Value, admission: &Admission) -> Vec<Line> {
    let mut lines = Vec::new();
    let messages: Vec<String> = admission.refusals().flat_map(denials).collect();
    if expected.allowed != admission.allowed {
        let word = |allowed| if allowed { "allowed" } else { "denied" };
        lines.push(format!(
            "expected {}, but it was {}",
            word(expected.allowed),
            word(admission.allowed)
        ));
        lines.extend(messages.iter().map(|message| format!("  {}", printable(message))));
    }
    // Otherwise a broken rule would pass every test that expects a denial.
    for finding in &admission.findings {
        if let Verdict::Failed(failure) = &finding.outcome.verdict
            && expected.rules.get(&*finding.binding) != Some(&RuleResult::Failed)
        {
            lines.push(
                printable(&format!("the rule {} failed: {}", finding.binding, failure.cause))
                    .into_owned(),
            );
        }
    }
    if let Some(code) = expected.code.filter(|code| *code != admission.code) {
        lines.push(format!("expected the code {code}, but it was {}", admission.code));
    }
    let mut lines: Vec<_> = lines.into_iter().map(Line::Text).collect();
    let contains = |actual: &str, part: &str| actual.contains(part);
    let refusers: Vec<String> =
        admission.refusals().map(|finding| finding.binding.to_string()).collect();
    lines.extend(compare_lists("messages", expected.messages.as_deref(), &messages, contains));
    lines.extend(compare_lists(
        "warnings",
        expected.warnings.as_deref(),
        &admission.warnings,
        contains,
    ));
    lines.extend(compare_lists(
        "deniedBy",
        expected.denied_by.as_deref(),
        &refusers,
        |actual, name| actual == name,
    ));
    for (rule, result) in &expected.rules {
        let actual = generated::result_of(rule, admission)
            .map_or_else(|| result_of(rule, &admission.findings), RuleResult::as_str);
        if actual != result.as_str() {
            lines.push(
                format!(
                    "expected {} to be {}, but it was {actual}",
                    printable(rule),
                    result.as_str()
                )
                .into(),
            );
        }
    }
    lines.extend(compare_objects(expected, written, admission));
    lines.extend(generated::mismatches(expected, written, admission));
    lines
}

/// A reinvoked mutation runs twice, and finds nothing to do the second time.
fn result_of(rule: &str, findings: &[Finding]) -> &'static str {
    let results = findings
        .iter()
        .filter(|finding| &*finding.binding == rule)
        .map(|finding| finding.outcome.verdict.as_str());
    results.min_by_key(|result| matches!(*result, "allowed" | "skipped")).unwrap_or("skipped")
}

fn compare_lists(
    field: &str,
    expected: Option<&[String]>,
    actual: &[String],
    fits: impl Fn(&str, &str) -> bool,
) -> Vec<Line> {
    let Some(expected) = expected else { return Vec::new() };
    let missing = expected.iter().filter(|wanted| !actual.iter().any(|found| fits(found, wanted)));
    let extra = actual.iter().filter(|found| !expected.iter().any(|wanted| fits(found, wanted)));
    let mut lines: Vec<_> = (missing.map(|text| DiffLine::new(Change::Removed, text)))
        .chain(extra.map(|text| DiffLine::new(Change::Added, text)))
        .map(Line::Diff)
        .collect();
    if !lines.is_empty() {
        lines.insert(0, format!("{field} (- expected, + actual):").into());
    }
    lines
}

fn compare_objects(expected: &Expectation, written: &Value, admission: &Admission) -> Vec<Line> {
    let (mut lines, actual) = (Vec::new(), &admission.object);
    let mut show = |heading: &str, before: &Value, after: &Value| {
        lines.push(heading.to_owned().into());
        lines.extend(diff(before, after, is_secret(written)).into_iter().map(Line::Diff));
    };
    match (expected.mutated, written != actual) {
        (Some(true), false) => show("expected a mutation, but nothing changed", written, actual),
        (Some(false), true) => {
            show("expected no mutation, but the object changed:", written, actual)
        }
        _ => {}
    }
    if let Some(fields) = expected.object.clone().map(Value::Object) {
        let seen = project(actual, &fields);
        // A rule that sets what the API server has set already changes nothing.
        if seen != fields
            && (admission.stored.is_null() || project(&admission.stored, &fields) != fields)
        {
            show("object (- expected, + actual):", &fields, &seen);
        }
    }
    lines
}

/// The parts of `actual` that `expected` speaks of. The expectation holds if the two are equal.
pub(super) fn project(actual: &Value, expected: &Value) -> Value {
    match (actual, expected) {
        (Value::Object(_) | Value::Null, Value::Object(fields)) if !fields.is_empty() => {
            let seen = |(key, wanted): (&String, &Value)| {
                let seen = project(actual.get(key).unwrap_or(&Value::Null), wanted);
                (!seen.is_null() || wanted.is_null()).then(|| (key.clone(), seen))
            };
            let seen: Map<_, _> = fields.iter().filter_map(seen).collect();
            if seen.is_empty() && actual.is_null() { Value::Null } else { seen.into() }
        }
        (Value::Array(items), Value::Array(wanted))
            if are_named(wanted) && has_unique_names(items) =>
        {
            let named =
                |wanted: &Value| items.iter().find(|item| item.get("name") == wanted.get("name"));
            wanted.iter().filter_map(|wanted| Some(project(named(wanted)?, wanted))).collect()
        }
        (Value::Array(items), Value::Array(wanted)) => {
            let seen = |(index, item): (usize, &Value)| {
                wanted.get(index).map_or_else(|| item.clone(), |wanted| project(item, wanted))
            };
            items.iter().enumerate().map(seen).collect()
        }
        _ => actual.clone(),
    }
}

fn are_named(items: &[Value]) -> bool {
    !items.is_empty() && items.iter().all(|item| item.get("name").is_some_and(Value::is_string))
}

fn has_unique_names(items: &[Value]) -> bool {
    let mut names = std::collections::HashSet::new();
    items.iter().filter_map(|item| item.get("name")?.as_str()).all(|name| names.insert(name))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::project;

    #[test]
    fn an_expected_object_is_a_part_of_the_actual_one() {
        let actual = json!({"a": {"b": 1, "c": 2}, "named": [{"name": "x", "v": 1}, {"name": "y", "v": 2}], "args": ["p", "q"]});
        let holds = [
            json!({"a": {"b": 1, "gone": null}}),
            json!({"gone": {"too": null}}),
            json!({"named": [{"name": "y", "v": 2}]}),
            json!({"named": [{"v": 1}, {"v": 2}], "args": ["p", "q"]}),
        ];
        let fails = [
            json!({"a": {"b": "1"}}),
            json!({"a": {"b": null}}),
            json!({"a": {}}),
            json!({"gone": {}}),
            json!({"gone": {"b": 1}}),
            json!({"named": [{"name": "z"}]}),
            json!({"named": []}),
            json!({"args": ["p"]}),
            json!({"args": ["q", "p"]}),
        ];
        holds.iter().for_each(|expected| assert_eq!(&project(&actual, expected), expected));
        fails.iter().for_each(|expected| assert_ne!(&project(&actual, expected), expected));
    }
}
