//! Stands for the watcher and the cluster, and keeps a record of an operator's writes.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use bytes::Bytes;
use jiff::Timestamp;
use postern_core::{Catalog, Child, ClusterKind, Condition, Enqueue, next_status};
use postern_proto::v1;
use postern_watcher_client::operator::OperatorWrites;
use serde_json::{Value, json};
use tonic::Status;

use super::review::kind_of;

/// What one delivery wrote, or asked for.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Writes {
    /// The children, each with its namespace and its owner.
    pub applied: Vec<Value>,
    /// The children that are no longer wanted.
    pub deleted: Vec<Value>,
    /// The objects that have a child's name, and are not this owner's.
    pub conflicts: Vec<Value>,
    /// The whole status, if it changed.
    pub status: Option<Value>,
    /// The Kubernetes Events, each with `type`, `reason` and `message`.
    pub events: Vec<Value>,
    /// The objects that mappers named.
    pub enqueued: Vec<Enqueue>,
}

impl Writes {
    /// The condition of this type, if the status changed and has one.
    pub fn condition(&self, r#type: &str) -> Option<&Value> {
        self.status.as_ref()?["conditions"].as_array()?.iter().find(|it| it["type"] == r#type)
    }
}

pub(super) struct Cluster {
    /// By binding.
    owns: BTreeMap<String, Vec<ClusterKind>>,
    state: Mutex<State>,
}

/// A group, a kind, a namespace and a name.
type Key = [String; 4];

#[derive(Default)]
pub(super) struct State {
    /// Each with the binding that applied it. One that the test gave counts as any binding's.
    objects: BTreeMap<Key, (Value, Option<String>)>,
    /// The object that is being delivered.
    pub(super) subject: Value,
    pub(super) writes: Writes,
}

impl Cluster {
    pub(super) fn new(catalog: &Catalog) -> Self {
        let reconcilers = catalog.entries().iter().filter(|it| !it.binding.owns.is_empty());
        let owns = reconcilers.map(|it| (it.id.to_string(), it.binding.owns.clone())).collect();
        Self { owns, state: Mutex::default() }
    }

    pub(super) fn add(&self, object: Value) {
        self.lock().objects.insert(key_of(&object), (object, None));
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl OperatorWrites for Cluster {
    async fn apply_children(
        &self,
        request: v1::ApplyChildrenRequest,
    ) -> Result<Vec<Bytes>, Status> {
        let subject = request.subject.unwrap_or_default();
        let children = request.children.iter().map(|json| Child::read(json, &subject.namespace));
        let children = children.collect::<Result<Vec<_>, _>>();
        let children = children.map_err(|it| Status::invalid_argument(format!("a child: {it}")))?;
        let State { objects, writes, subject: delivered } = &mut *self.lock();
        if !delivered["metadata"]["deletionTimestamp"].is_null() {
            return Ok(request.children);
        }
        let is_ours = |object: &Value| controller(object)["uid"] == subject.uid;
        let (mut wanted, mut applied, mut refusals) = (Vec::new(), Vec::new(), Vec::new());
        for Child { mut object, kind, name, .. } in children {
            let key = key_of(&object);
            let present = objects.get(&key).map(|(present, _)| present);
            wanted.push(key.clone());
            if let Some(present) = present.filter(|it| !is_ours(it)) {
                let owner = controller(present)["name"].as_str().unwrap_or("nobody");
                refusals.push(format!("the {kind} {name} belongs to {owner}, and is left alone"));
                writes.conflicts.push(present.clone());
                continue;
            }
            object["metadata"]["ownerReferences"] = json!([{"apiVersion": subject.api_version,
                "kind": subject.kind, "name": subject.name, "uid": subject.uid, "controller": true}]);
            writes.applied.push(object.clone());
            if let Some(status) = present.and_then(|it| it.get("status")) {
                object["status"] = status.clone();
            }
            applied.push(object.to_string().into());
            objects.insert(key, (object, Some(subject.binding.clone())));
        }
        let owns = self.owns.get(&subject.binding).map(Vec::as_slice).unwrap_or_default();
        let unwanted = objects.extract_if(.., |key, (object, binding)| {
            owns.iter().any(|it| it.group == key[0] && it.kind == key[1])
                && binding.as_ref().is_none_or(|it| *it == subject.binding)
                && is_ours(object)
                && !wanted.contains(key)
        });
        writes.deleted.extend(unwanted.map(|(_, (object, _))| object));
        if refusals.is_empty() {
            Ok(applied)
        } else {
            Err(Status::failed_precondition(refusals.join("; ")))
        }
    }

    async fn update_status(&self, request: v1::UpdateStatusRequest) -> Result<(), Status> {
        let condition = |v1::Condition { r#type, status, reason, message }| Condition {
            r#type,
            status,
            reason,
            message,
        };
        let conditions: Vec<_> = request.conditions.into_iter().map(condition).collect();
        let generation = request.subject.unwrap_or_default().generation;
        let State { subject, writes, .. } = &mut *self.lock();
        let current = writes.status.as_ref().or(subject.get("status").filter(|it| !it.is_null()));
        let current = current.cloned().unwrap_or_else(|| json!({}));
        let next =
            next_status(&current, &request.status, &conditions, generation, Timestamp::now());
        let next = next.map_err(Status::invalid_argument)?;
        if next != current {
            writes.status = Some(next);
        }
        Ok(())
    }

    async fn record_event(&self, request: v1::RecordEventRequest) -> Result<(), Status> {
        let r#type = if request.warning { "Warning" } else { "Normal" };
        let event = json!({"type": r#type, "reason": request.reason, "message": request.message});
        self.lock().writes.events.push(event);
        Ok(())
    }
}

fn key_of(object: &Value) -> Key {
    let (kind, text) = (kind_of(object), |field| object["metadata"][field].as_str());
    [Some(kind.group), Some(kind.name), text("namespace"), text("name")]
        .map(|part| part.unwrap_or_default().to_owned())
}

fn controller(object: &Value) -> &Value {
    let mut owners = object["metadata"]["ownerReferences"].as_array().into_iter().flatten();
    owners.find(|owner| owner["controller"] == true).unwrap_or(&Value::Null)
}
