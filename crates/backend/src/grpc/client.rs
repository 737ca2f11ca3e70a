//! Calls one replica.

use std::time::{Duration, Instant};

use async_trait::async_trait;
use bytes::Bytes;
use futures::future::{OptionFuture, join};
use http::HeaderMap;
use postern_core::{Description, Handled, Outcome, Phase};
use postern_proto::v1;
use postern_proto::v1::admit_request::Call as Asked;
use postern_proto::v1::evaluator_client::EvaluatorClient;
use postern_runtime::grpc::{Channel, is_unavailable, write_timeout};
use postern_runtime::trace::TraceContext;
use postern_runtime::{causes, offload};
use tonic::metadata::MetadataMap;
use tonic::{Code, Extensions, Request, Response, Status};

use super::ReviewLimits;
use super::convert::{
    decode_description, decode_handled, decode_outcome, encode_operation, encode_selection,
};
use super::health::Health;
use super::stream::AdmitStream;
use crate::{Call, CallError, Delivery, Evaluator, Task};

/// A server that enforces `grpc-timeout` may give up this much before the caller does. Some then
/// answer `CANCELLED`, or reset the stream.
const CLOCK_SLACK: Duration = Duration::from_millis(5);

/// An [`Evaluator`] in another process.
pub struct Client {
    unary: EvaluatorClient<Channel>,
    stream: AdmitStream,
    health: Option<Health>,
}

impl Client {
    /// Calls the server at the end of `channel`.
    pub fn new(channel: Channel, limits: ReviewLimits) -> Self {
        // A description may be large however small the reviews are.
        let limit = limits.message_bytes().max(ReviewLimits::default().bytes);
        let unary = EvaluatorClient::new(channel).max_decoding_message_size(limit);
        Self { stream: AdmitStream::new(unary.clone()), unary, health: None }
    }

    /// The same, and checks the server's health with each description.
    pub(super) fn with_health(channel: Channel, limits: ReviewLimits) -> Self {
        Self { health: Some(Health::new(channel.clone())), ..Self::new(channel, limits) }
    }

    async fn call_alone(&self, call: &Call) -> Result<Vec<v1::Outcome>, CallError> {
        let (metadata, mut client) = (metadata(call.deadline, &call.trace)?, self.unary.clone());
        let answer = match encode_call(call) {
            Asked::Mutate(message) => {
                let request = Request::from_parts(metadata, Extensions::new(), message);
                client.mutate(request).await.map(|answer| answer.into_inner().outcomes)
            }
            Asked::Validate(message) => {
                let request = Request::from_parts(metadata, Extensions::new(), message);
                client.validate(request).await.map(|answer| answer.into_inner().outcomes)
            }
        };
        answer.map_err(|status| timed_error(status, call.deadline))
    }
}

#[async_trait]
impl Evaluator for Client {
    async fn describe(&self, known_revision: &str) -> Result<Option<Description>, CallError> {
        let request = v1::DescribeRequest { known_revision: known_revision.to_owned() };
        let mut client = self.unary.clone();
        let check = OptionFuture::from(self.health.as_ref().map(Health::check));
        let (answer, _) = join(client.describe(request), check).await;
        let answer = answer.map_err(call_error)?.into_inner();
        self.stream.set_offered(answer.admits_on_stream, answer.cancels_on_stream);
        if !known_revision.is_empty() && answer.revision == known_revision {
            return Ok(None);
        }
        // It compiles every regular expression, of which there may be thousands.
        let decoded = tokio::task::spawn_blocking(|| decode_description(answer)).await;
        let decoded = decoded.unwrap_or_else(|error| Err(error.to_string()));
        decoded.map(Some).map_err(|fault| CallError::Failed(format!("its description: {fault}")))
    }

    fn is_stopping(&self) -> bool {
        self.health.as_ref().is_some_and(Health::is_stopping)
    }

    async fn evaluate(&self, call: Call) -> Result<Vec<Outcome>, CallError> {
        time_left(call.deadline)?;
        let bytes = call.review.bytes().len() + call.object.as_ref().map_or(0, Bytes::len);
        let request = || v1::AdmitRequest {
            traceparent: call.trace.traceparent().unwrap_or_default(),
            tracestate: call.trace.tracestate().unwrap_or_default().to_owned(),
            call: Some(encode_call(&call)),
            ..v1::AdmitRequest::default()
        };
        let outcomes = match self.stream.call(bytes, call.deadline, request).await {
            Some(answer) => answer.map_err(|status| timed_error(status, call.deadline))?,
            // Boxed, or every call would carry the size of its future.
            None => Box::pin(self.call_alone(&call)).await?,
        };
        let patch_bytes = outcomes.iter().map(|outcome| match &outcome.verdict {
            Some(v1::outcome::Verdict::Patch(patch)) => patch.json_patch.len(),
            _ => 0,
        });
        offload(patch_bytes.sum(), || outcomes.into_iter().map(decode_outcome).collect())
            .await
            .map_err(|error| CallError::Failed(error.to_string()))
    }

    async fn deliver(&self, delivery: Delivery) -> Result<Handled, CallError> {
        let metadata = metadata(delivery.deadline, &delivery.trace)?;
        let revision = delivery.revision.as_ref().to_owned();
        let mut client = self.unary.clone();
        let only = |handled| v1::HandleResponse { handled, ..Default::default() };
        let answer = match delivery.task {
            Task::Handle { binding, operation, object, old_object, failures } => {
                let (binding, operation) =
                    (Some(encode_selection(&binding)), encode_operation(operation).into());
                let message = v1::HandleRequest {
                    revision,
                    binding,
                    operation,
                    object,
                    failures,
                    old_object: old_object.unwrap_or_default(),
                };
                let answer =
                    client.handle(Request::from_parts(metadata, Extensions::new(), message)).await;
                answer.map(Response::into_inner)
            }
            Task::Finalize { binding, object, failures } => {
                let binding = Some(encode_selection(&binding));
                let message = v1::FinalizeRequest { revision, binding, object, failures };
                let answer = client
                    .finalize(Request::from_parts(metadata, Extensions::new(), message))
                    .await;
                answer.map(|answer| only(answer.into_inner().handled))
            }
            Task::Run { schedule, due, number } => {
                let (schedule, due) = (schedule.as_ref().to_owned(), due.to_string());
                let message = v1::RunRequest { revision, schedule, due, number };
                let answer =
                    client.run(Request::from_parts(metadata, Extensions::new(), message)).await;
                answer.map(|answer| only(answer.into_inner().handled))
            }
        };
        answer.map(decode_handled).map_err(|status| timed_error(status, delivery.deadline))
    }
}

fn encode_call(call: &Call) -> Asked {
    let revision = call.revision.as_ref().to_owned();
    let review = call.review.bytes().clone();
    let bindings = call.bindings.iter().map(encode_selection).collect();
    match call.phase {
        Phase::Mutate => {
            let object = call.object.clone().unwrap_or_default();
            Asked::Mutate(v1::MutateRequest { revision, review, bindings, object })
        }
        Phase::Validate => Asked::Validate(v1::ValidateRequest { revision, review, bindings }),
    }
}

fn time_left(deadline: Instant) -> Result<Duration, CallError> {
    deadline.checked_duration_since(Instant::now()).ok_or(CallError::TimedOut)
}

fn metadata(deadline: Instant, trace: &TraceContext) -> Result<MetadataMap, CallError> {
    let mut headers = HeaderMap::with_capacity(6);
    write_timeout(&mut headers, time_left(deadline)?);
    trace.inject(&mut headers);
    Ok(MetadataMap::from_headers(headers))
}

fn timed_error(status: Status, deadline: Instant) -> CallError {
    match call_error(status) {
        CallError::Failed(_) if Instant::now() + CLOCK_SLACK >= deadline => CallError::TimedOut,
        error => error,
    }
}

fn call_error(status: Status) -> CallError {
    let cause = std::error::Error::source(&status).map(causes);
    let text = cause.as_deref().unwrap_or(status.message());
    match status.code() {
        _ if is_unavailable(&status) && text.is_empty() => {
            CallError::Unavailable("it answered UNAVAILABLE".to_owned())
        }
        _ if is_unavailable(&status) => CallError::Unavailable(text.to_owned()),
        Code::FailedPrecondition => CallError::Stale,
        Code::DeadlineExceeded => CallError::TimedOut,
        code if text.is_empty() => CallError::Failed(format!("gRPC status {code:?}")),
        code => CallError::Failed(format!("gRPC status {code:?}: {text}")),
    }
}
