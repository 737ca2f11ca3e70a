//! A request, for people.

use postern_core::top_owner;
use postern_json::Document;
use serde_json::{Value, json};

use crate::Request;

/// Says which request it is. It holds no more of the object than names.
pub struct Case {
    /// Such as `audit.log:12`.
    pub source: String,
    /// Its ID in the audit log.
    pub audit_id: Option<String>,
    /// When the API server received it.
    pub time: Option<String>,
    /// Such as `UPDATE Pod shop/web`.
    pub request: String,
    /// The object's top owner, or the object itself, such as `Deployment shop/web`.
    pub owner: String,
    /// Who sent it.
    pub user: String,
}

impl Case {
    /// `kind` is that of the request's resource, where a subresource sends another.
    pub(super) fn new(source: String, request: &Request, kind: Option<&str>) -> Self {
        let user = request.field("userInfo")["username"].as_str().unwrap_or_default().to_owned();
        let owner = owner_of(request, kind.unwrap_or(request.kind()));
        Self { source, audit_id: None, time: None, request: request.title(), owner, user }
    }
}

/// Such as `Pod shop/web`.
pub(super) fn label(kind: &str, namespace: &str, name: &str) -> String {
    match namespace.is_empty() || kind == "Namespace" {
        true => format!("{kind} {name}"),
        false => format!("{kind} {namespace}/{name}"),
    }
}

fn owner_of(request: &Request, kind: &str) -> String {
    let object = Some(request.field("object")).filter(|it| !it.is_null());
    let metadata = &object.unwrap_or(request.field("oldObject"))["metadata"];
    let namespace = request.field("namespace").as_str().unwrap_or_default();
    let excerpt =
        json!({"labels": metadata["labels"], "ownerReferences": metadata["ownerReferences"]});
    let excerpt = Document::from_value(&json!({"metadata": excerpt})).ok();
    if let Some((kind, name)) = excerpt.as_ref().and_then(|it| top_owner(it.root())) {
        return label(kind, namespace, name);
    }
    // Objects that are named after one prefix belong together.
    let names = [&metadata["generateName"], request.field("name"), &metadata["name"]];
    let mut names = names.into_iter().filter_map(Value::as_str);
    label(kind, namespace, names.find(|name| !name.is_empty()).unwrap_or_default())
}
