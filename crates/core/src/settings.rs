use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

/// Never gated, so that a cluster can always repair itself.
pub const SYSTEM_NAMESPACE: &str = "kube-system";

/// A module's settings.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// The module's name, or empty.
    pub module: String,
    /// For the bindings that set none.
    pub on_error: OnError,
    /// The time for a request that does not carry its own.
    pub timeout: Duration,
    /// Left out of admission, beside [`SYSTEM_NAMESPACE`].
    pub ignored_namespaces: Vec<String>,
    /// Admit [`SYSTEM_NAMESPACE`] like any other. Only for other tools' tests, never for a cluster.
    pub gates_system_namespace: bool,
    /// Left out of watches.
    pub watch_ignored_namespaces: Vec<String>,
    /// The `additionalWebhooks` entries, by namespace.
    pub failure_policies: BTreeMap<String, FailurePolicy>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            module: String::new(),
            on_error: OnError::Reject,
            timeout: Duration::from_secs(10),
            ignored_namespaces: Vec::new(),
            gates_system_namespace: false,
            watch_ignored_namespaces: Vec::new(),
            failure_policies: BTreeMap::new(),
        }
    }
}

impl Settings {
    /// Whether admission leaves out `namespace`.
    pub fn ignores(&self, namespace: &str) -> bool {
        (namespace == SYSTEM_NAMESPACE && !self.gates_system_namespace)
            || self.ignored_namespaces.iter().any(|ignored| ignored == namespace)
    }

    /// What becomes of a request in `namespace` that cannot be put to its backend.
    pub fn on_outage(&self, namespace: Option<&str>) -> OnError {
        match (namespace.and_then(|name| self.failure_policies.get(name)), self.on_error) {
            (Some(FailurePolicy::Fail), _) => OnError::Reject,
            (Some(FailurePolicy::Ignore), OnError::Reject) => OnError::Ignore,
            (_, on_error) => on_error,
        }
    }
}

/// What an error does to a request, strictest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OnError {
    /// Deny.
    #[default]
    Reject,
    /// Allow, with a warning and an audit annotation.
    Audit,
    /// Allow, with a warning.
    Ignore,
}

/// A webhook's or an admission policy's `failurePolicy`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum FailurePolicy {
    /// Deny.
    #[default]
    Fail,
    /// Allow.
    Ignore,
}
