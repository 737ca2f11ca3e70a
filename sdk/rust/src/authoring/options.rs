//! The options of a binding. Each applies to the action before it.

use std::collections::BTreeSet;

use postern_core::{Action, Handled, Mode, OnError, Queue, Severity, Updates};

use super::cluster_kind;
use super::stage::{self, Admit, After, Woken, WritesStatus};
use super::when::{Declared, Terms, When};
use crate::engine::{Callback, Handler};
use crate::handlers::Delivered;
use crate::{Event, Object, ObjectKey, PermanentError, Result};

impl<K, A> When<'_, K, After<A>> {
    fn set(self, change: impl FnOnce(&mut Declared)) -> Self {
        self.bindings.last_mut().map(change);
        self
    }

    /// Names the last action, for messages, metrics and exceptions. The default is like `mutate-pod`.
    pub fn named(self, name: impl Into<String>) -> Self {
        self.set(|last| last.name = Some(name.into()))
    }
}

impl<K, A: Admit> When<'_, K, After<A>> {
    /// What becomes of the last action's denials and changes. The default enforces them.
    pub fn mode(self, mode: Mode) -> Self {
        self.set(|last| last.binding.mode = mode)
    }

    /// What its failure does to the request. The default is the module's setting.
    pub fn on_error(self, on_error: OnError) -> Self {
        self.set(|last| last.binding.on_error = Some(on_error))
    }

    /// How much its findings matter, for scans and reports.
    pub fn severity(self, severity: Severity) -> Self {
        self.set(|last| last.binding.severity = Some(severity))
    }

    /// Groups its findings in scans and reports, such as `Pod Security`.
    pub fn category(self, category: impl Into<String>) -> Self {
        self.set(|last| last.binding.category = category.into())
    }

    /// Makes no allowance for an existing violation, or for an immutable field.
    pub fn strict(self) -> Self {
        self.set(|last| last.binding.strict = true)
    }
}

impl<K> When<'_, K, After<stage::Mutate>> {
    /// Runs it once more if it, or a later mutation of this backend, changes the object.
    pub fn reinvoke(self) -> Self {
        self.set(|last| last.binding.reinvoke = true)
    }
}

impl<K, A: Woken> When<'_, K, After<A>> {
    /// Which updates wake it. By default all do, but a reconciler is not woken by its own status.
    pub fn updates(self, updates: Updates) -> Self {
        self.set(|last| last.binding.updates = updates)
    }
}

impl<K, A: WritesStatus> When<'_, K, After<A>> {
    /// Says that it uses [`Event::update_status`] or [`Event::set_condition`].
    pub fn writes_status(self) -> Self {
        self.set(|last| last.binding.writes_status = true)
    }
}

impl<K> When<'_, K, After<stage::Reconcile>> {
    /// Says that it has children of this kind, from [`Event::apply_children`]. When one of them
    /// changes or goes, its owner is reconciled.
    pub fn owns<Child: Object<DynamicType = ()>>(self) -> Self {
        self.set(|last| last.binding.owns.push(cluster_kind::<Child>()))
    }

    /// When an object of this kind comes, changes or goes, reconciles those that `mapper` names. On an
    /// update it is also asked about the old object.
    pub fn watches<Related: Object<DynamicType = ()>>(
        self,
        mapper: impl AsyncFn(&Event<Related>) -> Result<Vec<ObjectKey>> + Send + Sync + 'static,
    ) -> Self {
        let callback = Callback::new(async move |delivered| {
            map_related(delivered, &mapper).await.or_else(PermanentError::catch)
        });
        let watch =
            Declared::new(Terms::of::<Related>(), Action::Watch, Handler::Deliver(callback));
        self.set(|last| last.mappers.push(watch))
    }

    /// Which calls wait for each other. The default is those for one object.
    pub fn queue(self, queue: Queue) -> Self {
        self.set(|last| last.binding.action = Action::Reconcile { queue, generates: None })
    }
}

impl<K> When<'_, K, After<stage::Finalize>> {
    /// The finalizer's name, such as `example.com/cleanup`, in place of the module's own.
    pub fn finalizer(self, name: impl Into<String>) -> Self {
        self.set(|last| last.binding.action = Action::Finalize { finalizer: Some(name.into()) })
    }
}

async fn map_related<Related: Object>(
    mut delivered: Delivered,
    mapper: &impl AsyncFn(&Event<Related>) -> Result<Vec<ObjectKey>>,
) -> Result<Handled> {
    let old = delivered.old_object.take().map(|object| Delivered { object, ..delivered.clone() });
    let mut keys = BTreeSet::from_iter(mapper(&Event::new(delivered)?).await?);
    // An old object that does not fit must not keep the mended one from counting.
    if let Some(old) = old.and_then(|old| Event::new(old).ok()) {
        keys.extend(mapper(&old).await?);
    }
    let enqueue = keys.into_iter().map(ObjectKey::into_enqueue).collect();
    Ok(Handled::Done { again_after: None, generated: Vec::new(), enqueue })
}
