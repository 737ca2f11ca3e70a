//! The envelope of a template or a constraint, as it is written or as a cluster exports it.

use postern_module::check_subdomain_name;
use postern_source::{Document, FieldPath, Problems};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Manifest<S> {
    #[serde(rename = "apiVersion")]
    _api_version: IgnoredAny,
    #[serde(rename = "kind")]
    _kind: IgnoredAny,
    #[serde(rename = "metadata")]
    _metadata: Metadata,
    spec: Option<S>,
    #[serde(rename = "status")]
    _status: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Metadata {
    #[serde(rename = "name")]
    _name: String,
}

/// A `spec` that is left out is an empty one.
pub(super) fn read_spec<S: DeserializeOwned + Default>(
    document: &Document,
    problems: &mut Problems,
) -> Option<S> {
    check_subdomain_name(document, &FieldPath::root().key("metadata").key("name"), problems);
    document
        .parse::<Manifest<S>>(&FieldPath::root(), problems)
        .map(|it| it.spec.unwrap_or_default())
}
