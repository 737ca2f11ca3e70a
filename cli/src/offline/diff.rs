//! The difference between two objects, as lines of YAML.

use std::time::Duration;

use postern_source::printable;
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use super::terminal::{BAD, GOOD, QUIET};

/// Where a Secret keeps its values. `kubectl apply` copies them all into the annotation.
const SECRET_VALUES: [&str; 3] = [
    "/data",
    "/stringData",
    "/metadata/annotations/kubectl.kubernetes.io~1last-applied-configuration",
];

/// Whether `object` is a Secret.
pub fn is_secret(object: &Value) -> bool {
    object.get("kind").is_some_and(|kind| kind == "Secret")
}

/// Coloured lines that are safe for a terminal. With `secret`, values are hidden and keys are not.
pub fn diff(before: &Value, after: &Value, secret: bool) -> Vec<String> {
    let (mut before, mut after) = (before.clone(), after.clone());
    if secret {
        for pointer in SECRET_VALUES {
            hide(before.pointer_mut(pointer), after.pointer_mut(pointer));
        }
    }
    let (before, after) = (to_yaml(&before), to_yaml(&after));
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(&before, &after);
    let mut lines = Vec::new();
    for hunk in diff.grouped_ops(2) {
        if !lines.is_empty() {
            lines.push(format!("{QUIET}  ...{QUIET:#}"));
        }
        lines.extend(hunk.iter().flat_map(|operation| diff.iter_changes(operation)).map(
            |change| {
                let (style, sign) = match change.tag() {
                    ChangeTag::Delete => (BAD, '-'),
                    ChangeTag::Insert => (GOOD, '+'),
                    ChangeTag::Equal => (QUIET, ' '),
                };
                format!(
                    "{style}{sign} {}{style:#}",
                    printable(change.value().trim_end_matches('\n'))
                )
            },
        ));
    }
    lines
}

fn to_yaml(value: &Value) -> String {
    if value.is_null() {
        return String::new();
    }
    serde_saphyr::to_string(value).unwrap_or_else(|_| format!("{value:#}\n"))
}

/// Replaces values on both sides, so that only the fact of a change remains.
fn hide(mut before: Option<&mut Value>, after: Option<&mut Value>) {
    match after {
        Some(Value::Object(fields)) => {
            for (key, value) in fields {
                hide(before.as_mut().and_then(|before| before.get_mut(key)), Some(value));
            }
        }
        Some(Value::Null) | None => {}
        Some(value) => {
            let changed = before.as_deref().is_some_and(|before| before != value);
            *value = if changed { "(hidden, changed)" } else { "(hidden)" }.into();
        }
    }
    match before {
        Some(Value::Object(fields)) => {
            fields.values_mut().for_each(|value| hide(Some(value), None))
        }
        Some(Value::Null) | None => {}
        Some(value) => *value = "(hidden)".into(),
    }
}
