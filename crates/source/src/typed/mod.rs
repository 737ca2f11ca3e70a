//! Deserializes a document, and finds every fault in it.
//!
//! serde stops at the first error. So each fault is noted, the faulty value is left out, and the
//! document is read again, until what remains is sound.

mod deserializer;
mod fault;
mod spelling;

use std::collections::HashSet;

use serde::de::DeserializeOwned;
use serde_json::Value;

pub use spelling::nearest;

use crate::{Document, FieldPath, Problem, Problems};
use deserializer::{Attempt, Reader, Trail};
use fault::{Fault, Kind};

/// Bounds the work on a document that is wrong throughout. Unknown fields of one type cost one.
const MOST_ATTEMPTS: usize = 200;

pub(crate) fn parse<T: DeserializeOwned, R>(
    document: &Document,
    path: &FieldPath,
    problems: &mut Problems,
    check: impl FnOnce(T, &mut Problems) -> R,
) -> Option<R> {
    let value = path.find(document.value()).unwrap_or(&Value::Null);
    let mut attempt = Attempt::default();
    let mut faults: Vec<(FieldPath, Kind)> = Vec::new();
    let mut parsed = None;
    for _ in 0..MOST_ATTEMPTS {
        let Fault { kind, path: at } = match Reader::new(value, &Trail::Root(path), &attempt)
            .read(std::marker::PhantomData::<T>)
        {
            Ok(value) => {
                parsed = Some(value);
                break;
            }
            Err(fault) => fault,
        };
        let at = at.unwrap_or_else(|| path.clone());
        let found = at.find(document.value());
        if let Kind::UnknownField { name, known } = &kind {
            if attempt.be_strict_about(known) {
                continue;
            }
            // serde buffers flattened and tagged types, which hides the way down to the field.
            if let Some((path, value)) = found.and_then(|found| search(found, &at, name, &attempt))
            {
                attempt.leave_out(value);
                attempt.note_unknown(path, name, known);
                continue;
            }
        }
        if !follows_from_earlier(&at, &kind, &faults, &attempt) {
            faults.push((at.clone(), kind));
        } else {
            faults.push((at.clone(), Kind::Consequence));
        }
        match found {
            Some(found) if at != *path => attempt.leave_out(found),
            _ => break,
        }
    }
    let left_out: Vec<_> = faults.iter().map(|(at, _)| at.clone()).collect();
    faults.extend(attempt.into_unknown());
    let mut found: Vec<_> =
        faults.iter().filter_map(|(at, kind)| kind.describe(document, at)).collect();
    found.sort_by_key(|problem| problem.line());
    problems.extend(found);
    if left_out.is_empty() {
        return Some(check(parsed?, problems));
    }
    let mut later = Problems::default();
    check(parsed?, &mut later);
    // What is said of a value that was left out, or of one around it, may be true only for that.
    let place = |problem: &Problem| (problem.line(), problem.column());
    let around = left_out.iter().flat_map(FieldPath::ancestors);
    let doubtful: HashSet<_> = around.map(|at| place(&document.problem(&at, ""))).collect();
    problems.extend(later.into_iter().filter(|problem| !doubtful.contains(&place(problem))));
    None
}

/// Whether a fault arose only because an earlier one's value was left out, or was misspelt.
fn follows_from_earlier(
    at: &FieldPath,
    kind: &Kind,
    earlier: &[(FieldPath, Kind)],
    attempt: &Attempt,
) -> bool {
    match kind {
        Kind::MissingField(name) => {
            earlier.iter().any(|(path, _)| *path == at.key(name)) || attempt.has_misspelt(at, name)
        }
        _ => earlier.iter().any(|(path, _)| path.starts_with(at)),
    }
}

/// The shallowest field called `name` under `value` that has not been left out.
fn search<'v>(
    value: &'v Value,
    path: &FieldPath,
    name: &str,
    attempt: &Attempt,
) -> Option<(FieldPath, &'v Value)> {
    if let Some(found) = value.get(name).filter(|found| attempt.keeps(found)) {
        return Some((path.key(name), found));
    }
    match value {
        Value::Object(fields) => fields
            .iter()
            .filter(|(_, child)| attempt.keeps(child))
            .find_map(|(key, child)| search(child, &path.key(key), name, attempt)),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .find_map(|(index, child)| search(child, &path.index(index), name, attempt)),
        _ => None,
    }
}
