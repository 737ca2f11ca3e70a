//! An object in the course of mutation.

mod overlay;
mod paths;
#[cfg(test)]
mod tests;

use bytes::Bytes;
use json_patch::{Patch, PatchOperation};
use overlay::Overlay;
pub use paths::Paths;
use postern_json::Node;
use serde_json::{Map, Value};

/// An object with patches applied. Only the parts that they touch are ever copied, so the cost
/// follows the size of the change and not of the object.
#[derive(Clone)]
pub struct Draft<'a> {
    original: Node<'a>,
    /// The present state of the parts in `copied`.
    working: Value,
    copied: Paths,
}

/// What a [`Draft`] holds beside its original, to keep where that cannot be borrowed.
#[derive(Clone)]
pub struct Changes {
    working: Value,
    copied: Paths,
}

/// Why a patch was not applied.
#[derive(Debug, thiserror::Error)]
pub enum PatchError {
    /// One of its operations does not fit the object.
    #[error("its patch does not apply: {0}")]
    DoesNotApply(#[from] json_patch::PatchError),
    /// It would leave something other than an object.
    #[error("its patch replaces the whole object with something that is not one")]
    NotAnObject,
}

impl<'a> Draft<'a> {
    /// Starts from an object as it came.
    pub fn new(original: Node<'a>) -> Self {
        Self { original, working: Value::Object(Map::new()), copied: Paths::default() }
    }

    /// Goes on from the `changes` that a draft of the same object has made.
    pub fn resume(original: Node<'a>, Changes { working, copied }: Changes) -> Self {
        Self { original, working, copied }
    }

    /// What [`Self::resume`] goes on from.
    pub fn into_changes(self) -> Changes {
        Changes { working: self.working, copied: self.copied }
    }

    /// Applies all of a patch, or none of it.
    pub fn apply(&mut self, patch: &Patch) -> Result<(), PatchError> {
        copy(self.original, &Paths::touched_by(patch), &mut self.working, &mut self.copied);
        // json-patch undoes a failed patch by itself, except that a failed `move` loses its value.
        let needs_backup = |step: &PatchOperation| {
            matches!(step, PatchOperation::Move(_)) || step.path().is_root()
        };
        let backup = patch.0.iter().any(needs_backup).then(|| self.working.clone());
        let result = match json_patch::patch(&mut self.working, patch) {
            Ok(()) if self.working.is_object() => return Ok(()),
            Ok(()) => Err(PatchError::NotAnObject),
            Err(error) => Err(error.into()),
        };
        if let Some(backup) = backup {
            self.working = backup;
        }
        result
    }

    /// The present state of the `wanted` parts. The difference between this and a changed copy of it
    /// is a patch for the whole object, as long as the changes stay within those parts.
    pub fn excerpt(&self, wanted: &Paths) -> Value {
        read(Some(self.original), &self.working, &self.copied, wanted)
    }

    /// The difference between the object as it came and as it is now.
    pub fn patch(&self) -> Patch {
        json_patch::diff(&self.copied.of_node(self.original), &self.working)
    }

    /// The whole object as it is now, its members in their original order.
    pub fn to_value(&self) -> Value {
        self.excerpt(&Paths::Whole)
    }

    /// The same, as text.
    pub fn to_json(&self) -> Bytes {
        let Self { original, working, copied } = self;
        // Its keys are all strings, so writing it to memory cannot fail.
        let json = serde_json::to_vec(&Overlay { original: Some(*original), working, copied });
        json.unwrap_or_default().into()
    }
}

/// Takes the `wanted` parts from `working` where they were copied, and otherwise from `original`.
fn read(original: Option<Node<'_>>, working: &Value, copied: &Paths, wanted: &Paths) -> Value {
    match (copied, wanted) {
        (_, Paths::Whole) => {
            serde_json::to_value(Overlay { original, working, copied }).unwrap_or_default()
        }
        (Paths::Whole, _) => wanted.of_value(working),
        (Paths::Members(copied), Paths::Members(wanted)) => {
            let member = |key: &str, wanted: &Paths| {
                let original = original.and_then(|original| original.get(key));
                Some(match copied.get(key) {
                    Some(copied) => read(original, working.get(key)?, copied, wanted),
                    None => wanted.of_node(original?),
                })
            };
            wanted.iter().filter_map(|(key, wanted)| Some((key, member(key, wanted)?))).collect()
        }
    }
}

/// Brings into `working` what `wanted` has beyond `copied`. No patch has touched that yet.
fn copy(original: Node<'_>, wanted: &Paths, working: &mut Value, copied: &mut Paths) {
    let (Paths::Members(copied_members), Some(original), Value::Object(working)) =
        (&mut *copied, original.as_object(), working)
    else {
        return;
    };
    let mut copy_member = |key: &str, original: Option<Node<'_>>, wanted: &Paths| {
        if let Some(copied) = copied_members.get_mut(key) {
            match original.zip(working.get_mut(key)) {
                Some((original, working)) if original.as_object().is_some() => {
                    copy(original, wanted, working, copied)
                }
                _ => *copied = Paths::Whole,
            }
        } else {
            working.extend(original.map(|original| (key.to_owned(), wanted.of_node(original))));
            let is_object = original.and_then(Node::as_object).is_some();
            copied_members
                .insert(key.to_owned(), if is_object { wanted.clone() } else { Paths::Whole });
        }
    };
    match wanted {
        Paths::Members(members) => {
            members.iter().for_each(|(key, wanted)| copy_member(key, original.get(key), wanted))
        }
        Paths::Whole => {
            original
                .iter()
                .for_each(|(key, original)| copy_member(key, Some(original), &Paths::Whole));
            *copied = Paths::Whole;
        }
    }
}
