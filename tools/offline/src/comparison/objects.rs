//! Follows the cluster's objects through an audit log, as they really were.

use std::io;

use postern_core::{GroupVersion, Operation};
use postern_schema::Kinds;
use postern_source::Document;
use serde_json::{Value, json};

use crate::Engine;
use crate::audit::{Attempt, Event, History, Key, ObjectRef};

pub(super) struct Objects<'a> {
    engines: &'a [Engine; 2],
    history: History,
    /// With the definitions that the log has shown so far.
    pub(super) kinds: Kinds,
}

/// What is known of an object before an event.
pub(super) struct Before {
    pub(super) stored: Option<Value>,
    /// What the event's field manager last applied.
    pub(super) applied: Option<Value>,
}

impl<'a> Objects<'a> {
    /// The objects of `context` are those that the log begins with.
    pub(super) fn new(
        engines: &'a [Engine; 2],
        kinds: Kinds,
        context: &[Document],
    ) -> io::Result<Self> {
        let mut history = History::new()?;
        for document in context {
            let version = document.api_version().unwrap_or_default();
            let GroupVersion { group, version, name } =
                GroupVersion::of(version, document.kind().unwrap_or_default());
            let key = Key {
                group,
                resource: &kinds.plural(group, version, name),
                namespace: document.value()["metadata"]["namespace"].as_str().unwrap_or_default(),
                name: document.name().unwrap_or_default(),
                manager: None,
            };
            history.set(key, document.value())?;
        }
        Ok(Self { engines, history, kinds })
    }

    pub(super) fn before(&mut self, event: &Event<'_>, of: &ObjectRef) -> io::Result<Before> {
        let key = key_of(of, &Value::Null);
        let applied = match event.applier() {
            Some((manager, _)) => self.history.get(Key { manager: Some(&manager), ..key })?,
            None => None,
        };
        Ok(Before { stored: self.history.get(key)?, applied })
    }

    /// A read may be logged after a later write, so it tells only of an object that is not known.
    pub(super) fn note_read(
        &mut self,
        event: &Event<'_>,
        of: &ObjectRef,
        is_read: bool,
    ) -> io::Result<()> {
        let is_news = of.subresource.is_empty() && !self.history.has(key_of(of, &Value::Null));
        match is_news.then(|| event.response()).flatten() {
            Some(object) => self.store(of, &object, is_read),
            None => Ok(()),
        }
    }

    /// Takes in a write that has been stored. `is_read` says that policies read its kind.
    pub(super) fn note_write(
        &mut self,
        event: &Event<'_>,
        of: &ObjectRef,
        stored: Option<Value>,
        attempts: &[Attempt],
        is_read: bool,
    ) -> io::Result<()> {
        let key = key_of(of, &Value::Null);
        let result = || {
            let attempt = attempts.first().filter(|it| it.doubt != Some(super::Gap::UnclearPatch));
            event.response().or_else(|| Some(attempt?.readings.first()?.0.clone()))
        };
        match (event.operation(), of.subresource.as_str()) {
            (Some(Operation::Delete), _) if event.verb == "delete" => {
                match event.response().or(stored.filter(|it| !has_finalizers(it))) {
                    Some(object) if !is_gone(&object) && is_terminating(&object) => {
                        return self.store(of, &object, is_read);
                    }
                    Some(object) => self.delete(of, &object, is_read),
                    None => self.history.forget(key),
                }
            }
            (Some(Operation::Delete), _) => {
                let deleted = attempts.iter().flat_map(|it| &it.readings).map(|(_, old)| old);
                deleted
                    .filter(|it| !has_finalizers(it))
                    .for_each(|it| self.delete(of, it, is_read));
            }
            (Some(Operation::Update), "scale") => match stored.zip(result()) {
                Some((parent, scale)) => {
                    return self.store(of, &self.scaled(parent, &scale), is_read);
                }
                None => self.history.forget(key),
            },
            (Some(Operation::Update), _) | (Some(Operation::Create), "") => {
                if let Some((manager, applied)) =
                    event.applier().filter(|_| event.response().is_none())
                {
                    self.history.set(Key { manager: Some(&manager), ..key }, &applied)?;
                }
                match result() {
                    Some(object) if is_gone(&object) => self.delete(of, &object, is_read),
                    Some(object) => return self.store(of, &object, is_read),
                    // Hardly a rule reads the status, and it is the first thing left out of a log.
                    None if of.subresource == "status" => {}
                    None => self.history.forget(key),
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn store(&mut self, of: &ObjectRef, object: &Value, is_read: bool) -> io::Result<()> {
        if is_read {
            self.engines.iter().for_each(|engine| engine.store(object));
        }
        if of.resource == "customresourcedefinitions" {
            // One that cannot be read leaves its kind unknown, which replaying allows for.
            let _ = self.kinds.add_crd(object);
        }
        self.history.set(key_of(of, object), object)
    }

    fn delete(&mut self, of: &ObjectRef, object: &Value, is_read: bool) {
        if is_read {
            self.engines.iter().for_each(|engine| engine.delete(object));
        }
        self.history.forget(key_of(of, object));
    }

    fn scaled(&self, mut parent: Value, scale: &Value) -> Value {
        let text = |field: &str| parent[field].as_str().unwrap_or_default();
        let path =
            self.kinds.replicas_path(GroupVersion::of(text("apiVersion"), "").group, text("kind"));
        let replicas = json!(scale["spec"]["replicas"].as_u64().unwrap_or(0));
        let change = path.iter().rfold(replicas, |inner, key| json!({*key: inner}));
        json_patch::merge(&mut parent, &change);
        parent
    }
}

/// Only the object tells a generated name, or which of a collection it is.
fn key_of<'a>(of: &'a ObjectRef, object: &'a Value) -> Key<'a> {
    let own = |field: &str| object["metadata"][field].as_str();
    let is_namespace = of.api_group.is_empty() && of.resource == "namespaces";
    Key {
        group: &of.api_group,
        resource: &of.resource,
        namespace: if is_namespace { "" } else { own("namespace").unwrap_or(&of.namespace) },
        name: own("name").unwrap_or(&of.name),
        manager: None,
    }
}

fn has_finalizers(object: &Value) -> bool {
    ["/metadata/finalizers/0", "/spec/finalizers/0"].iter().any(|at| object.pointer(at).is_some())
}

fn is_terminating(object: &Value) -> bool {
    object["metadata"]["deletionTimestamp"].is_string()
}

fn is_gone(object: &Value) -> bool {
    let grace = object["metadata"]["deletionGracePeriodSeconds"].as_u64().unwrap_or(0);
    is_terminating(object) && grace == 0 && !has_finalizers(object)
}
