//! The watcher's calls and their answers, to the wire and back.

use std::sync::Arc;
use std::time::Duration;

use postern_core::{Enqueue, Handled};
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

/// The answer as `Handle` gives it. `Finalize` and `Run` give only its `handled`.
pub(crate) fn encode_handled(handled: Handled) -> v1::HandleResponse {
    let failure =
        |cause, permanent| Wire::Failure(v1::Failure { cause, permanent, ..Default::default() });
    let mut answer = v1::HandleResponse::default();
    let result = match handled {
        Handled::Done { again_after, generated, enqueue } => {
            let encode =
                |Enqueue { binding, namespace, name }| v1::Enqueue { binding, namespace, name };
            answer.generated = generated;
            answer.enqueue = enqueue.into_iter().map(encode).collect();
            // Zero means never, so the shortest wait is a millisecond.
            let millis =
                |wait: Duration| u64::try_from(wait.as_millis()).unwrap_or(u64::MAX).max(1);
            Wire::Done(v1::Done { again_after_millis: again_after.map_or(0, millis) })
        }
        Handled::Skipped(reason) => Wire::Skip(v1::Skip { reason }),
        Handled::Exempt(exception) => Wire::Exempt(v1::Exempt { exception }),
        Handled::Failed(cause) => failure(cause, false),
        Handled::FailedPermanently(cause) => failure(cause, true),
    };
    v1::HandleResponse { handled: Some(v1::Handled { result: Some(result) }), ..answer }
}

/// An answer without a result is a failure, never a success.
pub(crate) fn decode_handled(message: v1::HandleResponse) -> Handled {
    let v1::HandleResponse { handled, generated, enqueue } = message;
    let decode = |v1::Enqueue { binding, namespace, name }| Enqueue { binding, namespace, name };
    match handled.and_then(|message| message.result) {
        Some(Wire::Done(v1::Done { again_after_millis: millis })) => Handled::Done {
            again_after: (millis > 0).then(|| Duration::from_millis(millis)),
            generated,
            enqueue: enqueue.into_iter().map(decode).collect(),
        },
        Some(Wire::Skip(skip)) => Handled::Skipped(skip.reason),
        Some(Wire::Exempt(exempt)) => Handled::Exempt(exempt.exception),
        Some(Wire::Failure(it)) if it.permanent => Handled::FailedPermanently(it.cause),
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
    let v1::HandleRequest { revision, binding, object, old_object, failures, .. } = message;
    let old_object = Some(old_object).filter(|json| !json.is_empty());
    let binding = decode_selection(binding.unwrap_or_default());
    Ok((revision, Task::Handle { binding, operation, object, old_object, failures }))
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
