//! Answers the gateway and the watcher by running callbacks.

mod admission;
mod batch;
mod binding;
mod callback;
mod delivery;
mod threads;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use postern_backend::{Call, CallError, Delivery, Evaluator};
use postern_core::{Binding, Description, Handled, Outcome};
use postern_runtime::trace::{Span, SpanKind, TraceContext};
use tokio_util::task::TaskTracker;

pub(crate) use callback::{Callback, is_in_callback};

use crate::authoring::Compiled;
use crate::handlers::{Admission, Delivered, Environment};
use crate::{Context, Finding, Store};

/// The time kept for sending what is known when the deadline comes.
const ANSWER_MARGIN: Duration = Duration::from_millis(250);
/// Stands for no deadline.
const A_YEAR: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// A binding's code, with its object's type erased.
pub(crate) enum Handler {
    Admit(Callback<Admission, binding::Found>),
    Deliver(Callback<Delivered, Handled>),
}

/// A binding, ready to run.
pub(crate) struct Registered {
    pub(crate) capability: Arc<str>,
    pub(crate) binding: Arc<Binding>,
    /// It maps related objects, for the reconciling binding of this id.
    pub(crate) enqueues_for: Option<String>,
    /// It mutates `workloads`, and so leaves alone what a controller owns, Pods aside.
    pub(crate) skips_owned: bool,
    pub(crate) handler: Handler,
}

#[derive(Default)]
pub(crate) struct Hooks {
    pub(crate) before: Vec<Callback<Admission, ()>>,
    pub(crate) after: Vec<Callback<(Admission, Vec<Finding>), ()>>,
}

/// A backend at work. Clones share everything.
#[derive(Clone)]
pub(crate) struct Engine {
    compiled: Arc<Compiled>,
    environment: Arc<Environment>,
    /// Of the capabilities that use one.
    stores: Arc<HashMap<String, Store>>,
    /// The calls of one callback that may run at once.
    concurrency: usize,
    /// Admission calls, and the hooks that outlast them.
    admissions: TaskTracker,
}

impl Engine {
    pub(crate) fn new(
        compiled: Compiled,
        environment: Environment,
        concurrency: usize,
        open_store: impl Fn(&str) -> Store,
    ) -> Self {
        let users = compiled.description.capabilities.iter().filter(|it| it.uses_store);
        let stores = users.map(|it| (it.name.clone(), open_store(&it.name))).collect();
        let admissions = TaskTracker::new();
        // A closed tracker still takes tasks, and can be waited for whenever it is empty.
        admissions.close();
        Self {
            compiled: Arc::new(compiled),
            environment: Arc::new(environment),
            stores: Arc::new(stores),
            concurrency,
            admissions,
        }
    }

    pub(crate) fn description(&self) -> &Description {
        &self.compiled.description
    }

    pub(crate) fn environment(&self) -> &Environment {
        &self.environment
    }

    /// A capability's store, or one whose every use says why there is none.
    pub(crate) fn store(&self, capability: Option<&str>) -> Store {
        let store = capability.and_then(|name| self.stores.get(name));
        store.cloned().unwrap_or_else(|| Store::undeclared(capability))
    }

    /// Waits until no admission call or hook after one is running.
    pub(crate) async fn settled(&self) {
        self.admissions.wait().await;
    }

    /// Runs every `on_ready` hook, each once its store can be read, and reports those that fail.
    pub(crate) async fn announce_ready(&self, report: impl Fn(&str, &str)) {
        let hooks = self.compiled.on_ready.iter().map(async |(capability, hook)| {
            self.store(Some(capability)).synced().await;
            let deadline = Instant::now() + A_YEAR;
            let context = self.context(Some(capability), TraceContext::default(), deadline, false);
            if let Err(cause) = hook.call(context, 1, deadline).await {
                report(capability, &cause);
            }
        });
        futures::future::join_all(hooks).await;
    }

    fn context(
        &self,
        capability: Option<&str>,
        trace: TraceContext,
        deadline: Instant,
        dry_run: bool,
    ) -> Context {
        let store = self.store(capability).for_call(&trace, dry_run);
        Context { store, trace, deadline, dry_run, environment: self.environment.clone() }
    }

    fn check_revision(&self, revision: &str) -> Result<(), CallError> {
        if self.description().revision == revision { Ok(()) } else { Err(CallError::Stale) }
    }
}

#[async_trait]
impl Evaluator for Engine {
    async fn describe(&self, known_revision: &str) -> Result<Option<Description>, CallError> {
        Ok(self.check_revision(known_revision).is_err().then(|| self.description().clone()))
    }

    async fn evaluate(&self, call: Call) -> Result<Vec<Outcome>, CallError> {
        self.check_revision(&call.revision)?;
        let _running = self.admissions.token();
        self.admit(Call { deadline: in_time_for(call.deadline), ..call }).await
    }

    async fn deliver(&self, delivery: Delivery) -> Result<Handled, CallError> {
        self.check_revision(&delivery.revision)?;
        Ok(self.handle(delivery.task, in_time_for(delivery.deadline), &delivery.trace).await)
    }
}

/// When to stop waiting for callbacks, so that the answer still arrives before `deadline`.
fn in_time_for(deadline: Instant) -> Instant {
    deadline - ANSWER_MARGIN.min(deadline.saturating_duration_since(Instant::now()) / 4)
}

fn start_span(action: &str, id: &Arc<str>, parent: &TraceContext) -> Span {
    let mut span = Span::start("binding", SpanKind::Internal, parent);
    if span.is_recording() {
        span.rename(format!("{action} {id}"));
        span.set("postern.binding", id.clone());
    }
    span
}

fn end_span(mut span: Span, verdict: &'static str) {
    span.set("postern.verdict", verdict);
    if verdict == "failed" {
        // The cause may quote the object.
        span.fail("the binding failed");
    }
}
