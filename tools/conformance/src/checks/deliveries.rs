//! `Handle`, `Finalize` and `Run`. They know no dry run, so a real binding is named only on request.

use bytes::Bytes;
use jiff::Timestamp;
use postern_core::{Action, Binding, Capability, Operation};
use postern_proto::v1::{self, handled};
use serde_json::Value;

use super::refusals::{UNKNOWN_ID, is_failure, is_stale, other_revision};
use crate::probe::{Errand, Refusal, selection};
use crate::report::require;
use crate::samples::{self, DELETED_AT, bytes};
use crate::survey::Survey;
use crate::{Check, Level, Report};

const NO_HANDLER: &str = "it has no handler or schedule";

static STALE: Check = Check {
    name: "stale-deliveries",
    level: Level::Must,
    rule: "Handle, Finalize and Run answer FAILED_PRECONDITION to another revision",
    help: "compare the request's `revision` with yours before anything else, even before looking up the binding",
};

static HANDLERS: Check = Check {
    name: "handlers",
    level: Level::Must,
    rule: "Handle, Finalize and Run give a result, and never succeed at what they cannot have done",
    help: "set one of Handled's results; answer a Failure for an error, an unknown binding, or an object that does not parse",
};

/// A call that the watcher would make.
#[derive(Clone)]
struct Job<'a> {
    method: &'static str,
    id: String,
    operation: Operation,
    object: Bytes,
    generates: Option<&'a str>,
}

impl Job<'_> {
    fn errand(self, revision: String) -> Errand {
        let Self { method, id, operation, object, .. } = self;
        let (binding, failures) = (Some(selection(id.clone())), 0);
        let operation = match operation {
            Operation::Create => v1::Operation::Create,
            Operation::Delete => v1::Operation::Delete,
            _ => v1::Operation::Update,
        };
        match method {
            "Run" => {
                let due = Timestamp::now().to_string();
                Errand::Run(v1::RunRequest { revision, schedule: id, due, number: 1 })
            }
            "Finalize" => {
                Errand::Finalize(v1::FinalizeRequest { revision, binding, object, failures })
            }
            _ => {
                let operation = operation.into();
                Errand::Handle(v1::HandleRequest {
                    revision,
                    binding,
                    operation,
                    object,
                    failures,
                    ..Default::default()
                })
            }
        }
    }
}

fn job<'a>(survey: &Survey, capability: &Capability, binding: &'a Binding) -> Option<Job<'a>> {
    let finalizes = matches!(binding.action, Action::Finalize { .. });
    let samples = samples::for_binding(capability, &binding.filter, &survey.options.objects);
    let mut sample = samples.into_iter().next()?;
    if finalizes {
        sample.object["metadata"]["deletionTimestamp"] = DELETED_AT.into();
    }
    Some(Job {
        method: if finalizes { "Finalize" } else { "Handle" },
        id: capability.id_of(binding),
        operation: sample.operation,
        object: bytes(&sample.object),
        generates: binding.action.generates().map(|it| it.kind.kind.as_str()),
    })
}

/// One for each handler and schedule. Finalizers come last, to undo what the others did.
fn jobs<'a>(survey: &Survey<'a>) -> Vec<Job<'a>> {
    let handlers = survey.bindings().filter(|(_, binding)| binding.action.phase().is_none());
    let mut jobs: Vec<_> = handlers.filter_map(|(owner, it)| job(survey, owner, it)).collect();
    for capability in &survey.description.capabilities {
        jobs.extend(capability.schedules.iter().map(|schedule| Job {
            method: "Run",
            id: format!("{}/{}", capability.name, schedule.name),
            operation: Operation::Create,
            object: Bytes::new(),
            generates: None,
        }));
    }
    jobs.sort_by_key(|job| (job.method == "Finalize", job.method));
    jobs
}

/// One for each of the three calls that the backend needs, aimed at a binding that it has not.
fn strays<'a>(survey: &Survey<'a>) -> Vec<Job<'a>> {
    let mut jobs = jobs(survey);
    jobs.dedup_by_key(|job| job.method);
    jobs.into_iter().map(|job| Job { id: UNKNOWN_ID.into(), ..job }).collect()
}

pub(super) async fn stale_revision(survey: &Survey<'_>, heeds_revisions: bool) -> Report {
    let strays = strays(survey);
    if !(heeds_revisions || survey.options.run_handlers || strays.is_empty()) {
        return Report::new(&STALE, "a backend that ignores revisions might run a handler");
    }
    let mut report = Report::new(&STALE, NO_HANDLER);
    for job in strays {
        let what = format!("{} with another revision", job.method);
        // With no object, there is nothing for a handler to act on even if it is reached.
        let errand = Job { object: Bytes::new(), ..job }.errand(other_revision(survey));
        report.case(what, is_stale(&survey.probe.send(errand).await));
    }
    report
}

pub(super) async fn handlers(survey: &Survey<'_>) -> Report {
    let jobs = jobs(survey);
    if !(survey.options.run_handlers || jobs.is_empty()) {
        return Report::new(&HANDLERS, "they would really run; give --run-handlers for that");
    }
    let mut report = Report::new(&HANDLERS, NO_HANDLER);
    let send =
        async |job: Job| survey.probe.send(job.errand(survey.description.revision.clone())).await;
    for job in jobs {
        let what = format!("{} {}", job.method, job.id);
        let answer = send(job.clone()).await.map_err(|refusal| format!("it answered {refusal}"));
        report.case(&what, answer.and_then(|answer| check_answer(&answer, job.generates)));
        if job.method != "Run" {
            let broken = Job { object: job.object.slice(..job.object.len() - 1), ..job };
            report.case(
                format!("{what} with an object that is cut short"),
                fails(send(broken).await),
            );
        }
    }
    for job in strays(survey) {
        report.case(format!("{} {}", job.method, job.id), fails(send(job).await));
    }
    report
}

fn check_answer(answer: &v1::HandleResponse, generates: Option<&str>) -> Result<(), String> {
    match answer.handled.as_ref().and_then(|handled| handled.result.as_ref()) {
        None => return Err("it gave no result".into()),
        Some(handled::Result::Failure(failure)) if failure.cause.trim().is_empty() => {
            return Err("its Failure has no cause".into());
        }
        Some(_) => {}
    }
    for json in &answer.generated {
        let kind = generates.ok_or("it generated an object, but describes no `generates`")?;
        let object: Value = serde_json::from_slice(json).unwrap_or_default();
        require(object["kind"] == kind, || {
            format!("it generated what is not the JSON of a {kind}")
        })?;
    }
    Ok(())
}

fn fails(reply: Result<v1::HandleResponse, Refusal>) -> Result<(), String> {
    match reply.map(|answer| answer.handled.and_then(|handled| handled.result)) {
        Ok(None | Some(handled::Result::Failure(_))) => Ok(()),
        Ok(Some(_)) => Err("it answered that all is well".into()),
        Err(refusal) => is_failure(&refusal),
    }
}
