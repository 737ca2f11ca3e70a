//! The commands. Each has a module with its `Flags` and a `run`.

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    /// Runs the command. An error means that it could not run.
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {}
    }
}
