//! An AdmissionReview, checked once and then read in place.

mod builder;
mod finalizers;
mod owners;
mod requester;
mod subject;
#[cfg(test)]
pub(crate) mod tests;

use std::fmt;
use std::str::FromStr;

pub use builder::ReviewBuilder;
use bytes::Bytes;
pub use finalizers::SERVER_FIELDS;
pub use owners::{Imitation, Owner, controller_of, controller_user, top_owner};
use postern_json::{DEFAULT_MAX_DEPTH, Deferral, Document, Node};
pub use requester::{Requester, SCAN_USER};
use serde_json::{Value, json};
pub use subject::{GroupVersion, Subject, generated_name, is_confidential};

const API_VERSIONS: [&str; 2] = ["admission.k8s.io/v1", "admission.k8s.io/v1beta1"];
const KIND: &str = "AdmissionReview";

/// The review and its `request` stand around the object, and do not count towards its depth.
const ENVELOPE_DEPTH: usize = 2;

/// It is often half of an object, and hardly any rule reads it.
const MANAGED_FIELDS: Deferral = Deferral { depth: ENVELOPE_DEPTH + 2, key: "managedFields" };

/// The bulk of an object, which no filter reads.
const BEYOND_FILTERS: [Deferral; 3] = [
    MANAGED_FIELDS,
    Deferral { depth: ENVELOPE_DEPTH + 1, key: "spec" },
    Deferral { depth: ENVELOPE_DEPTH + 1, key: "status" },
];

/// A well-formed AdmissionReview that holds a request.
#[derive(Debug)]
pub struct Review {
    document: Document,
    operation: Operation,
}

/// Why some bytes are not a review. It never quotes them.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MalformedReview {
    /// They are not JSON, or nest too deep.
    #[error(transparent)]
    Json(#[from] postern_json::Error),
    /// A field is missing or has the wrong value.
    #[error("not an AdmissionReview: {field} must be {wanted}")]
    Field {
        /// The field's path.
        field: String,
        /// What it has to be.
        wanted: &'static str,
    },
}

impl Review {
    /// Reads a review whose objects nest no deeper than the default limit.
    pub fn parse(bytes: Bytes) -> Result<Self, MalformedReview> {
        Self::parse_with_depth(bytes, DEFAULT_MAX_DEPTH)
    }

    /// Reads a review whose objects nest at most `max_depth` levels.
    pub fn parse_with_depth(bytes: Bytes, max_depth: usize) -> Result<Self, MalformedReview> {
        Self::parse_deferring(bytes, max_depth, &[MANAGED_FIELDS])
    }

    /// The same review, read sooner for a caller that will only match it and pass its bytes on.
    pub fn parse_for_matching(bytes: Bytes, max_depth: usize) -> Result<Self, MalformedReview> {
        Self::parse_deferring(bytes, max_depth, &BEYOND_FILTERS)
    }

    fn parse_deferring(
        bytes: Bytes,
        max_depth: usize,
        deferrals: &[Deferral],
    ) -> Result<Self, MalformedReview> {
        let max_depth = max_depth.saturating_add(ENVELOPE_DEPTH);
        let parsed = Document::parse_deferring(bytes, max_depth, deferrals);
        Self::from_document(parsed.map_err(|mut error| {
            if let postern_json::Fault::TooDeep(limit) = &mut error.fault {
                *limit = limit.saturating_sub(ENVELOPE_DEPTH);
            }
            error
        })?)
    }

    /// Reads a review that was built in memory.
    pub fn from_value(review: &Value) -> Result<Self, MalformedReview> {
        Self::from_document(Document::from_value(review)?)
    }

    /// Refuses whatever the matcher could only guess at, since a wrong guess is a silent "allowed".
    fn from_document(document: Document) -> Result<Self, MalformedReview> {
        let root = document.root();
        let wrong = |field: &str, wanted| MalformedReview::Field { field: field.into(), wanted };
        let text_of = |field| root.get(field).and_then(Node::as_str).unwrap_or_default();
        if !API_VERSIONS.contains(&text_of("apiVersion")) {
            return Err(wrong("apiVersion", "admission.k8s.io/v1 or admission.k8s.io/v1beta1"));
        }
        if text_of("kind") != KIND {
            return Err(wrong("kind", KIND));
        }
        let request = root.get("request").filter(|node| node.as_object().is_some());
        let request = request.ok_or_else(|| wrong("request", "an object"))?;

        let wrong = |path: &[&str], wanted| wrong(&format!("request.{}", path.join(".")), wanted);
        let text = |path: &[&str]| request.at(path).and_then(Node::as_str).unwrap_or_default();
        let present = |path: &[&str]| request.at(path).filter(|node| !node.is_null());
        if let Some(path) = REQUIRED_TEXT.iter().find(|path| text(path).is_empty()) {
            return Err(wrong(path, "a string that is not empty"));
        }
        if let Some(path) = OPTIONAL_TEXT
            .iter()
            .find(|path| present(path).is_some_and(|node| node.as_str().is_none()))
        {
            return Err(wrong(path, "a string"));
        }
        let path = ["operation"];
        let operation: Operation = text(&path).parse().map_err(|wanted| wrong(&path, wanted))?;
        for (field, required) in [("object", operation.writes()), ("oldObject", false)] {
            if present(&[field]).map_or(required, |node| node.as_object().is_none()) {
                return Err(wrong(&[field], "an object"));
            }
        }
        Ok(Self { document, operation })
    }

    /// The JSON as it arrived.
    pub fn bytes(&self) -> &Bytes {
        self.document.bytes()
    }

    /// The review's `apiVersion`, which the response must echo.
    pub fn api_version(&self) -> &str {
        self.document.root().get("apiVersion").and_then(Node::as_str).unwrap_or_default()
    }

    /// The request's `uid`, which the response must echo.
    pub fn uid(&self) -> &str {
        self.request().get("uid").and_then(Node::as_str).unwrap_or_default()
    }

    /// Whether a scan made it.
    pub fn is_scan(&self) -> bool {
        Requester { request: Some(self.request()) }.is_scan()
    }

    /// The request's operation.
    pub fn operation(&self) -> Operation {
        self.operation
    }

    /// The AdmissionRequest.
    pub fn request(&self) -> Node<'_> {
        let root = self.document.root();
        root.get("request").unwrap_or(root)
    }

    /// The new object. A DELETE has none.
    pub fn object(&self) -> Option<Node<'_>> {
        self.request().get("object").filter(|node| !node.is_null())
    }

    /// The stored object, on UPDATE and DELETE.
    pub fn old_object(&self) -> Option<Node<'_>> {
        self.request().get("oldObject").filter(|node| !node.is_null())
    }

    /// What filters look at.
    pub fn subject(&self) -> Subject<'_> {
        Subject::of(self)
    }

    /// The same with the kind and resource that the client sent, before any conversion.
    pub fn subject_as_sent(&self) -> Subject<'_> {
        Subject::as_sent(self)
    }
}

/// Paths within `request`.
const REQUIRED_TEXT: [&[&str]; 3] = [&["uid"], &["kind", "kind"], &["resource", "resource"]];

const OPTIONAL_TEXT: [&[&str]; 7] = [
    &["kind", "group"],
    &["kind", "version"],
    &["resource", "group"],
    &["resource", "version"],
    &["subResource"],
    &["name"],
    &["namespace"],
];

/// An admission request's operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// A new object, or a POST to a subresource such as `eviction`.
    Create,
    /// An update or a patch.
    Update,
    /// A deletion.
    Delete,
    /// A connection, as in `exec`.
    Connect,
}

impl Operation {
    /// Every operation.
    pub const ALL: [Self; 4] = [Self::Create, Self::Update, Self::Delete, Self::Connect];

    /// The word that the API server uses.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Create => "CREATE",
            Self::Update => "UPDATE",
            Self::Delete => "DELETE",
            Self::Connect => "CONNECT",
        }
    }

    /// The `options` of a request that sets none but `dryRun`. A CONNECT has null.
    pub fn options(self, is_dry_run: bool) -> Value {
        let kind = match self {
            Self::Create => "CreateOptions",
            Self::Update => "UpdateOptions",
            Self::Delete => "DeleteOptions",
            Self::Connect => return Value::Null,
        };
        let mut options = json!({"apiVersion": "meta.k8s.io/v1", "kind": kind});
        if is_dry_run {
            options["dryRun"] = json!(["All"]);
        }
        options
    }

    /// Whether the request brings an object to store, and so can take a patch.
    pub fn writes(self) -> bool {
        matches!(self, Self::Create | Self::Update)
    }
}

impl FromStr for Operation {
    /// The words that are understood.
    type Err = &'static str;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        Self::ALL
            .into_iter()
            .find(|known| known.as_str() == word)
            .ok_or("CREATE, UPDATE, DELETE or CONNECT")
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
