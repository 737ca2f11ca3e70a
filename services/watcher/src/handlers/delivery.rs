//! One call to one binding.

use std::sync::Arc;
use std::time::Duration;

use postern_backend::{CallError, Task};
use postern_core::{Action, Catalog, Handled, Operation};
use postern_runtime::trace::{Span, SpanKind, TraceContext};
use tokio::time::Instant;

use super::plan::{Handler, Plan};
use super::ports::Ports;
use crate::watches::{Object, Resource};

/// Long enough for the plan to catch up with a backend's new revision.
pub(crate) const AFTER_NEW_REVISION: Duration = Duration::from_millis(500);

/// One change to one object.
#[derive(Clone, Debug)]
pub(crate) struct Event {
    pub(crate) operation: Operation,
    pub(crate) object: Arc<Object>,
}

/// What led to an update.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cause {
    /// The state before the object changed, if it did.
    pub(crate) old: Option<Arc<Object>>,
    /// A child changed, or another binding asked for it.
    pub(crate) is_wake: bool,
}

pub(crate) struct Delivery {
    pub(crate) plan: Arc<Plan>,
    pub(crate) handler: Arc<Handler>,
    pub(crate) resource: Arc<Resource>,
    pub(crate) event: Event,
    pub(crate) cause: Cause,
    /// How many times in a row its job has failed.
    pub(crate) failures: u32,
}

impl Delivery {
    /// Its span, as the root of a trace.
    pub(crate) fn start_span(&self) -> Span {
        let Self { handler, resource, event, .. } = self;
        let mut span = Span::start("deliver", SpanKind::Client, &TraceContext::default());
        if span.is_recording() {
            span.rename(format!("deliver {}", handler.id));
            span.set("postern.binding", handler.id.clone());
            span.set("postern.action", handler.action.as_str());
            span.set("postern.operation", event.operation.as_str());
            span.set("postern.kind", resource.to_string());
            span.set("postern.object", event.object.key.to_string());
        }
        span
    }

    pub(crate) fn end_span(&self, ports: &Ports, span: Span) {
        ports.reporter.end_span(span, &self.resource, &self.event.object);
    }

    /// [`Self::call`], at any revision and in a span of its own.
    pub(crate) async fn send(&self, ports: &Ports) -> Option<Handled> {
        let mut span = self.start_span();
        let handled = self.call(ports, None, &mut span).await;
        self.end_span(ports, span);
        handled
    }

    /// Calls the binding, at `revision` if one is given, and reports a failure. It gives `None` if
    /// the object is no longer for it.
    pub(crate) async fn call(
        &self,
        ports: &Ports,
        revision: Option<&str>,
        span: &mut Span,
    ) -> Option<Handled> {
        let Self { plan, handler, resource, event: Event { operation, object }, cause, failures } =
            self;
        let is_wake = cause.is_wake && *operation == Operation::Update;
        let matched_as = if is_wake { handler.wake_operation() } else { *operation };
        let head = object.head().ok()?;
        let choose = |catalog: &Catalog| {
            if revision.is_some_and(|revision| **catalog.revision() != *revision) {
                return None;
            }
            let binding =
                plan.selection(catalog, &handler.id, &resource.subject(matched_as, head.root()))?;
            let old_object = cause.old.as_ref().map(|old| old.json.clone());
            let (operation, object, failures) = (*operation, object.json.clone(), *failures);
            Some(match handler.action {
                Action::Finalize { .. } => Task::Finalize { binding, object, failures },
                _ => Task::Handle { binding, operation, object, old_object, failures },
            })
        };
        let (started, timeout) = (Instant::now(), ports.limits.timeout);
        let deadline = started.checked_add(timeout).unwrap_or(started).into_std();
        let backend = handler.backend.name();
        let handled = match handler.backend.deliver(deadline, span.context(), choose).await {
            Ok(Some(Handled::Failed(cause))) | Err(CallError::Failed(cause)) => {
                Handled::Failed(self.redact(cause))
            }
            Ok(Some(Handled::FailedPermanently(cause))) => {
                Handled::FailedPermanently(self.redact(cause))
            }
            Ok(handled) => handled?,
            Err(CallError::TimedOut) => Handled::Failed(format!(
                "its backend {backend} did not answer within {timeout:?} (--handler-timeout)"
            )),
            Err(error) => {
                Handled::Failed(format!("its backend {backend} is out of reach: {error}"))
            }
        };
        ports.metrics.delivered(handler, handled.as_str(), *failures, started.elapsed());
        span.set("postern.verdict", handled.as_str());
        match &handled {
            Handled::Failed(cause) => self.fail(ports, span, cause),
            Handled::FailedPermanently(cause) => self.give_up(ports, span, cause),
            _ => {}
        }
        Some(handled)
    }

    pub(crate) fn fail(&self, ports: &Ports, span: &mut Span, cause: &str) {
        // The cause may quote the object.
        span.fail("the handler failed");
        self.report(ports, self.failure_reason(), cause);
    }

    fn give_up(&self, ports: &Ports, span: &mut Span, cause: &str) {
        let Self { handler, resource, event: Event { object, .. }, .. } = self;
        let (binding, reason) = (&*handler.id, self.failure_reason());
        span.fail("the handler failed");
        tracing::warn!(binding, kind = %resource, object = %object.key, reason, cause, "a handler failed for good; waiting for a change");
        ports.record(resource, object, reason, &format!("{binding}: {cause}"));
    }

    fn failure_reason(&self) -> &'static str {
        match self.handler.action {
            Action::Reconcile { generates: Some(_), .. } => "GenerateFailed",
            Action::Reconcile { .. } => "ReconcileFailed",
            Action::Finalize { .. } => "FinalizeFailed",
            _ => "WatchFailed",
        }
    }

    pub(crate) fn report(&self, ports: &Ports, reason: &str, cause: &str) {
        ports.report(&self.resource, &self.event.object, reason, &self.handler.id, cause);
    }

    /// Text that may quote a Secret stays out of logs and Events.
    pub(crate) fn redact(&self, cause: String) -> String {
        if self.resource.is_core("Secret") {
            "it failed; the cause is withheld, since it may quote the Secret".to_owned()
        } else {
            cause
        }
    }
}
