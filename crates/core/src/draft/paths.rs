use std::collections::BTreeMap;

use json_patch::jsonptr::Pointer;
use json_patch::{Patch, PatchOperation};
use postern_json::Node;
use serde_json::Value;

/// A path that goes deeper stands for its ancestor at this depth, which bounds recursion over paths.
const DEEPEST: usize = 16;

/// Parts of an object. A path that leads into a list stands for the whole list.
#[derive(Clone, Debug)]
pub enum Paths {
    /// All of the value.
    Whole,
    /// Parts of these members.
    Members(BTreeMap<String, Paths>),
}

impl Default for Paths {
    /// Nothing.
    fn default() -> Self {
        Self::Members(BTreeMap::new())
    }
}

impl Paths {
    /// All that a patch reads or writes.
    pub fn touched_by(patch: &Patch) -> Self {
        let mut paths = Self::default();
        paths.add_patch(patch);
        paths
    }

    /// Adds all that a patch reads or writes.
    pub fn add_patch(&mut self, patch: &Patch) {
        for operation in &patch.0 {
            self.add_pointer(operation.path());
            match operation {
                PatchOperation::Move(operation) => self.add_pointer(&operation.from),
                PatchOperation::Copy(operation) => self.add_pointer(&operation.from),
                _ => {}
            }
        }
    }

    /// Adds the value under a chain of keys.
    pub fn add(&mut self, keys: impl IntoIterator<Item = impl Into<String>>) {
        if let Some(paths) = self.under(keys.into_iter().take(DEEPEST)) {
            *paths = Self::Whole;
        }
    }

    /// The parts under a chain of keys, to add to; `None` if an ancestor is already whole.
    pub fn under(
        &mut self,
        keys: impl IntoIterator<Item = impl Into<String>>,
    ) -> Option<&mut Self> {
        keys.into_iter().try_fold(self, |paths, key| match paths {
            Self::Members(members) => Some(members.entry(key.into()).or_default()),
            Self::Whole => None,
        })
    }

    /// Adds all that merging `partial` into an object could change.
    pub fn add_leaves_of(&mut self, partial: &Value) {
        match (&mut *self, partial) {
            (Self::Members(members), Value::Object(partial))
                if !partial.keys().any(|key| postern_schema::may_exclude_others(key)) =>
            {
                partial.iter().for_each(|(key, value)| {
                    members.entry(key.clone()).or_default().add_leaves_of(value)
                });
            }
            _ => *self = Self::Whole,
        }
    }

    fn add_pointer(&mut self, pointer: &Pointer) {
        self.add(pointer.tokens().map(|token| token.decoded().into_owned()));
    }

    pub(super) fn member(&self, key: &str) -> Option<&Self> {
        match self {
            Self::Whole => Some(self),
            Self::Members(members) => members.get(key),
        }
    }

    pub(super) fn of_node(&self, node: Node<'_>) -> Value {
        match (self, node.as_object()) {
            (Self::Members(members), Some(object)) => members
                .iter()
                .filter_map(|(key, paths)| Some((key, paths.of_node(object.get(key)?))))
                .collect(),
            _ => node.to_value(),
        }
    }

    pub(super) fn of_value(&self, value: &Value) -> Value {
        match (self, value) {
            (Self::Members(members), Value::Object(object)) => members
                .iter()
                .filter_map(|(key, paths)| Some((key, paths.of_value(object.get(key)?))))
                .collect(),
            _ => value.clone(),
        }
    }
}
