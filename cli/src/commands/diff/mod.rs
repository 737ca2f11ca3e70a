//! `postern diff`: what a change of policy would change.

mod json;
mod markdown;
mod output;
mod table;
mod words;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::ArgGroup;
use clap::builder::BoolishValueParser;
use output::{Format, Output};
use postern_offline::eval::ContextOptions;
use postern_offline::{Loader, comparison};

use crate::blocking::block_on;
use crate::loading::{LimitFlags, WorkFlags, split_paths};
use crate::sending::{ClientFlags, ContextFlags};

#[derive(clap::Args)]
#[command(group = ArgGroup::new("requests").required(true).multiple(true))]
pub struct Flags {
    /// The module as it is: a module folder, or a policy file or folder
    old: PathBuf,

    /// The module as it is to be
    new: PathBuf,

    /// Manifests, AdmissionReviews or audit logs: files, folders of manifests, or - for standard input
    #[arg(value_name = "FILE", group = "requests")]
    inputs: Vec<PathBuf>,

    /// An API server's audit log, plain or gzipped: a file, a folder or - (may be repeated)
    #[arg(long, env = "POSTERN_AUDIT_LOG", value_name = "PATH", group = "requests")]
    audit_log: Vec<PathBuf>,

    /// Compare on the objects of your cluster, or of the namespace that -n names
    #[arg(long, env = "POSTERN_CLUSTER", value_parser = BoolishValueParser::new(), group = "requests")]
    cluster: bool,

    /// The form of the results
    #[arg(short, long, env = "POSTERN_OUTPUT", default_value = "table", value_name = "FORMAT")]
    output: Format,

    /// List each request that differs, above the table
    #[arg(long, env = "POSTERN_DETAILS", value_parser = BoolishValueParser::new())]
    details: bool,

    /// Count other warnings and audit findings as a difference too
    #[arg(long, env = "POSTERN_WARNINGS", value_parser = BoolishValueParser::new())]
    warnings: bool,

    #[command(flatten)]
    client: ClientFlags,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    work: WorkFlags,
    #[command(flatten)]
    context: ContextFlags,
}

pub fn run(flags: Flags) -> anyhow::Result<ExitCode> {
    let mut output = Output::new(flags.output, flags.details);
    let launcher = flags.context.launcher()?;
    let loader = Loader { files: flags.limits.limits(), work: flags.work.limits(), launcher };
    let options = |context: ContextOptions| comparison::Options {
        old: flags.old,
        new: flags.new,
        inputs: flags.inputs,
        audit_logs: split_paths(&flags.audit_log),
        cluster: context.cluster.clone().filter(|_| flags.cluster),
        namespaces: flags.client.namespace.iter().cloned().collect(),
        context,
        client: flags.client.client(),
        warnings: flags.warnings,
    };
    let summary = block_on(loader.launcher.around(async {
        let options = options(flags.context.options(flags.cluster).await?);
        anyhow::Ok(comparison::run(&options, &loader, &mut output).await)
    }))??;
    output.finish(summary.as_ref()).context("cannot write the results")
}
