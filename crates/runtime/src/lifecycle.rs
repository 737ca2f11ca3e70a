//! A service's way from starting, through ready and stopping, to drained.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// Where a service is in its life. Clones share one state.
#[derive(Clone, Debug, Default)]
pub struct Lifecycle(Arc<State>);

#[derive(Debug, Default)]
struct State {
    ready: AtomicBool,
    stopping: CancellationToken,
    closing: CancellationToken,
    tasks: TaskTracker,
}

impl Lifecycle {
    /// Says whether the service can do its job. It starts as not ready.
    pub fn set_ready(&self, ready: bool) {
        self.0.ready.store(ready, Ordering::Relaxed);
    }

    /// What `/readyz` reports: ready, and not asked to stop.
    pub fn is_ready(&self) -> bool {
        self.0.ready.load(Ordering::Relaxed) && !self.is_stopping()
    }

    /// Whether the service has been asked to stop.
    pub fn is_stopping(&self) -> bool {
        self.0.stopping.is_cancelled()
    }

    /// Waits until the service is asked to stop. Listeners go on serving until [`Self::closing`].
    pub async fn stopping(&self) {
        self.0.stopping.cancelled().await;
    }

    /// Waits until the service must take no new work. Endless streams should end here.
    pub async fn closing(&self) {
        self.0.closing.cancelled().await;
    }

    /// Runs a task that the drain waits for.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.0.tasks.spawn(task);
    }

    /// Asks the service to stop, as a signal does. Without a signal, the exit status is 2.
    pub fn stop(&self) {
        self.0.stopping.cancel();
    }

    /// Closes the listeners, and waits for every task from [`Self::spawn`].
    pub async fn drain(&self) {
        self.stop();
        self.0.closing.cancel();
        self.0.tasks.close();
        self.0.tasks.wait().await;
    }
}
