//! The `postern` binary.

mod blocking;
mod commands;
mod consent;
mod launching;
mod loading;
mod packaging;
mod sending;
mod serving;
mod terminal;
mod values;

use std::io::Write;
use std::process::ExitCode;

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser};
use postern_runtime::ExitFlags;

use commands::Command;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The exit status of a command that could not run. clap uses it for bad arguments too.
const COULD_NOT_RUN: u8 = 2;

/// Kubernetes admission control and operators
#[derive(Parser)]
#[command(name = "postern", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    if let Some(status) = postern_process::keep_if_asked() {
        return status;
    }
    run().unwrap_or_else(|error| {
        // There is nowhere left to report that standard error is closed.
        let _ = writeln!(anstream::stderr(), "error: {error:#}");
        ExitCode::from(COULD_NOT_RUN)
    })
}

fn run() -> anyhow::Result<ExitCode> {
    let matches = Cli::command().get_matches();
    postern_runtime::end_on_signal_as_pid_1(exit_flags(&matches))?;
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    drop(matches);
    cli.command.run()
}

/// Only a command that has the flag heeds its variable: a check that was cut short must not pass.
fn exit_flags(matches: &ArgMatches) -> ExitFlags {
    if let Some((_, inner)) = matches.subcommand() {
        return exit_flags(inner);
    }
    let given = matches.try_get_one("exit_zero_on_sigterm");
    ExitFlags { exit_zero_on_sigterm: matches!(given, Ok(Some(true))) }
}
