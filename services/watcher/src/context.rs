//! What the watcher is given, and what its parts share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use postern_cluster::{Recorder, process_identity};
use postern_module::Module;
use postern_runtime::Lifecycle;
use tokio::sync::watch;

use crate::watches::Watches;
use crate::{Backends, Decisions, HandlerLimits, Peers, Store, scan, webhooks};

/// The name of a module whose files hold no Module document.
const UNNAMED_MODULE: &str = "default";

/// How a watcher runs.
pub struct Config {
    /// Holds the store's entries and the Lease.
    pub namespace: String,
    /// Under `dev`, what tells this project from another. Each generates as an install of its own.
    pub project: Option<String>,
    /// How long followers wait for a silent leader.
    pub lease_duration: Duration,
    /// The store, in that namespace.
    pub store: Arc<Store>,
    /// How long one run of a schedule may take.
    pub run_timeout: Duration,
    /// How followers reach the leader.
    pub peers: Peers,
    /// The background scan.
    pub scan: scan::Settings,
    /// Bounds on the deliveries to bindings.
    pub handlers: HandlerLimits,
    /// The webhook configurations that the leader keeps.
    pub webhooks: Option<webhooks::Settings>,
    /// Whether the leader gives the objects that carry the module their owners.
    pub keeps_revisions: bool,
    /// The names of the module's definitions that the leader applies.
    pub upgraded_definitions: Vec<String>,
}

/// What every part of one watcher process shares.
pub struct Context {
    /// The flags.
    pub config: Config,
    /// The cluster.
    pub client: kube::Client,
    /// The watches, one for each kind that any part needs.
    pub watches: Watches,
    /// The module's name at the start. Its Lease and its claims carry it.
    pub module_name: String,
    /// The mark on generated objects and reports: the module's name or, without one, the watcher's
    /// namespace. Two unnamed modules would otherwise delete each other's.
    pub owner: String,
    /// The module's files, which are reloaded. Clone it to wait for a change.
    pub module: watch::Receiver<Arc<Module>>,
    /// The backends, and what they offer now.
    pub backends: Backends,
    /// The gateways' decisions, which meet at the leader.
    pub decisions: Decisions,
    /// This process's name among the replicas.
    pub identity: String,
    /// Writes Kubernetes Events.
    pub recorder: Recorder,
    /// Readiness and shutdown.
    pub lifecycle: Lifecycle,
    /// Whether this replica has ever been the leader.
    pub(crate) has_led: AtomicBool,
}

impl Context {
    /// Gathers the shared parts. Nothing is sent to the cluster yet.
    pub fn new(
        config: Config,
        client: kube::Client,
        watches: Watches,
        module: watch::Receiver<Arc<Module>>,
        backends: Backends,
        lifecycle: &Lifecycle,
    ) -> Arc<Self> {
        let files = module.borrow().clone();
        let identity = process_identity();
        Arc::new(Self {
            owner: given_name(&files).unwrap_or(&config.namespace).to_owned(),
            module_name: module_name(&files).to_owned(),
            recorder: Recorder::new(client.clone(), crate::install::MANAGER, &identity),
            lifecycle: lifecycle.clone(),
            decisions: Decisions::default(),
            config,
            client,
            watches,
            module,
            backends,
            identity,
            has_led: AtomicBool::new(false),
        })
    }

    /// Whether this replica has ever been the leader.
    pub fn has_led(&self) -> bool {
        self.has_led.load(Ordering::Relaxed)
    }
}

/// The name that a module's Lease, claims and webhooks carry.
pub fn module_name(module: &Module) -> &str {
    given_name(module).unwrap_or(UNNAMED_MODULE)
}

fn given_name(module: &Module) -> Option<&str> {
    module.settings.as_ref().map(|settings| &*settings.module).filter(|name| !name.is_empty())
}
