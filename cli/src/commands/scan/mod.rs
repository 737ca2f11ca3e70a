//! `postern scan`: what policies make of the objects that a cluster already has.

mod json;
mod output;
mod text;

use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use clap::builder::BoolishValueParser;
use output::Output;
use postern_cluster::ClusterArgs;
use postern_launcher::Options;
use postern_offline::scan::Direct;
use postern_offline::{Engine, Launcher, Loader, WatcherKind};
use postern_runtime::grpc::GrpcFlags;
use postern_source::{Problems, read_path};
use postern_watcher::scan::{Dimension, Survey};
use postern_watcher::watches::Watches;

use crate::blocking::block_on;
use crate::launching::LaunchFlags;
use crate::loading::{PolicyFlags, WorkFlags, split_paths};
use crate::serving::WatcherFlags;
use crate::terminal::{TextOrJson, report};
use crate::values::{dns_name, positive_duration};

#[derive(clap::Args)]
pub struct Flags {
    #[command(flatten)]
    policies: PolicyFlags,

    /// Objects for policies to read where the cluster has none of that name (may be repeated)
    #[arg(long, env = "POSTERN_CONTEXT", value_name = "PATH")]
    context: Vec<PathBuf>,

    /// Scan only the objects in this namespace (may be repeated) [default: the whole cluster]
    #[arg(short, long, env = "POSTERN_NAMESPACE", value_delimiter = ',', value_parser = dns_name)]
    namespace: Vec<String>,

    /// The form of the results
    #[arg(short, long, env = "POSTERN_OUTPUT", default_value = "text", value_name = "FORMAT")]
    output: TextOrJson,

    /// What to count results by: rule, namespace, severity, category or label:KEY (may be repeated)
    #[arg(long, env = "POSTERN_GROUP_BY", value_name = "WHAT", value_delimiter = ',')]
    #[arg(default_value = "rule,namespace")]
    group_by: Vec<Dimension>,

    /// List each object that has something to mend with the rules' messages, and show what would be generated
    #[arg(long, env = "POSTERN_DETAILS", value_parser = BoolishValueParser::new())]
    details: bool,

    /// How many objects are judged at once
    #[arg(long, env = "POSTERN_SCAN_CONCURRENCY", value_name = "N", default_value = "16")]
    scan_concurrency: NonZero<usize>,

    /// How long the API server may stay silent
    #[arg(long, env = "POSTERN_REQUEST_TIMEOUT", value_name = "DURATION", default_value = "30s")]
    #[arg(value_parser = positive_duration)]
    request_timeout: Duration,

    #[command(flatten)]
    watcher: WatcherFlags,
    #[command(flatten)]
    work: WorkFlags,
    #[command(flatten)]
    launch: LaunchFlags,
    #[command(flatten)]
    cluster: ClusterArgs,
    #[command(flatten)]
    grpc: GrpcFlags,
}

pub fn run(mut flags: Flags) -> anyhow::Result<ExitCode> {
    flags.namespace.sort();
    flags.namespace.dedup();
    let watcher = flags.watcher.url().map(str::to_owned);
    let cluster = crate::launching::access_to(&flags.cluster)?;
    let options = Options { watcher, cluster, grpc: flags.grpc.clone(), ..flags.launch.options() };
    let launcher = Launcher::new(options, WatcherKind::Real);
    let loader = Loader { files: flags.policies.limits(), work: flags.work.limits(), launcher };
    block_on(loader.launcher.around(async {
        let store = flags.watcher.store(&flags.grpc)?;
        let watches = Watches::new(flags.cluster.connect().await?, flags.request_timeout);
        let Some(engine) = load(&flags, &loader, &watches).await else {
            return Ok(ExitCode::from(crate::COULD_NOT_RUN));
        };
        store.into_iter().for_each(|store| engine.evaluator.read_store_from(store));
        watches.api().get("/version").await?;
        let mut output = Output::new(flags.output, flags.details);
        let survey = Survey {
            watches: &watches,
            pipeline: &engine.pipeline,
            namespaces: &flags.namespace,
            dimensions: &flags.group_by,
            concurrency: flags.scan_concurrency.get(),
        };
        let (ledger, groups) = postern_offline::scan::run(&engine, &survey, &mut output).await;
        output.finish(&ledger, &groups).context("cannot write the results")
    }))?
}

async fn load(flags: &Flags, loader: &Loader, watches: &Watches) -> Option<Engine> {
    let (limits, mut problems) = (flags.policies.limits(), Problems::default());
    let context: Vec<_> = split_paths(&flags.context)
        .iter()
        .flat_map(|it| read_path(it, &limits, &mut problems))
        .collect();
    let source = Arc::new(Direct(watches.clone()));
    let engine =
        loader.load_for_cluster(&flags.policies.paths(), &context, source, &mut problems).await;
    report(&problems);
    engine
}
