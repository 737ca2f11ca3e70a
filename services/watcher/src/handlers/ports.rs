//! All that handlers need of a cluster, as traits, and the real thing behind each.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use http::Method;
use postern_cluster::Severity;
use postern_core::ClusterKind;
use postern_runtime::trace::Span;
use serde_json::{Value, json};

use super::HandlerLimits;
use super::claims::{ClaimStore, Record};
use super::metrics::Metrics;
use crate::install::as_own_write;
use crate::watches::{Api, ApiError, DiscoveryError, Key, Object, Resource, Watch, Watches};
use crate::{Context, ObjectVersion};

/// A misspelt field is an error, not a silent omission.
const WRITE_OPTIONS: &str = "fieldManager=postern&fieldValidation=Strict";

pub(crate) struct Ports {
    pub(crate) objects: Arc<dyn Objects>,
    pub(crate) kinds: Arc<dyn Kinds>,
    pub(crate) claims: Arc<dyn ClaimStore>,
    pub(crate) reporter: Arc<dyn Reporter>,
    pub(crate) metrics: Metrics,
    pub(crate) limits: HandlerLimits,
}

/// A write to one object. One that is based on a `seen` state is a conflict if the object has changed
/// since, so it can neither undo another's write nor reach a namesake.
pub(crate) enum Write<'a> {
    Create {
        object: &'a Value,
        dry_run: bool,
    },
    /// The operations of a JSON Patch to what a binding chose.
    Patch {
        seen: &'a Object,
        changes: Vec<Value>,
    },
    /// A merge patch of the watcher's own bookkeeping, which the module's webhooks leave out.
    Metadata {
        seen: &'a Object,
        changes: Value,
    },
    Delete {
        seen: &'a Object,
    },
}

/// Single objects, past every cache.
#[async_trait]
pub(crate) trait Objects: Send + Sync {
    async fn get(&self, resource: &Resource, key: &Key) -> Result<Option<Object>, ApiError>;

    /// Gives the object as it is stored afterwards.
    async fn write(
        &self,
        resource: &Resource,
        key: &Key,
        write: Write<'_>,
    ) -> Result<Bytes, ApiError>;
}

/// Discovery and watches, as [`Watches`] has them.
#[async_trait]
pub(crate) trait Kinds: Send + Sync {
    async fn discover(&self, kind: &ClusterKind) -> Result<Vec<Arc<Resource>>, DiscoveryError>;

    async fn resolve(&self, kind: &ClusterKind) -> Vec<Arc<Resource>>;

    fn watch(&self, resource: &Arc<Resource>, selector: Option<&str>) -> Watch;

    fn watch_controlled(&self, resource: &Arc<Resource>) -> Watch;
}

/// Where people learn what happened to an object.
pub(crate) trait Reporter: Send + Sync {
    /// Records a Warning Event.
    fn warn(&self, resource: &Resource, object: &Object, reason: &str, message: &str);

    /// Ends a delivery's span, with a link to the admission that made this state of the object.
    fn end_span(&self, span: Span, resource: &Resource, object: &Object);
}

impl Ports {
    pub(super) fn of(context: &Arc<Context>) -> Self {
        Self {
            objects: Arc::new(context.watches.api().clone()),
            kinds: Arc::new(context.watches.clone()),
            claims: Arc::new(Record::of(context)),
            reporter: context.clone(),
            metrics: Metrics::registered(),
            limits: context.config.handlers,
        }
    }

    /// Tells people, in the log and in an Event about the object, that work on it has failed.
    pub(crate) fn report(
        &self,
        resource: &Resource,
        object: &Object,
        reason: &str,
        binding: &str,
        cause: &str,
    ) {
        tracing::warn!(binding, kind = %resource, object = %object.key, reason, cause, "a handler failed; trying again");
        self.record(resource, object, reason, &format!("{binding}: {cause}"));
    }

    /// The Event alone.
    pub(crate) fn record(&self, resource: &Resource, object: &Object, reason: &str, message: &str) {
        // An Event about an Event would be delivered, and fail, in its turn.
        if resource.kind != "Event" {
            self.reporter.warn(resource, object, reason, message);
        }
    }
}

#[async_trait]
impl Objects for Api {
    async fn get(&self, resource: &Resource, key: &Key) -> Result<Option<Object>, ApiError> {
        self.look_up(resource, key).await
    }

    async fn write(
        &self,
        resource: &Resource,
        key: &Key,
        write: Write<'_>,
    ) -> Result<Bytes, ApiError> {
        let path = resource.path(key);
        match write {
            Write::Create { object, dry_run } => {
                let path = resource.collection_path(&key.namespace);
                let dry_run = if dry_run { "&dryRun=All" } else { "" };
                self.send(Method::POST, &format!("{path}?{WRITE_OPTIONS}{dry_run}"), object).await
            }
            Write::Patch { seen, mut changes } => {
                changes.push(
                    json!({"op": "replace", "path": "/metadata/resourceVersion", "value": seen.version}),
                );
                self.send(Method::PATCH, &format!("{path}?{WRITE_OPTIONS}"), &changes.into()).await
            }
            Write::Metadata { seen, mut changes } => {
                changes["resourceVersion"] = json!(seen.version);
                self.send(Method::PATCH, &as_own_write(&path), &json!({"metadata": changes})).await
            }
            Write::Delete { seen } => {
                let preconditions = json!({"uid": seen.uid, "resourceVersion": seen.version});
                let options =
                    json!({"preconditions": preconditions, "propagationPolicy": "Background"});
                self.send(Method::DELETE, &path, &options).await
            }
        }
    }
}

#[async_trait]
impl Kinds for Watches {
    async fn discover(&self, kind: &ClusterKind) -> Result<Vec<Arc<Resource>>, DiscoveryError> {
        Watches::discover(self, kind).await
    }

    async fn resolve(&self, kind: &ClusterKind) -> Vec<Arc<Resource>> {
        Watches::resolve(self, kind).await
    }

    fn watch(&self, resource: &Arc<Resource>, selector: Option<&str>) -> Watch {
        match selector {
            Some(selector) => self.watch_labelled(resource, selector),
            None => Watches::watch(self, resource),
        }
    }

    fn watch_controlled(&self, resource: &Arc<Resource>) -> Watch {
        Watches::watch_controlled(self, resource)
    }
}

impl Reporter for Context {
    fn warn(&self, resource: &Resource, object: &Object, reason: &str, message: &str) {
        self.recorder.record(object.reference(resource), Severity::Warning, reason, message);
    }

    fn end_span(&self, span: Span, resource: &Resource, object: &Object) {
        let (Resource { group, kind, .. }, Object { key, uid, version, .. }) = (resource, object);
        let state =
            ObjectVersion { group, kind, namespace: &key.namespace, name: &key.name, uid, version };
        self.decisions.admissions.link_and_end(span, state);
    }
}
