//! The backend's side of the stream.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures::future::BoxFuture;
use futures::{FutureExt, Stream, StreamExt};
use postern_proto::v1;
use postern_proto::v1::admit_request::Call as Asked;
use postern_runtime::Lifecycle;
use postern_runtime::grpc::MAX_CALLS_PER_CONNECTION;
use postern_runtime::trace::TraceContext;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{sleep, timeout_at};
use tonic::{Status, Streaming};

use super::CLOSING;
use crate::CallError;
use crate::grpc::admitter::{Admission, Admitter};
use crate::grpc::server::status;

/// How long calls may still come after the notice. A frozen caller must not hold up the exit.
const CLOSING_GRACE: Duration = Duration::from_secs(2);
/// With this much decoded, the calls run first, while their reviews are still in the cache.
const BYTES_PER_TURN: usize = 64 << 10;

/// Runs the calls of one stream, and yields their answers. Dropping it cancels them.
pub(in crate::grpc) struct Answers {
    calls: Option<Streaming<v1::AdmitRequest>>,
    running: JoinSet<v1::AdmitResponse>,
    /// By id, the calls that are still owed an answer.
    owed: BTreeMap<u64, AbortHandle>,
    admitter: Admitter,
    /// Waits for the shutdown and, once the notice is out, for the end of the grace.
    closing: BoxFuture<'static, ()>,
    gave_notice: bool,
}

impl Answers {
    pub(in crate::grpc) fn new(
        calls: Streaming<v1::AdmitRequest>,
        admitter: Admitter,
        lifecycle: Lifecycle,
    ) -> Self {
        let closing = async move { lifecycle.closing().await }.boxed();
        let (running, owed) = Default::default();
        Self { calls: Some(calls), running, owed, admitter, closing, gave_notice: false }
    }

    fn start_calls(&mut self, context: &mut Context<'_>) -> Result<(), Status> {
        let mut bytes = 0;
        while self.running.len() < MAX_CALLS_PER_CONNECTION as usize
            && let Some(Poll::Ready(call)) =
                self.calls.as_mut().map(|it| it.poll_next_unpin(context))
        {
            match call.transpose()? {
                Some(call) if call.cancel => {
                    self.owed.remove(&call.id).inspect(|task| task.abort());
                }
                Some(call) => {
                    bytes += call.call.as_ref().map_or(0, review_bytes);
                    self.owed
                        .insert(call.id, self.running.spawn(answer(self.admitter.clone(), call)));
                }
                None => self.calls = None,
            }
            if bytes >= BYTES_PER_TURN {
                context.waker().wake_by_ref();
                break;
            }
        }
        Ok(())
    }
}

impl Stream for Answers {
    type Item = Result<v1::AdmitResponse, Status>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        if self.calls.is_some() && self.closing.poll_unpin(context).is_ready() {
            if !std::mem::replace(&mut self.gave_notice, true) {
                self.closing = sleep(CLOSING_GRACE).boxed();
                return Poll::Ready(Some(Ok(v1::AdmitResponse {
                    id: CLOSING,
                    ..Default::default()
                })));
            }
            self.calls = None;
        }
        loop {
            let ended = match self.running.try_join_next() {
                Some(ended) => ended,
                None => {
                    self.start_calls(context)?;
                    match ready!(self.running.poll_join_next(context)) {
                        Some(ended) => ended,
                        None if self.calls.is_some() => return Poll::Pending,
                        None => return Poll::Ready(None),
                    }
                }
            };
            match ended {
                Err(error) if error.is_cancelled() => {}
                Err(error) => return Poll::Ready(Some(Err(panicked(error)))),
                Ok(answer) => {
                    self.owed.remove(&answer.id);
                    return Poll::Ready(Some(Ok(answer)));
                }
            }
        }
    }
}

fn review_bytes(asked: &Asked) -> usize {
    match asked {
        Asked::Mutate(call) => call.review.len(),
        Asked::Validate(call) => call.review.len(),
    }
}

/// This ends the stream. The caller repeats its calls one by one, so only the one at fault fails.
fn panicked(_: tokio::task::JoinError) -> Status {
    Status::internal("a call met an internal error")
}

fn answer(admitter: Admitter, call: v1::AdmitRequest) -> impl Future<Output = v1::AdmitResponse> {
    let v1::AdmitRequest { id, timeout_millis, traceparent, tracestate, call, .. } = call;
    let timeout = (timeout_millis > 0).then(|| Duration::from_millis(timeout_millis.into()));
    let trace = TraceContext::from_texts(&traceparent, &tracestate);
    let admission = call.map(|asked| Admission::new(asked, timeout, trace));
    async move {
        let answer = match admission {
            // A caller that has given up may not say so.
            Some(admission) => timeout_at(admission.deadline.into(), admitter.answer(admission))
                .await
                .unwrap_or_else(|_| Err(status(CallError::TimedOut))),
            None => Err(Status::invalid_argument("it holds neither `mutate` nor `validate`")),
        };
        match answer {
            Ok(outcomes) => v1::AdmitResponse { id, outcomes, ..Default::default() },
            Err(status) => {
                let (code, message) = (status.code().into(), status.message().to_owned());
                v1::AdmitResponse { id, outcomes: Vec::new(), code, message }
            }
        }
    }
}
