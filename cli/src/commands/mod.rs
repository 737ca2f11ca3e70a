//! The commands. Each has a module with its `Flags` and a `run`.

mod evaluator;
mod gateway;
mod serve;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
#[allow(clippy::large_enum_variant, reason = "one is made per process")]
pub enum Command {
    /// Serve the admission webhook in front of backends that run elsewhere
    Gateway(gateway::Flags),
    /// Run a module's policies as a gRPC backend, for a gateway to call
    Evaluator(evaluator::Flags),
    /// Serve the admission webhook and run the policies, all in one process
    Serve(serve::Flags),
}

impl Command {
    /// Runs the command. An error means that it could not run.
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Gateway(flags) => gateway::run(flags),
            Self::Evaluator(flags) => evaluator::run(flags),
            Self::Serve(flags) => serve::run(flags),
        }
    }
}
