//! Offers an [`Evaluator`] to other processes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use postern_proto::v1;
use postern_proto::v1::admit_request::Call as Asked;
use postern_proto::v1::evaluator_server::{self, EvaluatorServer};
use postern_runtime::Lifecycle;
use postern_runtime::grpc::{Server, read_timeout};
use postern_runtime::trace::{Span, SpanKind, TraceContext};
use tonic::codegen::BoxStream;
use tonic::{Request, Response, Status, Streaming};

use super::ReviewLimits;
use super::admitter::{Admission, Admitter};
use super::convert::{
    DecodedTask, decode_finalize, decode_handle, decode_run, encode_description, encode_handled,
};
use super::stream::Answers;
use crate::{CallError, Delivery, Evaluator};

/// For a caller that sets no deadline, or a later one.
const LONGEST_DELIVERY: Duration = Duration::from_secs(24 * 60 * 60);

/// A server that offers [`service`].
pub fn server(
    evaluator: Arc<dyn Evaluator>,
    limits: ReviewLimits,
    lifecycle: &Lifecycle,
) -> Server {
    Server::new(postern_proto::DESCRIPTORS).with_service(service(evaluator, limits, lifecycle))
}

/// The gRPC service `postern.v1.Evaluator`, answered by `evaluator`.
pub fn service(
    evaluator: Arc<dyn Evaluator>,
    limits: ReviewLimits,
    lifecycle: &Lifecycle,
) -> EvaluatorServer<impl evaluator_server::Evaluator + use<>> {
    let admitter = Admitter { evaluator: evaluator.clone(), nesting: limits.nesting };
    EvaluatorServer::new(Adapter { evaluator, admitter, lifecycle: lifecycle.clone() })
        .max_decoding_message_size(limits.message_bytes())
}

struct Adapter {
    evaluator: Arc<dyn Evaluator>,
    admitter: Admitter,
    lifecycle: Lifecycle,
}

#[async_trait]
impl evaluator_server::Evaluator for Adapter {
    async fn describe(
        &self,
        request: Request<v1::DescribeRequest>,
    ) -> Result<Response<v1::DescribeResponse>, Status> {
        let revision = request.into_inner().known_revision;
        let answer = match self.evaluator.describe(&revision).await.map_err(status)? {
            Some(description) => encode_description(&description),
            None => v1::DescribeResponse { revision, ..v1::DescribeResponse::default() },
        };
        Ok(Response::new(v1::DescribeResponse {
            admits_on_stream: true,
            cancels_on_stream: true,
            ..answer
        }))
    }

    async fn mutate(
        &self,
        request: Request<v1::MutateRequest>,
    ) -> Result<Response<v1::MutateResponse>, Status> {
        let outcomes = self.admitter.answer(unary(request, Asked::Mutate)).await?;
        Ok(Response::new(v1::MutateResponse { outcomes }))
    }

    async fn validate(
        &self,
        request: Request<v1::ValidateRequest>,
    ) -> Result<Response<v1::ValidateResponse>, Status> {
        let outcomes = self.admitter.answer(unary(request, Asked::Validate)).await?;
        Ok(Response::new(v1::ValidateResponse { outcomes }))
    }

    async fn admit(
        &self,
        request: Request<Streaming<v1::AdmitRequest>>,
    ) -> Result<Response<BoxStream<v1::AdmitResponse>>, Status> {
        let (admitter, lifecycle) = (self.admitter.clone(), self.lifecycle.clone());
        Ok(Response::new(Box::pin(Answers::new(request.into_inner(), admitter, lifecycle))))
    }

    async fn handle(
        &self,
        request: Request<v1::HandleRequest>,
    ) -> Result<Response<v1::HandleResponse>, Status> {
        self.deliver("postern.v1.Evaluator/Handle", request, decode_handle).await.map(Response::new)
    }

    async fn finalize(
        &self,
        request: Request<v1::FinalizeRequest>,
    ) -> Result<Response<v1::FinalizeResponse>, Status> {
        let v1::HandleResponse { handled, .. } =
            self.deliver("postern.v1.Evaluator/Finalize", request, decode_finalize).await?;
        Ok(Response::new(v1::FinalizeResponse { handled }))
    }

    async fn run(
        &self,
        request: Request<v1::RunRequest>,
    ) -> Result<Response<v1::RunResponse>, Status> {
        let v1::HandleResponse { handled, .. } =
            self.deliver("postern.v1.Evaluator/Run", request, decode_run).await?;
        Ok(Response::new(v1::RunResponse { handled }))
    }
}

impl Adapter {
    async fn deliver<M>(
        &self,
        method: &'static str,
        request: Request<M>,
        decode: fn(M) -> DecodedTask,
    ) -> Result<v1::HandleResponse, Status> {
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
}

fn unary<M>(request: Request<M>, asked: fn(M) -> Asked) -> Admission {
    let (metadata, _, message) = request.into_parts();
    let headers = metadata.into_headers();
    Admission::new(asked(message), read_timeout(&headers), TraceContext::from_headers(&headers))
}

pub(super) fn status(error: CallError) -> Status {
    match error {
        CallError::Stale => Status::failed_precondition("another revision; call Describe again"),
        CallError::Unavailable(cause) => Status::unavailable(cause),
        CallError::TimedOut => Status::deadline_exceeded("the deadline passed"),
        CallError::Failed(cause) => Status::internal(cause),
    }
}
