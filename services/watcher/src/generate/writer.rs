//! Creates, repairs and deletes generated objects, and never touches one that is another's.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::Method;
use postern_json::Document;
use postern_runtime::metrics::registered;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use serde_json::{Map, Value, json};

use super::mark::{Mark, title};
use super::repair::{Additions, repaired};
use super::{Output, Wanted};
use crate::damper::Damper;
use crate::watches::{Api, ApiError, Key, Object, Watch};

/// A misspelt field is an error, not a silent omission.
const WRITE_OPTIONS: &str = "fieldManager=postern&fieldValidation=Strict";

static WRITES: LazyLock<Family<[(&str, String); 2], Counter>> = LazyLock::new(|| {
    registered("generated_writes", "Changes made to generated objects", Family::default())
});

/// Why an object is not yet as it should be.
#[derive(Debug)]
pub(crate) enum Fault {
    /// What was known of it is out of date.
    Behind,
    /// Something else keeps changing it, and the next repair waits this long.
    Contested(String, Duration),
    Failed(String),
}

/// What was last written for one origin. Losing it costs one write that changes nothing.
#[derive(Default)]
pub(crate) struct Memory(HashMap<Key, Written>);

struct Written {
    uid: Arc<str>,
    /// Hashes of what was asked for, and of the fields as the API server then filled them in.
    asked: u64,
    stored: u64,
    damper: Damper,
}

impl Memory {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn keep_only(&mut self, wanted: &[Wanted]) {
        self.0.retain(|key, _| wanted.iter().any(|it| it.key == *key));
    }
}

pub(crate) struct Writer<'a> {
    pub(crate) api: &'a Api,
    /// Of this module's objects of the kind that is written.
    pub(crate) watch: &'a Watch,
    pub(crate) memory: &'a mut Memory,
    /// The longest pause between two repairs.
    pub(crate) cap: Duration,
}

impl Writer<'_> {
    /// Makes the object be as it is wanted: by the cache, and if that proves wrong by a live read.
    pub(crate) async fn ensure(&mut self, wanted: &Wanted) -> Result<(), Fault> {
        let first = match self.watch.get(&wanted.key) {
            Some(cached) => self.repair(wanted, &cached, false).await,
            None => self.create(wanted).await,
        };
        if !matches!(first, Err(Fault::Behind)) {
            return first;
        }
        match self.api.look_up(&wanted.resource, &wanted.key).await {
            Ok(Some(live)) => self.repair(wanted, &live, true).await,
            Ok(None) => self.create(wanted).await,
            Err(error) => Err(refused("read", wanted, &error)),
        }
    }

    async fn create(&mut self, wanted: &Wanted) -> Result<(), Fault> {
        self.check_damper(wanted)?;
        let path =
            format!("{}?{WRITE_OPTIONS}", wanted.resource.collection_path(&wanted.key.namespace));
        match self.api.send(Method::POST, &path, &wanted.object).await {
            Ok(stored) => self.remember(wanted, stored, "create", None),
            Err(error) if error.code == 409 => Err(Fault::Behind),
            Err(error) => Err(refused("create", wanted, &error)),
        }
    }

    async fn repair(
        &mut self,
        wanted: &Wanted,
        live: &Object,
        is_fresh: bool,
    ) -> Result<(), Fault> {
        let written = self.memory.0.get(&wanted.key).filter(|written| written.uid == live.uid);
        let former = match Mark::on(&wanted.resource, live) {
            Some(mark)
                if mark.module == wanted.mark.module && mark.origin() == wanted.mark.origin() =>
            {
                mark
            }
            // Its mark was wiped, but it is the very object that was written.
            None if written.is_some() => wanted.mark.clone(),
            _ if !is_fresh => return Err(Fault::Behind),
            other => return Err(taken(wanted, other.as_ref())),
        };
        if live.terminating {
            return Ok(());
        }
        let current = parse(wanted, live.json.clone())?;
        let mut goal = repaired(&current, &former, wanted, Additions::Remove);
        let is_as_stored = written.is_some_and(|it| {
            it.asked == hash(&wanted.object) && it.stored == hash_fields(&current, wanted)
        });
        if goal == current || is_as_stored && goal.get("metadata") == current.get("metadata") {
            return self.remember(wanted, live.json.clone(), "update", Some(live));
        }
        self.check_damper(wanted)?;
        let mut answer = self.patch(wanted, live, &current, goal).await;
        if is_fresh && answer.as_ref().is_err_and(|error| error.code == 422) {
            goal = repaired(&current, &former, wanted, Additions::Keep);
            answer = self.patch(wanted, live, &current, goal).await;
        }
        match answer {
            Ok(stored) => self.remember(wanted, stored, "update", Some(live)),
            // A patch for an older state may not even apply.
            Err(error) if matches!(error.code, 404 | 409) || error.code == 422 && !is_fresh => {
                Err(Fault::Behind)
            }
            Err(error) => Err(refused("update", wanted, &error)),
        }
    }

    async fn patch(
        &self,
        wanted: &Wanted,
        live: &Object,
        current: &Map<String, Value>,
        goal: Map<String, Value>,
    ) -> Result<Bytes, ApiError> {
        let changes = json_patch::diff(&current.clone().into(), &goal.into());
        let guard =
            json!({"op": "replace", "path": "/metadata/resourceVersion", "value": live.version});
        let patch = changes.0.iter().map(|change| json!(change)).chain([guard]).collect();
        self.api
            .send(
                Method::PATCH,
                &format!("{}?{WRITE_OPTIONS}", wanted.resource.path(&wanted.key)),
                &patch,
            )
            .await
    }

    /// Only repairs wait. What the rule asks for anew is written at once.
    fn check_damper(&self, wanted: &Wanted) -> Result<(), Fault> {
        let written = self.memory.0.get(&wanted.key).filter(|it| it.asked == hash(&wanted.object));
        let Some(pause) = written.and_then(|it| it.damper.pause(Instant::now())) else {
            return Ok(());
        };
        Err(Fault::Contested(
            format!(
                "something else keeps changing {}, so its repairs are slowed down",
                wanted.mark.object
            ),
            pause,
        ))
    }

    /// Notes how the object is now. It was changed unless it still has the version of `before`.
    fn remember(
        &mut self,
        wanted: &Wanted,
        stored: Bytes,
        verb: &str,
        before: Option<&Object>,
    ) -> Result<(), Fault> {
        let stored = parse(wanted, stored)?;
        let metadata =
            |field| stored.get("metadata").and_then(|it| it[field].as_str()).unwrap_or_default();
        let asked = hash(&wanted.object);
        let earlier = self.memory.0.get(&wanted.key).filter(|it| it.asked == asked);
        let mut damper = earlier.map(|it| it.damper).unwrap_or_default();
        if before.is_none_or(|before| *before.version != *metadata("resourceVersion")) {
            damper.wrote(Instant::now(), self.cap);
            count(verb, &wanted.mark.rule, &wanted.mark.object);
        }
        let written = Written {
            uid: metadata("uid").into(),
            asked,
            stored: hash_fields(&stored, wanted),
            damper,
        };
        self.memory.0.insert(wanted.key.clone(), written);
        Ok(())
    }
}

impl Output {
    /// Deletes it, unless it has changed since it was seen to be this module's.
    pub(crate) async fn delete(&self, api: &Api) -> Result<(), Fault> {
        let Self { resource, object } = self;
        let preconditions = json!({"uid": object.uid, "resourceVersion": object.version});
        let options = json!({"preconditions": preconditions, "propagationPolicy": "Background"});
        match api.send(Method::DELETE, &resource.path(&object.key), &options).await {
            Ok(_) => {
                let rule = Mark::on(resource, object).unwrap_or_default().rule;
                count("delete", &rule, &title(resource, &object.key));
                Ok(())
            }
            Err(error) if error.code == 404 => Ok(()),
            Err(error) if error.code == 409 => Err(Fault::Behind),
            Err(error) => Err(Fault::Failed(format!("cannot delete it: {error}"))),
        }
    }
}

fn count(verb: &str, rule: &str, object: &str) {
    tracing::info!(binding = rule, verb, object, "changed a generated object");
    WRITES.get_or_create(&[("binding", rule.to_owned()), ("verb", verb.to_owned())]).inc();
}

fn parse(wanted: &Wanted, json: Bytes) -> Result<Map<String, Value>, Fault> {
    match Document::parse(json).map(|document| document.root().to_value()) {
        Ok(Value::Object(object)) => Ok(object),
        _ => Err(Fault::Failed(format!("{} cannot be read; delete it", wanted.mark.object))),
    }
}

fn refused(verb: &str, wanted: &Wanted, error: &ApiError) -> Fault {
    Fault::Failed(format!(
        "cannot {verb} {}: {}",
        wanted.mark.object,
        error.about(&wanted.resource)
    ))
}

fn taken(wanted: &Wanted, owner: Option<&Mark>) -> Fault {
    let whose = owner.map_or("was not generated by this rule".to_owned(), |mark| {
        let Key { name, .. } = mark.origin().key;
        format!("was generated by {} for {name}", mark.rule)
    });
    Fault::Failed(format!(
        "{} exists and {whose}, so it is left alone; delete it, or generate another name",
        wanted.mark.object
    ))
}

fn hash_fields(object: &Map<String, Value>, wanted: &Wanted) -> u64 {
    hash(&wanted.mark.fields.iter().map(|field| object.get(field)).collect::<Vec<_>>())
}

fn hash(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
