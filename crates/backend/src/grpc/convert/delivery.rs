//! The watcher's calls and their answers, to the wire and back.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use postern_core::Handled;
use postern_proto::v1;
use postern_proto::v1::handled::Result as Wire;

use super::filter::decode_operation;
use crate::{Selection, Task};

pub(crate) fn encode_selection(selection: &Selection) -> v1::Selection {
    v1::Selection {
        id: selection.id.as_ref().to_owned(),
        exceptions: selection.exceptions.iter().map(|name| name.as_ref().to_owned()).collect(),
        reinvoked: selection.reinvoked,
    }
}

pub(crate) fn decode_selection(message: v1::Selection) -> Selection {
    Selection {
        id: message.id.into(),
        exceptions: message.exceptions.into_iter().map(Arc::from).collect(),
        reinvoked: message.reinvoked,
    }
}

/// The answer, and the objects that it generates.
pub(crate) fn encode_handled(handled: Handled) -> (Option<v1::Handled>, Vec<Bytes>) {
    let (result, generated) = match handled {
        Handled::Done { again_after, generated } => {
            // Zero means never, so the shortest wait is a millisecond.
            let millis =
                |wait: Duration| u64::try_from(wait.as_millis()).unwrap_or(u64::MAX).max(1);
            (Wire::Done(v1::Done { again_after_millis: again_after.map_or(0, millis) }), generated)
        }
        Handled::Skipped(reason) => (Wire::Skip(v1::Skip { reason }), Vec::new()),
        Handled::Exempt(exception) => (Wire::Exempt(v1::Exempt { exception }), Vec::new()),
        Handled::Failed(cause) => {
            (Wire::Failure(v1::Failure { cause, ..v1::Failure::default() }), Vec::new())
        }
    };
    (Some(v1::Handled { result: Some(result) }), generated)
}

/// An answer without a result is a failure, never a success.
pub(crate) fn decode_handled(message: Option<v1::Handled>, generated: Vec<Bytes>) -> Handled {
    match message.and_then(|message| message.result) {
        Some(Wire::Done(v1::Done { again_after_millis: millis })) => Handled::Done {
            again_after: (millis > 0).then(|| Duration::from_millis(millis)),
            generated,
        },
        Some(Wire::Skip(skip)) => Handled::Skipped(skip.reason),
        Some(Wire::Exempt(exempt)) => Handled::Exempt(exempt.exception),
        Some(Wire::Failure(failure)) => Handled::Failed(failure.cause),
        None => Handled::Failed("the backend gave no result".to_owned()),
    }
}

/// A request's revision and task, or what is wrong with it.
pub(crate) type DecodedTask = Result<(String, Task), &'static str>;

pub(crate) fn decode_handle(message: v1::HandleRequest) -> DecodedTask {
    // The revision is judged first, by the evaluator, so a missing part only gets a default.
    let operation =
        decode_operation(message.operation()).unwrap_or(postern_core::Operation::Create);
    let v1::HandleRequest { revision, binding, object, failures, .. } = message;
    let binding = decode_selection(binding.unwrap_or_default());
    Ok((revision, Task::Handle { binding, operation, object, failures }))
}

pub(crate) fn decode_finalize(message: v1::FinalizeRequest) -> DecodedTask {
    let v1::FinalizeRequest { revision, binding, object, failures } = message;
    let binding = decode_selection(binding.unwrap_or_default());
    Ok((revision, Task::Finalize { binding, object, failures }))
}

pub(crate) fn decode_run(message: v1::RunRequest) -> DecodedTask {
    let v1::RunRequest { revision, schedule, due, number } = message;
    let due = if due.is_empty() { Ok(jiff::Timestamp::now()) } else { due.parse() };
    let due = due.map_err(|_| "due is not an RFC 3339 time")?;
    Ok((revision, Task::Run { schedule: schedule.into(), due, number }))
}
