//! Objects that are only a record of what once ran. Nobody can mend them, and none runs again.

use postern_core::controller_of;
use postern_json::Node;

use crate::watches::Resource;

/// Whether it is a finished Pod or Job, or a revision that its controller keeps for a rollback.
pub fn is_history(resource: &Resource, object: Node<'_>) -> bool {
    let is_controlled = || controller_of(object).is_some();
    match (resource.group.as_str(), resource.kind.as_str()) {
        ("", "Pod") => {
            let phase = object.at(&["status", "phase"]).and_then(Node::as_str);
            matches!(phase, Some("Succeeded" | "Failed"))
        }
        ("batch", "Job") => {
            let conditions = object.at(&["status", "conditions"]);
            conditions.into_iter().flat_map(Node::items).any(|condition| {
                let text = |key| condition.get(key).and_then(Node::as_str);
                matches!(text("type"), Some("Complete" | "Failed"))
                    && text("status") == Some("True")
            })
        }
        ("apps", "ReplicaSet") | ("", "ReplicationController") => {
            object.at(&["spec", "replicas"]).and_then(Node::as_i64) == Some(0) && is_controlled()
        }
        ("apps", "ControllerRevision") => is_controlled(),
        _ => false,
    }
}
