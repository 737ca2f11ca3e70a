//! Runs the `postern` binary.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

use crate::janitor::Folder;
use crate::{Output, Process, run, workspace_root};

/// The binary under test: `POSTERN_TEST_BINARY`, or else the checkout's, brought up to date.
pub fn binary() -> &'static Path {
    static BINARY: LazyLock<Result<PathBuf, String>> = LazyLock::new(|| {
        let given = std::env::var_os("POSTERN_TEST_BINARY");
        given.map_or_else(|| build("--bin=postern"), |path| Ok(workspace_root().join(path)))
    });
    BINARY.as_deref().unwrap_or_else(|error| panic!("postern does not build:\n{error}"))
}

/// A Cargo example: from the folder `POSTERN_TEST_EXAMPLES`, or else the checkout's, brought up to
/// date. Start it with [`Postern::at`].
pub fn example(name: &str) -> PathBuf {
    match std::env::var_os("POSTERN_TEST_EXAMPLES") {
        Some(folder) => workspace_root().join(folder).join(name),
        None => build(&format!("--example={name}"))
            .unwrap_or_else(|error| panic!("{name} does not build:\n{error}")),
    }
}

/// Another of the workspace's programs: from beside `POSTERN_TEST_BINARY`, or else brought up to date.
pub fn program(name: &str) -> PathBuf {
    match std::env::var_os("POSTERN_TEST_BINARY") {
        Some(_) => binary().with_file_name(name),
        None => build(&format!("--bin={name}"))
            .unwrap_or_else(|error| panic!("{name} does not build:\n{error}")),
    }
}

fn build(target: &str) -> Result<PathBuf, String> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--workspace", target, "--message-format=json-render-diagnostics"]);
    // Cargo set these for the tests. Build scripts watch them, and would run again.
    remove_variables(&mut cargo, &["CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"]);
    let output = cargo.current_dir(workspace_root()).output().map_err(|error| error.to_string())?;
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    let mut built =
        messages.flatten().filter_map(|each| each["executable"].as_str().map(PathBuf::from));
    built.next().ok_or_else(|| String::from_utf8_lossy(&output.stderr).into())
}

fn remove_variables(command: &mut Command, prefixes: &[&str]) {
    for (name, _) in std::env::vars_os() {
        if prefixes.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
}

/// A `postern` command line. It runs in the checkout's top folder, and neither the developer's
/// settings nor their cluster reach it.
#[must_use]
pub struct Postern {
    command: Command,
    input: Vec<u8>,
}

impl Postern {
    /// Begins a command line, such as `["eval", "-p"]`.
    pub fn new(arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        Self::at(binary()).args(arguments)
    }

    /// Begins a command line for another build.
    pub fn at(binary: &Path) -> Self {
        let mut command = Command::new(binary);
        let settings = ["POSTERN_", "OTEL_", "KUBERNETES_", "RUST_LOG", "NO_COLOR", "CLICOLOR"];
        remove_variables(&mut command, &settings);
        command.env("KUBECONFIG", "/dev/null").current_dir(workspace_root());
        // `serve` keeps its store there.
        static STATE: LazyLock<Folder> = LazyLock::new(Folder::new);
        command.env("XDG_STATE_HOME", STATE.path());
        Self { command, input: Vec::new() }
    }

    /// Adds an argument.
    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    /// Adds arguments.
    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    /// Sets a variable.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Runs it in another folder.
    pub fn current_dir(mut self, folder: impl AsRef<Path>) -> Self {
        self.command.current_dir(folder);
        self
    }

    /// Sets what [`Postern::run`] gives it as standard input.
    pub fn stdin(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = input.into();
        self
    }

    /// Runs it to its end.
    #[track_caller]
    pub fn run(mut self) -> Output {
        run(&mut self.command, self.input)
    }

    /// Starts it as a service. [`Process::address`] waits until it listens.
    #[track_caller]
    pub fn start(mut self) -> Process {
        Process::spawn(&mut self.command)
    }
}
