//! A SARIF 2.1.0 log, for code scanning.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use postern_core::{Catalog, Mode, Verdict};
use postern_offline::eval::{Charts, Judged};
use postern_offline::{Admission, denials};
use postern_source::{Problem, Severity, printable};
use serde_json::{Value, json};

use super::sarif_rules;

#[derive(Default)]
pub struct Log {
    rules: IndexMap<String, Value>,
    results: Vec<Value>,
    notifications: Vec<Value>,
    failed: bool,
    charts: Charts,
}

/// A violation or a warning: its rule, its level and its message.
type Remark<'a> = (&'a str, &'static str, String);

impl Log {
    pub fn describe(&mut self, catalogs: &[Arc<Catalog>]) {
        self.rules = sarif_rules::describe(catalogs);
    }

    /// A result for each violation and each warning. Those of a Pod go to its workload.
    pub fn add(&mut self, Judged { request, admission, pod }: &Judged) {
        let own = remarks(admission);
        let of_pod = pod.iter().flat_map(|pod| remarks(&pod.admission));
        let of_pod: Vec<_> = of_pod.filter(|remark| !own.contains(remark)).collect();
        if own.is_empty() && of_pod.is_empty() {
            return;
        }
        let source = &request.source;
        let (file, line) = (self.charts.template_of(source))
            .unwrap_or_else(|| (source.file_name().to_owned(), source.line()));
        for (whose, remarks) in [("", own), ("the Pod of ", of_pod)] {
            for (rule, level, message) in remarks {
                // A backend that is out of reach stands for its rules.
                let entry = self.rules.entry(rule.to_owned());
                let index = entry.index();
                entry.or_insert_with(|| json!({"id": rule}));
                self.results.push(json!({
                    "ruleId": rule,
                    "ruleIndex": index,
                    "level": level,
                    "message": plain_text(&format!("{whose}{}: {message}", request.title())),
                    "locations": [location(&file, Some(line))],
                }));
            }
        }
    }

    /// Notes a fault in an input or a policy.
    pub fn notify(&mut self, problem: &Problem) {
        self.failed |= problem.is_error();
        let level = match problem.severity() {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note => "note",
        };
        let locations = Vec::from_iter(problem.file().map(|file| location(file, problem.line())));
        self.notifications.push(json!({"level": level, "message": plain_text(problem.message()), "locations": locations}));
    }

    pub fn write(self, out: &mut impl Write) -> io::Result<()> {
        let rules: Vec<_> = self.rules.into_values().collect();
        let mut log = json!({
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [{
                "tool": {"driver": {"name": "postern", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
                "invocations": [{"executionSuccessful": !self.failed, "toolExecutionNotifications": self.notifications}],
            }],
        });
        log["runs"][0]["results"] = self.results.into();
        serde_json::to_writer_pretty(&mut *out, &log)?;
        writeln!(out)
    }
}

fn remarks(admission: &Admission) -> Vec<Remark<'_>> {
    let mut remarks = Vec::new();
    for finding in &admission.findings {
        let level = match (&finding.outcome.verdict, finding.mode) {
            _ if finding.denies() => "error",
            (Verdict::Denied(_) | Verdict::Patched(_), Mode::Audit) => "note",
            _ => "warning",
        };
        let (rule, warnings) = (&*finding.binding, finding.outcome.warnings.iter());
        remarks.extend(denials(finding).into_iter().map(|message| (rule, level, message)));
        remarks.extend(warnings.map(|message| (rule, "warning", message.clone())));
    }
    remarks
}

/// SARIF reads `[text](target)` as a link and `{0}` as a placeholder, even in plain text.
pub fn plain_text(message: &str) -> Value {
    let mut text = printable(message).into_owned();
    if text.contains("](") {
        text = text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    }
    if text.split('{').skip(1).any(|rest| rest.starts_with(|c: char| c.is_ascii_digit())) {
        text = text.replace('{', "{{").replace('}', "}}");
    }
    json!({"text": text})
}

fn location(file: &str, line: Option<usize>) -> Value {
    let mut place = json!({"artifactLocation": {"uri": uri(file)}});
    if let Some(line) = line {
        place["region"] = json!({"startLine": line});
    }
    json!({"physicalLocation": place})
}

/// Code scanning wants a path from the repository's root, which is taken to be the current folder.
fn uri(file: &str) -> String {
    let path = Path::new(file);
    let here = std::env::current_dir().unwrap_or_default();
    let path = path.strip_prefix(".").or_else(|_| path.strip_prefix(here)).unwrap_or(path);
    let encode = |byte: u8| match byte {
        b'-' | b'.' | b'_' | b'~' | b'/' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    let scheme = if path.is_absolute() { "file://" } else { "" };
    scheme.to_owned() + &path.to_string_lossy().bytes().map(encode).collect::<String>()
}
