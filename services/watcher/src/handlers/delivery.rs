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

pub(crate) struct Delivery {
    pub(crate) plan: Arc<Plan>,
    pub(crate) handler: Arc<Handler>,
    pub(crate) resource: Arc<Resource>,
    pub(crate) event: Event,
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
        let Self { plan, handler, resource, event: Event { operation, object }, failures } = self;
        let head = object.head().ok()?;
        let choose = |catalog: &Catalog| {
            if revision.is_some_and(|revision| **catalog.revision() != *revision) {
                return None;
            }
            let binding =
                plan.selection(catalog, &handler.id, &resource.subject(*operation, head.root()))?;
            let (operation, object, failures) = (*operation, object.json.clone(), *failures);
            Some(match handler.action {
                Action::Finalize { .. } => Task::Finalize { binding, object, failures },
                _ => Task::Handle { binding, operation, object, old_object: None, failures },
            })
        };
        let (started, timeout) = (Instant::now(), ports.limits.timeout);
        let deadline = started.checked_add(timeout).unwrap_or(started).into_std();
        let backend = handler.backend.name();
        let handled = match handler.backend.deliver(deadline, span.context(), choose).await {
            Ok(Some(Handled::Failed(cause))) | Err(CallError::Failed(cause)) => {
                Handled::Failed(self.redact(cause))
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
        if let Handled::Failed(cause) = &handled {
            self.fail(ports, span, cause);
        }
        Some(handled)
    }

    pub(crate) fn fail(&self, ports: &Ports, span: &mut Span, cause: &str) {
        // The cause may quote the object.
        span.fail("the handler failed");
        let reason = match self.handler.action {
            Action::Reconcile { generates: Some(_), .. } => "GenerateFailed",
            Action::Reconcile { .. } => "ReconcileFailed",
            Action::Finalize { .. } => "FinalizeFailed",
            _ => "WatchFailed",
        };
        self.report(ports, reason, cause);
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
