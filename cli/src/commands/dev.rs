//! `postern dev`: a whole module on this machine, serving a cluster until it is stopped.

use std::net::SocketAddr;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, bail};
use clap::builder::BoolishValueParser;
use http::uri::Authority;
use postern_cluster::ClusterArgs;
use postern_install::{Cluster, dev};
use postern_launcher::{ClusterAccess, restart_on_save};
use postern_module::Module;
use postern_runtime::grpc::{Dialer, GrpcFlags};
use postern_runtime::tls::{SelfSigned, random_secret};
use postern_runtime::{Lifecycle, listen_address};
use postern_watcher::watches::Watches;
use postern_watcher::webhooks::Trust;
use postern_watcher::{Backends, Config, Context, Peers, module_name, scan};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

use crate::blocking::block_on;
use crate::consent::ConsentFlags;
use crate::serving::{
    Combined, CombinedFlags, EmbeddedFlags, HandlerFlags, LiveEngine, Stages, StoreAccess,
    WatcherFlags, bind_admission, default_store_file,
};
use crate::terminal::{report, say};
use crate::values::dns_name;

#[derive(clap::Args)]
pub struct Flags {
    /// The address to serve HTTPS on [default: 127.0.0.1:8443, or a free port if that is taken]
    #[arg(long, env = "POSTERN_LISTEN", value_name = "ADDR", value_parser = listen_address)]
    listen: Option<SocketAddr>,

    /// Where the API server finds this machine, such as host.docker.internal [default: --listen]
    #[arg(long, env = "POSTERN_HOST", value_name = "HOST[:PORT]")]
    host: Option<Authority>,

    /// Where to keep two Leases and a ConfigMap [default: the kubeconfig's namespace]
    #[arg(short, long, env = "POSTERN_NAMESPACE", value_name = "NS", value_parser = dns_name)]
    namespace: Option<String>,

    /// Refuse each call of the watcher and the backends that the chart's RBAC would not allow
    #[arg(long, env = "POSTERN_CHART_RIGHTS", value_parser = BoolishValueParser::new())]
    chart_rights: bool,

    #[command(flatten)]
    consent: ConsentFlags,
    #[command(flatten)]
    combined: CombinedFlags,
    #[command(flatten)]
    store: EmbeddedFlags,
    #[command(flatten)]
    handlers: HandlerFlags,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub fn run(mut flags: Flags) -> anyhow::Result<ExitCode> {
    let live = LiveEngine::load(&flags.combined.engine, true)?;
    if flags.host.is_none() && flags.listen.is_some_and(|it| it.ip().is_unspecified()) {
        bail!("--listen names every interface, so say with --host where the API server finds it");
    }
    if flags.combined.admission.clients.demanded().is_some() {
        bail!("--client-ca works with `gateway` and `serve`, which take a certificate of yours");
    }
    // The current context could change after the user has agreed to it.
    flags.cluster.kube_context = block_on(agree(&flags, &live.files.module))??;
    let service = live.with_log_level(&flags.combined.service);
    postern_runtime::run("postern", &service, async |lifecycle| {
        let started = start(&flags, live, lifecycle).await;
        if started.is_err() {
            lifecycle.drain().await;
        }
        started
    })
}

/// Gives the kubeconfig's context that the user agreed to.
async fn agree(flags: &Flags, module: &Module) -> anyhow::Result<Option<String>> {
    let (cluster, name) = (Cluster::connect(&flags.cluster).await?, module_name(module));
    dev::check_not_installed(&cluster, name).await?;
    flags.consent.ask(&format!("send requests to the module {name} on this machine"), &cluster)?;
    Ok(cluster.name.context)
}

async fn start(flags: &Flags, live: LiveEngine, lifecycle: &Lifecycle) -> anyhow::Result<()> {
    let (stages, cluster) = (Stages::default(), Cluster::connect(&flags.cluster).await?);
    stop_with_the_terminal(lifecycle)?;
    let listener = bind_admission(flags.listen)?;
    let (host, url) = flags.advertised(listener.address());
    let certificate = SelfSigned::new(&host)?;
    let trust = Trust { ca_bundle: certificate.pem.into_bytes(), token: random_secret()? };

    // Only this user's processes call it, so it needs no certificate.
    let plain =
        GrpcFlags { grpc_insecure: flags.combined.grpc.grpc_insecure, ..Default::default() };
    let grpc = plain.listen_privately(flags.store.store_listen)?;
    let watcher = WatcherFlags::at(format!("http://{}", grpc.address()));
    let (reloads, module) = watch::channel(Arc::new(live.files.module.clone()));
    let store = StoreAccess::through(&watcher, &plain)?;
    let upstream = flags.cluster.connect_without_retries().await?;
    let proxy = dev::Proxy::start(upstream, flags.chart_rights, module.clone(), say).await?;
    let access = ClusterAccess::Each(proxy.kubeconfigs()?);
    let combined = Combined::prepare(&flags.combined, live, store, access).await?;
    let running = combined.running.clone();
    let (watches, backends) =
        (proxy.watcher_client().await?, Backends::new(combined.backends.clone()));
    proxy.follow(backends.clone());
    let context = Context::new(
        flags.watcher_config(&cluster, grpc.address()),
        cluster.client.clone(),
        Watches::new(watches, flags.handlers.watch_timeout),
        module.clone(),
        backends,
        &stages.store,
    );
    postern_watcher::start(context.clone(), grpc).await?;
    lifecycle.spawn(dev::release_finalizers_on_stop(context.clone(), lifecycle.clone()));

    let (listener, token) = (listener.with_tls(certificate.tls), trust.token.parse()?);
    let reloaded =
        move |module: &Module, _: &_| drop(reloads.send_replace(Arc::new(module.clone())));
    combined.serve(listener, token, watcher.connect(&plain)?, &stages, lifecycle, reloaded).await?;
    let stopped = lifecycle.clone();
    lifecycle.spawn(async move {
        stopped.stopping().await;
        proxy.report();
    });
    dev::keep_definitions(context.clone(), &cluster, say).await?;
    let files = module.borrow().clone();
    tokio::spawn(restart_on_save(files, running, lifecycle.clone(), report));
    let at = watcher.url().unwrap_or_default();
    say(&format!("For `postern monitor` and `postern store`, give --watcher {at}"));
    lifecycle.spawn(dev::keep_webhooks(context, cluster, url, trust, lifecycle.clone(), say));
    Ok(())
}

impl Flags {
    /// The host for the certificate, and the URL for the webhooks.
    fn advertised(&self, bound: SocketAddr) -> (String, String) {
        let Some(given) = &self.host else {
            return (bound.ip().to_string(), format!("https://{bound}"));
        };
        let (host, port) = (given.host(), given.port_u16().unwrap_or(bound.port()));
        (host.trim_matches(['[', ']']).to_owned(), format!("https://{host}:{port}"))
    }

    fn watcher_config(&self, cluster: &Cluster, address: SocketAddr) -> Config {
        let default = || cluster.client.default_namespace().to_owned();
        let paths = self.combined.engine.policies.paths();
        Config {
            keeps_revisions: false,
            upgraded_definitions: Vec::new(),
            namespace: self.namespace.clone().unwrap_or_else(default),
            project: Some(default_store_file(&paths).project_name()),
            lease_duration: dev::LEASE_DURATION,
            store: self.store.open(&paths),
            run_timeout: self.store.store.schedule_timeout,
            peers: Peers { address, tls_name: None, dialer: Dialer::default() },
            scan: scan::Settings { interval: Duration::ZERO, concurrency: 1, reports: Vec::new() },
            handlers: self.handlers.limits(),
            webhooks: None,
        }
    }
}

fn stop_with_the_terminal(lifecycle: &Lifecycle) -> anyhow::Result<()> {
    let mut hangups = signal(SignalKind::hangup()).context("cannot listen for signals")?;
    let lifecycle = lifecycle.clone();
    tokio::spawn(async move {
        hangups.recv().await;
        lifecycle.stop();
    });
    Ok(())
}
