//! The flags that say who sends manifests, and what the cluster already has.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{BoolishValueParser, NonEmptyStringValueParser};
use postern_cluster::ClusterArgs;
use postern_launcher::{ClusterAccess, Options};
use postern_offline::eval::ContextOptions;
use postern_offline::{Client, Launcher, WatcherKind};
use postern_runtime::grpc::GrpcFlags;
use postern_watcher::watches::Watches;

use crate::launching::{OfflineLaunchFlags, access_to};
use crate::loading::split_paths;

/// Of the API server, while it is asked for the context.
const LONGEST_SILENCE: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct ClientFlags {
    /// The namespace of namespaced objects that name none [default: default]
    #[arg(short, long, env = "POSTERN_NAMESPACE", value_parser = NonEmptyStringValueParser::new())]
    pub namespace: Option<String>,

    /// The user who sends the manifests
    #[arg(long = "as", env = "POSTERN_AS", default_value = Client::DEFAULT_USER, value_name = "USER")]
    username: String,

    /// A group of that user (may be repeated)
    #[arg(long = "as-group", env = "POSTERN_AS_GROUP", value_name = "GROUP")]
    groups: Vec<String>,

    /// Judge manifests without the API server's defaults, and leave out the Pods of workloads
    #[arg(long, env = "POSTERN_AS_WRITTEN", value_parser = BoolishValueParser::new())]
    as_written: bool,
}

impl ClientFlags {
    pub fn client(&self) -> Client {
        Client {
            namespace: Some(self.namespace.as_deref().unwrap_or(Client::DEFAULT_NAMESPACE).into()),
            username: self.username.clone(),
            groups: self.groups.clone(),
            as_written: self.as_written,
        }
    }
}

#[derive(clap::Args)]
pub struct ContextFlags {
    /// Cluster objects for policies to read, such as Namespaces, parameters and CRDs (may be repeated)
    #[arg(long, env = "POSTERN_CONTEXT", value_name = "PATH")]
    context: Vec<PathBuf>,

    /// Let policies read the objects of your cluster too
    #[arg(long, env = "POSTERN_CONTEXT_FROM_CLUSTER", value_parser = BoolishValueParser::new())]
    context_from_cluster: bool,

    #[command(flatten)]
    launch: OfflineLaunchFlags,
    #[command(flatten)]
    grpc: GrpcFlags,
    #[command(flatten)]
    cluster: ClusterArgs,
}

impl ContextFlags {
    /// Starts backends that find the context as their cluster.
    pub fn launcher(&self) -> anyhow::Result<Launcher> {
        let mut options = Options { grpc: self.grpc.clone(), ..self.launch.options() };
        if matches!(options.cluster, ClusterAccess::Inherited) {
            options.cluster = access_to(&self.cluster)?;
        }
        Ok(Launcher::new(options, WatcherKind::Fake))
    }

    /// Connects to the cluster if the flags ask for that, or if it is `needed` anyway.
    pub async fn options(&self, needed: bool) -> anyhow::Result<ContextOptions> {
        let mut cluster = None;
        if needed || self.context_from_cluster {
            let watches = Watches::new(self.cluster.connect().await?, LONGEST_SILENCE);
            watches.api().get("/version").await?;
            cluster = Some(watches);
        }
        Ok(ContextOptions { paths: split_paths(&self.context), cluster })
    }
}
