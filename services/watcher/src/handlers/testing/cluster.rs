//! An API server in memory, with versions, conflicts and finalizers. It validates nothing, and has no
//! garbage collector.
//!
//! Tests name an object `[KIND ][NAMESPACE/]NAME`, by default a ConfigMap in [`NAMESPACE`].

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use postern_core::ClusterKind;
use postern_runtime::trace::Span;
use serde_json::{Value, json};

use crate::handlers::claims::{ClaimStore, Claims, LoadError};
use crate::handlers::ports::{Kinds, Objects, Reporter, Write};
use crate::watches::{ApiError, DiscoveryError, Key, Object, Resource, Watch};

pub(crate) const NAMESPACE: &str = "shop";

#[derive(Default)]
pub(crate) struct Cluster(Mutex<State>);

/// A kind and a key.
type Id = (String, Key);

#[derive(Default)]
struct State {
    objects: BTreeMap<Id, Value>,
    version: u64,
    /// Each with its label selector.
    watches: Vec<(Watch, Option<String>)>,
    /// Those of controlled objects.
    child_watches: Vec<Watch>,
    is_lagging: bool,
    is_read_only: bool,
    /// Each is `REASON NAME: MESSAGE`.
    events: Vec<String>,
    /// By namespace.
    records: HashMap<String, Arc<Record>>,
}

#[derive(Default)]
pub(crate) struct Record(pub(crate) Mutex<Claims>);

/// A ConfigMap with the label that the tests' bindings match.
pub(crate) fn map(value: &str) -> Value {
    json!({"metadata": {"labels": {"watched": "yes"}}, "data": {"value": value}})
}

impl Cluster {
    pub(crate) fn new() -> Arc<Self> {
        Arc::default()
    }

    pub(crate) fn create(&self, name: &str, value: &str) -> Value {
        self.put(name, map(value))
    }

    /// Creates an object, or replaces it whole.
    pub(crate) fn put(&self, name: &str, object: Value) -> Value {
        self.state().store(&id(name), object)
    }

    pub(crate) fn merge(&self, name: &str, patch: Value) {
        let mut object = self.get(name).unwrap();
        json_patch::merge(&mut object, &patch);
        self.put(name, object);
    }

    pub(crate) fn set(&self, name: &str, value: &str) {
        self.merge(name, json!({"data": {"value": value}}));
    }

    /// Sets `status.FIELD` as a field manager.
    pub(crate) fn write_status(&self, name: &str, manager: &str, field: &str, value: &str) {
        let entry =
            json!({"manager": manager, "fieldsV1": {"f:status": {format!("f:{field}"): {}}}});
        self.merge(name, json!({"metadata": {"managedFields": [entry]}, "status": {field: value}}));
    }

    pub(crate) fn unlabel(&self, name: &str) {
        self.merge(name, json!({"metadata": {"labels": {"watched": null}}}));
    }

    pub(crate) fn delete(&self, name: &str) {
        self.state().delete(&id(name));
    }

    pub(crate) fn get(&self, name: &str) -> Option<Value> {
        self.state().objects.get(&id(name)).cloned()
    }

    /// A field of the metadata of an object that must exist.
    pub(crate) fn metadata(&self, name: &str, field: &str) -> Value {
        self.get(name).unwrap_or_else(|| panic!("{name} is gone"))["metadata"][field].take()
    }

    /// Holds back what watches would tell, or lets them catch up.
    pub(crate) fn set_lagging(&self, is_lagging: bool) {
        let mut state = self.state();
        state.is_lagging = is_lagging;
        state.publish();
        state
            .child_watches
            .iter()
            .filter(|_| !is_lagging)
            .for_each(|watch| state.list(watch, None));
    }

    /// Forbids the watcher's writes, or allows them again.
    pub(crate) fn set_read_only(&self, is_read_only: bool) {
        self.state().is_read_only = is_read_only;
    }

    /// Whether an Event starts with `start` and holds `text`.
    pub(crate) fn has_event(&self, start: &str, text: &str) -> bool {
        self.state().events.iter().any(|it| it.starts_with(start) && it.contains(text))
    }

    pub(crate) fn watches_opened(&self) -> usize {
        self.state().watches.len()
    }

    pub(crate) fn record(&self, namespace: &str) -> Arc<Record> {
        self.state().records.entry(namespace.into()).or_default().clone()
    }

    /// What is on record in [`NAMESPACE`], as it is stored.
    pub(crate) fn claims(&self) -> Value {
        json!(*self.record(NAMESPACE).0.lock().unwrap())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }
}

impl State {
    fn store(&mut self, id: &Id, mut object: Value) -> Value {
        let former = self.objects.get(id);
        if former == Some(&object) {
            return object;
        }
        self.version += 1;
        let version = json!(self.version.to_string());
        let uid = former.map_or(&version, |it| &it["metadata"]["uid"]);
        let Key { namespace, name } = &id.1;
        let metadata =
            json!({"name": name, "namespace": namespace, "uid": uid, "resourceVersion": version});
        let head = json!({"apiVersion": "v1", "kind": id.0, "metadata": metadata});
        json_patch::merge(&mut object, &head);
        let Some(metadata) = object["metadata"].as_object_mut() else { unreachable!() };
        metadata.retain(|_, value| *value != json!([]) && *value != json!({}));
        if metadata.contains_key("deletionTimestamp") && !metadata.contains_key("finalizers") {
            self.objects.remove(id);
        } else {
            self.objects.insert(id.clone(), object.clone());
        }
        let whole = self.watches.iter().filter(|(_, selector)| selector.is_none());
        for watch in whole.map(|(watch, _)| watch).chain(&self.child_watches) {
            if !self.is_lagging && watch.resource().kind == id.0 {
                watch.tell(&id.1, self.objects.get(id).map(Value::to_string));
            }
        }
        self.publish();
        object
    }

    fn delete(&mut self, id: &Id) -> Value {
        let mut object = self.objects[id].clone();
        object["metadata"]["deletionTimestamp"] = json!("2030-01-01T00:00:00Z");
        self.store(id, object)
    }

    fn publish(&self) {
        for (watch, selector) in self.watches.iter().filter(|_| !self.is_lagging) {
            self.list(watch, selector.as_ref().and_then(|it| it.split_once('=')));
        }
    }

    fn list(&self, watch: &Watch, label: Option<(&str, &str)>) {
        let resource = watch.resource();
        let listed = self.objects.iter().filter(|((kind, _), object)| {
            *kind == resource.kind
                && label.is_none_or(|(key, value)| object["metadata"]["labels"][key] == value)
        });
        watch.relist(listed.map(|(_, object)| read(resource, object)));
    }

    fn write(&mut self, id: &Id, write: Write<'_>) -> Result<Value, ApiError> {
        let live = self.objects.get(id).cloned();
        let unchanged = |seen: &Object| match live.clone() {
            Some(live) if live["metadata"]["resourceVersion"] == *seen.version => Ok(live),
            Some(_) => Err(refusal(409, "the object has been modified")),
            None => Err(refusal(404, "not found")),
        };
        match write {
            _ if self.is_read_only => Err(refusal(403, "forbidden")),
            Write::Create { .. } if live.is_some() => Err(refusal(409, "already exists")),
            Write::Create { object, dry_run: true } => Ok(object.clone()),
            Write::Create { object, .. } => Ok(self.store(id, object.clone())),
            Write::Patch { seen, changes } => {
                let mut object = unchanged(seen)?;
                let patch: json_patch::Patch = serde_json::from_value(changes.into()).unwrap();
                json_patch::patch(&mut object, &patch).unwrap();
                Ok(self.store(id, object))
            }
            Write::Metadata { seen, changes } => {
                let mut object = unchanged(seen)?;
                json_patch::merge(&mut object["metadata"], &changes);
                Ok(self.store(id, object))
            }
            Write::Delete { seen } => unchanged(seen).map(|_| self.delete(id)),
        }
    }
}

#[async_trait]
impl Objects for Cluster {
    async fn get(&self, resource: &Resource, key: &Key) -> Result<Option<Object>, ApiError> {
        let id = (resource.kind.clone(), key.clone());
        Ok(self.state().objects.get(&id).map(|object| read(resource, object)))
    }

    async fn write(
        &self,
        resource: &Resource,
        key: &Key,
        write: Write<'_>,
    ) -> Result<Bytes, ApiError> {
        tokio::time::sleep(Duration::from_millis(1)).await;
        let stored = self.state().write(&(resource.kind.clone(), key.clone()), write)?;
        Ok(stored.to_string().into())
    }
}

#[async_trait]
impl Kinds for Cluster {
    async fn discover(&self, kind: &ClusterKind) -> Result<Vec<Arc<Resource>>, DiscoveryError> {
        Ok(self.resolve(kind).await)
    }

    async fn resolve(&self, ClusterKind { kind, .. }: &ClusterKind) -> Vec<Arc<Resource>> {
        let (kind, plural) = (kind.clone(), format!("{}s", kind.to_lowercase()));
        let (group, version) = (String::new(), "v1".into());
        vec![Arc::new(Resource { group, version, kind, plural, namespaced: true })]
    }

    fn watch(&self, resource: &Arc<Resource>, selector: Option<&str>) -> Watch {
        let (mut state, watch) = (self.state(), Watch::without_cluster(resource));
        state.watches.push((watch.clone(), selector.map(str::to_owned)));
        state.publish();
        watch
    }

    fn watch_controlled(&self, resource: &Arc<Resource>) -> Watch {
        let (mut state, watch) = (self.state(), Watch::controlled_without_cluster(resource));
        state.list(&watch, None);
        state.child_watches.push(watch.clone());
        watch
    }
}

impl Reporter for Cluster {
    fn warn(&self, _: &Resource, object: &Object, reason: &str, message: &str) {
        self.state().events.push(format!("{reason} {}: {message}", object.key.name));
    }

    fn end_span(&self, _: Span, _: &Resource, _: &Object) {}
}

#[async_trait]
impl ClaimStore for Record {
    fn name(&self) -> &str {
        "claims"
    }

    async fn load(&self) -> Result<Claims, LoadError> {
        Ok(self.0.lock().unwrap().clone())
    }

    async fn save(&self, claims: &Claims) -> Result<(), ApiError> {
        self.0.lock().unwrap().clone_from(claims);
        Ok(())
    }
}

fn id(name: &str) -> Id {
    let (kind, name) = name.split_once(' ').unwrap_or(("ConfigMap", name));
    let (namespace, name) = name.split_once('/').unwrap_or((NAMESPACE, name));
    (kind.into(), Key::new(namespace, name))
}

fn read(resource: &Resource, object: &Value) -> Object {
    Object::read(resource, &object.to_string()).unwrap()
}

fn refusal(code: u16, message: &str) -> ApiError {
    ApiError { code, message: message.into(), retry_after: None }
}
