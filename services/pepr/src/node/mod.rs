//! Node processes: starting one, talking to it, and keeping it alive.

mod link;
mod supervisor;
mod worker;

use std::path::Path;
use std::process::Stdio;

pub(crate) use link::{Broken, Link};
use postern_process::{Child, Logs, Program};
use postern_source::Problem;
pub(crate) use supervisor::Supervisor;
use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
pub(crate) use worker::{Failure, Role, State, Worker};

const NODE: &str = "node";
const OLDEST_MAJOR: u32 = 20;
const BOOT: &str = include_str!("../../host/runtime/boot.cjs");

/// Says what is wrong with the Node on PATH.
pub(crate) async fn check() -> Result<(), Problem> {
    let mut node = tokio::process::Command::new(NODE);
    let output = node.arg("--version").stdin(Stdio::null()).kill_on_drop(true).output().await;
    let fault = match output {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
            "there is no `node` on PATH".to_owned()
        }
        Err(error) => format!("`node` does not run: {error}"),
        Ok(output) => {
            let version = String::from_utf8_lossy(&output.stdout);
            match version.trim_start_matches('v').split('.').next().map(str::parse::<u32>) {
                Some(Ok(OLDEST_MAJOR..)) => return Ok(()),
                Some(Ok(_)) => format!("the `node` on PATH is {}", version.trim()),
                _ => format!(
                    "`node --version` said: {}",
                    String::from_utf8_lossy(&output.stderr).trim()
                ),
            }
        }
    };
    let message = format!("a Pepr module needs Node.js {OLDEST_MAJOR} or later, but {fault}");
    Err(Problem::general(message)
        .with_help("install it; in a cluster, use Postern's `-node` image"))
}

/// Node in `folder`, waiting for its script. `job` only shows in `ps`.
pub(crate) fn program(name: &str, job: &str, folder: &Path, logs: Logs) -> Program {
    // The Kubernetes client's dependencies would warn at each start.
    let command = [NODE, "--no-deprecation", "-e", BOOT, "postern-pepr", job];
    Program { folder: folder.into(), logs, talks: true, ..Program::new(name, command) }
}

/// Starts such a program on `script`.
pub(crate) async fn run(program: &Program, script: &[u8]) -> Result<(Child, UnixStream), String> {
    let mut child =
        Child::spawn(program).map_err(|error| format!("Node does not start: {error}"))?;
    let mut socket = child.take_socket().ok_or("Node has no socket")?;
    let length = u32::try_from(script.len()).map_err(|_| "the bundle is larger than 4 GiB")?;
    if socket.write_u32_le(length).await.is_err() || socket.write_all(script).await.is_err() {
        return Err(format!("Node {} as it started", child.stop().await));
    }
    Ok((child, socket))
}
