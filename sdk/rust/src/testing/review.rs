//! An admission request for a test, and its answer.

use postern_core::{Decision, GroupVersion, Operation, ReviewBuilder};
use postern_schema::Kinds;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::Result;
use crate::handlers::decode;

/// A request as the API server would send it. Objects are typed, or JSON with `apiVersion` and `kind`.
#[derive(Clone, Debug)]
#[must_use = "give it to `Harness::admit`"]
pub struct Review {
    pub(super) request: Value,
}

impl Review {
    /// The creation of an object.
    pub fn create(object: &impl Serialize) -> Self {
        Self::new(Operation::Create, json(object), Value::Null)
    }

    /// An update from `old` to `new`.
    pub fn update(old: &impl Serialize, new: &impl Serialize) -> Self {
        Self::new(Operation::Update, json(new), json(old))
    }

    /// The deletion of an object.
    pub fn delete(object: &impl Serialize) -> Self {
        Self::new(Operation::Delete, Value::Null, json(object))
    }

    /// Makes it a dry run.
    pub fn dry_run(self) -> Self {
        self.with(json!({"dryRun": true}))
    }

    /// Who makes it. The default is `admin`, of `system:masters`.
    pub fn user(self, name: &str, groups: &[&str]) -> Self {
        self.with(json!({"userInfo": {"username": name, "groups": groups}}))
    }

    /// Merges any fields into the AdmissionRequest, such as `resource` and `subResource`.
    pub fn with(mut self, fields: Value) -> Self {
        json_patch::merge(&mut self.request, &fields);
        self
    }

    fn new(operation: Operation, object: Value, old: Value) -> Self {
        let subject = if object.is_null() { &old } else { &object };
        let (kind, plural) = (kind_of(subject), plural_of(subject));
        let metadata = |field: &str| subject["metadata"][field].as_str().unwrap_or_default();
        let request = ReviewBuilder::new("test", operation, kind, kind.with_name(&plural))
            .named(metadata("namespace"), metadata("name"))
            .user("admin", &["system:masters"])
            .dry_run(false);
        Self { request: request.object(object).old_object(old).into_request() }
    }
}

/// What cannot be written is null, which the harness then refuses as no object.
pub(super) fn json(object: &impl Serialize) -> Value {
    serde_json::to_value(object).unwrap_or_default()
}

/// The same with a uid, which every stored object has and its children refer to.
pub(super) fn stored(object: &impl Serialize) -> Value {
    let mut object = json(object);
    let uid = json!([object["kind"], object["metadata"]["namespace"], object["metadata"]["name"]]);
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.entry("uid").or_insert_with(|| uid.to_string().into());
    }
    object
}

pub(super) fn kind_of(object: &Value) -> GroupVersion<'_> {
    let text = |field: &str| object[field].as_str().unwrap_or_default();
    GroupVersion::of(text("apiVersion"), text("kind"))
}

/// Bindings match an object by its kind, so a guess does no harm.
pub(super) fn plural_of(object: &Value) -> String {
    let GroupVersion { group, version, name } = kind_of(object);
    Kinds::builtin().plural(group, version, name)
}

/// What became of a request, after mutation and validation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Admitted {
    /// Whether it may go on.
    pub allowed: bool,
    /// The HTTP status for the client: 200 when allowed.
    pub code: u16,
    /// The denials, joined by `; `.
    pub message: String,
    /// For the client.
    pub warnings: Vec<String>,
    /// The object after mutation. Null for a deletion.
    pub object: Value,
}

impl Admitted {
    pub(super) fn new(last: Decision, mut warnings: Vec<String>, object: Value) -> Self {
        warnings.extend(last.warnings);
        Self { allowed: last.allowed, code: last.code, message: last.message, warnings, object }
    }

    /// The object after mutation, as a `K`.
    pub fn typed<K: DeserializeOwned>(&self) -> Result<K> {
        decode(&self.object)
    }
}
