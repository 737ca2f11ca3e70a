//! The envelope of another tool's policy, as it is written or as a cluster exports it.

use postern_module::check_subdomain_name;
use postern_source::{Document, FieldPath, Problems};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Envelope<S> {
    #[serde(rename = "apiVersion")]
    _api_version: IgnoredAny,
    #[serde(rename = "kind")]
    _kind: IgnoredAny,
    #[serde(rename = "metadata")]
    _metadata: Metadata,
    spec: S,
    #[serde(rename = "status")]
    _status: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Metadata {
    #[serde(rename = "name")]
    _name: String,
}

/// Checks the name and reads the `spec`, which may be left out if `S` is an `Option`.
pub(super) fn read_spec<S: DeserializeOwned>(
    document: &Document,
    problems: &mut Problems,
) -> Option<S> {
    check_subdomain_name(document, &FieldPath::root().key("metadata").key("name"), problems);
    document.parse::<Envelope<S>>(&FieldPath::root(), problems).map(|it| it.spec)
}
