//! Admission calls that must not end in consent.

use bytes::Bytes;
use postern_core::Phase;
use tonic::Code;

use super::NO_ADMISSION;
use crate::probe::{Ask, Refusal, Reply, summary, verdict};
use crate::report::require;
use crate::survey::{Survey, Trial, method};
use crate::{Check, Level, Report};

pub(super) const UNKNOWN_ID: &str = "postern-conformance/no-such-binding";

static STALE: Check = Check {
    name: "stale-revision",
    level: Level::Must,
    rule: "Mutate and Validate answer FAILED_PRECONDITION to another revision",
    help: "compare the request's `revision` with yours before anything else; the caller then describes you again",
};

static UNKNOWN: Check = Check {
    name: "unknown-binding",
    level: Level::Must,
    rule: "a binding that the backend does not have is never consented to",
    help: "look up each `Selection.id` among the bindings of that phase, and answer a Failure for one that is not there",
};

static BAD_JSON: Check = Check {
    name: "bad-json",
    level: Level::Must,
    rule: "a review or an object that is not JSON is never consented to",
    help: "answer INVALID_ARGUMENT, or a Failure for each binding, when it does not parse",
};

pub(super) fn other_revision(survey: &Survey) -> String {
    format!("not-{}", survey.description.revision)
}

pub(super) fn is_stale<T>(reply: &Result<T, Refusal>) -> Result<(), String> {
    match reply {
        Err(refusal) if refusal.code == Code::FailedPrecondition => Ok(()),
        Err(refusal) => Err(format!("it answered {refusal}")),
        Ok(_) => Err("it answered as if the revision were its own".into()),
    }
}

/// A status that the caller takes for the bindings' failure. The others have meanings of their own.
pub(super) fn is_failure(refusal: &Refusal) -> Result<(), String> {
    let misleads = [Code::Unavailable, Code::FailedPrecondition, Code::DeadlineExceeded];
    require(!misleads.contains(&refusal.code), || format!("it answered {refusal}"))
}

pub(super) fn withholds_consent(reply: &Reply) -> Result<(), String> {
    let outcomes = match reply {
        Ok(outcomes) => outcomes,
        Err(refusal) => return is_failure(refusal),
    };
    let refuses = outcomes.iter().all(|it| matches!(verdict(it), "Failure" | "Deny"));
    require(refuses, || format!("it answered {}", summary(reply)))
}

/// A call of each phase that has bindings, whatever came of it.
fn of_each_phase<'s>(survey: &'s Survey) -> impl Iterator<Item = &'s Trial> {
    let of = |phase| survey.singles.iter().filter(|it| it.phase == phase).min_by_key(|it| it.slow);
    [Phase::Mutate, Phase::Validate].into_iter().filter_map(of)
}

pub(super) async fn stale_revision(survey: &Survey<'_>) -> Report {
    let mut report = Report::new(&STALE, NO_ADMISSION);
    for trial in of_each_phase(survey) {
        let cases = [
            ("another revision", other_revision(survey), trial.ids.clone()),
            ("an empty revision", String::new(), trial.ids.clone()),
            ("a binding of another revision", other_revision(survey), vec![UNKNOWN_ID.into()]),
        ];
        for (what, revision, ids) in cases {
            let reply = survey.probe.ask(Ask { revision, ids, ..survey.again(trial) }).await;
            report.case(format!("{} with {what}", method(trial.phase)), is_stale(&reply));
        }
    }
    report
}

pub(super) async fn unknown_binding(survey: &Survey<'_>) -> Report {
    let mut report = Report::new(&UNKNOWN, NO_ADMISSION);
    for trial in of_each_phase(survey) {
        let in_own_capability = trial.ids.iter().map(|id| format!("{id}-no-such-binding"));
        for id in in_own_capability.chain([UNKNOWN_ID.into()]) {
            let what = format!("{} {id}", method(trial.phase));
            let reply = survey.probe.ask(Ask { ids: vec![id], ..survey.again(trial) }).await;
            report.case(what, withholds_consent(&reply));
        }
    }
    report
}

pub(super) async fn bad_json(survey: &Survey<'_>) -> Report {
    let mut report = Report::new(&BAD_JSON, NO_ADMISSION);
    for trial in survey.typical() {
        let ask = survey.again(trial);
        let with_review = |review: Bytes| Ask { review, ..ask.clone() };
        let mut cases = vec![
            ("a review that is cut short", with_review(ask.review.slice(..ask.review.len() - 1))),
            ("an empty review", with_review(Bytes::new())),
            ("bytes that are not text", with_review(Bytes::from_static(b"\xff\xfe\x00{"))),
        ];
        if trial.phase == Phase::Mutate && trial.sample.operation.writes() {
            let object = Bytes::from_static(b"{\"metadata\":");
            cases.push(("an `object` that is cut short", Ask { object, ..ask.clone() }));
        }
        for (what, ask) in cases {
            let what = format!("{} {} with {what}", method(trial.phase), trial.ids.join(", "));
            report.case(what, withholds_consent(&survey.probe.ask(ask).await));
        }
    }
    report
}
