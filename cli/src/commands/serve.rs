//! `postern serve`: gateway and evaluator in one process, with the module's backends beside it.

use std::io::IsTerminal;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, anyhow};
use postern_backend::Backend;
use postern_gateway::Token;
use postern_launcher::{Logs, Options, Purpose, Running, check_agreement};
use postern_module::Module;
use postern_runtime::grpc::GrpcFlags;
use postern_runtime::tls::{KeyPair, SelfSigned, ServerTls, random_secret};
use postern_runtime::{Lifecycle, Listener, LogFormat, ServiceFlags, listen_address};
use postern_source::Problems;
use tokio::runtime::Handle;

use crate::launching::LaunchFlags;
use crate::serving::{
    AdmissionFlags, DEFAULT_LISTEN, EmbeddedFlags, EngineFlags, LiveEngine, ReviewFlags, Stages,
    Trial, announce, log_problems, policy_of,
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
    launch: LaunchFlags,
    #[command(flatten)]
    pepr: postern_pepr::Flags,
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
    let service = live.files.with_log_level(&flags.service);
    let mut trial = Trial::default();
    postern_runtime::run("postern", &service, async |lifecycle| {
        let stages = Stages::default();
        let watcher = flags.engine.watcher.connect(&flags.grpc)?;
        live.read_cluster_from(watcher.clone());
        // Before the backends, which may take minutes to compile.
        let listener = listen(&flags, &mut trial)?;
        let address = listener.address();
        let local = Backend::local(LiveEngine::NAME, live.engine.clone()).await;
        let backends = start_backends(&flags, &live, &local, (&stages, lifecycle)).await?;
        let pipeline = flags.admission.pipeline(backends.clone(), policy_of(&live.files.module))?;

        let (reloading, runtime) = (pipeline.clone(), Handle::current());
        let (started, all) = (declared_backends(&live.files.module), backends.clone());
        let reloaded = move |module: &Module| {
            reloading.set_policy(policy_of(module));
            runtime.block_on(local.describe());
            warn_of_watcher_bindings(&local);
            log_problems(&check_agreement(module, &all));
            if declared_backends(module) != started {
                tracing::error!("the module's backends have changed; restart to apply that");
            }
        };
        live.follow(reloaded).await?;
        let limits = flags.review.limits(&flags.engine.policies.limits);
        let parts = (pipeline, Vec::new(), watcher);
        flags.admission.serve(listener, parts, token.clone(), limits, &stages.callers).await;
        lifecycle.set_ready(true);
        backends.iter().for_each(|backend| warn_of_watcher_bindings(backend));
        if flags.api_path.is_none() || flags.tls_cert.is_none() {
            trial.print(address, flags.api_path.is_none().then_some(&token));
        }
        Ok(())
    })
}

/// Gives the evaluator and the module's backends a store, and starts the latter. Gives them all.
async fn start_backends(
    flags: &Flags,
    live: &LiveEngine,
    local: &Arc<Backend>,
    (stages, lifecycle): (&Stages, &Lifecycle),
) -> anyhow::Result<Vec<Arc<Backend>>> {
    let (module, watcher) = (&live.files.module, &flags.engine.watcher);
    let embedded =
        || flags.store.bind((&flags.engine.policies.paths(), module), &flags.grpc, stages);
    // A watcher has the store, and runs the schedules.
    let embedded = (!watcher.is_given()).then(embedded).transpose()?;
    let store = embedded.as_ref().map(|it| it.client()).or(watcher.store(&flags.grpc)?);
    store.iter().for_each(|store| live.engine.read_store_from(store.clone()));
    let options = Options {
        purpose: Purpose::Serve,
        watcher: embedded.as_ref().map(|it| it.url()).or(watcher.url().map(str::to_owned)),
        store,
        grpc: flags.grpc.clone(),
        limits: flags.review.limits(&flags.engine.policies.limits),
        logs: match (flags.service.log_format, std::io::stderr().is_terminal()) {
            (LogFormat::Json, _) | (LogFormat::Auto, false) => Logs::Json,
            _ => Logs::Text,
        },
        log_level: flags.service.log_level,
        without_pepr_watches: !flags.pepr.watches,
        ..flags.launch.options()
    };
    let running = Arc::new(Running::prepare(module, &options).map_err(does_not_start)?);
    let backends = [vec![local.clone()], running.backends()].concat();
    if let Some(embedded) = embedded {
        embedded.serve(&backends).await?;
    }
    stages.follow(lifecycle, running.clone());
    running.start().await.map_err(does_not_start)?;
    let problems: Problems =
        running.warnings().into_iter().chain(check_agreement(module, &backends)).collect();
    if problems.has_errors() {
        running.stop().await;
        return Err(does_not_start(problems));
    }
    log_problems(&problems);
    for backend in running.backends() {
        backend.catalog().inspect(|catalog| announce(backend.name(), catalog.description()));
    }
    Ok(backends)
}

fn does_not_start(problems: Problems) -> anyhow::Error {
    anyhow!("the module's backends do not start\n\n{}", problems.render(true).trim_end())
}

/// All that backends are started with.
fn declared_backends(module: &Module) -> String {
    let backends = module.spec.backends.iter();
    let each = backends.map(|it| {
        format!("{:?}", (&it.name, &it.address, &it.command, &it.pepr, &it.env, &module.spec.env))
    });
    each.collect()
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
