//! `postern test`: runs Postern's test files and gator's suites.

mod junit;
mod text;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::builder::BoolishValueParser;
use postern_launcher::Options;
use postern_offline::testing::{self, Defaults, Results, Tally};
use postern_offline::{Launcher, Loader, WatcherKind};
use postern_runtime::grpc::GrpcFlags;
use postern_source::Problems;

use crate::blocking::block_on;
use crate::launching::OfflineLaunchFlags;
use crate::loading::{LimitFlags, WorkFlags, split_paths};
use crate::terminal::{Stdout, report};

#[derive(clap::Args)]
pub struct Flags {
    /// Test files, or folders to search for them
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,

    /// Policies for Tests that name none [default: the module that each is in]
    #[arg(short, long = "policies", env = "POSTERN_POLICIES", value_name = "PATH")]
    policies: Vec<PathBuf>,

    /// Also write the results to this file, as JUnit XML
    #[arg(long, env = "POSTERN_JUNIT", value_name = "FILE")]
    junit: Option<PathBuf>,

    /// Judge objects as they are written, without what the API server would add
    #[arg(long, env = "POSTERN_AS_WRITTEN", value_parser = BoolishValueParser::new())]
    as_written: bool,

    #[command(flatten)]
    limits: LimitFlags,

    #[command(flatten)]
    work: WorkFlags,
    #[command(flatten)]
    launch: OfflineLaunchFlags,
    #[command(flatten)]
    grpc: GrpcFlags,
}

pub fn run(flags: Flags) -> anyhow::Result<ExitCode> {
    let options = Options { grpc: flags.grpc.clone(), ..flags.launch.options() };
    let launcher = Launcher::new(options, WatcherKind::Fake);
    let loader = Loader { files: flags.limits.limits(), work: flags.work.limits(), launcher };
    let mut problems = Problems::default();
    let found = testing::find(&flags.paths, &loader.files, &mut problems);
    report(&problems);

    let defaults =
        Defaults { policies: split_paths(&flags.policies), as_written: flags.as_written };
    let (mut out, mut results) = (Stdout::for_people(), Results::default());
    block_on(loader.launcher.around(async {
        for test in &found {
            let shown = results.cases.len();
            testing::run(test, &defaults, &loader, &mut results).await;
            report(&std::mem::take(&mut results.warnings));
            out.print(|out| {
                results.cases.iter().skip(shown).try_for_each(|case| text::write_case(out, case))
            });
        }
    }))?;
    problems
        .iter()
        .filter(|problem| problem.is_error())
        .for_each(|problem| results.record_unread(problem));
    if !found.is_empty() {
        out.print(|out| text::write_summary(out, &results));
    }
    out.finish().context("cannot write the results")?;
    if let Some(path) = &flags.junit {
        let mut xml = Vec::new();
        junit::write(&mut xml, &results.cases)
            .and_then(|()| path.parent().map_or(Ok(()), std::fs::create_dir_all))
            .and_then(|()| std::fs::write(path, xml))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    let tally = Tally::of(&results.cases);
    Ok(ExitCode::from(if problems.has_errors() || loader.launcher.has_failed() {
        crate::COULD_NOT_RUN
    } else {
        u8::from(tally.failed + tally.broken > 0)
    }))
}
