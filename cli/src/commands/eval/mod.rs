//! `postern eval`: admits manifests and reviews without a cluster.

mod json;
mod output;
mod sarif;
mod text;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::builder::{BoolishValueParser, NonEmptyStringValueParser};
use postern_core::Phase;
use postern_launcher::Options;
use postern_offline::{Client, Launcher, Loader, WatcherKind, eval};
use postern_runtime::grpc::GrpcFlags;

use crate::blocking::block_on;
use crate::launching::OfflineLaunchFlags;
use crate::loading::{PolicyFlags, WorkFlags, split_paths};
use output::{Format, Output};

#[derive(Clone, Copy, clap::ValueEnum)]
enum OnlyPhase {
    Mutate,
    Validate,
}

#[derive(clap::Args)]
pub struct Flags {
    #[command(flatten)]
    policies: PolicyFlags,

    /// Manifests or AdmissionReviews: files, folders, or - for standard input
    #[arg(value_name = "FILE", required = true)]
    inputs: Vec<PathBuf>,

    /// Cluster objects for policies to read, such as Namespaces, parameters and CRDs (may be repeated)
    #[arg(long, env = "POSTERN_CONTEXT", value_name = "PATH")]
    context: Vec<PathBuf>,

    /// Run only this phase
    #[arg(long, env = "POSTERN_PHASE")]
    phase: Option<OnlyPhase>,

    /// The form of the results
    #[arg(short, long, env = "POSTERN_OUTPUT", default_value = "text", value_name = "FORMAT")]
    output: Format,

    /// Say for each rule that it ran, or which filter skipped it
    #[arg(long, env = "POSTERN_EXPLAIN", value_parser = BoolishValueParser::new())]
    explain: bool,

    /// The namespace of namespaced objects that name none
    #[arg(short, long, env = "POSTERN_NAMESPACE", default_value = Client::DEFAULT_NAMESPACE, value_parser = NonEmptyStringValueParser::new())]
    namespace: String,

    /// The user who sends the requests
    #[arg(long = "as", env = "POSTERN_AS", default_value = Client::DEFAULT_USER, value_name = "USER")]
    username: String,

    /// A group of that user (may be repeated)
    #[arg(long = "as-group", env = "POSTERN_AS_GROUP", value_name = "GROUP")]
    groups: Vec<String>,

    /// Succeed when the inputs hold no object
    #[arg(long, env = "POSTERN_ALLOW_EMPTY", value_parser = BoolishValueParser::new())]
    allow_empty: bool,

    /// Judge objects as they are written, without what the API server would add
    #[arg(long, env = "POSTERN_AS_WRITTEN", value_parser = BoolishValueParser::new())]
    as_written: bool,

    #[command(flatten)]
    work: WorkFlags,
    #[command(flatten)]
    launch: OfflineLaunchFlags,
    #[command(flatten)]
    grpc: GrpcFlags,
}

pub fn run(flags: Flags) -> anyhow::Result<ExitCode> {
    let mut output = Output::new(flags.output, flags.explain);
    let options = Options { grpc: flags.grpc.clone(), ..flags.launch.options() };
    let launcher = Launcher::new(options, WatcherKind::Fake);
    let loader = Loader { files: flags.policies.limits(), work: flags.work.limits(), launcher };
    let options = eval::Options {
        policies: flags.policies.paths(),
        inputs: flags.inputs,
        context: split_paths(&flags.context),
        phase: flags.phase.map(|phase| match phase {
            OnlyPhase::Mutate => Phase::Mutate,
            OnlyPhase::Validate => Phase::Validate,
        }),
        explain: flags.explain,
        namespace: flags.namespace,
        username: flags.username,
        groups: flags.groups,
        allow_empty: flags.allow_empty,
        as_written: flags.as_written,
    };
    block_on(loader.launcher.around(eval::run(&options, &loader, &mut output)))?;
    output.finish().context("cannot write the results")
}
