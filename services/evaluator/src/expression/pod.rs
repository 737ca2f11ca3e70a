//! Finds the Pod in an object.

use postern_core::GroupVersion;
use postern_json::Node;
use postern_schema::pod_template_path;

/// The fields of a Pod's `spec` that hold containers.
pub(crate) const CONTAINER_LISTS: [&str; 3] =
    ["containers", "initContainers", "ephemeralContainers"];

/// The fields that lead to an object's Pod template: none for a Pod, `None` where there is none.
///
/// A custom kind counts if it keeps a template where a Deployment does. Otherwise a rule on its
/// `containers` would pass for having nothing to check.
pub(crate) fn pod_path(
    kind: GroupVersion<'_>,
    object: Node<'_>,
) -> Option<&'static [&'static str]> {
    const USUAL: &[&str] = &["spec", "template"];
    pod_template_path(kind.group, kind.name)
        .or_else(|| object.at(USUAL)?.at(&["spec", "containers"]).map(|_| USUAL))
}
