//! A Pod's life on its node.

use std::net::Ipv4Addr;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::api::{items, text};
use super::container::Container;
use super::sandbox::Sandbox;
use super::volumes::Volumes;
use super::{Machine, TICK, status};

/// How long a changed Secret may take to reach a Pod. A real kubelet takes a minute or more.
const VOLUME_LAG: Duration = Duration::from_millis(750);

pub(super) struct Worker {
    /// Set, to the grace period, once the Pod is being deleted.
    grace: Arc<OnceLock<Duration>>,
    thread: JoinHandle<()>,
}

impl Worker {
    pub fn start(machine: Arc<Machine>, pod: Value, address: Ipv4Addr) -> Self {
        let grace = Arc::new(OnceLock::new());
        let deletion = grace.clone();
        Self { grace, thread: std::thread::spawn(move || run(&machine, &pod, address, &deletion)) }
    }

    /// Takes the Pod as it now is, or `None` if it is gone.
    pub fn observe(&self, pod: Option<&Value>) {
        let seconds =
            pod.map_or(Some(0), |pod| pod["metadata"]["deletionGracePeriodSeconds"].as_u64());
        if let Some(seconds) = seconds {
            self.grace.get_or_init(|| Duration::from_secs(seconds));
        }
    }

    pub fn join(self) {
        drop(self.thread.join());
    }
}

fn run(machine: &Machine, pod: &Value, address: Ipv4Addr, grace: &OnceLock<Duration>) {
    let [namespace, name, uid] =
        ["namespace", "name", "uid"].map(|key| text(&pod["metadata"][key]));
    let (path, folder) =
        (format!("/api/v1/namespaces/{namespace}/pods/{name}"), machine.folder.path().join(uid));
    std::fs::create_dir(&folder).unwrap();
    let volumes = Volumes::new(folder.join("volumes"));
    let mut sandbox = Sandbox { machine, pod, address, folder, volumes };
    let [mut first, mut main] =
        [("initContainers", true), ("containers", false)].map(|(key, is_init)| {
            items(&pod["spec"][key])
                .map(|spec| Container::new(&sandbox, spec, is_init))
                .collect::<Vec<_>>()
        });

    let is_stopping = || machine.is_stopping.load(Ordering::Relaxed);
    let (mut mounted_at, mut reported) = (None::<Instant>, Value::Null);
    while grace.get().is_none() && !is_stopping() {
        if mounted_at.is_none_or(|at| at.elapsed() >= VOLUME_LAG) {
            mounted_at = sandbox.volumes.refresh(&machine.api, pod).then(Instant::now);
        }
        match first.iter_mut().find(|container| !container.is_ready) {
            _ if mounted_at.is_none() => {}
            Some(container) => container.tend(&sandbox),
            None => main.iter_mut().for_each(|container| container.tend(&sandbox)),
        }
        let [first, main] = [&first, &main].map(|all| all.iter().map(Container::status).collect());
        let patch =
            json!({"metadata": {"uid": uid}, "status": status::of_pod(address, first, main)});
        if patch != reported
            && machine.api.send("PATCH", &format!("{path}/status"), &patch).is_some()
        {
            reported = patch;
        }
        std::thread::sleep(TICK);
    }

    let all = || first.iter().chain(&main);
    let deadline = Instant::now() + grace.get().copied().unwrap_or_default();
    all().for_each(Container::terminate);
    while all().any(Container::is_running) && Instant::now() < deadline && !is_stopping() {
        std::thread::sleep(TICK);
    }
    let was_given_time = !is_stopping() && grace.get().is_some_and(|it| !it.is_zero());
    for container in all().filter(|container| container.is_running()) {
        container.kill();
        if was_given_time {
            container.note_crash(&sandbox, "outlasted its grace period");
        }
    }
    machine.api.send(
        "DELETE",
        &path,
        &json!({"gracePeriodSeconds": 0, "preconditions": {"uid": uid}}),
    );
}
