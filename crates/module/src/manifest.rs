use std::collections::BTreeMap;

use postern_source::{Document, FieldPath, Problems};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

/// The `apiVersion` of Postern's own documents, and the version of their format.
pub const API_VERSION: &str = "postern.dev/v1";

/// One of Postern's own documents.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Manifest<Spec> {
    /// `postern.dev/v1`.
    pub api_version: String,
    /// What the document declares.
    pub kind: String,
    /// Its name.
    pub metadata: Metadata,
    /// Its content.
    pub spec: Option<Spec>,
}

/// A document's name, and what tools such as Kustomize add beside it.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Metadata {
    /// An RFC 1123 name.
    pub name: String,
    /// Not used.
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
    /// Not used.
    #[serde(default)]
    pub annotations: BTreeMap<String, String>,
}

impl<Spec: DeserializeOwned> Manifest<Spec> {
    /// Checks the fields around `spec`, then reads it apart from them, so that a fault in one does
    /// not hide those in the other. `absent` stands in where the kind needs no `spec`.
    /// `check` is as in [`Document::parse_and`].
    pub fn read_spec<R>(
        document: &Document,
        absent: Option<Spec>,
        problems: &mut Problems,
        check: impl FnOnce(Spec, &mut Problems) -> R,
    ) -> Option<R> {
        let at = FieldPath::root().key("spec");
        document.parse::<Manifest<IgnoredAny>>(&FieldPath::root(), problems);
        if at.find(document.value()).is_some_and(|spec| !spec.is_null()) {
            return document.parse_and(&at, problems, check);
        }
        if absent.is_none() {
            problems.push(document.problem(
                &at,
                format!("this {} has no `spec`", document.kind().unwrap_or_default()),
            ));
        }
        absent.map(|spec| check(spec, problems))
    }
}

/// Where a document's name stands.
pub(crate) fn name_path() -> FieldPath {
    FieldPath::root().key("metadata").key("name")
}
