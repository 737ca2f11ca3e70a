//! Finds where a typed object has changed, so that only those parts are copied and compared.

use std::collections::BTreeMap;

use postern_core::Paths;
use postern_json::{Document, Node};
use postern_schema::Shape;
use serde_json::{Map, Value, json};

use crate::{Object, Result};

/// Below this depth a value counts as changed as a whole.
const DEEPEST: usize = 4;

/// A typed object in JSON.
pub(crate) struct Snapshot {
    object: Vec<u8>,
    /// Apart, since they are half of a usual object, and hardly ever change.
    managed_fields: Vec<u8>,
}

impl Snapshot {
    /// `size` is a guess at the object's. It is left as it was.
    pub(crate) fn of(object: &mut impl Object, size: usize) -> Result<Self> {
        let mut snapshot =
            Self { object: Vec::with_capacity(size), managed_fields: Vec::with_capacity(size) };
        serde_json::to_writer(&mut snapshot.managed_fields, &object.meta().managed_fields)?;
        let managed_fields = object.meta_mut().managed_fields.take();
        let written = serde_json::to_writer(&mut snapshot.object, object);
        object.meta_mut().managed_fields = managed_fields;
        written?;
        Ok(snapshot)
    }
}

/// The parts in which two states of a typed object differ.
pub(crate) struct TypedChange {
    pub(crate) paths: Paths,
    before: Value,
    after: Value,
}

impl TypedChange {
    /// Compares two states of one object. What is equal in them is never copied.
    pub(crate) fn between(before: Snapshot, after: Snapshot) -> Result<Option<Self>> {
        let mut change = None;
        if before.object != after.object {
            let (before, after) = (parse(before.object)?, parse(after.object)?);
            change = Self::of(Some(before.root()), Some(after.root()), 0);
        }
        if before.managed_fields != after.managed_fields {
            let Self { paths, before: old, after: new } = change.get_or_insert_with(|| Self {
                paths: Paths::default(),
                before: json!({}),
                after: json!({}),
            });
            for (state, fields) in [(old, before.managed_fields), (new, after.managed_fields)] {
                let part = json!({"metadata": {"managedFields": parse(fields)?.root()}});
                paths.add_leaves_of(&part);
                json_patch::merge(state, &part);
            }
        }
        Ok(change)
    }

    /// Makes the change in the same parts of the real object.
    pub(crate) fn carry_over(&self, real: &mut Value, shape: Shape<'_>) {
        super::carry_over(real, &self.before, &self.after, shape);
    }

    fn of(before: Option<Node<'_>>, after: Option<Node<'_>>, depth: usize) -> Option<Self> {
        let objects = before.and_then(Node::as_object).zip(after.and_then(Node::as_object));
        let Some((before, after)) = objects.filter(|_| depth < DEEPEST) else {
            let [before, after] = [before, after].map(|it| it.filter(|it| !it.is_null()));
            let value = |node: Option<Node<'_>>| node.map(Node::to_value).unwrap_or_default();
            let whole = || Self { paths: Paths::Whole, before: value(before), after: value(after) };
            return (before != after).then(whole);
        };
        let kept = before.iter().map(|(name, was)| (name, Some(was), after.get(name)));
        let added = after.iter().filter(|(name, _)| before.get(name).is_none());
        let (mut paths, mut old, mut new) = (BTreeMap::new(), Map::new(), Map::new());
        for (name, was, is) in kept.chain(added.map(|(name, is)| (name, None, Some(is)))) {
            if let Some(inner) = Self::of(was, is, depth + 1) {
                old.insert(name.into(), inner.before);
                new.insert(name.into(), inner.after);
                paths.insert(name.into(), inner.paths);
            }
        }
        let is_changed = !paths.is_empty();
        is_changed.then(|| Self {
            paths: Paths::Members(paths),
            before: old.into(),
            after: new.into(),
        })
    }
}

/// The object has passed the review's own limit on nesting.
fn parse(json: Vec<u8>) -> Result<Document> {
    Ok(Document::parse_with_depth(json.into(), usize::MAX)?)
}
