//! One binding of an admission call, from its span's start to its outcome.

use std::time::Instant;

use postern_backend::{Call, Selection};
use postern_core::{Outcome, Phase, Review, Verdict, controller_of};
use postern_runtime::trace::Span;

use super::{Callback, Engine, Handler, end_span, start_span};
use crate::handlers::{Admission, Version};
use crate::stale_reads::StaleReads;

/// A binding's outcome, and the object if it has changed it.
pub(crate) type Found = (Outcome, Option<Version>);

/// A callback that has been given its input.
pub(super) struct Running {
    span: Span,
    stale_reads: StaleReads,
    pub(super) deadline: Instant,
}

impl Engine {
    /// A binding's capability and code, or the verdict that it gets without running.
    pub(super) fn find(
        &self,
        call: &Call,
        selection: &Selection,
    ) -> Result<(&str, &Callback<Admission, Found>), Verdict> {
        let mutates = call.phase == Phase::Mutate;
        let table = if mutates { &self.compiled.mutations } else { &self.compiled.others };
        match table.get(&*selection.id).map(|found| (found, &found.handler)) {
            Some(_) if mutates && !call.review.operation().writes() => {
                Err(Verdict::Skipped("DELETE and CONNECT take no changes".to_owned()))
            }
            Some((found, _)) if found.skips_owned && is_owned_workload(&call.review) => {
                Err(Verdict::Skipped("a controller owns the object".to_owned()))
            }
            Some((found, Handler::Admit(callback))) => Ok((&found.capability, callback)),
            _ => Err(Verdict::failed("there is no such binding")),
        }
    }

    pub(super) fn begin(
        &self,
        call: &Call,
        selection: &Selection,
        capability: &str,
        object: Version,
    ) -> (Running, Admission) {
        let span = start_span(call.phase.as_str(), &selection.id, &call.trace);
        let is_last = call.bindings.last().is_some_and(|last| std::ptr::eq(last, selection));
        let holds_up_others = call.phase == Phase::Mutate && !is_last;
        let deadline = if holds_up_others { leaving_some(call.deadline) } else { call.deadline };
        let input = self.admission(call, Some(capability), object, span.context(), deadline);
        (Running { span, stale_reads: input.context.store.stale_reads.clone(), deadline }, input)
    }

    /// Runs a binding on a thread of its own.
    pub(super) async fn run_alone(
        &self,
        call: &Call,
        selection: &Selection,
        object: Version,
    ) -> Found {
        match self.find(call, selection) {
            Ok((capability, callback)) => {
                let (running, input) = self.begin(call, selection, capability, object);
                let result = callback.call(input, self.concurrency, running.deadline).await;
                running.end(result)
            }
            Err(verdict) => without_running(call, selection, verdict),
        }
    }
}

impl Running {
    pub(super) fn end(self, result: Result<Found, String>) -> Found {
        let mut found = result.unwrap_or_else(|cause| (Verdict::failed(cause).into(), None));
        found.0.warnings.splice(..0, self.stale_reads.warnings());
        end_span(self.span, found.0.verdict.as_str());
        found
    }
}

pub(super) fn without_running(call: &Call, selection: &Selection, verdict: Verdict) -> Found {
    end_span(start_span(call.phase.as_str(), &selection.id, &call.trace), verdict.as_str());
    (verdict.into(), None)
}

/// Keeps a quarter of the time for the mutations that follow, so that one that hangs fails alone.
fn leaving_some(deadline: Instant) -> Instant {
    deadline - deadline.saturating_duration_since(Instant::now()) / 4
}

/// Changing a Deployment's ReplicaSet makes the Deployment create another, without end.
fn is_owned_workload(review: &Review) -> bool {
    review.object().and_then(controller_of).is_some() && review.subject().kind.name != "Pod"
}
