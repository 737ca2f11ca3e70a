//! The module's CustomResourceDefinitions, as the chart renders them.

use postern_module::Definitions;
use serde_json::json;

use crate::{Files, text};

/// Each by its name, with the annotations by which no tool deletes it. The chart passes them on as
/// text, as Helm would round their numbers.
pub(crate) fn files_of(definitions: &Definitions) -> Files {
    let kept = json!({"metadata": {"annotations": {
        "helm.sh/resource-policy": "keep",
        "argocd.argoproj.io/compare-options": "IgnoreExtraneous",
        "argocd.argoproj.io/sync-options": "Prune=false,Delete=false,ServerSideApply=true",
        "argocd.argoproj.io/sync-wave": "-1",
        "kustomize.toolkit.fluxcd.io/prune": "disabled",
        "kustomize.toolkit.fluxcd.io/substitute": "disabled",
    }}});
    let mut files = Files::new();
    for (name, definition) in definitions {
        let mut definition = definition.clone();
        json_patch::merge(&mut definition, &kept);
        let text = text::of(&[&definition])
            .unwrap_or_else(|| format!("---\n{}", text::escaped(&definition)));
        files.insert(format!("{name}.yaml"), text.into());
    }
    files
}
