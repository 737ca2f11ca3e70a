//! The innermost service: read the review, and put it to the pipeline.

use std::sync::Arc;

use postern_core::{Decision, Phase, Review};
use postern_pipeline::{Pipeline, Request};
use postern_runtime::offload;
use tokio::time::timeout_at;

use crate::call::{Call, Refused};
use crate::refusal::Refusal;

/// A review and the pipeline's answer to it.
pub(crate) struct Decided {
    pub review: Arc<Review>,
    pub decision: Decision,
}

pub(crate) async fn admit(
    mut call: Call,
    pipeline: Arc<Pipeline>,
    nesting: usize,
) -> Result<Decided, Refused> {
    let deadline = call.deadline;
    let review = match timeout_at(deadline.into(), read(&mut call, nesting)).await {
        Ok(Ok(review)) => Arc::new(review),
        Ok(Err(refusal)) => return Err(call.refuse(refusal)),
        Err(_) => return Err(call.refuse(Refusal::Late)),
    };
    // The pipeline keeps the deadline itself, and knows which bindings were late.
    let request = Request { phase: call.phase, review, deadline, trace: call.trace };
    let decision = pipeline.admit(&request).await;
    Ok(Decided { review: request.review, decision })
}

async fn read(call: &mut Call, nesting: usize) -> Result<Review, Refusal> {
    let bytes = call.body.read(call.permit.as_mut()).await?;
    let parse = match call.phase {
        Phase::Validate => Review::parse_for_matching,
        // Patches are applied here.
        Phase::Mutate => Review::parse_with_depth,
    };
    let parsed = offload(bytes.len(), move || parse(bytes, nesting)).await;
    parsed.map_err(|_| Refusal::Internal)?.map_err(Refusal::Malformed)
}
