//! Builds the review that the API server would send.

use postern_core::Operation;
use postern_schema::Kinds;
use postern_source::{Document, FieldPath, Problem, Problems, nearest};
use serde_json::{Map, Value};

use super::Client;
use super::envelope::{
    check_group, settle_identity, settle_operation, settle_target, subject, text,
};

const REQUEST_FIELDS: [&str; 15] = [
    "uid",
    "kind",
    "resource",
    "subResource",
    "requestKind",
    "requestResource",
    "requestSubResource",
    "name",
    "namespace",
    "operation",
    "userInfo",
    "object",
    "oldObject",
    "dryRun",
    "options",
];

/// One admission request, and the document that it came from.
pub struct Request {
    /// The manifest or the review.
    pub source: Document,
    /// The object as the user wrote it; null on DELETE.
    pub written: Value,
    /// The kind is not known, so its resource and scope are guesses.
    pub guessed: bool,
    request: Map<String, Value>,
    /// Validators see a name where the client gave only `generateName`.
    pub(crate) generates_name: bool,
    pub(crate) treatment: Treatment,
}

/// How much of the API server's work is still to be done on a request's objects.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Treatment {
    Full,
    /// An API server has sent the review, so only what mutations change is decoded.
    Captured,
    AsWritten,
}

/// Whether `document` is an AdmissionReview rather than a manifest.
pub fn is_review(document: &Document) -> bool {
    document.kind() == Some("AdmissionReview")
        && document.api_version().is_some_and(|version| version.starts_with("admission.k8s.io/"))
}

/// Adds the CustomResourceDefinitions among `documents`.
pub fn learn_kinds<'d>(
    kinds: &mut Kinds,
    documents: impl IntoIterator<Item = &'d Document>,
    problems: &mut Problems,
) {
    for document in
        documents.into_iter().filter(|document| document.kind() == Some("CustomResourceDefinition"))
    {
        if let Err(error) = kinds.add_crd(document.value()) {
            problems.push(
                document
                    .problem(&FieldPath::root(), format!("this definition is not used: {error}"))
                    .as_warning(),
            );
        }
    }
}

impl Request {
    /// A manifest is a CREATE. A review is completed with whatever it leaves out.
    pub fn new(source: &Document, kinds: &Kinds, client: &Client) -> Result<Self, Problem> {
        if !is_review(source) {
            return Self::complete(
                source,
                Map::from_iter([("object".to_owned(), source.value().clone())]),
                kinds,
                client,
            );
        }
        let path = FieldPath::root().key("request");
        let Some(request) = path.find(source.value()).and_then(Value::as_object) else {
            return Err(source.problem(&path, "this AdmissionReview has no `request`"));
        };
        let misspelt = request.keys().find_map(|key| {
            Some((key, nearest(key, REQUEST_FIELDS).filter(|known| known != key)?))
        });
        if let Some((key, known)) = misspelt {
            return Err(source
                .problem_at_key(&path.key(key), format!("unknown field `{key}`"))
                .with_help(format!("did you mean `{known}`?")));
        }
        Self::complete(source, request.clone(), kinds, client)
    }

    /// Fills in the parts of an AdmissionRequest that `request` lacks.
    pub fn complete(
        source: &Document,
        mut request: Map<String, Value>,
        kinds: &Kinds,
        client: &Client,
    ) -> Result<Self, Problem> {
        let refuse = |message: String| source.problem(&FieldPath::root(), message);
        request.retain(|_, value| !value.is_null());
        // A review that an API server wrote stays as it is.
        let captured = ["uid", "kind", "resource"].iter().all(|field| request.contains_key(*field));
        let operation = settle_operation(&mut request).map_err(refuse)?;
        let written = request.get("object").cloned().unwrap_or_default();
        let mut guessed = false;
        if !captured {
            let target = settle_target(&mut request, kinds).map_err(refuse)?;
            guessed = target.guessed;
            // gator, which has no default namespace, takes any object.
            if guessed && client.namespace.is_some() {
                check_group(&request).map_err(refuse)?;
            }
            settle_identity(&mut request, target.namespaced, client).map_err(refuse)?;
            request.entry("uid").or_insert_with(|| "00000000-0000-4000-8000-000000000000".into());
            request.entry("userInfo").or_insert_with(|| client.user_info());
            request.entry("dryRun").or_insert(false.into());
            request.entry("options").or_insert_with(|| operation.options(false));
        }
        for field in ["object", "oldObject"] {
            request.entry(field).or_insert(Value::Null);
        }
        let generates_name =
            !captured && client.namespace.is_some() && operation == Operation::Create;
        let treatment = match (client.as_written, captured) {
            (true, _) => Treatment::AsWritten,
            (false, true) => Treatment::Captured,
            (false, false) => Treatment::Full,
        };
        Ok(Self { source: source.clone(), written, guessed, request, generates_name, treatment })
    }

    /// The object as the client sends it, with its namespace.
    pub fn object(&self) -> &Value {
        self.field("object")
    }

    /// A field of the AdmissionRequest, or null.
    pub fn field(&self, name: &str) -> &Value {
        self.request.get(name).unwrap_or(&Value::Null)
    }

    pub(crate) fn fields(&self) -> &Map<String, Value> {
        &self.request
    }

    /// The kind of object that is sent.
    pub fn kind(&self) -> &str {
        text(self.request.get("kind").and_then(|kind| kind.get("kind"))).unwrap_or_default()
    }

    /// Such as `Pod shop/web`, or `UPDATE Pod shop/web (status)`. It is text from the object.
    pub fn title(&self) -> String {
        let field = |name| text(self.request.get(name));
        let metadata = |name| {
            text(subject(&self.request).and_then(|object| object.get("metadata")?.get(name)))
        };
        let operation =
            field("operation").filter(|word| *word != "CREATE").map(|word| format!("{word} "));
        let namespace = field("namespace")
            .filter(|_| self.kind() != "Namespace")
            .map(|namespace| format!("{namespace}/"));
        let name =
            metadata("name").or(field("name")).or(metadata("generateName")).unwrap_or("(no name)");
        let subresource = field("subResource").map(|name| format!(" ({name})"));
        let [operation, namespace, subresource] =
            [operation, namespace, subresource].map(Option::unwrap_or_default);
        format!("{operation}{} {namespace}{name}{subresource}", self.kind())
    }
}
