//! A backend as a process: its configuration, its server and its end.

use std::io::Write;
use std::net::SocketAddr;
use std::process::ExitCode;
use std::sync::Arc;

use clap::Parser;
use postern_backend::grpc::{self, BackendAddress, ReviewLimits};
use postern_cluster::ClusterArgs;
use postern_runtime::grpc::{Endpoints, GrpcFlags};
use postern_runtime::{Lifecycle, ServiceFlags, causes, listen_address};
use postern_watcher_client::StoreClient;
use postern_watcher_client::cluster::WatcherSource;
use postern_watcher_client::operator::WatcherWrites;
use tokio::sync::OnceCell;

use crate::authoring::Compiled;
use crate::engine::Engine;
use crate::handlers::Environment;
use crate::reads::Reads;
use crate::{Backend, Result, Store};

/// A Postern backend, which serves its policies and operators over gRPC.
#[derive(Clone, Debug, clap::Parser)]
pub struct Options {
    /// The address to serve gRPC on
    #[arg(long, env = "POSTERN_LISTEN", value_name = "ADDR", value_parser = listen_address)]
    #[arg(default_value = "127.0.0.1:9443")]
    listen: SocketAddr,

    /// The watcher, as URL[,URL...]; any replica will do
    #[arg(long, env = "POSTERN_WATCHER", value_name = "URL")]
    watcher: Option<String>,

    /// Names this build, so that callers tell it from one with the same bindings and other code
    #[arg(long, env = "POSTERN_REVISION", value_name = "TEXT")]
    revision: Option<String>,

    /// The calls of one callback that may run at once; more wait their turn
    #[arg(long, env = "POSTERN_MAX_CONCURRENCY", value_name = "N", default_value_t = 128)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    max_concurrency: u16,

    /// The size of an AdmissionReview; gRPC messages may be twice that
    #[arg(long, env = "POSTERN_MAX_REVIEW_SIZE", value_name = "SIZE", default_value = "32MiB")]
    max_review_size: bytesize::ByteSize,

    /// Stop when standard input closes, as when a supervisor dies
    #[arg(long, env = "POSTERN_EXIT_WITH_STDIN")]
    #[arg(value_parser = clap::builder::BoolishValueParser::new())]
    exit_with_stdin: bool,

    #[command(flatten)]
    cluster: ClusterArgs,
    #[command(flatten)]
    grpc: GrpcFlags,
    #[command(flatten)]
    service: ServiceFlags,
}

impl Backend {
    /// Serves until a signal comes, as the flags and `POSTERN_*` variables say. Return its result
    /// from a plain `main`: it starts a runtime of its own. A fault at the start gives the status 2.
    pub fn run(self) -> ExitCode {
        self.run_with(&Options::parse())
    }

    /// The same, for a program that flattens [`Options`] into a command line of its own.
    pub fn run_with(self, options: &Options) -> ExitCode {
        self.run_process(options).unwrap_or_else(|error| {
            for fault in causes(&*error).lines() {
                let _ = writeln!(std::io::stderr(), "error: {fault}");
            }
            ExitCode::from(2)
        })
    }

    /// Starts serving on the caller's runtime until `lifecycle` drains, and gives the address. Logs,
    /// span export, probes and signals are then the caller's business.
    pub async fn serve(self, options: &Options, lifecycle: &Lifecycle) -> Result<SocketAddr> {
        serve(self.compile(options.revision.as_deref().unwrap_or_default())?, options, lifecycle)
            .await
    }

    fn run_process(self, options: &Options) -> Result<ExitCode> {
        if tokio::runtime::Handle::try_current().is_ok() {
            return Err(
                "`run` starts its own runtime; remove #[tokio::main], or use `serve`".into()
            );
        }
        let name = self.name;
        let compiled = self.compile(options.revision.as_deref().unwrap_or_default())?;
        postern_runtime::run(name, &options.service, async |lifecycle| {
            log_panics();
            if options.exit_with_stdin {
                stop_with_stdin(lifecycle.clone())?;
            }
            serve(compiled, options, lifecycle).await.map(drop)
        })
    }
}

async fn serve(compiled: Compiled, options: &Options, lifecycle: &Lifecycle) -> Result<SocketAddr> {
    let (store, endpoints) =
        connect(options).map_err(|error| format!("POSTERN_WATCHER: {error}"))?.unzip();
    let environment = Environment {
        kinds: compiled.kinds.clone(),
        cluster: Some(options.cluster.clone()),
        client: OnceCell::new(),
        field_manager: compiled.description.field_manager.clone(),
        writes: endpoints.clone().map(|it| Arc::new(WatcherWrites::new(it)) as _),
        reads: Reads::follow(endpoints.map(WatcherSource::new), &compiled.description.needs.reads),
    };
    let open = |capability: &str| Store::open(store.as_ref(), capability);
    let engine = Engine::new(compiled, environment, options.max_concurrency.into(), open);

    let listener = options.grpc.listen(options.listen)?;
    let address = listener.address();
    let bytes = options.max_review_size.as_u64().try_into().unwrap_or(usize::MAX);
    let limits = ReviewLimits { bytes, ..ReviewLimits::default() };
    grpc::server(Arc::new(engine.clone()), limits, lifecycle).serve(listener, lifecycle).await?;
    // Never later: the watcher lets a backend into its store only once it has described it.
    lifecycle.set_ready(true);

    let life = lifecycle.clone();
    lifecycle.spawn(async move {
        let report = |capability: &str, cause: &str| {
            tracing::error!(capability, cause, "an on_ready hook failed");
        };
        tokio::select! {
            () = engine.announce_ready(report) => life.closing().await,
            () = life.closing() => {}
        }
        engine.settled().await;
    });
    Ok(address)
}

/// An empty variable counts as none.
fn connect(options: &Options) -> Result<Option<(StoreClient, Endpoints)>> {
    let Some(url) = options.watcher.as_deref().filter(|url| !url.trim().is_empty()) else {
        return Ok(None);
    };
    let (targets, dialer) = (url.parse::<BackendAddress>()?.targets, options.grpc.dialer()?);
    Ok(Some((StoreClient::connect(&targets, &dialer)?, Endpoints::new(&targets, &dialer)?)))
}

/// A callback's text may quote a Secret, so it goes to the caller alone, and the log says where.
fn log_panics() {
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(ToString::to_string);
        let cause = panic.payload_as_str().filter(|_| !crate::engine::is_in_callback());
        tracing::error!(at = place.as_deref(), cause, "a panic");
    }));
}

fn stop_with_stdin(lifecycle: Lifecycle) -> std::io::Result<()> {
    let wait = move || {
        // An error means as much as the end.
        let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
        tracing::info!("standard input has closed");
        lifecycle.stop();
    };
    std::thread::Builder::new().name("stdin".to_owned()).spawn(wait).map(drop)
}
