//! What to run, and why it cannot be.

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, io};

use crate::Logs;

/// Postern's own variables configure Postern. A child would take `POSTERN_LISTEN` for its own.
const OWN_PREFIX: &[u8] = b"POSTERN_";

/// A program to run as a [`Child`](crate::Child).
#[derive(Clone, Debug)]
pub struct Program {
    /// Its name in log lines.
    pub name: String,
    /// The program and its arguments. No shell reads them.
    pub command: Vec<OsString>,
    /// Where it runs, and what a program's relative path starts from.
    pub folder: PathBuf,
    /// Set over this process's variables, of which no `POSTERN_*` is passed on. Later entries win.
    pub env: Vec<(OsString, OsString)>,
    /// How its output is shown on standard error.
    pub logs: Logs,
    /// Whether its standard input is a socket, on which it and the caller talk both ways.
    pub talks: bool,
    /// The time from SIGTERM to SIGKILL.
    pub grace: Duration,
}

/// Why a program did not start.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's text says it")]
pub enum SpawnError {
    #[error("the command is empty")]
    Empty,
    #[error("there is no program `{program}` on PATH")]
    NotFound { program: String },
    #[error("there is no file `{}`", .0.display())]
    NoFile(PathBuf),
    #[error("`{}` is not executable", .0.display())]
    NotExecutable(PathBuf),
    #[error("there is no folder `{}`", .0.display())]
    NoFolder(PathBuf),
    #[error("{0}")]
    System(#[from] io::Error),
}

impl Program {
    /// Runs in the current folder, with text logs and 5 seconds of grace.
    pub fn new(
        name: impl Into<String>,
        command: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Self {
        Self {
            name: name.into(),
            command: command.into_iter().map(Into::into).collect(),
            folder: PathBuf::new(),
            env: Vec::new(),
            logs: Logs::default(),
            talks: false,
            grace: Duration::from_secs(5),
        }
    }

    pub(crate) fn absolute_folder(&self) -> Result<PathBuf, SpawnError> {
        let folder = std::path::absolute(Path::new(".").join(&self.folder))?;
        if folder.is_dir() { Ok(folder) } else { Err(SpawnError::NoFolder(self.folder.clone())) }
    }

    /// All of its variables. Of two with one name, the later counts.
    pub(crate) fn variables(&self) -> impl Iterator<Item = (OsString, OsString)> {
        let inherited = env::vars_os();
        let inherited =
            inherited.filter(|(name, _)| !name.as_encoded_bytes().starts_with(OWN_PREFIX));
        inherited.chain(self.env.iter().cloned())
    }

    /// The file to execute, found as a shell in `folder` would find it.
    pub(crate) fn locate(&self, folder: &Path) -> Result<PathBuf, SpawnError> {
        let program = self.command.first().filter(|it| !it.is_empty()).ok_or(SpawnError::Empty)?;
        if program.as_encoded_bytes().contains(&b'/') {
            let file: PathBuf = folder.join(program).components().collect();
            return match (file.exists(), is_executable(&file)) {
                (_, true) => Ok(file),
                (true, false) => Err(SpawnError::NotExecutable(file)),
                (false, false) => Err(SpawnError::NoFile(file)),
            };
        }
        let path = self.variables().filter(|(name, _)| name == "PATH").last();
        let path = path.map_or_else(|| "/usr/local/bin:/usr/bin:/bin".into(), |(_, path)| path);
        let mut files = env::split_paths(&path).map(|entry| folder.join(entry).join(program));
        let missing = || SpawnError::NotFound { program: program.to_string_lossy().into() };
        files.find(|file| is_executable(file)).ok_or_else(missing)
    }
}

fn is_executable(file: &Path) -> bool {
    file.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
}
