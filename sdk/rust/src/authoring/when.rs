//! A binding as a sentence: a filter, then one or more actions, each with its options.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use postern_core::{Action, Binding, Filter, Handled, Outcome, Phase, Queue};
use serde::Serialize;

use super::stage::{self, After, Filtering};
use crate::engine::{Callback, Handler};
use crate::{Event, Mutation, Next, Object, PermanentError, Request, Result, Verdict};

/// A filter as a module's files write it, so that the same rules give its defaults and check it.
#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Terms {
    pub(super) kind: String,
    plural: Option<String>,
    pub(super) events: Option<Vec<&'static str>>,
    pub(super) subresources: Vec<String>,
    name: Vec<String>,
    name_regex: Vec<String>,
    namespaces: Vec<String>,
    namespace_regex: Vec<String>,
    labels: BTreeMap<String, String>,
    annotations: BTreeMap<String, String>,
    deleting: Option<bool>,
}

impl Terms {
    pub(super) fn of_kind(kind: String) -> Self {
        Self { kind, ..Self::default() }
    }

    pub(super) fn of<K: Object<DynamicType = ()>>() -> Self {
        let kind = format!("{}/{}", K::api_version(&()), K::kind(&()));
        Self { plural: Some(K::plural(&()).into()), ..Self::of_kind(kind) }
    }
}

/// One action. Its binding gets a name and a filter when the backend is compiled.
pub(super) struct Declared {
    pub(super) name: Option<String>,
    pub(super) terms: Terms,
    pub(super) binding: Binding,
    pub(super) handler: Handler,
    /// Of a reconciler: the watches that map related objects to its own.
    pub(super) mappers: Vec<Declared>,
}

impl Declared {
    pub(super) fn new(terms: Terms, action: impl Into<Action>, handler: Handler) -> Self {
        let binding = Binding::new("", action, Filter::default());
        Self { name: None, terms, binding, handler, mappers: Vec::new() }
    }
}

/// A binding being written. All parts of its filter must hold; an event, name, namespace or regular
/// expression that is said twice means either.
pub struct When<'c, K, Stage = Filtering> {
    pub(super) bindings: &'c mut Vec<Declared>,
    terms: Terms,
    types: PhantomData<(K, Stage)>,
}

impl<'c, K: Object> When<'c, K> {
    pub(super) fn new(bindings: &'c mut Vec<Declared>, terms: Terms) -> Self {
        Self { bindings, terms, types: PhantomData }
    }

    fn narrow(mut self, change: impl FnOnce(&mut Terms)) -> Self {
        change(&mut self.terms);
        self
    }

    fn event(self, event: &'static str) -> Self {
        self.narrow(|terms| terms.events.get_or_insert_default().push(event))
    }

    /// The resource name of a custom kind, such as `widgets`.
    #[must_use]
    pub fn plural(self, plural: impl Into<String>) -> Self {
        self.narrow(|terms| terms.plural = Some(plural.into()))
    }

    /// On creation.
    #[must_use]
    pub fn is_created(self) -> Self {
        self.event("create")
    }

    /// On an update or a patch.
    #[must_use]
    pub fn is_updated(self) -> Self {
        self.event("update")
    }

    /// On either.
    #[must_use]
    pub fn is_created_or_updated(self) -> Self {
        self.is_created().is_updated()
    }

    /// On deletion.
    #[must_use]
    pub fn is_deleted(self) -> Self {
        self.event("delete")
    }

    /// On a connection to a subresource, such as `exec`.
    #[must_use]
    pub fn is_connected(self) -> Self {
        self.event("connect")
    }

    /// A subresource in place of the object itself. `Sent` is what arrives, such as `Scale`.
    #[must_use]
    pub fn subresource<Sent: Object>(mut self, name: &str) -> When<'c, Sent> {
        self.terms.subresources.push(name.to_owned());
        When { bindings: self.bindings, terms: self.terms, types: PhantomData }
    }

    /// The object has this name.
    #[must_use]
    pub fn with_name(self, name: impl Into<String>) -> Self {
        self.narrow(|terms| terms.name.push(name.into()))
    }

    /// Its name matches this RE2 expression, which is not anchored.
    #[must_use]
    pub fn with_name_regex(self, pattern: impl Into<String>) -> Self {
        self.narrow(|terms| terms.name_regex.push(pattern.into()))
    }

    /// The object is in this namespace. A Namespace counts as being in itself.
    #[must_use]
    pub fn in_namespace(self, namespace: impl Into<String>) -> Self {
        self.narrow(|terms| terms.namespaces.push(namespace.into()))
    }

    /// Its namespace matches this RE2 expression, which is not anchored.
    #[must_use]
    pub fn in_namespace_regex(self, pattern: impl Into<String>) -> Self {
        self.narrow(|terms| terms.namespace_regex.push(pattern.into()))
    }

    /// The object has this label. An empty value means any value.
    #[must_use]
    pub fn with_label(self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.narrow(|terms| terms.labels.extend([(key.into(), value.into())]))
    }

    /// The object has this annotation. An empty value means any value.
    #[must_use]
    pub fn with_annotation(self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.narrow(|terms| terms.annotations.extend([(key.into(), value.into())]))
    }

    /// The object has a deletion timestamp or, if false, has none.
    #[must_use]
    pub fn deleting(self, deleting: bool) -> Self {
        self.narrow(|terms| terms.deleting = Some(deleting))
    }
}

impl<'c, K: Object, Stage> When<'c, K, Stage> {
    fn act<A>(self, action: impl Into<Action>, handler: Handler) -> When<'c, K, After<A>> {
        let Self { bindings, terms, .. } = self;
        bindings.push(Declared::new(terms.clone(), action, handler));
        When { bindings, terms, types: PhantomData }
    }

    /// Changes the object at admission. It may run twice for one request, so make it idempotent.
    pub fn mutate(
        self,
        callback: impl AsyncFn(&mut Mutation<K>) -> Result + Send + Sync + 'static,
    ) -> When<'c, K, After<stage::Mutate>> {
        let callback = Callback::decoding(async move |admission, decoded| {
            let mut mutation = Mutation::new(admission, &decoded)?;
            callback(&mut mutation).await?;
            mutation.finish(&decoded)
        });
        self.act(Phase::Mutate, Handler::Admit(callback))
    }

    /// Approves or denies the request, after all mutations.
    pub fn validate(
        self,
        callback: impl AsyncFn(&Request<K>) -> Result<Verdict> + Send + Sync + 'static,
    ) -> When<'c, K, After<stage::Validate>> {
        let callback = Callback::decoding(async move |admission, decoded| {
            let request = Request::new(admission, &decoded)?;
            let (verdict, grounds) = (callback(&request).await, request.grounds());
            request.finish(&decoded);
            Ok((Outcome { grounds, ..verdict?.0 }, None))
        });
        self.act(Phase::Validate, Handler::Admit(callback))
    }

    /// Gets each change that the watcher sees, in order for each object. A failure is retried.
    pub fn watch(
        self,
        callback: impl AsyncFn(&Event<K>) -> Result + Send + Sync + 'static,
    ) -> When<'c, K, After<stage::Watch>> {
        let done = async move |event: &Event<K>| callback(event).await.map(|()| Next::Done);
        self.act(Action::Watch, deliver_to(done))
    }

    /// Gets the object's newest state: changes that pile up become one call. A failure is retried.
    pub fn reconcile(
        self,
        callback: impl AsyncFn(&Event<K>) -> Result<Next> + Send + Sync + 'static,
    ) -> When<'c, K, After<stage::Reconcile>> {
        self.act(Action::Reconcile { queue: Queue::Object, generates: None }, deliver_to(callback))
    }

    /// Gets the object once it is being deleted. A finalizer holds it until this gives [`Next::Done`].
    pub fn finalize(
        self,
        callback: impl AsyncFn(&Event<K>) -> Result<Next> + Send + Sync + 'static,
    ) -> When<'c, K, After<stage::Finalize>> {
        self.act(Action::Finalize { finalizer: None }, deliver_to(callback))
    }
}

fn deliver_to<K: Object>(
    callback: impl AsyncFn(&Event<K>) -> Result<Next> + Send + Sync + 'static,
) -> Handler {
    Handler::Deliver(Callback::new(async move |delivered| {
        callback(&Event::new(delivered)?).await.map(Handled::from).or_else(PermanentError::catch)
    }))
}
