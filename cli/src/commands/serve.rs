//! `postern serve`: gateway and evaluator in one process, without the socket between them.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail};
use postern_backend::Backend;
use postern_backend::grpc::BackendAddress;
use postern_gateway::Token;
use postern_module::Module;
use postern_runtime::grpc::GrpcFlags;
use postern_runtime::tls::{KeyPair, SelfSigned, ServerTls, random_secret};
use postern_runtime::{Listener, ServiceFlags, listen_address};
use tokio::runtime::Handle;

use crate::serving::{
    AdmissionFlags, DEFAULT_LISTEN, EmbeddedFlags, EngineFlags, LiveEngine, ReviewFlags, Trial,
    connect, policy_of,
};

#[derive(clap::Args)]
pub struct Flags {
    #[command(flatten)]
    engine: EngineFlags,

    /// The address to serve HTTPS on [default: 127.0.0.1:8443, or a free port if that is taken]
    #[arg(long, env = "POSTERN_LISTEN", value_name = "ADDR", value_parser = listen_address)]
    listen: Option<SocketAddr>,

    /// The certificate to serve, as PEM; reloaded when it changes [default: a self-signed one]
    #[arg(long, env = "POSTERN_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,

    /// The key of that certificate
    #[arg(long, env = "POSTERN_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,

    /// The secret in /mutate/TOKEN and /validate/TOKEN [default: a random one, printed at the start]
    #[arg(long, env = "POSTERN_API_PATH", value_name = "TOKEN")]
    #[arg(hide_env_values = true, allow_hyphen_values = true)]
    api_path: Option<String>,

    #[command(flatten)]
    admission: AdmissionFlags,
    #[command(flatten)]
    store: EmbeddedFlags,
    #[command(flatten)]
    review: ReviewFlags,
    #[command(flatten)]
    grpc: GrpcFlags,
    #[command(flatten)]
    service: ServiceFlags,
}

pub fn run(flags: Flags) -> anyhow::Result<ExitCode> {
    let token = flags.api_path.clone().map_or_else(random_secret, Ok)?;
    // clap would quote a value that it refuses.
    let token: Token = token.parse().context("--api-path")?;
    let live = LiveEngine::load(&flags.engine)?;
    let addresses = other_backends(&live.files.module)?;
    let service = live.files.with_log_level(&flags.service);
    let mut trial = Trial::default();
    postern_runtime::run("postern", &service, async |lifecycle| {
        let limits = flags.review.limits(&flags.engine.policies.limits);
        let watcher = flags.engine.watcher.connect(&flags.grpc)?;
        live.read_cluster_from(watcher.clone());
        let local = Backend::local(LiveEngine::NAME, live.engine.clone()).await;
        let embedded = || flags.store.bind(&flags.engine.policies.paths(), &flags.grpc, lifecycle);
        // A watcher has the store, and runs the schedules.
        let embedded = watcher.is_none().then(embedded).transpose()?;
        let remote = connect(addresses.clone(), &flags.grpc, limits)?;
        let others = remote.iter().map(|discovery| discovery.backend().clone());
        let backends: Vec<_> = [local.clone()].into_iter().chain(others).collect();
        if let Some(embedded) = embedded {
            live.engine.read_store_from(embedded.serve(&backends).await?);
        } else if let Some(store) = flags.engine.watcher.store(&flags.grpc)? {
            live.engine.read_store_from(store);
        }
        let pipeline = flags.admission.pipeline(backends, policy_of(&live.files.module))?;
        let backends: Vec<_> = pipeline.backends().cloned().collect();
        let listener = listen(&flags, &mut trial)?;
        let address = listener.address();

        let (reloading, runtime) = (pipeline.clone(), Handle::current());
        let reloaded = move |module: &Module| {
            reloading.set_policy(policy_of(module));
            runtime.block_on(local.describe());
            warn_of_watcher_bindings(&local);
            if other_backends(module).ok().as_ref() != Some(&addresses) {
                tracing::error!("the module's backends have changed; restart to apply that");
            }
        };
        live.follow(reloaded).await?;
        flags
            .admission
            .serve(listener, (pipeline, remote, watcher), token.clone(), limits, lifecycle)
            .await;
        backends.iter().for_each(|backend| warn_of_watcher_bindings(backend));
        if flags.api_path.is_none() || flags.tls_cert.is_none() {
            trial.print(address, flags.api_path.is_none().then_some(&token));
        }
        Ok(())
    })
}

/// Without a cluster there is nothing to watch, and silence would look like success.
fn warn_of_watcher_bindings(backend: &Backend) {
    let Some(catalog) = backend.catalog() else { return };
    let idle = catalog.entries().iter().filter(|entry| entry.binding.action.phase().is_none());
    let ids: Vec<_> = idle.map(|entry| &*entry.id).collect();
    if !ids.is_empty() {
        tracing::warn!(
            bindings = ids.join(", "),
            "generate rules and watch, reconcile and finalize bindings do not run here; they need `postern watcher` and a cluster"
        );
    }
}

fn listen(flags: &Flags, trial: &mut Trial) -> anyhow::Result<Listener> {
    let bind = |address| Listener::bind("admission", address);
    let listener = match flags.listen {
        Some(address) => bind(address)?,
        None => bind(DEFAULT_LISTEN).or_else(|_| bind((DEFAULT_LISTEN.ip(), 0).into()))?,
    };
    let tls = match flags.tls_cert.clone().zip(flags.tls_key.clone()) {
        Some((cert, key)) => ServerTls::from_files(&KeyPair { cert, key }, None)?,
        None => {
            let made = SelfSigned::new(listener.address().ip())?;
            trial.trust(&made.pem);
            made.tls
        }
    };
    Ok(listener.with_tls(tls))
}

/// The module's `backends`. Leaving one out would allow what it denies, so that is an error.
fn other_backends(module: &Module) -> anyhow::Result<Vec<BackendAddress>> {
    let mut addresses = Vec::new();
    for backend in &module.spec.backends {
        let name = backend.name.clone();
        let Some(url) = &backend.address else {
            bail!(
                "`serve` cannot start the backend {name}; start it yourself, and give its `address`"
            );
        };
        let address = url.parse().with_context(|| format!("the address of the backend {name}"))?;
        addresses.push(BackendAddress { name, ..address });
    }
    Ok(addresses)
}
