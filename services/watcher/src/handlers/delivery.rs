//! One call to one binding.

use std::sync::Arc;
use std::time::Instant;

use postern_backend::{CallError, Task};
use postern_core::{Action, Catalog, Handled, Operation};
use postern_runtime::trace::Span;

use super::observation;
use super::plan::{Handler, Plan};
use crate::Context;
use crate::watches::{Object, Resource};

pub(super) struct Parcel {
    pub(super) context: Arc<Context>,
    pub(super) plan: Arc<Plan>,
    pub(super) handler: Arc<Handler>,
    pub(super) resource: Arc<Resource>,
    pub(super) operation: Operation,
    pub(super) object: Arc<Object>,
    pub(super) failures: u32,
}

impl Parcel {
    pub(super) fn start_span(&self) -> Span {
        observation::start_span(&self.handler, &self.resource, self.operation, &self.object)
    }

    pub(super) fn end_span(&self, span: Span) {
        observation::end_span(&self.context, span, &self.resource, &self.object);
    }

    /// [`Self::deliver`], at any revision and in a span of its own.
    pub(super) async fn send(&self) -> Option<Handled> {
        let mut span = self.start_span();
        let handled = self.deliver(None, &mut span).await;
        self.end_span(span);
        handled
    }

    /// Calls the binding, at `revision` if one is given, and reports a failure. It gives `None` if
    /// the object is no longer for it.
    pub(super) async fn deliver(&self, revision: Option<&str>, span: &mut Span) -> Option<Handled> {
        let Self { context, plan, handler, resource, operation, object, failures } = self;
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
                _ => Task::Handle { binding, operation, object, failures },
            })
        };
        let (started, timeout) = (Instant::now(), context.config.handlers.timeout);
        let deadline = started.checked_add(timeout).unwrap_or(started);
        let backend = handler.backend.name();
        let handled = match handler.backend.deliver(deadline, span.context(), choose).await {
            Ok(Some(Handled::Failed(cause))) | Err(CallError::Failed(cause)) => {
                Handled::Failed(self.discreet(cause))
            }
            Ok(handled) => handled?,
            Err(CallError::TimedOut) => Handled::Failed(format!(
                "its backend {backend} did not answer within {timeout:?} (--handler-timeout)"
            )),
            Err(error) => {
                Handled::Failed(format!("its backend {backend} is out of reach: {error}"))
            }
        };
        observation::delivered(handler, handled.as_str(), *failures, started.elapsed());
        span.set("postern.verdict", handled.as_str());
        if let Handled::Failed(cause) = &handled {
            self.fail(span, cause);
        }
        Some(handled)
    }

    pub(super) fn fail(&self, span: &mut Span, cause: &str) {
        // The cause may quote the object.
        span.fail("the handler failed");
        self.report(
            match self.handler.action {
                Action::Reconcile { generates: Some(_), .. } => "GenerateFailed",
                Action::Reconcile { .. } => "ReconcileFailed",
                Action::Finalize { .. } => "FinalizeFailed",
                _ => "WatchFailed",
            },
            cause,
        );
    }

    pub(super) fn report(&self, reason: &str, cause: &str) {
        observation::report(
            &self.context,
            &self.resource,
            &self.object,
            reason,
            &self.handler.id,
            cause,
        );
    }

    /// Text that may quote a Secret stays out of logs and Events.
    pub(super) fn discreet(&self, cause: String) -> String {
        if self.resource.is_core("Secret") {
            "it failed; the cause is withheld, since it may quote the Secret".to_owned()
        } else {
            cause
        }
    }
}
