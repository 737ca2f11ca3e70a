//! What a binding has declared, which is all that its backend may have written.

use std::sync::Arc;

use futures::future::join_all;
use jiff::Timestamp;
use postern_backend::Backend;
use postern_core::{
    Binding, Catalog, Child, ClusterKind, Entry, Matcher, Operation, any_glob_matches,
};
use postern_json::Document;
use postern_module::Module;
use postern_proto::v1;
use serde_json::{Value, json};
use tonic::Status;

use super::field_manager;
use super::roles::Grantable;
use crate::watches::{Key, Object, Resource};
use crate::{Backends, Caller, module_name};

#[derive(Clone, Copy)]
pub(super) enum Write {
    Children,
    Status,
    Event,
}

impl Write {
    fn is_declared(self, binding: &Binding) -> bool {
        binding.action.phase().is_none()
            && match self {
                Self::Children => !binding.owns.is_empty(),
                Self::Status => binding.writes_status,
                Self::Event => true,
            }
    }

    fn refusal(self, id: &str) -> Status {
        Status::permission_denied(match self {
            Self::Children => format!(
                "{id} may not apply children; it must be a Reconcile binding of this backend that \
                 declares their kinds with `owns`"
            ),
            Self::Status => format!(
                "{id} may not write a status; it must be a Reconcile or Finalize binding of this \
                 backend that declares `writes_status`"
            ),
            Self::Event => format!(
                "{id} may not record an Event; it must be a Watch, Reconcile or Finalize binding of \
                 this backend"
            ),
        })
    }
}

/// A backend, and its live revisions in which a binding declares a write.
pub(super) struct Declarations {
    backend: Arc<Backend>,
    catalogs: Vec<Arc<Catalog>>,
}

/// Finds the binding `id` among the caller's own.
pub(super) async fn declarations(
    caller: Caller,
    backends: &Backends,
    id: &str,
    write: Write,
) -> Result<Declarations, Status> {
    let own = match caller {
        Caller::Admin => backends.all().cloned().collect(),
        Caller::Gateway => Vec::new(),
        Caller::Backend(own) => own,
    };
    let declares =
        |it: &Arc<Catalog>| entry(it, id).is_some_and(|it| write.is_declared(&it.binding));
    let find = || {
        own.iter().find_map(|backend| {
            let catalogs: Vec<_> = revisions(backend).into_iter().filter(declares).collect();
            (!catalogs.is_empty()).then(|| Declarations { backend: backend.clone(), catalogs })
        })
    };
    if find().is_none() {
        // A replica that has just started may call before the next round of descriptions.
        join_all(own.iter().map(|backend| backend.describe())).await;
    }
    find().ok_or_else(|| match own.iter().all(|backend| backend.catalog().is_some()) {
        true => write.refusal(id),
        false => Status::unavailable("the watcher has not yet reached and described the backend"),
    })
}

/// Leave to write for one binding and one object.
pub(super) struct Grant {
    pub(super) subject: v1::Subject,
    pub(super) resource: Arc<Resource>,
    pub(super) key: Key,
    pub(super) backend: Arc<Backend>,
    module: Arc<Module>,
    catalogs: Vec<Arc<Catalog>>,
}

impl Grant {
    /// Checks the subject's kind, namespace and name against the binding's filter.
    pub(super) fn new(
        Declarations { backend, catalogs }: Declarations,
        module: Arc<Module>,
        resource: Arc<Resource>,
        subject: v1::Subject,
    ) -> Result<Self, Status> {
        if resource.namespaced == subject.namespace.is_empty() {
            let needs = if resource.namespaced { "needs a" } else { "has no" };
            return Err(Status::invalid_argument(format!("a {} {needs} namespace", resource.kind)));
        }
        let key = Key::new(&subject.namespace, &subject.name);
        let grant = Self { subject, resource, key, backend, module, catalogs };
        grant.check(None).map(|()| grant)
    }

    /// Checks the labels and annotations too.
    pub(super) fn check_metadata(&self, live: &Object) -> Result<(), Status> {
        let head =
            live.head().map_err(|_| Status::invalid_argument("the subject cannot be read"))?;
        self.check(Some(&head.root().to_value()["metadata"]))
    }

    pub(super) fn check_child(&self, child: &Child) -> Result<(), Status> {
        let (id, Child { group, kind, namespace, .. }) = (&self.subject.binding, child);
        if !self.owned().any(|owned| owned.group == *group && owned.kind == *kind) {
            return Err(Status::permission_denied(format!(
                "{id} may not apply a {kind}; declare that kind with `owns`"
            )));
        }
        if namespace.is_empty() || self.catalogs.iter().any(|it| self.reaches(it, namespace)) {
            return Ok(());
        }
        Err(Status::permission_denied(format!(
            "{id} may not apply a {kind} in the namespace {namespace}, which its capability or its \
             module leaves out"
        )))
    }

    /// The kinds of its children, with repeats.
    pub(super) fn owned(&self) -> impl Iterator<Item = &ClusterKind> {
        let entries = self.catalogs.iter().filter_map(|it| entry(it, &self.subject.binding));
        entries.flat_map(|entry| &entry.binding.owns)
    }

    pub(super) fn grantable(&self) -> Grantable<'_> {
        Grantable(&self.module.spec.rbac)
    }

    pub(super) fn field_manager(&self) -> String {
        field_manager(&self.module, &self.backend)
    }

    pub(super) fn module_name(&self) -> &str {
        module_name(&self.module)
    }

    fn reaches(&self, catalog: &Catalog, namespace: &str) -> bool {
        let (description, own) = (catalog.description(), self.subject.binding.split('/').next());
        let mut capabilities = description.capabilities.iter().filter(|it| Some(&*it.name) == own);
        let mut settings = self.module.settings.iter().chain([&description.settings]);
        capabilities
            .any(|it| it.namespaces.is_empty() || it.namespaces.iter().any(|it| it == namespace))
            && !settings.any(|it| any_glob_matches(&it.watch_ignored_namespaces, namespace))
    }

    /// Without the `live` metadata, the subject is taken to have what the filter asks of that.
    fn check(&self, live: Option<&Value>) -> Result<(), Status> {
        let (id, kind, key) = (&self.subject.binding, &self.resource.kind, &self.key);
        let mismatch = |catalog: &Arc<Catalog>| {
            let entry = entry(catalog, id)?;
            let filter = &entry.binding.filter;
            let asked = json!({"labels": filter.labels, "annotations": filter.annotations});
            let has = live.unwrap_or(&asked);
            // A deletion may begin during a delivery.
            let deleted =
                (filter.deleting == Some(true)).then(|| Timestamp::UNIX_EPOCH.to_string());
            let mut metadata = json!({
                "name": key.name, "namespace": Some(&key.namespace).filter(|it| !it.is_empty()),
                "labels": has["labels"], "annotations": has["annotations"], "deletionTimestamp": deleted,
            });
            metadata.as_object_mut()?.retain(|_, value| !value.is_null());
            let head = Document::parse(json!({"metadata": metadata}).to_string().into()).ok()?;
            let check = |operation| {
                let (subject, settings) =
                    (&self.resource.subject(operation, head.root()), self.module.settings.as_ref());
                Matcher { subject, settings, exceptions: &[], now: Timestamp::now() }
                    .check(catalog, entry)
            };
            let found = [Operation::Create, Operation::Update, Operation::Delete].map(check);
            if found.contains(&Ok(())) { Some(Ok(())) } else { found.into_iter().max() }
        };
        match self.catalogs.iter().filter_map(mismatch).min() {
            Some(Ok(())) => Ok(()),
            found => {
                let why =
                    found.and_then(Result::err).map(|it| format!(": {it}")).unwrap_or_default();
                Err(Status::permission_denied(format!("the {kind} {key} is not for {id}{why}")))
            }
        }
    }
}

/// Whether a live revision of any backend has the binding `id`, and that owns something.
pub(super) fn is_owning(backends: &Backends, id: &str) -> bool {
    let mut catalogs = backends.all().flat_map(|backend| revisions(backend));
    catalogs.any(|it| entry(&it, id).is_some_and(|it| Write::Children.is_declared(&it.binding)))
}

/// They differ during a rollout.
fn revisions(backend: &Backend) -> Vec<Arc<Catalog>> {
    let mut all: Vec<_> = backend.replicas().iter().filter_map(|it| it.catalog()).collect();
    all.extend(backend.catalog());
    all.dedup_by(|one, other| one.revision() == other.revision());
    all
}

fn entry<'c>(catalog: &'c Catalog, id: &str) -> Option<&'c Entry> {
    catalog.entries().iter().find(|it| *it.id == *id && it.binding.action.phase().is_none())
}
