//! The store's flags, and the store that `serve` keeps in a file.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use bytesize::ByteSize;
use postern_backend::Backend;
use postern_module::Module;
use postern_runtime::grpc::{GrpcFlags, Server};
use postern_runtime::{Lifecycle, Listener, listen_address};
use postern_watcher::{Backends, Scheduler, Store, StoreFile, StoreLimits};
use postern_watcher_client::StoreClient;

use super::Stages;
use crate::values::positive_duration;

/// An entry must fit a gRPC answer of 4 MiB.
const LARGEST_KEY: ByteSize = ByteSize::kib(64);
const LARGEST_VALUE: ByteSize = ByteSize::mib(3);

#[derive(clap::Args)]
#[command(next_help_heading = "Store and schedules")]
pub struct StoreFlags {
    /// The size of a key, up to 64KiB
    #[arg(long, env = "POSTERN_STORE_MAX_KEY_SIZE", value_name = "SIZE")]
    #[arg(default_value_t = ByteSize(StoreLimits::default().key_bytes))]
    #[arg(value_parser = |text: &str| size_up_to(text, LARGEST_KEY))]
    store_max_key_size: ByteSize,

    /// The size of a value, up to 3MiB; etcd by default takes little more than 1MiB
    #[arg(long, env = "POSTERN_STORE_MAX_VALUE_SIZE", value_name = "SIZE")]
    #[arg(default_value_t = ByteSize(StoreLimits::default().value_bytes))]
    #[arg(value_parser = |text: &str| size_up_to(text, LARGEST_VALUE))]
    store_max_value_size: ByteSize,

    /// The number of keys, over all capabilities
    #[arg(long, env = "POSTERN_STORE_MAX_KEYS", value_name = "N")]
    #[arg(default_value_t = StoreLimits::default().keys)]
    store_max_keys: u64,

    /// The size of all keys and values
    #[arg(long, env = "POSTERN_STORE_MAX_SIZE", value_name = "SIZE")]
    #[arg(default_value_t = ByteSize(StoreLimits::default().bytes))]
    store_max_size: ByteSize,

    /// How long a call to the store waits for its turn, and then how long it tries
    #[arg(long, env = "POSTERN_STORE_TIMEOUT", value_name = "DURATION")]
    #[arg(default_value = "10s", value_parser = timeout)]
    store_timeout: Duration,

    /// How long a copy of the store or of cluster objects that this process has fed may be read,
    /// with a warning, once no healthy watcher confirms it; after that, its readers follow onError
    #[arg(long, env = "POSTERN_MAX_STALENESS", value_name = "DURATION")]
    #[arg(default_value = "5m", value_parser = humantime::parse_duration)]
    max_staleness: Duration,

    /// How long one run of a schedule may take
    #[arg(long, env = "POSTERN_SCHEDULE_TIMEOUT", value_name = "DURATION")]
    #[arg(default_value = "10m", value_parser = timeout)]
    pub schedule_timeout: Duration,
}

impl StoreFlags {
    pub fn limits(&self) -> StoreLimits {
        StoreLimits {
            key_bytes: self.store_max_key_size.as_u64(),
            value_bytes: self.store_max_value_size.as_u64(),
            keys: self.store_max_keys,
            bytes: self.store_max_size.as_u64(),
            timeout: self.store_timeout,
            max_staleness: self.max_staleness,
        }
    }
}

fn size_up_to(text: &str, largest: ByteSize) -> Result<ByteSize, String> {
    let size: ByteSize = text.parse()?;
    if size <= largest { Ok(size) } else { Err(format!("it can be at most {largest}")) }
}

/// A deadline must fit the clock, and a year is as good as for ever.
fn timeout(text: &str) -> Result<Duration, String> {
    Ok(positive_duration(text)?.min(Duration::from_hours(365 * 24)))
}

#[derive(clap::Args)]
#[command(next_help_heading = "Store and schedules")]
pub struct EmbeddedFlags {
    /// The store's file, created by the first write [default: one for each module, under
    /// ~/.local/state/postern]
    #[arg(long, env = "POSTERN_STORE_FILE", value_name = "FILE")]
    store_file: Option<PathBuf>,

    /// The address to serve the store on, by gRPC; without TLS, only to this user [default: a free port on loopback]
    #[arg(long, env = "POSTERN_STORE_LISTEN", value_name = "ADDR", value_parser = listen_address)]
    #[arg(default_value = "127.0.0.1:0", hide_default_value = true)]
    pub store_listen: SocketAddr,

    #[command(flatten)]
    pub store: StoreFlags,
}

/// A store in a file, with its listeners bound, so that backends can be told where it will be.
pub struct EmbeddedStore {
    listener: Listener,
    /// For the backends that `serve` starts, where `listener` would want a certificate of them or
    /// is not on loopback.
    private: Option<Listener>,
    scheduler: Scheduler,
    /// It outlasts the scheduler's, since backends write as they stop.
    lifecycle: Lifecycle,
}

impl EmbeddedFlags {
    /// Whether the user has said where the store is to be.
    pub fn is_placed(&self) -> bool {
        self.store_file.is_some() || self.store_listen.port() != 0
    }

    /// The store of the module at `paths`. Its file is not touched yet.
    pub fn open(&self, paths: &[PathBuf]) -> Arc<Store> {
        let given = self.store_file.clone().map(|path| StoreFile { path, aliases: Vec::new() });
        let StoreFile { path, aliases } = given.unwrap_or_else(|| default_store_file(paths));
        tracing::info!(file = %path.display(), "keeping the store in a file");
        Store::embedded_with_aliases(path, aliases, self.store.limits())
    }

    /// Prepares to serve that store.
    pub fn bind(
        &self,
        paths: &[PathBuf],
        module: &Module,
        grpc: &GrpcFlags,
        stages: &Stages,
    ) -> anyhow::Result<EmbeddedStore> {
        let scheduler = Scheduler {
            store: self.open(paths),
            run_timeout: self.store.schedule_timeout,
            lifecycle: stages.callers.clone(),
        };
        let is_plain = grpc.grpc_cert.is_none() && self.store_listen.ip().is_loopback();
        let has_commands = module.spec.backends.iter().any(|backend| backend.command.is_some());
        let private = || GrpcFlags::default().listen_privately((Ipv4Addr::LOCALHOST, 0).into());
        Ok(EmbeddedStore {
            listener: grpc.listen_privately(self.store_listen)?,
            private: (has_commands && !is_plain).then(private).transpose()?,
            scheduler,
            lifecycle: stages.store.clone(),
        })
    }
}

/// Where the module at `paths` keeps its store, unless --store-file says otherwise.
pub fn default_store_file(paths: &[PathBuf]) -> StoreFile {
    let state = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    let state =
        state.unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(".local/state"));
    StoreFile::of_module(paths, &state.join("postern"))
}

impl EmbeddedStore {
    /// Where the backends that this process starts find it.
    pub fn url(&self) -> String {
        format!("http://{}", self.private.as_ref().unwrap_or(&self.listener).address())
    }

    /// A client for this process.
    pub fn client(&self) -> StoreClient {
        StoreClient::in_process(self.scheduler.store.service(&Backends::new([]), &self.lifecycle))
    }

    /// Serves the store, and runs the schedules of `backends` once they are described.
    pub async fn serve(self, backends: &[Arc<Backend>]) -> anyhow::Result<()> {
        let (store, backends) =
            (self.scheduler.store.clone(), Backends::new(backends.iter().cloned()));
        for listener in [self.listener].into_iter().chain(self.private) {
            let service = store.service(&backends, &self.lifecycle);
            let server = Server::new(postern_proto::DESCRIPTORS)
                .with_service(service)
                .with_service(postern_watcher::operator::without_cluster());
            server.serve(listener, &self.lifecycle).await?;
        }
        tokio::spawn(store.sweep());
        tokio::spawn(self.scheduler.run(backends));
        Ok(())
    }
}
