//! Serves one `Mutate` or `Validate`, whether it came alone or on a stream.

use std::sync::Arc;
use std::time::{Duration, Instant};

use postern_core::{Phase, Review};
use postern_proto::v1;
use postern_proto::v1::admit_request::Call as Asked;
use postern_runtime::offload;
use postern_runtime::trace::{Span, SpanKind, TraceContext};
use tonic::Status;

use super::convert::{decode_selection, encode_outcome};
use super::server::status;
use crate::{Call, Evaluator};

/// For a caller that sets no deadline, or a later one: the longest that the API server waits.
const LONGEST_CALL: Duration = Duration::from_secs(30);

/// A call as it came off the wire.
pub(super) struct Admission {
    phase: Phase,
    message: v1::MutateRequest,
    pub(super) deadline: Instant,
    trace: TraceContext,
}

impl Admission {
    pub(super) fn new(asked: Asked, timeout: Option<Duration>, trace: TraceContext) -> Self {
        let (phase, message) = match asked {
            Asked::Mutate(message) => (Phase::Mutate, message),
            Asked::Validate(v1::ValidateRequest { revision, review, bindings }) => {
                let object = bytes::Bytes::new();
                (Phase::Validate, v1::MutateRequest { revision, review, bindings, object })
            }
        };
        let timeout = timeout.map_or(LONGEST_CALL, |time| time.min(LONGEST_CALL));
        Self { phase, message, deadline: Instant::now() + timeout, trace }
    }
}

#[derive(Clone)]
pub(super) struct Admitter {
    pub(super) evaluator: Arc<dyn Evaluator>,
    pub(super) nesting: usize,
}

impl Admitter {
    pub(super) async fn answer(&self, admission: Admission) -> Result<Vec<v1::Outcome>, Status> {
        let method = match admission.phase {
            Phase::Mutate => "postern.v1.Evaluator/Mutate",
            Phase::Validate => "postern.v1.Evaluator/Validate",
        };
        let mut span = Span::start(method, SpanKind::Server, &admission.trace);
        span.set("rpc.system", "grpc");
        let answer = self.evaluate(Admission { trace: span.context(), ..admission }).await;
        if let Err(status) = &answer {
            span.fail(status.code().description());
        }
        answer
    }

    async fn evaluate(&self, admission: Admission) -> Result<Vec<v1::Outcome>, Status> {
        let Admission { phase, message, deadline, trace } = admission;
        let v1::MutateRequest { revision, review, bindings, object } = message;
        let nesting = self.nesting;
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
