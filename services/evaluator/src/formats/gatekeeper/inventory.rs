//! Rego's `data.inventory`, which follows the cluster's objects change by change.

use std::sync::{Mutex, PoisonError, TryLockError};
use std::time::{Duration, Instant};

use postern_core::{ClusterKind, any_glob_matches};
use postern_json::Node;
use postern_rego::{Reads, Value};

use crate::check::Halt;
use crate::lookups::cluster::{Change, Cluster, Mark};

/// With less time than this, a check is on the I/O thread, which must neither wait nor build.
const BRIEF: Duration = Duration::from_millis(5);

pub(super) struct Inventory {
    /// The live kinds. Objects from files are all in it, whatever their kind.
    kinds: Vec<ClusterKind>,
    /// The globs of the namespaces that a Config keeps out of it.
    excluded: Vec<String>,
    built: Mutex<Option<(Mark, Value)>>,
}

impl Inventory {
    pub(super) fn new(kinds: Vec<ClusterKind>, excluded: Vec<String>) -> Self {
        Self { kinds, excluded, built: Mutex::default() }
    }

    /// Rego's `data`, no older than `cluster`.
    pub(super) fn data(
        &self,
        cluster: &Cluster<'_>,
        deadline: Option<Instant>,
    ) -> Result<Value, Halt> {
        let now = cluster.mark(&self.kinds)?;
        let is_brief = || deadline.is_some_and(|deadline| deadline < Instant::now() + BRIEF);
        let mut built = match self.built.try_lock() {
            Err(TryLockError::WouldBlock) if is_brief() => return Err(Halt::OutOfTime),
            Ok(built) => built,
            Err(_) => self.built.lock().unwrap_or_else(PoisonError::into_inner),
        };
        if let Some((mark, data)) = &mut *built {
            if mark.includes(now) {
                return Ok(data.clone());
            }
            if let Some(changes) = cluster.changes_since(*mark, &self.kinds) {
                changes.into_iter().for_each(|change| apply(data, change, &self.excluded));
                *mark = now;
                return Ok(data.clone());
            }
        }
        if is_brief() {
            return Err(Halt::OutOfTime);
        }
        let mut data = Value::object([("inventory", Value::object([]))]);
        for object in cluster.all(&self.kinds)? {
            insert(&mut data, object, &self.excluded);
        }
        *built = Some((now, data.clone()));
        Ok(data)
    }
}

fn apply(
    data: &mut Value,
    Change { kind, namespace, name, object }: Change<'_>,
    excluded: &[String],
) {
    let api_version = match kind.group.as_str() {
        "" => kind.version.clone(),
        group => format!("{group}/{}", kind.version),
    };
    data.remove(&path(namespace, [&api_version, &kind.kind, name]));
    // Gatekeeper's inventory is there even when it is empty.
    if data.get("inventory").is_none() {
        data.insert(&["inventory"], Value::object([]));
    }
    object.into_iter().for_each(|object| insert(data, object, excluded));
}

fn insert(data: &mut Value, object: Node<'_>, excluded: &[String]) {
    let text = |path| object.at(path).and_then(Node::as_str).unwrap_or_default();
    let own = [text(&["apiVersion"]), text(&["kind"]), text(&["metadata", "name"])];
    let namespace = text(&["metadata", "namespace"]);
    let home = if let ["v1", "Namespace", name] = own { name } else { namespace };
    if !any_glob_matches(excluded, home) {
        data.insert(&path(namespace, own), Value::from_node(object, &Reads::Everything));
    }
}

fn path<'a>(namespace: &'a str, own: [&'a str; 3]) -> Vec<&'a str> {
    match namespace {
        "" => [&["inventory", "cluster"][..], &own].concat(),
        namespace => [&["inventory", "namespace", namespace][..], &own].concat(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_inventory_outlasts_its_last_object() {
        let mut data = Value::from(&json!({"inventory": {"cluster": {"v1": {"Node": {"a": {}}}}}}));
        let kind = &ClusterKind { version: "v1".into(), kind: "Node".into(), ..Default::default() };
        apply(&mut data, Change { kind, namespace: "", name: "a", object: None }, &[]);
        assert_eq!(data, Value::from(&json!({"inventory": {}})));
    }
}
