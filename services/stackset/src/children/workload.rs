//! A Stack's Deployment.

use kube::ResourceExt;
use serde_json::json;

use super::{Family, Want, Wanted, converge::merged};
use crate::{
    api::{Strings, keys},
    lifecycle::Scale,
    object::{LABELS, POD_LABELS, put},
};

const SELECTOR: &str = "/spec/selector/matchLabels";

pub fn deployment(family: Family, scale: Scale) -> Result<Want, String> {
    if family.stack.forwards() {
        return Ok(Want::Absent);
    }
    let workload = &family.stack.spec.workload;
    let selector = family.selector();
    if selector.is_empty() {
        return Err(format!(
            "the Stack needs the labels {} and {}",
            keys::STACKSET_LABEL,
            keys::VERSION_LABEL
        ));
    }
    let mut labels = inherited_labels(family);
    labels.extend(workload.pod_template.metadata.labels.clone());
    labels.extend(family.deployment().map(|live| live.strings(SELECTOR)).unwrap_or_default());
    let mut spec = json!({
        "replicas": scale.replicas,
        "selector": {"matchLabels": selector},
        "template": {
            "metadata": {"labels": labels, "annotations": workload.pod_template.metadata.annotations},
            "spec": workload.pod_template.spec,
        },
    });
    put(&mut spec, "/minReadySeconds", workload.min_ready_seconds);
    put(&mut spec, "/strategy", workload.strategy.clone());
    Ok(Want::Present(Wanted { content: spec, ..Default::default() }))
}

/// New Pod labels mean new Pods. So they follow the Stack's only with a change to the Stack that
/// this controller saw, and not one that upstream overlooked before it was taken over.
fn inherited_labels(family: Family) -> Strings {
    let labels = family.stack.labels();
    let Some(live) = family.deployment().filter(|live| family.is_current(live)) else {
        return labels.clone();
    };
    let seen_before =
        family.stack.status.as_ref().is_some_and(|status| !status.conditions.is_empty());
    if seen_before && merged(live, LABELS, labels) != live.strings(LABELS) {
        return labels.clone();
    }
    // A value that somebody else set in place of the Stack's is drift.
    let is_edited =
        |key: &String| live.authorship.traceable && !live.authorship.keys(POD_LABELS).contains(key);
    let mut present = live.strings(POD_LABELS);
    for (key, value) in present.iter_mut().filter(|(key, _)| is_edited(key)) {
        if let Some(ours) = labels.get(key) {
            value.clone_from(ours);
        }
    }
    present
}

impl Family<'_> {
    /// Selects the Stack's Pods. A Deployment's selector cannot change, so it outranks the labels.
    pub fn selector(self) -> Strings {
        let value = |key: &str| {
            let fixed = self.deployment().and_then(|live| live.entry(SELECTOR, key));
            Some((
                key.to_owned(),
                fixed.or(self.stack.labels().get(key).map(String::as_str))?.to_owned(),
            ))
        };
        [keys::STACKSET_LABEL, keys::VERSION_LABEL].into_iter().filter_map(value).collect()
    }
}
