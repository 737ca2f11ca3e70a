//! The order in which `serve` and `dev` stop: what calls backends, then backends, then the store.

use std::sync::Arc;

use postern_launcher::Running;
use postern_runtime::Lifecycle;

#[derive(Clone, Default)]
pub struct Stages {
    /// Of admission and schedules.
    pub callers: Lifecycle,
    pub store: Lifecycle,
}

impl Stages {
    /// Stops each stage in turn as the `service` stops.
    pub fn follow(&self, service: &Lifecycle, backends: Arc<Running>) {
        let (Self { callers, store }, life) = (self.clone(), service.clone());
        service.spawn(async move {
            life.stopping().await;
            callers.stop();
            life.closing().await;
            callers.drain().await;
            backends.stop().await;
            store.drain().await;
        });
    }
}
