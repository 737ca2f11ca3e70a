//! A comparison as lines of JSON.

use std::io::{self, Write};

use postern_offline::comparison::{Case, Change, Difference, Summary};
use serde_json::{Value, json};

use crate::terminal::printable_json;

pub fn write_request(out: &mut Vec<u8>, case: &Case, difference: &Difference) -> io::Result<()> {
    let rules = difference.rules.iter().map(|(rule, it)| json!({"rule": rule, "message": it}));
    let line = json!({
        "change": difference.change,
        "request": case.request,
        "owner": case.owner,
        "user": case.user,
        "rules": rules.collect::<Value>(),
        "source": case.source,
        "auditID": case.audit_id,
        "time": case.time,
    });
    writeln!(out, "{}", printable_json(&line))
}

pub fn write_summary(out: &mut Vec<u8>, summary: &Summary, is_complete: bool) -> io::Result<()> {
    let count = |change| summary.changes.get(&change).copied().unwrap_or(0);
    let groups = summary.groups.iter().map(|(key, group)| {
        json!({
            "change": key.change, "rule": key.rule, "owner": key.owner, "user": key.user,
            "requests": group.requests, "message": group.message,
        })
    });
    let omissions = summary.omissions.iter().map(|(gap, it)| {
        json!({"reason": gap, "count": it.count, "explanation": gap.explanation(), "examples": it.examples})
    });
    let mut line = json!({"summary": {
        "complete": is_complete,
        "compared": summary.compared,
        "denied": count(Change::Denied),
        "allowed": count(Change::Allowed),
        "mutated": count(Change::Mutated),
        "warned": count(Change::Warned) + summary.unlisted_warnings,
        "withoutOldObject": summary.without_old_object,
        "unmatched": summary.unmatched,
        "reads": summary.reads,
        "notReplayed": omissions.collect::<Value>(),
    }});
    line["summary"]["groups"] = groups.collect();
    writeln!(out, "{}", printable_json(&line))
}
