//! A named group of bindings and schedules, which share a store.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use postern_core::{AccessRule, ClusterKind, Needs};

use super::when::{Declared, Terms};
use crate::engine::Callback;
use crate::{Context, DynamicObject, Object, Result, Run, Schedule, When};

/// A named group of bindings and schedules, which share a store.
#[must_use = "add it to a `Backend`"]
pub struct Capability {
    pub(super) head: postern_core::Capability,
    pub(super) bindings: Vec<Declared>,
    pub(super) schedules: Vec<(Schedule, Callback<Run, ()>)>,
    pub(super) on_ready: Vec<Callback<Context, ()>>,
    /// Those that it brings.
    pub(super) definitions: Vec<CustomResourceDefinition>,
    /// Those that it only knows.
    pub(super) known: Vec<CustomResourceDefinition>,
    pub(super) needs: Needs,
}

impl Capability {
    /// `name` is unique in the module, and names its store: lower-case letters, digits and `-`.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            head: postern_core::Capability { name: name.into(), ..Default::default() },
            bindings: Vec::new(),
            schedules: Vec::new(),
            on_ready: Vec::new(),
            definitions: Vec::new(),
            known: Vec::new(),
            needs: Needs::default(),
        }
    }

    /// Says what it is for, to people.
    pub fn description(mut self, description: impl Into<String>) -> Self {
        self.head.description = description.into();
        self
    }

    /// Bounds every binding to these namespaces.
    pub fn namespaces(mut self, namespaces: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.head.namespaces.extend(namespaces.into_iter().map(Into::into));
        self
    }

    /// Says that it uses [`Context::store`], and so needs the watcher.
    pub fn with_store(mut self) -> Self {
        self.head.uses_store = true;
        self
    }

    /// Makes a custom kind's merge keys, scope and subresources known. It installs nothing.
    pub fn with_crd(mut self, definition: CustomResourceDefinition) -> Self {
        self.known.push(definition);
        self
    }

    /// The same for a kind that is the module's own, such as `Website::crd()`. `postern dev` and the
    /// chart install and upgrade the definition, and never delete it.
    pub fn defines(mut self, definition: CustomResourceDefinition) -> Self {
        self.definitions.push(definition);
        self
    }

    /// Says that it uses [`Context::read`] on this kind. The watcher refuses any other.
    pub fn reads<K: Object<DynamicType = ()>>(mut self) -> Self {
        self.needs.reads.push(cluster_kind::<K>());
        self
    }

    /// Says what it does to this kind through [`Context::client`], for its RBAC rules.
    pub fn needs<K: Object<DynamicType = ()>>(self, verbs: &[&str]) -> Self {
        self.needs_rule(access::<K>(K::plural(&()).into(), verbs))
    }

    /// The same for a subresource, such as `status`.
    pub fn needs_subresource<K: Object<DynamicType = ()>>(
        self,
        subresource: &str,
        verbs: &[&str],
    ) -> Self {
        self.needs_rule(access::<K>(format!("{}/{subresource}", K::plural(&())), verbs))
    }

    /// The same with any RBAC rule.
    pub fn needs_rule(mut self, rule: AccessRule) -> Self {
        self.needs.access.push(rule);
        self
    }

    /// Begins a binding for the kind that `K` stands for.
    #[must_use = "a filter does nothing without an action, such as `validate`"]
    pub fn when<K: Object<DynamicType = ()>>(&mut self) -> When<'_, K> {
        When::new(&mut self.bindings, Terms::of::<K>())
    }

    /// Begins a binding for a kind that has no Rust type: `Pod`, `group/version/Kind`, `workloads`
    /// or `*`. A custom kind also needs [`When::plural`] or [`Self::with_crd`].
    #[must_use = "a filter does nothing without an action, such as `validate`"]
    pub fn when_kind(&mut self, kind: impl Into<String>) -> When<'_, DynamicObject> {
        When::new(&mut self.bindings, Terms::of_kind(kind.into()))
    }

    /// Runs `callback` by the clock, on one replica. A run that fails is not repeated.
    pub fn schedule(
        &mut self,
        schedule: Schedule,
        callback: impl AsyncFn(&Run) -> Result + Send + Sync + 'static,
    ) {
        self.schedules.push((schedule, Callback::new(async move |run| callback(&run).await)));
    }

    /// Runs once in every replica, when it serves and the store, if used, can be read. Requests do
    /// not wait for it. It should return: leave lasting work to `tokio::spawn`.
    pub fn on_ready(&mut self, hook: impl AsyncFn(&Context) -> Result + Send + Sync + 'static) {
        self.on_ready.push(Callback::new(async move |context| hook(&context).await));
    }
}

pub(crate) fn cluster_kind<K: Object<DynamicType = ()>>() -> ClusterKind {
    ClusterKind {
        group: K::group(&()).into(),
        version: K::version(&()).into(),
        kind: K::kind(&()).into(),
        resource: K::plural(&()).into(),
    }
}

fn access<K: Object<DynamicType = ()>>(resource: String, verbs: &[&str]) -> AccessRule {
    AccessRule {
        api_groups: vec![K::group(&()).into()],
        resources: vec![resource],
        verbs: verbs.iter().map(|verb| (*verb).to_owned()).collect(),
        resource_names: Vec::new(),
    }
}
