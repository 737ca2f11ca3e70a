mod audits;
mod clean_up;
mod decisions;
mod handover;
mod repairs;

use postern_core::{Binding, Generates};
use serde_json::Value;

use super::mark::ANNOTATION;
use crate::handlers::testing::{Cluster, rule};

/// A rule that asks for nothing special.
fn plain(name: &str) -> Binding {
    rule(name, Generates::default())
}

impl Cluster {
    fn mark(&self, name: &str) -> Value {
        let annotations = self.metadata(name, "annotations");
        serde_json::from_str(annotations[ANNOTATION].as_str().unwrap()).unwrap()
    }

    /// What a ConfigMap holds, if it exists.
    fn value(&self, name: &str) -> Option<String> {
        Some(self.get(name)?["data"]["value"].as_str()?.to_owned())
    }
}
