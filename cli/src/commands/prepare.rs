//! `postern prepare`: the init container of a built chart's Pods.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use postern_package::prepare::{Wait, unpack};
use postern_runtime::{ExitFlags, Signals};

use crate::blocking::block_on;
use crate::terminal::say;

#[derive(clap::Args)]
pub struct Flags {
    /// What `postern build` packed
    #[arg(long, env = "POSTERN_ARCHIVE", value_name = "FILE", requires = "into")]
    archive: Option<PathBuf>,

    /// The folder to unpack it in
    #[arg(long, env = "POSTERN_INTO", value_name = "DIR", requires = "archive")]
    into: Option<PathBuf>,

    /// A backend that should have a ready Pod first (may be repeated): the HOST of a headless
    /// Service, the HOST:PORT of another, or several with | between them, of which one will do
    #[arg(long, env = "POSTERN_WAIT_FOR", value_name = "HOST", value_delimiter = ',')]
    wait_for: Vec<String>,

    /// Go on without them after this long
    #[arg(long, env = "POSTERN_WAIT_TIMEOUT", value_name = "DURATION", default_value = "2m")]
    #[arg(value_parser = humantime::parse_duration)]
    wait_timeout: Duration,

    /// But never go on without them while this Service, the gateways' own, has a ready Pod
    #[arg(long, env = "POSTERN_WAIT_WHILE", value_name = "HOST:PORT")]
    wait_while: Option<String>,

    #[command(flatten)]
    exit: ExitFlags,
}

pub fn run(flags: Flags) -> anyhow::Result<ExitCode> {
    block_on(async {
        // A signal waits for the unpacking, since a status of 0 says that the module is whole.
        let mut signals = Signals::handle()?;
        if let (Some(archive), Some(folder)) = (&flags.archive, &flags.into) {
            unpack(archive, folder)?;
        }
        let wait = Wait {
            backends: flags.wait_for,
            timeout: flags.wait_timeout,
            gateways: flags.wait_while,
        };
        Ok(tokio::select! {
            () = wait.run(say) => ExitCode::SUCCESS,
            status = signals.next() => flags.exit.after_clean_stop(status).into(),
        })
    })?
}
