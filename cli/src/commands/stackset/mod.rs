//! `postern stackset`: the StackSet controller, its manifests, and traffic switching by hand.

mod manifests;
mod run;
mod scope;
mod traffic;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use anyhow::Context;
pub use manifests::yaml;

#[derive(clap::Args)]
pub struct Flags {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print the CustomResourceDefinitions of StackSet and Stack
    Crds,
    /// Print the ServiceAccount and the least roles that the controller needs
    Rbac(manifests::RbacFlags),
    /// Run the controller
    Run(Box<run::Flags>),
    /// Show each Stack's desired and actual traffic, or set one Stack's weight
    Traffic(traffic::Flags),
}

pub fn run(flags: Flags) -> anyhow::Result<ExitCode> {
    let text = match flags.command {
        Command::Run(flags) => return run::run(*flags),
        Command::Crds => manifests::yaml(&postern_stackset::crds())?,
        Command::Rbac(flags) => manifests::rbac(flags)?,
        Command::Traffic(flags) => traffic::run(flags)?,
    };
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => {}
        outcome => outcome.context("cannot write to standard output")?,
    }
    Ok(ExitCode::SUCCESS)
}
