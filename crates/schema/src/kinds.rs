//! The kinds at hand: the built-in ones, and those of the definitions that were added.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::Value;

use crate::crd::{self, CustomKind};
use crate::{CustomWorkload, Error, Kind, Shape, guess_plural, pod_template_path, table};

/// The built-in kinds, and any custom ones. Cheap to make and to clone.
#[derive(Clone, Debug, Default)]
pub struct Kinds {
    custom: Arc<Vec<Arc<CustomKind>>>,
    workloads: Arc<Vec<CustomWorkload>>,
}

impl Kinds {
    /// The kinds that Kubernetes itself serves, in all their versions.
    pub fn builtin() -> Self {
        Self::default()
    }

    /// Adds the served versions of a CustomResourceDefinition, in place of any earlier definition
    /// of that kind. On an error nothing changes.
    pub fn add_crd(&mut self, definition: &Value) -> Result<(), Error> {
        let crd::Definition { group, kind, versions } = crd::read(definition)?;
        let custom = Arc::make_mut(&mut self.custom);
        custom.retain(|old| old.kind.group != group || old.kind.kind != kind);
        custom.extend(versions.into_iter().map(Arc::new));
        Ok(())
    }

    /// Counts a custom kind among the workloads.
    pub fn add_workload(&mut self, workload: CustomWorkload) {
        Arc::make_mut(&mut self.workloads).push(workload);
    }

    /// The custom kinds that count among the workloads.
    pub fn custom_workloads(&self) -> &[CustomWorkload] {
        &self.workloads
    }

    /// Like [`pod_template_path`], for custom workloads too.
    pub fn pod_template_path(&self, group: &str, kind: &str) -> Option<Cow<'_, [&str]>> {
        if let Some(path) = pod_template_path(group, kind) {
            return Some(path.into());
        }
        let custom = self.workloads.iter().find(|it| it.kind == kind && it.group == group)?;
        Some(custom.template_path.iter().map(String::as_str).collect())
    }

    /// Every version of every kind: the core group, the other built-in groups with their preferred
    /// version first, then custom kinds.
    pub fn all(&self) -> impl Iterator<Item = &Kind> {
        table::KINDS.iter().chain(self.custom.iter().map(|custom| &custom.kind))
    }

    /// The kinds of this name, in all groups and versions, in the order of [`Kinds::all`].
    pub fn named<'a>(&'a self, kind: &str) -> impl Iterator<Item = &'a Kind> {
        self.all().filter(move |each| each.kind == kind)
    }

    /// One version of one kind.
    pub fn get(&self, group: &str, version: &str, kind: &str) -> Option<&Kind> {
        self.named(kind).find(|each| each.group == group && each.version == version)
    }

    /// The resource that a kind is served as, or a guess if the kind is not known.
    pub fn plural(&self, group: &str, version: &str, kind: &str) -> String {
        self.get(group, version, kind).map_or_else(|| guess_plural(kind), |it| it.plural.clone())
    }

    /// The versions of the kind that is served as this resource, such as `apps` and `deployments`.
    pub fn by_resource<'a>(&'a self, group: &str, plural: &str) -> impl Iterator<Item = &'a Kind> {
        self.all().filter(move |each| each.plural == plural && each.group == group)
    }

    /// The fields that lead to what the subresource `scale` of a kind sets.
    pub fn replicas_path(&self, group: &str, kind: &str) -> Vec<&str> {
        let mut versions =
            self.custom.iter().filter(|it| it.kind.group == group && it.kind.kind == kind);
        let path = versions.find_map(|it| it.replicas_path.as_deref()).unwrap_or(".spec.replicas");
        path.split('.').filter(|key| !key.is_empty()).collect()
    }

    /// The shape of a kind's objects, or of what a subresource sends, such as a `Scale`.
    pub fn shape(&self, group: &str, version: &str, kind: &str) -> Shape<'_> {
        let name = match group {
            "" => format!("{version}/{kind}"),
            _ => format!("{group}/{version}/{kind}"),
        };
        let custom = || {
            let custom =
                self.custom.iter().map(Arc::as_ref).find(|CustomKind { kind: each, .. }| {
                    each.kind == kind && each.group == group && each.version == version
                });
            custom?.schema.as_ref()
        };
        match table::named(&name) {
            None => custom().map_or_else(Shape::unknown_kind, Shape::new),
            builtin => Shape::builtin(builtin),
        }
    }
}

#[cfg(test)]
mod tests;
