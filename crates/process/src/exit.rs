use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use rustix::process::Signal;

/// A shell, and a keeper, report a signal as its number plus this.
pub(crate) const SIGNAL_BASE: i32 = 128;

const SIGNALS: [(Signal, &str); 8] = [
    (Signal::HUP, "SIGHUP"),
    (Signal::INT, "SIGINT"),
    (Signal::ILL, "SIGILL"),
    (Signal::ABORT, "SIGABRT"),
    (Signal::BUS, "SIGBUS"),
    (Signal::KILL, "SIGKILL"),
    (Signal::SEGV, "SIGSEGV"),
    (Signal::TERM, "SIGTERM"),
];

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exit {
    /// As a shell would report it.
    pub status: i32,
}

impl From<ExitStatus> for Exit {
    fn from(status: ExitStatus) -> Self {
        Self { status: status.code().unwrap_or(SIGNAL_BASE + status.signal().unwrap_or(0)) }
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "exited with status {}", self.status)?;
        let signal = SIGNALS.iter().find(|(it, _)| SIGNAL_BASE + it.as_raw() == self.status);
        signal.map_or(Ok(()), |(_, name)| write!(out, " ({name})"))
    }
}
