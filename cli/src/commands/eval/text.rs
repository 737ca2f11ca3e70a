//! Verdicts for people.

use std::io::{self, Write};

use postern_core::{Finding, Mode, Verdict};
use postern_offline::eval::{Judged, Made};
use postern_offline::{Admission, Request, denials, diff, is_secret};
use postern_source::printable;

use crate::terminal::{BAD, GOOD, NOTICE, QUIET, coloured};

pub fn write(out: &mut impl Write, judged: &Judged, explain: bool) -> io::Result<()> {
    let Judged { request, admission, pod } = judged;
    let source = &request.source;
    let template = source.helm_template().map(|path| format!(", from {path}")).unwrap_or_default();
    let place = format!("{}:{}{template}", source.file_name(), source.line());
    write_answer(out, request, admission, &place, explain)?;

    let Some(pod) = pod.as_ref().filter(|pod| explain || is_news(pod, admission)) else {
        return Ok(());
    };
    let mut text = Vec::new();
    write_answer(&mut text, &pod.request, &pod.admission, "its Pod", explain)?;
    String::from_utf8_lossy(&text).lines().try_for_each(|line| writeln!(out, "  {line}"))
}

/// Whether anything happens to a Pod that has not been said of its workload.
fn is_news(Made { request, admission }: &Made, workload: &Admission) -> bool {
    let said = remarks(workload);
    !admission.allowed
        || admission.object != request.written
        || !admission.generated.is_empty()
        || remarks(admission).iter().any(|remark| !said.contains(remark))
}

fn remarks(admission: &Admission) -> Vec<String> {
    admission.findings.iter().flat_map(denials).chain(admission.warnings.clone()).collect()
}

fn write_answer(
    out: &mut impl Write,
    request: &Request,
    admission: &Admission,
    place: &str,
    explain: bool,
) -> io::Result<()> {
    let changed = admission.object != request.written;
    let (style, verdict) = if admission.allowed { (GOOD, "allowed") } else { (BAD, "denied ") };
    let (title, place) = (request.title(), printable(place));
    let note = if changed { ", mutated" } else { "" };
    writeln!(
        out,
        "{style}{verdict}{style:#} {}{note} {QUIET}({place}){QUIET:#}",
        printable(&title)
    )?;

    for finding in admission.refusals() {
        let rule = printable(&finding.binding);
        for message in denials(finding) {
            match finding.outcome.verdict {
                Verdict::Failed(_) => {
                    writeln!(out, "  {BAD}error:{BAD:#} {}", printable(&message))?
                }
                _ => writeln!(out, "  {BAD}{rule}:{BAD:#} {}", printable(&message))?,
            }
        }
    }
    for warning in &admission.warnings {
        writeln!(out, "  {NOTICE}warning:{NOTICE:#} {}", printable(warning))?;
    }
    let audited = |finding: &&Finding| {
        finding.mode == Mode::Audit && !matches!(finding.outcome.verdict, Verdict::Failed(_))
    };
    for finding in admission.findings.iter().filter(audited) {
        for message in denials(finding) {
            writeln!(
                out,
                "  {NOTICE}audit:{NOTICE:#} {}: {}",
                printable(&finding.binding),
                printable(&message)
            )?;
        }
    }
    if changed {
        for line in diff(&request.written, &admission.object, is_secret(&request.written)) {
            writeln!(out, "    {}", coloured(&line))?;
        }
    }
    for (rule, object) in &admission.generated {
        writeln!(out, "  {GOOD}{}{GOOD:#} would generate:", printable(rule))?;
        let secret = is_secret(object) || is_secret(&request.written);
        for line in diff(&serde_json::Value::Null, object, secret) {
            writeln!(out, "    {}", coloured(&line))?;
        }
    }
    if explain { write_explanation(out, admission) } else { Ok(()) }
}

/// A line for each rule: that it ran, or what skipped it.
fn write_explanation(out: &mut impl Write, admission: &Admission) -> io::Result<()> {
    for finding in &admission.findings {
        let (word, detail) = match &finding.outcome.verdict {
            Verdict::Skipped(reason) => ("skipped", reason.clone()),
            Verdict::Exempt(exception) => ("skipped", format!("the exception {exception} applies")),
            verdict if finding.mode == Mode::Enforce => ("ran    ", verdict.as_str().to_owned()),
            verdict => {
                ("ran    ", format!("{}, in mode {}", verdict.as_str(), finding.mode.as_str()))
            }
        };
        writeln!(out, "  {word} {}: {}", printable(&finding.binding), printable(&detail))?;
    }
    for (rule, reason) in &admission.unmatched {
        writeln!(out, "  {QUIET}skipped {}: {}{QUIET:#}", printable(rule), printable(reason))?;
    }
    Ok(())
}
