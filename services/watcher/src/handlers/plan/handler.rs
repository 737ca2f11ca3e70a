//! One binding, across the live revisions that have it.

use std::collections::BTreeSet;
use std::sync::Arc;

use postern_backend::Backend;
use postern_core::{
    ANY, Action, Catalog, ClusterKind, Entry, Filter, Generates, Handling, Mode, Operation, Updates,
};
use postern_module::Module;

use crate::operator::field_manager;
use crate::watches::Object;

/// A binding that the watcher calls.
pub(crate) struct Handler {
    pub(crate) id: Arc<str>,
    /// Its place in the declared order.
    pub(crate) position: usize,
    /// Whose queues it waits in: its capability's, or its group's.
    pub(crate) pool: Arc<str>,
    pub(crate) action: Action,
    pub(crate) handling: Handling,
    pub(crate) filter: Filter,
    /// In some live revision it is not enforced, so nothing is generated or deleted for it.
    pub(crate) audits: bool,
    pub(crate) backend: Arc<Backend>,
    /// The live revisions that have it.
    pub(crate) revisions: Vec<Arc<str>>,
    pub(crate) kinds: BTreeSet<ClusterKind>,
    /// The finalizer that it adds, then the one that a gateway without the module's files adds.
    pub(crate) finalizers: Vec<String>,
    /// The kinds of its children.
    pub(crate) owns: BTreeSet<ClusterKind>,
    updates: Updates,
    /// The field managers as which its backend writes.
    managers: BTreeSet<String>,
}

impl Handler {
    pub(super) fn new(entry: &Entry, position: usize, backend: &Arc<Backend>) -> Self {
        let handling = entry.binding.handling.clone();
        let pool = match &handling.queue_group {
            Some(group) => format!("{}/{group}", backend.name()).into(),
            None => entry.id.split('/').next().unwrap_or_default().into(),
        };
        Self {
            id: entry.id.clone(),
            position,
            pool,
            handling,
            filter: entry.binding.filter.clone(),
            action: entry.binding.action.clone(),
            audits: false,
            backend: backend.clone(),
            revisions: Vec::new(),
            kinds: BTreeSet::new(),
            finalizers: Vec::new(),
            owns: BTreeSet::new(),
            updates: entry.binding.updates,
            managers: BTreeSet::new(),
        }
    }

    pub(super) fn learn(&mut self, entry: &Entry, catalog: &Catalog, module: &Module) {
        self.revisions.push(catalog.revision().clone());
        self.audits |= entry.binding.mode != Mode::Enforce;
        self.owns.extend(entry.binding.owns.iter().cloned());
        let own = Some(&catalog.description().field_manager).filter(|name| !name.is_empty());
        self.managers
            .extend(own.cloned().into_iter().chain([field_manager(module, &self.backend)]));
        let targets = entry
            .binding
            .filter
            .targets
            .iter()
            .filter(|it| ["", ANY].contains(&it.subresource.as_str()));
        self.kinds.extend(targets.map(|target| ClusterKind {
            group: target.group.clone(),
            version: target.version.clone(),
            kind: target.kind.clone(),
            resource: target.resource.clone(),
        }));
        for settings in module.settings.iter().chain([&catalog.description().settings]) {
            let name = entry.binding.action.finalizer(&settings.module);
            self.finalizers.extend(name.filter(|name| !self.finalizers.contains(name)));
        }
    }

    /// Whether it gets each change, and not only the newest state.
    pub(crate) fn wants_every_change(&self) -> bool {
        self.action == Action::Watch || self.handling.every_change
    }

    pub(crate) fn reconciles(&self) -> bool {
        matches!(self.action, Action::Reconcile { .. })
    }

    /// Whether an update from `before` to `now` is one that it does not want to hear of.
    pub(crate) fn sleeps_through(&self, before: &Object, now: &Object) -> bool {
        if self.updates == Updates::All || before.terminating != now.terminating {
            return false;
        }
        let keeps_generation =
            || now.generation().is_some_and(|generation| before.generation() == Some(generation));
        self.reconciles() && self.is_own_status(before, now)
            || self.updates == Updates::Generation && keeps_generation()
    }

    /// Whether all that happened between two states is that its backend wrote the status.
    pub(crate) fn is_own_status(&self, before: &Object, now: &Object) -> bool {
        now.status_writer(before).is_some_and(|manager| self.managers.contains(manager))
    }

    /// As what its filter sees an object that has not changed, but is to be delivered again.
    pub(crate) fn wake_operation(&self) -> Operation {
        let has = |it: &Operation| self.filter.targets.iter().any(|at| at.operations.contains(it));
        [Operation::Update, Operation::Create].into_iter().find(has).unwrap_or(Operation::Delete)
    }

    /// The finalizers that it may clean up after.
    pub(crate) fn claimed_finalizers(&self) -> impl Iterator<Item = &String> {
        // Every module without a name shares that one, so only its own may claim it.
        let shared = Action::Finalize { finalizer: None }.finalizer("");
        let others = self.finalizers.iter().skip(1).filter(move |it| Some(*it) != shared.as_ref());
        self.finalizers.first().into_iter().chain(others)
    }

    pub(crate) fn generates(&self) -> Option<&Generates> {
        self.action.generates()
    }
}
