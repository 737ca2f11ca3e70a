//! Says when objects may have changed, so that they are read again at once.

use std::sync::Arc;

use futures::StreamExt;
use kube::Api;
use kube::api::DynamicObject;
use kube::runtime::{WatchStreamExt, watcher};
use tokio::sync::Notify;
use tokio::task::JoinSet;

/// Watches that end when it is dropped.
#[derive(Default)]
pub(crate) struct Changes {
    changed: Arc<Notify>,
    watches: JoinSet<()>,
}

impl Changes {
    /// RBAC by `resourceNames` allows a watch only of one name.
    pub(crate) fn follow_name(&mut self, api: Api<DynamicObject>, name: &str) {
        self.follow(api, watcher::Config::default().fields(&format!("metadata.name={name}")));
    }

    pub(crate) fn follow(&mut self, api: Api<DynamicObject>, selection: watcher::Config) {
        let changed = self.changed.clone();
        // Callers also read by the clock, and report what fails then.
        let events = watcher(api, selection).default_backoff();
        self.watches.spawn(events.for_each(move |event| {
            if !matches!(event, Err(_) | Ok(watcher::Event::Init)) {
                changed.notify_one();
            }
            std::future::ready(())
        }));
    }

    pub(crate) async fn next(&self) {
        self.changed.notified().await;
    }
}
