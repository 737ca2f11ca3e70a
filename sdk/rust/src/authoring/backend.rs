//! Capabilities that one process serves, with their settings and hooks.

use std::time::Duration;

use postern_core::{OnError, Settings};

use crate::engine::{Callback, Hooks};
use crate::{Capability, DynamicObject, Finding, Request, Result};

/// Capabilities that one process serves. The settings here give way to a module's file, where the
/// gateway or the watcher has one.
#[must_use = "call `run` to serve it"]
pub struct Backend {
    pub(crate) name: &'static str,
    pub(super) capabilities: Vec<Capability>,
    pub(super) settings: Settings,
    pub(super) hooks: Hooks,
}

impl Backend {
    /// `name` is the module's name, its client's field manager and the service name of spans.
    /// The crate of the same name logs at
    /// `POSTERN_LOG_LEVEL`; other crates log only warnings and errors.
    pub fn new(name: &'static str) -> Self {
        let settings = Settings { module: name.to_owned(), ..Settings::default() };
        Self { name, capabilities: Vec::new(), settings, hooks: Hooks::default() }
    }

    /// Adds a capability. Mutations run in the order in which they were added.
    pub fn capability(mut self, capability: Capability) -> Self {
        self.capabilities.push(capability);
        self
    }

    /// What an error does to a request, for the bindings that do not say. The default rejects.
    pub fn on_error(mut self, on_error: OnError) -> Self {
        self.settings.on_error = on_error;
        self
    }

    /// The time for an admission request, in whole seconds from 1 to 30. The default is 10.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.settings.timeout = timeout;
        self
    }

    /// Leaves a namespace out of admission and of watches. A `*` stands for any text.
    pub fn ignore_namespace(mut self, namespace: impl Into<String>) -> Self {
        let namespace = namespace.into();
        self.settings.ignored_namespaces.push(namespace.clone());
        self.settings.watch_ignored_namespaces.push(namespace);
        self
    }

    /// Has admission judge `kube-system` too, where no error or outage denies a request.
    pub fn judge_kube_system(mut self) -> Self {
        self.settings.gates_system_namespace = true;
        self
    }

    /// Runs before the bindings of each admission call. If it fails, they all fail with its text.
    pub fn before_admission(
        mut self,
        hook: impl AsyncFn(&Request<DynamicObject>) -> Result + Send + Sync + 'static,
    ) -> Self {
        self.hooks.before.push(Callback::decoding(async move |admission, decoded| {
            hook(&Request::new(admission, &decoded)?).await
        }));
        self
    }

    /// Runs after each admission call, with the mutated object and what each binding found. The
    /// answer does not wait for it, and its failure is only logged.
    pub fn after_admission(
        mut self,
        hook: impl AsyncFn(&Request<DynamicObject>, &[Finding]) -> Result + Send + Sync + 'static,
    ) -> Self {
        self.hooks.after.push(Callback::decoding(
            async move |(admission, found): (_, Vec<Finding>), decoded| {
                hook(&Request::new(admission, &decoded)?, &found).await
            },
        ));
        self
    }
}

impl From<Capability> for Backend {
    fn from(capability: Capability) -> Self {
        Self::new("backend").capability(capability)
    }
}
