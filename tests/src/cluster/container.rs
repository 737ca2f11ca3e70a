//! One container: started, probed, restarted and stopped.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::api::text;
use super::images::pull;
use super::network::address_in;
use super::sandbox::Sandbox;
use crate::Process;

const RESTART_PAUSE: Duration = Duration::from_secs(2);

pub(super) struct Container<'a> {
    spec: &'a Value,
    is_init: bool,
    /// `NAMESPACE/POD/CONTAINER`.
    name: String,
    info: PathBuf,
    process: Option<Arc<Process>>,
    state: Value,
    last_state: Value,
    restarts: u32,
    next_start: Instant,
    probes: Probes,
    /// It passes its readiness probe or, if it is an init container, has succeeded.
    pub is_ready: bool,
}

#[derive(Default)]
struct Probes {
    has_started: bool,
    readiness: Probe,
    liveness: Probe,
}

#[derive(Default)]
struct Probe {
    passed: Option<Instant>,
    failing_since: Option<Instant>,
}

impl<'a> Container<'a> {
    pub fn new(sandbox: &Sandbox, spec: &'a Value, is_init: bool) -> Self {
        let [namespace, pod] = ["namespace", "name"].map(|key| text(&sandbox.pod["metadata"][key]));
        Self {
            name: format!("{namespace}/{pod}/{}", text(&spec["name"])),
            info: sandbox.folder.join(format!("{}.json", text(&spec["name"]))),
            process: None,
            state: json!({"waiting": {"reason": "ContainerCreating"}}),
            last_state: json!({}),
            restarts: 0,
            next_start: Instant::now(),
            probes: Probes::default(),
            is_ready: false,
            spec,
            is_init,
        }
    }

    /// Does what is due to keep it running.
    pub fn tend(&mut self, sandbox: &Sandbox) {
        match self.process.clone() {
            None if self.is_ready || Instant::now() < self.next_start => {}
            None => self.start(sandbox),
            Some(process) if process.has_ended() => self.note_end(sandbox, &process),
            Some(_) if self.is_init => {}
            Some(_) => self.probe(sandbox),
        }
    }

    pub fn is_running(&self) -> bool {
        self.process.as_ref().is_some_and(|process| !process.has_ended())
    }

    pub fn terminate(&self) {
        let info =
            std::fs::read(&self.info).ok().and_then(|it| serde_json::from_slice::<Value>(&it).ok());
        let id = info.and_then(|info| Pid::from_raw(info["child-pid"].as_i64()?.try_into().ok()?));
        if let Some(id) = id.filter(|_| self.is_running()) {
            let _ = kill_process(id, Signal::TERM);
        }
    }

    pub fn kill(&self) {
        self.process.iter().for_each(|process| process.signal(Signal::KILL));
    }

    pub fn note_crash(&self, sandbox: &Sandbox, what: &str) {
        let log = self.process.as_ref().map(|process| process.tail()).unwrap_or_default();
        sandbox.machine.crashes.lock().unwrap().push(format!("{} {what}:\n{log}", self.name));
    }

    pub fn status(&self) -> Value {
        json!({
            "name": self.spec["name"],
            "image": self.spec["image"],
            "imageID": "",
            "ready": self.is_ready,
            "restartCount": self.restarts,
            "state": self.state,
            "lastState": self.last_state,
        })
    }

    fn start(&mut self, sandbox: &Sandbox) {
        let name = text(&self.spec["image"]);
        let Some(image) = pull(&sandbox.machine.images.lock().unwrap(), name) else {
            let message = format!("failed to pull the image {name:?}: not found");
            self.state = json!({"waiting": {"reason": "ImagePullBackOff", "message": message}});
            return;
        };
        let _ = std::fs::remove_file(&self.info);
        let process = Arc::new(Process::spawn(&mut sandbox.command(self.spec, &image, &self.info)));
        sandbox.machine.containers.lock().unwrap().push((self.name.clone(), process.clone()));
        (self.process, self.state) = (Some(process), json!({"running": {}}));
        self.probes = Probes::default();
    }

    fn note_end(&mut self, sandbox: &Sandbox, process: &Process) {
        let code = process.wait().code;
        self.is_ready = self.is_init && code == 0;
        if self.is_ready {
            self.state = json!({"terminated": {"exitCode": 0, "reason": "Completed"}});
        } else {
            self.note_crash(sandbox, &format!("exited with {code}"));
            let tells = self.spec["terminationMessagePolicy"] == "FallbackToLogsOnError";
            let message = tells.then(|| process.tail());
            self.last_state =
                json!({"terminated": {"exitCode": code, "reason": "Error", "message": message}});
            self.state = json!({"waiting": {"reason": "CrashLoopBackOff"}});
            (self.restarts, self.next_start) = (self.restarts + 1, Instant::now() + RESTART_PAUSE);
        }
        self.process = None;
    }

    fn probe(&mut self, sandbox: &Sandbox) {
        let Probes { has_started, readiness, liveness } = &mut self.probes;
        *has_started = *has_started || passes(sandbox, &self.spec["startupProbe"]);
        if *has_started {
            let holds = readiness.holds(sandbox, &self.spec["readinessProbe"]);
            self.is_ready = holds && readiness.passed.is_some();
            if !liveness.holds(sandbox, &self.spec["livenessProbe"]) {
                self.kill();
            }
        }
    }
}

impl Probe {
    /// False once it has failed for as long as its threshold allows. While it fails it is tried
    /// more often than its period, which saves the tests time.
    fn holds(&mut self, sandbox: &Sandbox, spec: &Value) -> bool {
        let period = Duration::from_secs(spec["periodSeconds"].as_u64().unwrap_or(10));
        if self.passed.is_none_or(|at| at.elapsed() >= period) {
            if passes(sandbox, spec) {
                *self = Self { passed: Some(Instant::now()), failing_since: None };
            } else {
                self.failing_since.get_or_insert_with(Instant::now);
            }
        }
        let threshold = spec["failureThreshold"].as_u64().unwrap_or(3) as u32;
        self.failing_since.is_none_or(|since| since.elapsed() < period * threshold)
    }
}

fn passes(sandbox: &Sandbox, probe: &Value) -> bool {
    let ask = || {
        let address = address_in(&sandbox.pod["spec"], sandbox.address, &probe["httpGet"]["port"])?;
        let timeout = Duration::from_secs(probe["timeoutSeconds"].as_u64()?);
        let mut stream = TcpStream::connect_timeout(&address, timeout).ok()?;
        stream.set_read_timeout(Some(timeout)).ok()?;
        let path = text(&probe["httpGet"]["path"]);
        let request =
            format!("GET {path} HTTP/1.1\r\nhost: {address}\r\nconnection: close\r\n\r\n");
        stream.write_all(request.as_bytes()).ok()?;
        let mut answer = String::new();
        stream.read_to_string(&mut answer).ok()?;
        Some(answer.split(' ').nth(1)?.starts_with(['2', '3']))
    };
    probe.is_null() || ask().unwrap_or(false)
}
