//! Child processes, and what they print.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::SocketAddr;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use rustix::process::{Pid, Signal};
use serde_json::Value;

use crate::eventually;
use crate::janitor::Janitor;

/// What a process left behind.
#[derive(Clone, Debug)]
pub struct Output {
    /// Its exit status, or minus the number of the signal that killed it.
    pub code: i32,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}

impl Output {
    /// Asserts the exit status.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Each line of standard output, as JSON.
    #[track_caller]
    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).expect(line)).collect()
    }
}

/// Runs `command` to its end, with `input` as its standard input.
#[track_caller]
pub fn run(command: &mut Command, input: impl Into<Vec<u8>>) -> Output {
    Process::with_input(command, input.into()).wait()
}

/// A running child. It is killed when dropped, and a failing test prints the end of its log.
pub struct Process {
    name: String,
    /// The janitor goes once the child is reaped, as its id may then be given to another.
    state: Mutex<(Child, Option<Janitor>)>,
    stdout: Capture,
    stderr: Capture,
}

impl Process {
    /// Starts `command`.
    #[track_caller]
    pub fn spawn(command: &mut Command) -> Self {
        Self::with_input(command, Vec::new())
    }

    #[track_caller]
    fn with_input(command: &mut Command, input: Vec<u8>) -> Self {
        let first = command.get_args().next().unwrap_or_default();
        let name = format!("{} {}", command.get_program().display(), first.display());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = match command.spawn() {
            Ok(child) => child,
            Err(error) => panic!("cannot start {name}: {error}; scripts/with-tools installs tools"),
        };
        let janitor = Janitor::kills(child.id());
        let mut stdin = child.stdin.take().unwrap();
        std::thread::spawn(move || stdin.write_all(&input));
        let stdout = Capture::of(child.stdout.take().unwrap());
        let stderr = Capture::of(child.stderr.take().unwrap());
        Self { name, state: Mutex::new((child, Some(janitor))), stdout, stderr }
    }

    /// Its process id.
    pub fn id(&self) -> u32 {
        self.state.lock().unwrap().0.id()
    }

    /// Its standard output so far.
    pub fn stdout(&self) -> String {
        self.stdout.text()
    }

    /// Its standard error so far.
    pub fn logs(&self) -> String {
        self.stderr.text()
    }

    /// The lines of [`Process::logs`] that are JSON.
    pub fn json_logs(&self) -> Vec<Value> {
        self.logs().lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// Like [`eventually`], but fails at once if the process ends first.
    #[track_caller]
    pub fn until<T>(&self, description: &str, mut condition: impl FnMut() -> Option<T>) -> T {
        let outcome = eventually(description, || {
            let ended = self.has_ended();
            condition().map(Some).or(ended.then_some(None))
        });
        let Some(value) = outcome else {
            let code = self.code().unwrap_or_default();
            panic!("{} ended with {code} before {description}:\n{}", self.name, self.tail())
        };
        value
    }

    /// Waits for a line of the log that holds `text`, and gives it.
    #[track_caller]
    pub fn wait_for_log(&self, text: &str) -> String {
        self.until(&format!("it logs {text:?}"), || {
            self.logs().lines().find(|line| line.contains(text)).map(String::from)
        })
    }

    /// Waits until a Postern service logs the address of its `admission`, `grpc` or `admin` listener.
    #[track_caller]
    pub fn address(&self, listener: &str) -> SocketAddr {
        self.until(&format!("its {listener} listener is up"), || {
            let logs = self.json_logs();
            let mut lines = logs.iter().filter(|line| line["message"] == "listening");
            lines.find(|line| line["listener"] == listener)?["address"].as_str()?.parse().ok()
        })
    }

    /// Sends it a signal, unless it has ended.
    pub fn signal(&self, signal: Signal) {
        let (child, janitor) = &*self.state.lock().unwrap();
        if janitor.is_some() {
            rustix::process::kill_process(Pid::from_child(child), signal)
                .expect("a signal is sent");
        }
    }

    /// Whether it has ended, and all that it printed has been read.
    pub fn has_ended(&self) -> bool {
        self.code().is_some() && self.stdout.is_complete() && self.stderr.is_complete()
    }

    /// Waits for its end.
    #[track_caller]
    pub fn wait(&self) -> Output {
        eventually(&format!("{} ends", self.name), || self.has_ended());
        Output { code: self.code().unwrap(), stdout: self.stdout(), stderr: self.logs() }
    }

    fn code(&self) -> Option<i32> {
        let (child, janitor) = &mut *self.state.lock().unwrap();
        let status = child.try_wait().expect("a child can be waited for")?;
        *janitor = None;
        status.code().or(status.signal().map(|signal| -signal))
    }

    pub(crate) fn tail(&self) -> String {
        let logs = self.logs();
        let lines: Vec<_> = logs.lines().collect();
        lines[lines.len().saturating_sub(30)..].join("\n")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Ok((child, _)) = self.state.get_mut() {
            let _ = child.kill();
            let _ = child.wait();
        }
        if std::thread::panicking() {
            eprintln!("--- the end of the log of {}:\n{}", self.name, self.tail());
        }
    }
}

/// Collects a stream in whole lines.
struct Capture {
    text: Arc<Mutex<String>>,
    reader: JoinHandle<()>,
}

impl Capture {
    fn of(stream: impl Read + Send + 'static) -> Self {
        let text = Arc::new(Mutex::new(String::new()));
        let collected = Arc::clone(&text);
        let reader = std::thread::spawn(move || {
            let (mut stream, mut line) = (BufReader::new(stream), Vec::new());
            while stream.read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
                collected.lock().unwrap().push_str(&String::from_utf8_lossy(&line));
                line.clear();
            }
        });
        Self { text, reader }
    }

    fn text(&self) -> String {
        self.text.lock().unwrap().clone()
    }

    fn is_complete(&self) -> bool {
        self.reader.is_finished()
    }
}
