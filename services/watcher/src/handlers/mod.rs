//! The leader's work for bindings that watch, reconcile, finalize and generate.
//!
//! Three state machines decide what to do: `deliver`, `finalize` and `generate`. None does I/O or
//! waits. The `controller` routes changes to them, and keeps their jobs in one work queue. The
//! `driver` feeds it, and runs each job on a task of its own, over the traits in `ports`.

mod claims;
mod controller;
mod deliver;
mod delivery;
mod driver;
mod feeds;
mod finalize;
mod generate;
mod informers;
mod metrics;
mod plan;
mod ports;
mod queue;
mod task;
#[cfg(test)]
mod testing;
mod view;

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use claims::may_have_claims;
pub use finalize::{Released, RemovedModule, release_finalizers};
pub(crate) use generate::{Preview, Whose};
use tokio_util::sync::CancellationToken;

use crate::{Config, Context};

/// Bounds on the work of handlers.
#[derive(Clone, Copy, Debug)]
pub struct HandlerLimits {
    /// The deadline of one delivery.
    pub timeout: Duration,
    /// How many deliveries of one capability run at a time.
    pub concurrency: NonZeroUsize,
    /// The longest wait between two tries.
    pub max_retry_delay: Duration,
}

/// Whose the marks are that this watcher leaves on objects. See [`Context`] and [`Config`].
#[derive(Clone)]
pub(crate) struct Identity {
    owner: String,
    namespace: String,
    project: Option<String>,
}

impl Identity {
    fn of(context: &Context) -> Self {
        let Config { namespace, project, .. } = &context.config;
        Self {
            owner: context.owner.clone(),
            namespace: namespace.clone(),
            project: project.clone(),
        }
    }
}

/// Handles objects until `ending`, and then finishes what it has begun.
pub(crate) async fn run(context: Arc<Context>, ending: CancellationToken) {
    let identity = Identity::of(&context);
    let monitor = plan::Monitor::new(context.backends.clone(), context.module.clone());
    driver::run(ports::Ports::of(&context), identity, monitor, ending).await;
}
