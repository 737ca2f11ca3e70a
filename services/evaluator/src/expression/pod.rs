//! Finds the Pod in an object.

use std::borrow::Cow;

use postern_core::GroupVersion;
use postern_json::Node;
use postern_schema::{Kind, Kinds, pod_template_path};

/// The fields of a Pod's `spec` that hold containers.
pub(crate) const CONTAINER_LISTS: [&str; 3] =
    ["containers", "initContainers", "ephemeralContainers"];

/// The fields that lead to an object's Pod template: none for a Pod, `None` where there is none.
///
/// A custom kind that the module does not list counts if it keeps a template where a Deployment
/// does. Otherwise a rule on its `containers` would pass for having nothing to check.
pub(crate) fn pod_path<'k>(
    kinds: &'k Kinds,
    kind: GroupVersion<'_>,
    object: Node<'_>,
) -> Option<Cow<'k, [&'k str]>> {
    const USUAL: &[&str] = &["spec", "template"];
    if let Some(path) = pod_template_path(kind.group, kind.name) {
        return Some(path.into());
    }
    match kinds.pod_template_path(kind.group, kind.name) {
        Some(path) => object.at(&path)?.get("spec").map(|_| path),
        None => object.at(USUAL)?.at(&["spec", "containers"]).map(|_| USUAL.into()),
    }
}

/// Whether a kind's definition shows that [`pod_path`] finds nothing in any object of it.
pub(crate) fn lacks_pod(kind: &Kind, kinds: &Kinds) -> bool {
    let spec = kinds.shape(&kind.group, &kind.version, &kind.kind).field("spec");
    let is_builtin = Kinds::builtin().get(&kind.group, &kind.version, &kind.kind).is_some();
    kinds.pod_template_path(&kind.group, &kind.kind).is_none()
        && (is_builtin || spec.is_closed() && !spec.field("template").is_known())
}
