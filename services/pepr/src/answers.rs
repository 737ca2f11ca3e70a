//! Between the core's types and the JSON of the TypeScript SDK's messages.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use postern_backend::Task;
use postern_backend::grpc::decode_outcome;
use postern_proto::v1;
use postern_proto::v1::outcome::Verdict;
use postern_runtime::trace::{Span, SpanKind, TraceContext};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

/// A task's call, its binding or schedule, its other fields and its object.
pub(crate) fn request_of(task: &Task) -> (&'static str, &str, Value, &[u8]) {
    match task {
        Task::Handle { binding, operation, object, failures, .. } => {
            let operation = format!("OPERATION_{}", operation.as_str());
            let fields =
                json!({"binding": binding.id, "operation": operation, "failures": failures});
            ("handle", &binding.id, fields, object)
        }
        Task::Finalize { binding, object, failures } => {
            ("finalize", &binding.id, json!({"binding": binding.id, "failures": failures}), object)
        }
        Task::Run { schedule, due, number } => {
            let fields = json!({"schedule": schedule, "due": due.to_string(), "number": number});
            ("run", schedule, fields, &[])
        }
    }
}

#[derive(Deserialize)]
pub(crate) struct Answer<T> {
    result: Option<T>,
    fault: Option<String>,
    /// Action, binding, verdict, start and end.
    #[serde(default)]
    spans: Vec<(String, String, String, f64, f64)>,
}

impl<T: DeserializeOwned> Answer<T> {
    /// Gives the result, and exports the spans of its bindings.
    pub fn read(json: &[u8], trace: &TraceContext) -> Result<T, String> {
        // The parser's own message could quote the object.
        let Self { result, fault, spans } = serde_json::from_slice(json)
            .map_err(|_| "its answer has a field of the wrong type".to_owned())?;
        for (action, id, verdict, start, end) in spans {
            let mut span =
                Span::start_at(format!("{action} {id}"), SpanKind::Internal, trace, time_of(start));
            if verdict == "failed" {
                span.fail("the binding failed");
            }
            span.set("postern.binding", id);
            span.set("postern.verdict", verdict);
            span.end_at(time_of(end).unwrap_or_else(SystemTime::now));
        }
        result.ok_or_else(|| fault.unwrap_or_else(|| "it gave no answer".to_owned()))
    }
}

fn time_of(unix_millis: f64) -> Option<SystemTime> {
    UNIX_EPOCH.checked_add(Duration::try_from_secs_f64(unix_millis / 1000.0).ok()?)
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Outcome {
    allow: Option<IgnoredAny>,
    deny: Option<Detail>,
    patch: Option<Detail>,
    skip: Option<Detail>,
    failure: Option<Detail>,
    warnings: Vec<String>,
    audit_annotations: BTreeMap<String, String>,
}

#[derive(Deserialize)]
pub(crate) struct Handled {
    done: Option<Detail>,
    skip: Option<Detail>,
    failure: Option<Detail>,
}

/// The fields of any verdict or result.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Detail {
    messages: Vec<String>,
    /// A module may pass anything, and a denial must stay one.
    code: Value,
    reason: String,
    cause: String,
    in_any_mode: bool,
    json_patch: String,
    again_after_millis: u64,
}

impl Detail {
    fn code(&self) -> u32 {
        self.code.as_u64().and_then(|code| code.try_into().ok()).unwrap_or_default()
    }
}

impl From<Outcome> for postern_core::Outcome {
    fn from(outcome: Outcome) -> Self {
        let Outcome { allow, deny, patch, skip, failure, warnings, audit_annotations } = outcome;
        let failure = failure.map(|it| {
            Verdict::Failure(v1::Failure {
                code: it.code(),
                cause: it.cause,
                in_any_mode: it.in_any_mode,
                permanent: false,
            })
        });
        let deny = deny.map(|it| {
            Verdict::Deny(v1::Deny { code: it.code(), messages: it.messages, reason: it.reason })
        });
        let patch = patch.map(|it| Verdict::Patch(v1::Patch { json_patch: it.json_patch.into() }));
        let skip = skip.map(|it| Verdict::Skip(v1::Skip { reason: it.reason }));
        let verdict =
            failure.or(deny).or(patch).or(skip).or(allow.map(|_| Verdict::Allow(v1::Allow {})));
        decode_outcome(v1::Outcome { verdict, warnings, audit_annotations, ..Default::default() })
    }
}

impl From<Handled> for postern_core::Handled {
    fn from(handled: Handled) -> Self {
        match handled {
            Handled { failure: Some(failure), .. } => Self::Failed(failure.cause),
            Handled { skip: Some(skip), .. } => Self::Skipped(skip.reason),
            Handled { done: Some(Detail { again_after_millis: millis, .. }), .. } => {
                Self::done((millis > 0).then(|| Duration::from_millis(millis)))
            }
            _ => Self::Failed("it gave no result".to_owned()),
        }
    }
}
