//! Compares what `generate` rules would make with what a case expects.

use postern_core::Handled;
use postern_source::printable;
use serde_json::Value;

use super::expectation::project;
use super::format::{Expectation, RuleResult};
use super::results::Line;
use crate::{Admission, diff, is_secret};

/// What a `generate` rule made of the object, if the object was put to it.
pub(super) fn result_of(rule: &str, admission: &Admission) -> Option<RuleResult> {
    let (_, handled) = admission.generations.iter().find(|(id, _)| **id == *rule)?;
    Some(match handled {
        Handled::Done { .. } => RuleResult::Generated,
        Handled::Skipped(_) => RuleResult::Skipped,
        Handled::Exempt(_) => RuleResult::Exempt,
        Handled::Failed(_) | Handled::FailedPermanently(_) => RuleResult::Failed,
    })
}

pub(super) fn mismatches(
    expected: &Expectation,
    written: &Value,
    admission: &Admission,
) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::new();
    // Otherwise a broken rule would pass every test that expects nothing of it.
    for (rule, handled) in &admission.generations {
        if let Handled::Failed(cause) | Handled::FailedPermanently(cause) = handled
            && expected.rules.get(&**rule) != Some(&RuleResult::Failed)
        {
            lines.push(printable(&format!("the rule {rule} failed: {cause}")).into_owned().into());
        }
    }
    let Some(wanted) = &expected.generated else { return lines };
    let wanted: Vec<Value> = wanted.iter().cloned().map(Value::from).collect();
    let made: Vec<&Value> = admission.generated.iter().map(|(_, object)| object).collect();
    let fits = |object: &Value, fields: &Value| project(object, fields) == *fields;
    let missing: Vec<_> =
        wanted.iter().filter(|it| !made.iter().any(|made| fits(made, it))).collect();
    let mut extra: Vec<_> =
        made.iter().copied().filter(|it| !wanted.iter().any(|wanted| fits(it, wanted))).collect();
    if missing.is_empty() && extra.is_empty() && wanted.len() != made.len() {
        lines.push(
            format!("expected {} generated objects, but there are {}", wanted.len(), made.len())
                .into(),
        );
    }
    for fields in missing {
        let identity = |it: &Value| [it["kind"].clone(), it["metadata"]["name"].clone()];
        let is_meant = |object: &&Value| {
            identity(fields)
                .iter()
                .zip(identity(object))
                .all(|(own, its)| own.is_null() || *own == its)
        };
        let nearest = extra.iter().position(is_meant).map(|place| extra.remove(place));
        let seen = nearest.map_or(Value::Null, |object| project(object, fields));
        let is_hidden = is_secret(written) || is_secret(fields) || nearest.is_some_and(is_secret);
        lines.push("generated (- expected, + actual):".to_owned().into());
        lines.extend(diff(fields, &seen, is_hidden).into_iter().map(Line::Diff));
    }
    for object in extra {
        let [kind, name] = [&object["kind"], &object["metadata"]["name"]]
            .map(|it| it.as_str().unwrap_or_default());
        lines.push(
            printable(&format!("the {kind} {name} is generated, but not expected"))
                .into_owned()
                .into(),
        );
    }
    lines
}
