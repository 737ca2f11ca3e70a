//! `postern eval`: admits manifests and reviews without a cluster.

mod json;
mod output;
mod sarif;
mod sarif_rules;
mod text;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::builder::BoolishValueParser;
use postern_core::Phase;
use postern_offline::{Loader, eval};

use crate::blocking::block_on;
use crate::loading::{PolicyFlags, WorkFlags};
use crate::sending::{ClientFlags, ContextFlags};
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

    /// Run only this phase
    #[arg(long, env = "POSTERN_PHASE")]
    phase: Option<OnlyPhase>,

    /// The form of the results
    #[arg(short, long, env = "POSTERN_OUTPUT", default_value = "text", value_name = "FORMAT")]
    output: Format,

    /// Say for each rule that it ran, or which filter skipped it
    #[arg(long, env = "POSTERN_EXPLAIN", value_parser = BoolishValueParser::new())]
    explain: bool,

    /// Exit with 1 if there is a warning, as for a denial
    #[arg(long, env = "POSTERN_FAIL_ON_WARNINGS", value_parser = BoolishValueParser::new())]
    fail_on_warnings: bool,

    /// Succeed when the inputs hold no object
    #[arg(long, env = "POSTERN_ALLOW_EMPTY", value_parser = BoolishValueParser::new())]
    allow_empty: bool,

    #[command(flatten)]
    client: ClientFlags,
    #[command(flatten)]
    work: WorkFlags,
    #[command(flatten)]
    context: ContextFlags,
}

pub fn run(flags: Flags) -> anyhow::Result<ExitCode> {
    let mut output = Output::new(flags.output, flags.explain, flags.fail_on_warnings);
    let launcher = flags.context.launcher()?;
    let loader = Loader { files: flags.policies.limits(), work: flags.work.limits(), launcher };
    let options = |context| eval::Options {
        policies: flags.policies.paths(),
        inputs: flags.inputs,
        context,
        phase: flags.phase.map(|phase| match phase {
            OnlyPhase::Mutate => Phase::Mutate,
            OnlyPhase::Validate => Phase::Validate,
        }),
        explain: flags.explain,
        client: flags.client.client(),
        allow_empty: flags.allow_empty,
    };
    block_on(loader.launcher.around(async {
        let options = options(flags.context.options(false).await?);
        eval::run(&options, &loader, &mut output).await;
        anyhow::Ok(())
    }))??;
    output.finish().context("cannot write the results")
}
