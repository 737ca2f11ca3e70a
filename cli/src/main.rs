//! The `postern` binary.

mod commands;
mod installing;
mod launching;
mod loading;
mod offline;
mod packaging;
mod serving;
mod values;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;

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
    Cli::parse().command.run().unwrap_or_else(|error| {
        // There is nowhere left to report that standard error is closed.
        let _ = writeln!(anstream::stderr(), "error: {error:#}");
        ExitCode::from(COULD_NOT_RUN)
    })
}
