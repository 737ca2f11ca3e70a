//! The API server reads an object anew after each mutation, so the next one finds its defaults
//! filled in and its empty fields gone.

use json_patch::{Patch, PatchOperation};
use postern_apiserver::{ApiServer, rebase};
use serde_json::Value;

use crate::check::{Halt, Mutated, Request};

/// The object so far, as the API server would show it to the next mutation.
pub(super) struct Decoded<'a> {
    server: &'a ApiServer,
    original: Value,
    raw: Value,
    pub(super) object: Mutated<'a>,
}

impl<'a> Decoded<'a> {
    /// `None` where decoding changes nothing.
    pub(super) fn of(request: &Request<'a>) -> Result<Option<Self>, Halt> {
        let (Some(server), Some(mutated), Some(original)) =
            (request.server, request.mutated, request.review.object())
        else {
            return Ok(None);
        };
        if mutated.changes().is_some_and(|patch| patch.0.iter().all(only_sets_metadata)) {
            return Ok(None);
        }
        let (original, raw) = (original.to_value(), mutated.draft.to_value());
        let difference = json_patch::diff(&raw, &server.decode_changes(&original, &raw));
        if difference.0.is_empty() {
            return Ok(None);
        }
        let mut object = mutated.fork();
        object.apply(&difference).map_err(|error| Halt::Failed(error.to_string()))?;
        Ok(Some(Self { server, original, raw, object }))
    }

    /// A patch of the decoded object as one of the object so far. It brings no defaults along, unless
    /// the API server would now choose others.
    pub(super) fn translate(mut self, patch: &Patch) -> Result<Patch, Halt> {
        if patch.0.is_empty() {
            return Ok(Patch::default());
        }
        let before = self.object.draft.to_value();
        self.object.apply(patch).map_err(|error| Halt::Failed(error.to_string()))?;
        let after = self.object.draft.to_value();
        let lean = rebase(&self.raw, &before, &after);
        let decode = |object| self.server.decode_changes(&self.original, object);
        Ok(json_patch::diff(
            &self.raw,
            if decode(&lean) == decode(&after) { &lean } else { &after },
        ))
    }
}

/// Most mutations set a label or an annotation, which decoding leaves as it is.
fn only_sets_metadata(operation: &PatchOperation) -> bool {
    let value = match operation {
        PatchOperation::Add(add) => &add.value,
        PatchOperation::Replace(replace) => &replace.value,
        _ => return false,
    };
    let is_filled =
        |map: &serde_json::Map<_, _>| !map.is_empty() && map.values().all(Value::is_string);
    let path = operation.path().as_str();
    ["/metadata/labels", "/metadata/annotations"].iter().any(|it| path.starts_with(it))
        && (value.is_string() || value.as_object().is_some_and(is_filled))
}
