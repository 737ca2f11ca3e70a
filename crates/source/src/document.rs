use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::field_path::{FieldPath, Step};
use crate::file::File;
use crate::report::{Problem, Problems};
use crate::syntax::{Node, Place, locate_within};

/// One YAML or JSON document, or one item of a List. Cheap to clone.
#[derive(Clone)]
pub struct Document {
    file: Arc<File>,
    node: Arc<Node>,
}

impl Document {
    pub(crate) fn new(file: Arc<File>, node: Node) -> Self {
        Self { file, node: Arc::new(node) }
    }

    /// The content, as kubectl would send it.
    pub fn value(&self) -> &Value {
        &self.node.value
    }

    /// Its `apiVersion`.
    pub fn api_version(&self) -> Option<&str> {
        self.value().get("apiVersion")?.as_str()
    }

    /// Its `kind`.
    pub fn kind(&self) -> Option<&str> {
        self.value().get("kind")?.as_str()
    }

    /// Its `metadata.name`.
    pub fn name(&self) -> Option<&str> {
        self.value().get("metadata")?.get("name")?.as_str()
    }

    /// The file's name, as it was given.
    pub fn file_name(&self) -> &str {
        &self.file.name
    }

    /// The line, from 1, where the content begins.
    pub fn line(&self) -> usize {
        self.line_of(&FieldPath::root())
    }

    /// The template that Helm rendered it from, such as `web/templates/service.yaml`.
    pub fn helm_template(&self) -> Option<&str> {
        self.file.template(self.span_of(&FieldPath::root()).start)
    }

    /// The line of the value at `path`, or of its nearest existing parent.
    pub fn line_of(&self, path: &FieldPath) -> usize {
        self.file.line(self.span_of(path).start)
    }

    /// The value at `path` as a document of its own, which keeps its place in the file.
    pub fn subdocument(&self, path: &FieldPath) -> Option<Self> {
        let (value, place, exact) = self.nearest(path);
        exact.then(|| {
            Self::new(self.file.clone(), Node { value: value.clone(), place: place.clone() })
        })
    }

    /// An error that points at the value at `path`, or at its nearest existing parent.
    pub fn problem(&self, path: &FieldPath, message: impl Into<String>) -> Problem {
        Problem::at(&self.file, self.span_of(path), message)
    }

    /// An error that points at the last key of `path`.
    pub fn problem_at_key(&self, path: &FieldPath, message: impl Into<String>) -> Problem {
        let (_, place, _) = self.nearest(path);
        Problem::at(&self.file, place.key().unwrap_or(place.span()), message)
    }

    /// An error that points at `bytes` of the string at `path`, however the file spells it.
    pub fn problem_within(
        &self,
        path: &FieldPath,
        bytes: Range<usize>,
        message: impl Into<String>,
    ) -> Problem {
        let span = match self.nearest(path) {
            (Value::String(text), place, true) => locate_within(&self.file, place, text, bytes),
            _ => None,
        };
        Problem::at(&self.file, span.unwrap_or_else(|| self.span_of(path)), message)
    }

    /// Deserializes the value at `path`, and reports every fault in it.
    ///
    /// Unknown fields of a `deny_unknown_fields` type are errors, but the value is still returned
    /// without them, so that later checks can run. A null field counts as absent.
    pub fn parse<T: DeserializeOwned>(
        &self,
        path: &FieldPath,
        problems: &mut Problems,
    ) -> Option<T> {
        self.parse_and(path, problems, |value, _| value)
    }

    /// Like [`Self::parse`], then gives the value to `check`. After a fault `check` still gets what
    /// is sound, so that one run finds its faults too, but its result is dropped.
    pub fn parse_and<T: DeserializeOwned, R>(
        &self,
        path: &FieldPath,
        problems: &mut Problems,
        check: impl FnOnce(T, &mut Problems) -> R,
    ) -> Option<R> {
        crate::typed::parse(self, path, problems, check)
    }

    /// How the file spells the scalar at `path`.
    pub(crate) fn spelling(&self, path: &FieldPath) -> &str {
        self.file.slice(self.nearest(path).1.span())
    }

    /// A mapping or list is too long to underline, so its key stands for it.
    fn span_of(&self, path: &FieldPath) -> Range<usize> {
        let (value, place, _) = self.nearest(path);
        if value.is_object() || value.is_array() || place.span().is_empty() {
            let first_key = || place.children.first().and_then(Place::key);
            return place.key().or_else(first_key).unwrap_or(place.span());
        }
        place.span()
    }

    /// The deepest value on `path` that exists, and whether it is the one that `path` names.
    fn nearest(&self, path: &FieldPath) -> (&Value, &Place, bool) {
        let (mut value, mut place) = (&self.node.value, &self.node.place);
        for step in path.steps() {
            let child = match (step, value) {
                (Step::Key(key), Value::Object(fields)) => fields
                    .iter()
                    .zip(&place.children)
                    .find(|((name, _), _)| *name == key)
                    .map(|((_, value), place)| (value, place)),
                (Step::Index(index), Value::Array(items)) => {
                    items.get(*index).zip(place.children.get(*index))
                }
                _ => None,
            };
            let Some(child) = child else { return (value, place, false) };
            (value, place) = child;
        }
        (value, place, true)
    }
}

/// Leaves the content out: it may be a Secret.
impl fmt::Debug for Document {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Document({}:{})", self.file_name(), self.line())
    }
}
