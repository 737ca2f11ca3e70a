//! Offers an [`Evaluator`] to other processes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use http::HeaderMap;
use postern_core::{Phase, Review};
use postern_proto::v1;
use postern_proto::v1::evaluator_server::{self, EvaluatorServer};
use postern_runtime::grpc::read_timeout;
use postern_runtime::offload;
use postern_runtime::trace::{Span, SpanKind, TraceContext};
use tonic::{Request, Response, Status};

use super::ReviewLimits;
use super::convert::{
    DecodedTask, decode_finalize, decode_handle, decode_run, decode_selection, encode_description,
    encode_handled, encode_outcome,
};
use crate::{Call, CallError, Delivery, Evaluator};

/// For a caller that sets no deadline, or a later one: the longest that the API server waits.
const LONGEST_CALL: Duration = Duration::from_secs(30);

/// The same for a handler, for which no API server waits.
const LONGEST_DELIVERY: Duration = Duration::from_secs(24 * 60 * 60);

/// The gRPC service `postern.v1.Evaluator`, answered by `evaluator`.
pub fn service(
    evaluator: Arc<dyn Evaluator>,
    limits: ReviewLimits,
) -> EvaluatorServer<impl evaluator_server::Evaluator> {
    EvaluatorServer::new(Adapter { evaluator, limits })
        .max_decoding_message_size(limits.message_bytes())
}

struct Adapter {
    evaluator: Arc<dyn Evaluator>,
    limits: ReviewLimits,
}

#[async_trait]
impl evaluator_server::Evaluator for Adapter {
    async fn describe(
        &self,
        request: Request<v1::DescribeRequest>,
    ) -> Result<Response<v1::DescribeResponse>, Status> {
        let revision = request.into_inner().known_revision;
        Ok(Response::new(match self.evaluator.describe(&revision).await.map_err(status)? {
            Some(description) => encode_description(&description),
            None => v1::DescribeResponse { revision, ..v1::DescribeResponse::default() },
        }))
    }

    async fn mutate(
        &self,
        request: Request<v1::MutateRequest>,
    ) -> Result<Response<v1::MutateResponse>, Status> {
        let (metadata, _, message) = request.into_parts();
        let outcomes = self.traced(Phase::Mutate, metadata.into_headers(), message).await?;
        Ok(Response::new(v1::MutateResponse { outcomes }))
    }

    async fn validate(
        &self,
        request: Request<v1::ValidateRequest>,
    ) -> Result<Response<v1::ValidateResponse>, Status> {
        let (metadata, _, v1::ValidateRequest { revision, review, bindings }) =
            request.into_parts();
        let message = v1::MutateRequest { revision, review, bindings, object: bytes::Bytes::new() };
        let outcomes = self.traced(Phase::Validate, metadata.into_headers(), message).await?;
        Ok(Response::new(v1::ValidateResponse { outcomes }))
    }

    async fn handle(
        &self,
        request: Request<v1::HandleRequest>,
    ) -> Result<Response<v1::HandleResponse>, Status> {
        let (handled, generated) =
            self.deliver("postern.v1.Evaluator/Handle", request, decode_handle).await?;
        Ok(Response::new(v1::HandleResponse { handled, generated }))
    }

    async fn finalize(
        &self,
        request: Request<v1::FinalizeRequest>,
    ) -> Result<Response<v1::FinalizeResponse>, Status> {
        let (handled, _) =
            self.deliver("postern.v1.Evaluator/Finalize", request, decode_finalize).await?;
        Ok(Response::new(v1::FinalizeResponse { handled }))
    }

    async fn run(
        &self,
        request: Request<v1::RunRequest>,
    ) -> Result<Response<v1::RunResponse>, Status> {
        let (handled, _) = self.deliver("postern.v1.Evaluator/Run", request, decode_run).await?;
        Ok(Response::new(v1::RunResponse { handled }))
    }
}

impl Adapter {
    async fn deliver<M>(
        &self,
        method: &'static str,
        request: Request<M>,
        decode: fn(M) -> DecodedTask,
    ) -> Result<(Option<v1::Handled>, Vec<bytes::Bytes>), Status> {
        let (metadata, _, message) = request.into_parts();
        let headers = metadata.into_headers();
        let (revision, task) = decode(message).map_err(Status::invalid_argument)?;
        let mut span = Span::start(method, SpanKind::Server, &TraceContext::from_headers(&headers));
        span.set("rpc.system", "grpc");
        let timeout =
            read_timeout(&headers).map_or(LONGEST_DELIVERY, |time| time.min(LONGEST_DELIVERY));
        let deadline = Instant::now() + timeout;
        let delivery =
            Delivery { revision: revision.into(), task, deadline, trace: span.context() };
        let answer = self.evaluator.deliver(delivery).await.map_err(status);
        if let Err(status) = &answer {
            span.fail(status.code().description());
        }
        answer.map(encode_handled)
    }

    async fn traced(
        &self,
        phase: Phase,
        headers: HeaderMap,
        message: v1::MutateRequest,
    ) -> Result<Vec<v1::Outcome>, Status> {
        let method = match phase {
            Phase::Mutate => "postern.v1.Evaluator/Mutate",
            Phase::Validate => "postern.v1.Evaluator/Validate",
        };
        let mut span = Span::start(method, SpanKind::Server, &TraceContext::from_headers(&headers));
        span.set("rpc.system", "grpc");
        let timeout = read_timeout(&headers).map_or(LONGEST_CALL, |time| time.min(LONGEST_CALL));
        let answer = self.evaluate(phase, message, Instant::now() + timeout, span.context()).await;
        if let Err(status) = &answer {
            span.fail(status.code().description());
        }
        answer
    }

    async fn evaluate(
        &self,
        phase: Phase,
        message: v1::MutateRequest,
        deadline: Instant,
        trace: TraceContext,
    ) -> Result<Vec<v1::Outcome>, Status> {
        let v1::MutateRequest { revision, review, bindings, object } = message;
        let nesting = self.limits.nesting;
        let review = offload(review.len(), move || Review::parse_with_depth(review, nesting))
            .await
            .map_err(|error| Status::internal(error.to_string()))?
            .map_err(|error| Status::invalid_argument(error.to_string()))?;
        let call = Call {
            phase,
            revision: revision.into(),
            review: Arc::new(review),
            object: Some(object).filter(|object| !object.is_empty()),
            bindings: bindings.into_iter().map(decode_selection).collect(),
            deadline,
            trace,
        };
        let outcomes = self.evaluator.evaluate(call).await.map_err(status)?;
        Ok(outcomes.into_iter().map(encode_outcome).collect())
    }
}

fn status(error: CallError) -> Status {
    match error {
        CallError::Stale => Status::failed_precondition("another revision; call Describe again"),
        CallError::Unavailable(cause) => Status::unavailable(cause),
        CallError::TimedOut => Status::deadline_exceeded("the deadline passed"),
        CallError::Failed(cause) => Status::internal(cause),
    }
}
