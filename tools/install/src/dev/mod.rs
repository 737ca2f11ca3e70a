//! Leads a cluster's requests to a module on this machine, and leaves nothing behind that waits for it.

mod definitions;
mod probe;
mod rights;
mod webhooks;

use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
pub use definitions::keep_definitions;
use postern_runtime::Lifecycle;
use postern_watcher::{Context, RemovedModule, release_finalizers};
pub use rights::Proxy;
pub use webhooks::keep_webhooks;

use crate::{Cluster, Installed};

/// How long the next run waits after one that was killed.
pub const LEASE_DURATION: Duration = Duration::from_secs(8);

/// Refuses a module that the cluster already runs.
pub async fn check_not_installed(cluster: &Cluster, module: &str) -> anyhow::Result<()> {
    ensure!(
        Installed::find(&Installed::all(cluster).await?, module, None)?.is_none(),
        "the module {module} is installed in the cluster {}, and two copies would undo each \
         other's work; use another cluster, or `postern destroy {module}` first",
        cluster.name
    );
    Ok(())
}

/// With nobody left to finalize them, objects could not be deleted.
pub async fn release_finalizers_on_stop(context: Arc<Context>, service: Lifecycle) {
    service.stopping().await;
    // A run that never led has added none, and another may still need its own.
    let has_led = context.has_led();
    context.lifecycle.stop();
    context.lifecycle.closing().await;
    context.lifecycle.drain().await;
    if !has_led {
        return;
    }
    let module = context.module.borrow().clone();
    let pepr_uuids: Vec<_> = module.pepr.values().map(|it| it.uuid.clone()).collect();
    let removed = RemovedModule {
        name: &context.module_name,
        namespace: &context.config.namespace,
        pepr_uuids: &pepr_uuids,
    };
    match release_finalizers(&context.watches, removed).await {
        Ok(released) => tracing::info!(objects = released.objects, "released the finalizers"),
        Err(fault) => {
            tracing::error!(%fault, "cannot release the finalizers; start and stop again")
        }
    }
}
