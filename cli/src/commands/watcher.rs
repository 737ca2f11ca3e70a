//! `postern watcher`: the service that owns all state.

use std::net::SocketAddr;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context as _;
use postern_cluster::ClusterArgs;
use postern_evaluator::source::{Files, LiveModule};
use postern_runtime::grpc::GrpcFlags;
use postern_runtime::{ServiceFlags, listen_address};
use postern_watcher::watches::Watches;
use postern_watcher::{Backends, Config, Context, Store};
use tokio::sync::watch;

use crate::loading::PolicyFlags;
use crate::serving::{
    HandlerFlags, InstallFlags, ModeFlags, PeerFlags, ReviewFlags, ScanFlags, StoreFlags,
    backend_addresses, does_not_load, with_log_level,
};
use crate::values::{dns_name, positive_duration};

#[derive(clap::Args)]
pub struct Flags {
    #[command(flatten)]
    policies: PolicyFlags,

    /// The address to serve gRPC on
    #[arg(long, env = "POSTERN_LISTEN", value_name = "ADDR", value_parser = listen_address)]
    #[arg(default_value = "127.0.0.1:9444")]
    listen: SocketAddr,

    /// A backend, as [NAME=]URL[,URL...]; every address of those URLs is a replica (may be repeated)
    #[arg(long, env = "POSTERN_EVALUATOR", value_name = "URL")]
    evaluator: Vec<String>,

    /// Where a backend takes admission calls, as NAME=URL[,URL...], if not at its --evaluator; scans
    /// and webhooks follow those replicas (may be repeated)
    #[arg(long, env = "POSTERN_ADMISSION_EVALUATOR", value_name = "URL")]
    admission_evaluator: Vec<String>,

    /// Where the store and the Lease are [default: the Pod's or the kubeconfig's namespace]
    #[arg(long, env = "POSTERN_NAMESPACE", value_name = "NS", value_parser = dns_name)]
    namespace: Option<String>,

    /// How long the other replicas wait for a silent leader, in whole seconds up to 1h
    #[arg(long, env = "POSTERN_LEASE_DURATION", value_name = "DURATION", default_value = "15s")]
    #[arg(value_parser = positive_duration)]
    lease_duration: Duration,

    /// Give the chart's objects of the module to the workloads that mount them, so that each goes
    /// with the last of those
    #[arg(long, env = "POSTERN_KEEP_REVISIONS")]
    #[arg(value_parser = clap::builder::BoolishValueParser::new())]
    keep_revisions: bool,

    /// Apply these CustomResourceDefinitions of the module; the chart names those that Helm may not
    #[arg(long, env = "POSTERN_UPGRADE_CRDS", value_name = "NAME,...", value_delimiter = ',')]
    upgrade_crds: Vec<String>,

    #[command(flatten)]
    modes: ModeFlags,
    #[command(flatten)]
    handlers: HandlerFlags,
    #[command(flatten)]
    store: StoreFlags,
    #[command(flatten)]
    peers: PeerFlags,
    #[command(flatten)]
    install: InstallFlags,
    #[command(flatten)]
    scan: ScanFlags,
    #[command(flatten)]
    review: ReviewFlags,
    #[command(flatten)]
    cluster: ClusterArgs,
    #[command(flatten)]
    grpc: GrpcFlags,
    #[command(flatten)]
    service: ServiceFlags,
}

pub fn run(mut flags: Flags) -> anyhow::Result<ExitCode> {
    let addresses = backend_addresses(&flags.evaluator).context("--evaluator")?;
    let admitting =
        backend_addresses(&flags.admission_evaluator).context("--admission-evaluator")?;
    let files = Files::new(flags.policies.paths(), Vec::new(), flags.policies.limits());
    // The watcher has no policy engine, so it leaves the module's policies unread.
    let live = LiveModule::load(files).map_err(does_not_load)?;
    let service = with_log_level(&live.module, &flags.service);
    postern_runtime::run("postern-watcher", &service, async |lifecycle| {
        let client = flags.cluster.connect().await?;
        let unretried = flags.cluster.connect_without_retries().await?;
        let watches = Watches::new(unretried.clone(), flags.handlers.watch_timeout);
        let namespace = flags.namespace.unwrap_or_else(|| client.default_namespace().to_owned());
        let module = postern_watcher::module_name(&live.module);
        let webhooks =
            flags.install.start(&client, module, &namespace, &mut flags.grpc, lifecycle).await?;
        let listener = flags.grpc.listen_privately(flags.listen)?;
        let config = Config {
            keeps_revisions: flags.keep_revisions,
            upgraded_definitions: flags.upgrade_crds,
            peers: flags.peers.peers(listener.address(), &flags.grpc)?,
            scan: flags.scan.settings(),
            store: Store::in_cluster(unretried, &namespace, flags.store.limits()),
            project: None,
            run_timeout: flags.store.schedule_timeout,
            namespace,
            webhooks,
            lease_duration: flags.lease_duration,
            handlers: flags.handlers.limits(),
        };
        let limits = flags.review.limits(&flags.policies.limits);
        let dialer = flags.grpc.dialer()?;
        let modes = flags.modes.modes();
        let admitting = Backends::connect(admitting, &dialer, limits, &modes)?;
        let backends =
            Backends::connect(addresses, &dialer, limits, &modes)?.admitting_at(&admitting)?;
        let (reloads, module) = watch::channel(Arc::new(live.module.clone()));
        live.follow(move |module, ()| drop(reloads.send_replace(Arc::new(module.clone()))))?;
        let context = Context::new(config, client, watches, module, backends, lifecycle);
        Ok(postern_watcher::start(context, listener).await?)
    })
}
