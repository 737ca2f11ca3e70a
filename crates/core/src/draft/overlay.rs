//! The changed parts of an object, laid over the rest.

use postern_json::Node;
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::Value;

use super::Paths;

/// Serializes as the present value, so that what no patch touched is never built as a tree.
pub(super) struct Overlay<'a> {
    pub(super) original: Option<Node<'a>>,
    pub(super) working: &'a Value,
    pub(super) copied: &'a Paths,
}

impl Serialize for Overlay<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let original = self.original.and_then(Node::as_object);
        let (Some(original), Value::Object(changed)) = (original, self.working) else {
            return self.working.serialize(serializer);
        };
        let mut members = serializer.serialize_map(None)?;
        for (key, node) in original.iter() {
            let Some(copied) = self.copied.member(key) else {
                members.serialize_entry(key, &node)?;
                continue;
            };
            if let Some(working) = changed.get(key) {
                members.serialize_entry(key, &Overlay { original: Some(node), working, copied })?;
            }
        }
        for (key, added) in changed.iter().filter(|(key, _)| original.get(key).is_none()) {
            members.serialize_entry(key, added)?;
        }
        members.end()
    }
}
