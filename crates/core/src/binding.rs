use bytes::Bytes;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    Action, ClusterKind, Exception, Filter, Handling, Needs, OnError, Schedule, Settings, Severity,
    Target, Updates,
};

/// What a backend offers, as it describes itself.
#[derive(Clone, Debug, Default)]
pub struct Description {
    /// A hash of the backend's content.
    pub revision: String,
    /// In declared order.
    pub capabilities: Vec<Capability>,
    /// Exceptions to the backend's own bindings.
    pub exceptions: Vec<Exception>,
    /// Settings for the backend's own bindings.
    pub settings: Settings,
    /// What it needs of the cluster.
    pub needs: Needs,
    /// The CustomResourceDefinitions that it brings, each in JSON.
    pub definitions: Vec<Bytes>,
    /// The field manager of its own client's writes, or empty.
    pub field_manager: String,
    /// It is to be refused if it has [`Self::mistakes`].
    pub strict: bool,
}

/// A named group of bindings.
#[derive(Clone, Debug, Default)]
pub struct Capability {
    /// Unique in the module.
    pub name: String,
    /// For people.
    pub description: String,
    /// Bounds every binding. Empty means everything.
    pub namespaces: Vec<String>,
    /// In declared order.
    pub bindings: Vec<Binding>,
    /// Work that runs by the clock.
    pub schedules: Vec<Schedule>,
    /// Whether it reads or writes its store.
    pub uses_store: bool,
}

impl Capability {
    /// The name by which calls, exceptions and messages refer to one of its bindings.
    pub fn id_of(&self, binding: &Binding) -> String {
        format!("{}/{}", self.name, binding.name)
    }
}

/// "When this happens to that kind, do this."
#[derive(Clone, Debug)]
pub struct Binding {
    /// Unique in the capability, though a mutation and a validation may share one.
    pub name: String,
    /// For people. The protocol does not carry it.
    pub description: String,
    /// What it does.
    pub action: Action,
    /// What it needs of the watcher beyond the usual.
    pub handling: Handling,
    /// The requests that it wants. It may match too much, never too little.
    pub filter: Filter,
    /// The filter's targets in the versions that it is written for, where the filter takes others
    /// too for lack of anything better. Webhooks ask for these.
    pub preferred_targets: Vec<Target>,
    /// How far its findings count.
    pub mode: Mode,
    /// Overrides the module's setting.
    pub on_error: Option<OnError>,
    /// Leave out an update that only removes finalizers from an object that is being deleted.
    pub skip_finalizer_removal: bool,
    /// Record denials in the audit log too, whatever the mode.
    pub also_audit: bool,
    /// Run this mutation once more if it, or a later one, changes the object.
    pub reinvoke: bool,
    /// Take its answers as they are: on existing violations too, and on immutable fields.
    pub strict: bool,
    /// It judges `scale` as an update of the parent, and checks the parent's metadata itself.
    pub judges_scale_by_parent: bool,
    /// How much its findings matter. No verdict depends on it.
    pub severity: Option<Severity>,
    /// The heading under which reports list it. Empty means none.
    pub category: String,
    /// Its mode in a scan, if that differs.
    pub scan_mode: Option<Mode>,
    /// Only scans run it.
    pub scans_only: bool,
    /// The kinds of the children of what it reconciles.
    pub owns: Vec<ClusterKind>,
    /// It has the watcher write the status of what it reconciles or finalizes.
    pub writes_status: bool,
    /// Which updates wake it, if it watches or reconciles.
    pub updates: Updates,
}

impl Binding {
    /// An enforced binding with no options.
    pub fn new(name: impl Into<String>, action: impl Into<Action>, filter: Filter) -> Self {
        Self {
            name: name.into(),
            description: String::new(),
            action: action.into(),
            handling: Handling::default(),
            filter,
            preferred_targets: Vec::new(),
            mode: Mode::Enforce,
            on_error: None,
            skip_finalizer_removal: false,
            also_audit: false,
            reinvoke: false,
            strict: false,
            judges_scale_by_parent: false,
            severity: None,
            category: String::new(),
            scan_mode: None,
            scans_only: false,
            owns: Vec::new(),
            writes_status: false,
            updates: Updates::default(),
        }
    }

    /// What a webhook should ask the API server for.
    pub fn wanted_targets(&self) -> &[Target] {
        if self.preferred_targets.is_empty() {
            &self.filter.targets
        } else {
            &self.preferred_targets
        }
    }
}

/// How far a binding's findings count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// A denial refuses the request, and a change is made.
    #[default]
    Enforce,
    /// A denial or a change becomes a warning to the client.
    Warn,
    /// A denial or a change becomes an audit annotation.
    Audit,
}

impl Mode {
    /// The word used in files.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Enforce => "enforce",
            Self::Warn => "warn",
            Self::Audit => "audit",
        }
    }
}
