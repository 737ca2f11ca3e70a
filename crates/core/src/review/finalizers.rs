//! Recognises the update that lets a deletion finish.

use std::collections::HashSet;

use postern_json::Node;
use serde_json::Value;

/// The API server keeps these, so they differ without the client having changed anything.
const BOOKKEEPING: [&str; 3] = ["managedFields", "resourceVersion", "generation"];

/// Whether `old` is terminating, and `new` differs from it only by having fewer finalizers.
pub(super) fn is_only_change(old: Node<'_>, new: Node<'_>) -> bool {
    if old.at(&["metadata", "deletionTimestamp"]).is_none_or(Node::is_null) {
        return false;
    }
    let (before, after) = (finalizers(old), finalizers(new));
    after.len() < before.len() && after.is_subset(&before) && remainder(old) == remainder(new)
}

fn finalizers(object: Node<'_>) -> HashSet<&str> {
    object
        .at(&["metadata", "finalizers"])
        .into_iter()
        .flat_map(Node::items)
        .filter_map(Node::as_str)
        .collect()
}

fn remainder(object: Node<'_>) -> Value {
    let mut object = object.to_value();
    if let Some(Value::Object(metadata)) = object.get_mut("metadata") {
        metadata.retain(|key, _| key != "finalizers" && !BOOKKEEPING.contains(&key.as_str()));
    }
    object
}
