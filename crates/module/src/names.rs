//! Kubernetes' rules for names.

use postern_schema::{is_dns_label, is_dns_subdomain, is_namespace_glob};
use postern_source::{Document, FieldPath, Problems};

/// Reports the string at `at` unless it is an RFC 1123 label, as a namespace's name is.
pub fn check_label_name(document: &Document, at: &FieldPath, problems: &mut Problems) {
    check(document, at, is_dns_label, "at most 63 lower-case letters, digits and `-`", problems);
}

/// Reports the string at `at` unless it is a namespace's name, or a glob of such names.
pub fn check_namespace_glob(document: &Document, at: &FieldPath, problems: &mut Problems) {
    let rule = "at most 63 lower-case letters, digits, `-` and `*`, which stands for any text";
    check(document, at, is_namespace_glob, rule, problems);
}

/// Reports the string at `at` unless it is an RFC 1123 subdomain, as most objects' names are.
pub fn check_subdomain_name(document: &Document, at: &FieldPath, problems: &mut Problems) {
    check(
        document,
        at,
        is_dns_subdomain,
        "at most 253 lower-case letters, digits, `-` and `.`",
        problems,
    );
}

/// A value that is missing, or no string, has been reported by whoever read its type.
fn check(
    document: &Document,
    at: &FieldPath,
    is_valid: impl Fn(&str) -> bool,
    rule: &str,
    problems: &mut Problems,
) {
    if let Some(name) =
        at.find(document.value()).and_then(|name| name.as_str()).filter(|name| !is_valid(name))
    {
        let problem = document.problem(at, format!("`{name}` is not an RFC 1123 name"));
        problems.push(problem.with_help(format!("use {rule}, with a letter or digit at each end")));
    }
}
