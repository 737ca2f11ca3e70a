//! The commands. Each has a module with its `Flags` and a `run`.

mod gateway;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
#[allow(clippy::large_enum_variant, reason = "one is made per process")]
pub enum Command {
    /// Serve the admission webhook in front of backends that run elsewhere
    Gateway(gateway::Flags),
}

impl Command {
    /// Runs the command. An error means that it could not run.
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Gateway(flags) => gateway::run(flags),
        }
    }
}
