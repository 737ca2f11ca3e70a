//! Assembles the watcher from its parts.

use std::sync::Arc;

use postern_runtime::grpc::Server;
use postern_runtime::{Error, Listener};

use crate::{
    Config, Context, LeaderTasks, Scheduler, cluster, decisions, freshness, handlers, imports,
    install, leadership, operator, scan, webhooks,
};

/// Serves on `listener`, and stands for leader. It is ready while the API server answers,
/// whatever the backends do.
pub async fn start(context: Arc<Context>, listener: Listener) -> Result<(), Error> {
    let lifecycle = context.lifecycle.clone();
    tracing::info!(
        module = context.module_name,
        namespace = context.config.namespace,
        identity = context.identity,
        lease_duration = ?context.config.lease_duration,
        "configuration"
    );
    imports::hold_store(&context);
    services(&context).serve(listener, &lifecycle).await?;
    // On every replica, since the leader may be lost with the same node.
    lifecycle.spawn(install::withdraw_lost_gateways(context.clone()));
    lifecycle.spawn(leadership::run(context.clone(), lead));
    freshness::monitor(context.watches.api().clone(), lifecycle).await;
    Ok(())
}

/// The CustomResourceDefinitions that the watcher needs, to keep its reports in these APIs.
pub fn definitions(reports: &[scan::ReportApi]) -> Vec<serde_json::Value> {
    let reports = scan::ReportApi::ALL.into_iter().filter(|api| reports.contains(api));
    let reports = reports.flat_map(scan::ReportApi::definitions);
    [crate::store::store_definition()].into_iter().chain(reports).collect()
}

/// What every replica serves.
fn services(context: &Arc<Context>) -> Server {
    Server::new(postern_proto::DESCRIPTORS)
        .with_service(context.config.store.service(&context.backends, &context.lifecycle))
        .with_service(cluster::service(context))
        .with_service(operator::service(context))
        .with_service(decisions::service(context))
}

/// Starts what only the leader does. It is called anew for each term.
fn lead(context: &Arc<Context>, tasks: &mut LeaderTasks) {
    let Config { store, run_timeout, .. } = &context.config;
    let scheduler = Scheduler {
        store: store.clone(),
        run_timeout: *run_timeout,
        lifecycle: context.lifecycle.clone(),
    };
    tasks.spawn_until_ending(imports::lead(context.clone()));
    tasks.spawn_until_ending(scheduler.run(context.backends.clone()));
    tasks.spawn_until_ending(store.clone().sweep());
    tasks.spawn_until_ending(decisions::lead(context.clone()));
    tasks.spawn_until_ending(scan::lead(context.clone()));
    tasks.spawn_until_ending(webhooks::lead(context.clone()));
    tasks.spawn_until_ending(install::keep_revisions(context.clone()));
    tasks.spawn_until_ending(install::upgrade_definitions(context.clone()));
    tasks.spawn(handlers::run(context.clone(), tasks.ending()));
}
