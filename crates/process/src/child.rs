use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tokio::net::UnixStream;
use tokio::process::ChildStdin;
use tokio::time::timeout;

use crate::relay::Relay;
use crate::{Exit, Program, SpawnError, keeper};

/// A running program, with all that it starts. Dropping it stops them, without waiting.
pub struct Child {
    process: tokio::process::Child,
    /// The keeper's id, or else the program's. It names their process group too.
    pid: Pid,
    kept: bool,
    grace: Duration,
    /// Held open, since a child may take its end for the end of Postern.
    _stdin: Option<ChildStdin>,
    socket: Option<UnixStream>,
    relay: Relay,
    exit: Option<Exit>,
}

impl Child {
    /// Starts a program. It needs a Tokio runtime.
    pub fn spawn(program: &Program) -> Result<Self, SpawnError> {
        let folder = program.absolute_folder()?;
        let file = program.locate(&folder)?;
        let keeper = keeper::command(&file, program.grace);
        let kept = keeper.is_some();
        let mut command = keeper.unwrap_or_else(|| Command::new(&file));
        // One pipe for both streams keeps their lines in order.
        let (output, log) = io::pipe()?;
        let (socket, stdin) = program.talks.then(socket_pair).transpose()?.unzip();
        command
            .args(program.command.iter().skip(1))
            .current_dir(&folder)
            .env_clear()
            .envs(program.variables())
            .env("PWD", &folder)
            .process_group(0)
            .stdin(stdin.unwrap_or_else(Stdio::piped))
            .stdout(log.try_clone()?)
            .stderr(log);
        let relay = Relay::start(output, &program.name, program.logs)?;
        let mut process = tokio::process::Command::from(command).spawn()?;
        let pid = process.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        let pid = pid.ok_or_else(|| io::Error::other("the new process has no id"))?;
        let _stdin = process.stdin.take();
        Ok(Self { process, pid, kept, grace: program.grace, _stdin, socket, relay, exit: None })
    }

    /// The other end of the standard input of a program that `talks`, once.
    pub fn take_socket(&mut self) -> Option<UnixStream> {
        self.socket.take()
    }

    /// The last lines that it has logged, as text that is safe for a terminal.
    pub fn last_output(&self) -> Vec<String> {
        self.relay.last_lines()
    }

    /// Waits until it has ended, its descendants are gone and its logs are out. Cancel-safe.
    pub async fn wait(&mut self) -> Exit {
        let exit = match self.exit {
            Some(exit) => exit,
            None => {
                let exit = self.process.wait().await.map_or(Exit { status: -1 }, Exit::from);
                // Something is left only if there was no keeper, or it was killed.
                let _ = kill_process_group(self.pid, Signal::KILL);
                *self.exit.insert(exit)
            }
        };
        self.relay.finished().await;
        exit
    }

    /// Sends SIGTERM, and SIGKILL after the program's `grace`.
    pub async fn stop(&mut self) -> Exit {
        self.signal(Signal::TERM, Signal::TERM);
        match timeout(self.grace, self.wait()).await {
            Ok(exit) => exit,
            Err(_) => self.kill().await,
        }
    }

    /// Sends SIGKILL.
    pub async fn kill(&mut self) -> Exit {
        self.signal(keeper::AT_ONCE, Signal::KILL);
        if timeout(2 * keeper::KILL_PATIENCE, self.wait()).await.is_err() {
            self.signal(Signal::KILL, Signal::KILL);
        }
        self.wait().await
    }

    fn signal(&self, to_keeper: Signal, to_group: Signal) {
        // Once it has been waited for, its id may be another process's.
        let _ = match (self.exit, self.kept) {
            (Some(_), _) => Ok(()),
            (None, true) => kill_process(self.pid, to_keeper),
            (None, false) => kill_process_group(self.pid, to_group),
        };
    }
}

/// Ours, and the child's, which blocks as a standard input usually does.
fn socket_pair() -> io::Result<(UnixStream, Stdio)> {
    let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
    ours.set_nonblocking(true)?;
    Ok((UnixStream::from_std(ours)?, OwnedFd::from(theirs).into()))
}

impl Drop for Child {
    fn drop(&mut self) {
        self.signal(Signal::TERM, Signal::KILL);
    }
}
