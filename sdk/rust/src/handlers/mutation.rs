//! An admission request whose object may be changed.

use std::ops::Deref;

use json_patch::Patch;
use postern_core::{Outcome, Paths, Verdict};
use postern_schema::Shape;
use serde_json::{Value, json};

use super::{Admission, Decoded, Version};
use crate::patch::{Snapshot, TypedChange};
use crate::{Object, Request, Result};

/// A [`Request`] whose object may be changed. Only what the callback changes reaches the real
/// object, so fields that `K` does not know are kept, and `K`'s defaults are not added.
pub struct Mutation<K> {
    request: Request<K>,
    /// The real object, but for the changes since `baseline`.
    real: Version,
    /// What has made `real` of the object that this binding received.
    patches: Vec<Patch>,
    /// The typed object in JSON, from before it was lent out to be changed.
    baseline: Option<Snapshot>,
    /// An error of a method that returns none.
    fault: Result,
    warnings: Vec<String>,
}

impl<K: Object> Mutation<K> {
    pub(crate) fn new(admission: Admission, decoded: &Decoded) -> Result<Self> {
        let (real, request) = (admission.object.clone(), Request::new(admission, decoded)?);
        let (patches, baseline, warnings) = Default::default();
        Ok(Self { request, real, patches, baseline, fault: Ok(()), warnings })
    }

    /// The object, to change in place.
    pub fn object_mut(&mut self) -> &mut K {
        if self.baseline.is_none() {
            match self.snapshot() {
                Ok(snapshot) => self.baseline = Some(snapshot),
                Err(error) => self.fault = Err(error),
            }
        }
        &mut self.request.object
    }

    /// Writes `patch` over the object. List items pair by Kubernetes' merge keys, and null removes a
    /// field. The patch may hold fields that `K` does not know. On an error nothing changes.
    pub fn merge(&mut self, patch: Value) -> Result {
        self.carry_over()?;
        let merged = self.merged(&patch)?;
        if !merged.1.0.is_empty() {
            *self.request.object = merged.0.decode()?;
            self.keep(merged);
        }
        Ok(())
    }

    /// Adds a label, or changes its value.
    pub fn set_label(&mut self, key: impl Into<String>, value: impl Into<String>) {
        let (key, value) = (key.into(), value.into());
        self.mirror("labels", &key, Some(&value));
        self.request.object.meta_mut().labels.get_or_insert_default().insert(key, value);
    }

    /// Removes a label, and gives the value that it had.
    pub fn remove_label(&mut self, key: &str) -> Option<String> {
        let value = self.request.object.meta_mut().labels.as_mut()?.remove(key)?;
        self.mirror("labels", key, None);
        Some(value)
    }

    /// Adds an annotation, or changes its value.
    pub fn set_annotation(&mut self, key: impl Into<String>, value: impl Into<String>) {
        let (key, value) = (key.into(), value.into());
        self.mirror("annotations", &key, Some(&value));
        self.request.object.meta_mut().annotations.get_or_insert_default().insert(key, value);
    }

    /// Removes an annotation, and gives the value that it had.
    pub fn remove_annotation(&mut self, key: &str) -> Option<String> {
        let value = self.request.object.meta_mut().annotations.as_mut()?.remove(key)?;
        self.mirror("annotations", key, None);
        Some(value)
    }

    /// Shows a warning to the client that made the request.
    pub fn warn(&mut self, warning: impl Into<String>) {
        self.warnings.push(warning.into());
    }

    /// The outcome, and the object for the next binding if it has changed.
    pub(crate) fn finish(mut self, decoded: &Decoded) -> Result<(Outcome, Option<Version>)> {
        self.carry_over()?;
        self.fault?;
        let patch = if self.patches.len() > 1 {
            // One may undo another.
            let mut paths = Paths::default();
            self.patches.iter().for_each(|patch| paths.add_patch(patch));
            let received = self.request.admission.object.draft()?.excerpt(&paths);
            json_patch::diff(&received, &self.real.draft()?.excerpt(&paths))
        } else {
            self.patches.pop().unwrap_or_default()
        };
        let changed = (!patch.0.is_empty()).then_some(self.real);
        decoded.put(self.request.object, changed.is_some());
        Ok((Outcome { warnings: self.warnings, ..Verdict::patched(patch).into() }, changed))
    }

    /// Makes a change of metadata in the real object too, which spares comparing the typed one.
    fn mirror(&mut self, map: &str, key: &str, value: Option<&str>) {
        if self.baseline.is_none() {
            match self.merged(&json!({"metadata": {map: {key: value}}})) {
                Ok(merged) => self.keep(merged),
                Err(error) => self.fault = Err(error),
            }
        }
    }

    /// Makes in the real object what has been changed in the typed one.
    fn carry_over(&mut self) -> Result {
        let Some(before) = self.baseline.take() else { return Ok(()) };
        let carried = self.carry_over_since(before);
        if let Err(error) = &carried {
            // The callback may go on, and its change must not be lost in silence.
            self.fault = Err(error.to_string().into());
        }
        carried
    }

    fn carry_over_since(&mut self, before: Snapshot) -> Result {
        if let Some(change) = TypedChange::between(before, self.snapshot()?)? {
            let carry = |real: &mut Value| {
                change.carry_over(real, self.shape());
                Ok(())
            };
            self.keep(self.edited(&change.paths, carry)?);
        }
        Ok(())
    }

    fn merged(&self, patch: &Value) -> Result<(Version, Patch)> {
        let mut paths = Paths::default();
        paths.add_leaves_of(patch);
        self.edited(&paths, |real| Ok(postern_schema::merge(real, patch, self.shape())?))
    }

    /// The real object after an `edit` that stays within `paths`, and the patch that leads there.
    fn edited(
        &self,
        paths: &Paths,
        edit: impl FnOnce(&mut Value) -> Result,
    ) -> Result<(Version, Patch)> {
        let mut draft = self.real.draft()?;
        let before = draft.excerpt(paths);
        let mut after = before.clone();
        edit(&mut after)?;
        let patch = json_patch::diff(&before, &after);
        draft.apply(&patch)?;
        Ok((self.real.after(draft), patch))
    }

    fn keep(&mut self, (real, patch): (Version, Patch)) {
        self.real = real;
        self.patches.push(patch);
    }

    fn snapshot(&mut self) -> Result<Snapshot> {
        Snapshot::of(&mut *self.request.object, self.request.admission.review.bytes().len())
    }

    fn shape(&self) -> Shape<'_> {
        let Admission { review, context, .. } = &self.request.admission;
        let kind = review.subject().kind;
        context.environment.kinds.shape(kind.group, kind.version, kind.name)
    }
}

impl<K> Deref for Mutation<K> {
    type Target = Request<K>;

    fn deref(&self) -> &Request<K> {
        &self.request
    }
}
