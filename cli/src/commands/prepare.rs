//! `postern prepare`: the init container of a built chart's Pods.

use std::fs::File;
use std::io::Write;
use std::net::ToSocketAddrs;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Context;

const LOOKUP_PAUSE: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
pub struct Flags {
    /// What `postern build` packed
    #[arg(long, env = "POSTERN_ARCHIVE", value_name = "FILE")]
    archive: PathBuf,

    /// The folder to unpack it in
    #[arg(long, env = "POSTERN_INTO", value_name = "DIR")]
    into: PathBuf,

    /// A headless Service that should have a ready Pod first (may be repeated)
    #[arg(long, env = "POSTERN_WAIT_FOR", value_name = "HOST", value_delimiter = ',')]
    wait_for: Vec<String>,

    /// Go on without them after this long
    #[arg(long, env = "POSTERN_WAIT_TIMEOUT", value_name = "DURATION", default_value = "2m")]
    #[arg(value_parser = humantime::parse_duration)]
    wait_timeout: Duration,
}

pub fn run(flags: Flags) -> anyhow::Result<ExitCode> {
    let name = flags.archive.display();
    let archive = File::open(&flags.archive).with_context(|| {
        format!(
            "cannot open {name}; if the module is in an image, build that anew, under a new tag"
        )
    })?;
    postern_package::unpack(archive, &flags.into)
        .with_context(|| format!("cannot unpack {name} into {}", flags.into.display()))?;

    // A gateway fails every request until it has met each backend, so a new one must not take over
    // from the old before a backend that the upgrade adds is there.
    let started = Instant::now();
    for host in &flags.wait_for {
        let _ = writeln!(std::io::stderr(), "waiting for a ready Pod of {host}");
        while (host.as_str(), 0).to_socket_addrs().is_err() {
            if started.elapsed() >= flags.wait_timeout {
                let _ = writeln!(std::io::stderr(), "going on without {host}");
                break;
            }
            std::thread::sleep(LOOKUP_PAUSE);
        }
    }
    Ok(ExitCode::SUCCESS)
}
