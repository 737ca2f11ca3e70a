//! Where OPA's answer is not Postern's, and why.

use regex::Regex;

use super::judge::{self, Answer, Case};
use crate::Version;

/// The name of the oddity that accounts for two answers that differ.
pub(super) fn explain(
    case: &Case,
    version: Version,
    [ours, theirs]: [&Answer; 2],
) -> Option<&'static str> {
    let has = |pattern: &str| Regex::new(pattern).unwrap().is_match(&case.modules.join("\n"));
    let says = |parts: &[&str]| matches!(theirs, Answer::Refused(cause) if parts.iter().any(|it| cause.contains(it)));
    let is_conflict = |it: &Answer| matches!(it, Answer::Fails(cause) if cause.contains("more than one") || cause.contains("multiple outputs") || cause.contains("unique"));
    let agrees_without_index = || {
        is_conflict(ours) != is_conflict(theirs)
            && !says(&[""])
            && judge::conflicts_without_index(case, is_conflict(ours), version) == is_conflict(ours)
    };
    Some(match (ours, theirs) {
        // Gatekeeper refuses the rest of `data`, which OPA alone would find empty.
        (Answer::Refused(cause), _) if cause.starts_with("of `data`, only") => "Gatekeeper's data",
        // Gatekeeper refuses a template without its rule.
        (Answer::Refused(cause), _) if cause.starts_with("there is no rule") && !has(r"\br\b") => {
            "Gatekeeper's rule"
        }
        // Beside a closure, OPA can overlook a variable without a value, and gives its name.
        (Answer::Refused(cause), Answer::Values(values))
            if cause.contains("is unsafe")
                && Regex::new(r"v\d|__local").unwrap().is_match(values) =>
        {
            "an unbound variable"
        }
        // After `if`, OPA takes any token that starts no statement for the opening brace.
        (Answer::Refused(_), _) if lacks_a_brace(&case.modules[0]) => "a body without its brace",
        // OPA overlooks the rest of an import's path after the keyword.
        (Answer::Refused(cause), _)
            if cause.starts_with("this import") && has(r"future\.keywords\.\w+\.") =>
        {
            "a path after a keyword"
        }
        (Answer::Refused(_), _) => return None,
        // OPA infers types, and refuses some code that could only be undefined. Postern runs it.
        _ if says(&["match error", "invalid argument", "undefined ref"]) => "the type checker",
        _ if says(&[": arity mismatch"]) && has(r"with \S+ as [a-z]") => "the type checker",
        // The type checker takes a function in the `with` of an `every` for a reference.
        _ if says(&["used as reference"]) && has(r"(?s)every.*with") => {
            "a function replaced for every"
        }
        // OPA looks for a template string's variables too early, and misses some that are there.
        _ if says(&["is undeclared"]) && has(r"\$") => "variables in template strings",
        // Under `future.keywords.not`, OPA finds the variables that it made itself unsafe.
        _ if says(&["expression is unsafe"]) && has(r"keywords\.not") => "not without braces",
        // An undamaged module is safe, but OPA may give up on a closure that must wait.
        _ if says(&["is unsafe"]) && case.number < super::SOUND && has(r"every|not\s*\{") => {
            "the order of closures"
        }
        // OPA drops a body that is only `true` when it adds to it, and overlooks `not` and `with`.
        _ if has(r"not\s+true|(if|[|{])\s*true\s+with") => "a body of not true",
        // OPA takes the variables in a call in the `with` of `some x in` for new ones.
        _ if says(&["declared above"]) && has(r"(?s)some [^;]* in [^;]*with") => "with after some",
        // While `walk` waits for its comprehension, OPA calls a function with what it has yet to bind.
        (Answer::Values(_), _) if is_conflict(theirs) && has(r"(?s)walk\(\s*\{.*\|") => {
            "a walk that must wait"
        }
        // OPA's index skips bodies that cannot hold and reorders the rest, so it meets other conflicts.
        _ if agrees_without_index() => "the rule index",
        // Even without its index, OPA tries the bodies that read no input first.
        (Answer::Values(_), Answer::Fails(cause))
            if cause.contains("unique") && has_two_bodies(&case.modules[0]) =>
        {
            "the order of bodies"
        }
        // OPA goes through a set that is written with variables in the order of their names.
        (Answer::Values(x), Answer::Values(y))
            if letters(x) == letters(y) && has(r"\{[^{}:|;]*,") =>
        {
            "the order of a written set"
        }
        _ => return None,
    })
}

/// A function can be replaced by a rule that calls it. Postern fails, and OPA overflows its stack.
pub(super) fn crashes_opa(ours: &Answer) -> bool {
    matches!(ours, Answer::Fails(cause) if cause.contains("nested more than"))
}

pub(super) fn lacks_a_brace(text: &str) -> bool {
    let code = Regex::new(r"#\{\}|#.*|\\\{").unwrap().replace_all(text, "");
    code.contains("if") && code.matches('{').count() + 1 == code.matches('}').count()
}

/// Whether a rule without a value is defined twice, so that either body can settle it.
fn has_two_bodies(text: &str) -> bool {
    let heads = Regex::new(r"(?m)^(q\d+)\s+(if\b|\{)").unwrap();
    let mut seen = std::collections::BTreeSet::new();
    heads.captures_iter(text).any(|head| !seen.insert(head[1].to_owned()))
}

fn letters(text: &str) -> Vec<char> {
    let mut letters: Vec<_> = text.chars().collect();
    letters.sort_unstable();
    letters
}
