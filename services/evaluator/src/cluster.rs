//! The cluster objects that policies may read.

use std::collections::HashMap;

use postern_json::{Document, Node};
use postern_source::{FieldPath, Problems};

/// The objects given as context.
#[derive(Default)]
pub(crate) struct Cluster {
    namespaces: HashMap<String, Document>,
}

impl Cluster {
    pub(crate) fn new(context: &[postern_source::Document], problems: &mut Problems) -> Self {
        let mut cluster = Self::default();
        for source in context
            .iter()
            .filter(|it| it.api_version() == Some("v1") && it.kind() == Some("Namespace"))
        {
            let (name, mut namespace) = (source.name().unwrap_or_default(), source.value().clone());
            // The API server puts this label on every Namespace, and selectors rely on it.
            json_patch::merge(
                &mut namespace,
                &serde_json::json!({"metadata": {"labels": {NAME_LABEL: name}}}),
            );
            match Document::from_value(&namespace) {
                Ok(namespace) => drop(cluster.namespaces.insert(name.to_owned(), namespace)),
                Err(error) => problems.push(source.problem(&FieldPath::root(), error.to_string())),
            }
        }
        cluster
    }

    /// A Namespace that is not known is an error, never an empty one.
    pub(crate) fn namespace(&self, name: &str) -> Result<Node<'_>, String> {
        let missing = || format!("the Namespace `{name}` is not known; give it with --context");
        self.namespaces.get(name).map(Document::root).ok_or_else(missing)
    }
}

const NAME_LABEL: &str = "kubernetes.io/metadata.name";
