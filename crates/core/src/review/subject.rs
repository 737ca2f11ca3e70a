use std::sync::OnceLock;

use postern_json::Node;

use super::finalizers;
use crate::{Operation, Owner, Requester, Review};

/// The API server cuts a `generateName` to this length, and adds five characters such as these.
const LONGEST_PREFIX: usize = 58;
const GENERATED_END: &str = "xxxxx";

/// An API group and version, with a kind or a resource in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GroupVersion<'a> {
    /// Empty for the core group.
    pub group: &'a str,
    /// Such as `v1`.
    pub version: &'a str,
    /// The kind, or the resource's plural.
    pub name: &'a str,
}

impl<'a> GroupVersion<'a> {
    /// From an `apiVersion` such as `apps/v1`.
    pub fn of(api_version: &'a str, name: &'a str) -> Self {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        Self { group, version, name }
    }

    /// Another kind or resource of the same group and version.
    pub fn with_name(self, name: &'a str) -> Self {
        Self { name, ..self }
    }

    fn read(node: Option<Node<'a>>, name: &str) -> Self {
        let part = |key| text(node, key).unwrap_or_default();
        Self { group: part("group"), version: part("version"), name: part(name) }
    }
}

/// The facts of a request that filters look at: its envelope and its object's metadata.
pub struct Subject<'a> {
    /// The request's operation.
    pub operation: Operation,
    /// The kind of the object that was sent, such as `Scale`.
    pub kind: GroupVersion<'a>,
    /// The resource that it was sent to, such as `deployments`.
    pub resource: GroupVersion<'a>,
    /// Empty for the object itself.
    pub subresource: &'a str,
    /// The object's name, else the request's. A mutator sees none under `generateName`.
    pub name: Option<&'a str>,
    /// The object's namespace, else the request's. A Namespace is in itself.
    pub namespace: Option<&'a str>,
    /// The new object, or the old one on DELETE.
    pub object: Option<Node<'a>>,
    metadata: Option<Node<'a>>,
    pub(super) old_object: Option<Node<'a>>,
    request: Option<Node<'a>>,
    /// Like the name that the object is yet to get.
    generated_name: OnceLock<Option<String>>,
    only_removes_finalizers: OnceLock<bool>,
}

impl<'a> Subject<'a> {
    pub(super) fn of(review: &'a Review) -> Self {
        let request = review.request();
        let operation = review.operation();
        let old_object = review.old_object();
        let object = if operation == Operation::Delete {
            old_object.or(review.object())
        } else {
            review.object()
        };
        let metadata = object.and_then(|object| object.get("metadata"));
        let identity = |field| text(metadata, field).or_else(|| text(Some(request), field));
        let group_version = |field| GroupVersion::read(request.get(field), field);
        let kind = group_version("kind");
        let name = identity("name");
        Self {
            operation,
            kind,
            resource: group_version("resource"),
            subresource: text(Some(request), "subResource").unwrap_or_default(),
            name,
            namespace: if is_namespace(kind) { name } else { identity("namespace") },
            object,
            metadata,
            old_object,
            request: Some(request),
            generated_name: OnceLock::new(),
            only_removes_finalizers: OnceLock::new(),
        }
    }

    pub(super) fn as_sent(review: &'a Review) -> Self {
        let sent = |field, name| {
            let sent = GroupVersion::read(review.request().get(field), name);
            (!sent.name.is_empty()).then_some(sent)
        };
        let subject = Self::of(review);
        Self {
            kind: sent("requestKind", "kind").unwrap_or(subject.kind),
            resource: sent("requestResource", "resource").unwrap_or(subject.resource),
            ..subject
        }
    }

    /// An object that a watch saw. CREATE, UPDATE and DELETE stand for added, modified and deleted.
    pub fn watched(
        operation: Operation,
        kind: GroupVersion<'a>,
        plural: &'a str,
        object: Node<'a>,
    ) -> Self {
        let metadata = object.get("metadata");
        let name = text(metadata, "name");
        Self {
            operation,
            kind,
            resource: kind.with_name(plural),
            subresource: "",
            name,
            namespace: if is_namespace(kind) { name } else { text(metadata, "namespace") },
            object: Some(object),
            metadata,
            old_object: None,
            request: None,
            generated_name: OnceLock::new(),
            only_removes_finalizers: OnceLock::new(),
        }
    }

    /// The same request, were it for `owner`. The labels and annotations of `pod` stand for its own.
    pub(crate) fn for_owner(&self, owner: Owner<'a>, pod: Option<Node<'a>>) -> Self {
        Self {
            kind: owner.kind,
            resource: owner.kind.with_name(owner.plural),
            name: Some(owner.name),
            metadata: pod.and_then(|pod| pod.get("metadata")),
            generated_name: OnceLock::new(),
            only_removes_finalizers: OnceLock::new(),
            ..*self
        }
    }

    /// Who makes the request.
    pub fn requester(&self) -> Requester<'a> {
        Requester { request: self.request }
    }

    /// The name for a pattern to match: the object's, or one like that which it is yet to get.
    pub(crate) fn name_for_patterns(&self) -> Option<&str> {
        // A watch sees only objects that have their names.
        let generate = || self.request.and(text(self.metadata, "generateName")).map(generated_name);
        self.name.or_else(|| self.generated_name.get_or_init(generate).as_deref())
    }

    /// The same for the namespace, since a Namespace is in itself.
    pub(crate) fn namespace_for_patterns(&self) -> Option<&str> {
        if is_namespace(self.kind) { self.name_for_patterns() } else { self.namespace }
    }

    /// Whether the object is a Scale, which has none of its parent's metadata but the name.
    pub fn is_scale(&self) -> bool {
        self.subresource == "scale"
    }

    /// The value of one of the object's labels.
    pub fn label(&self, key: &str) -> Option<&'a str> {
        self.entry("labels", key)
    }

    /// The value of one of the object's annotations.
    pub fn annotation(&self, key: &str) -> Option<&'a str> {
        self.entry("annotations", key)
    }

    /// Whether the object has a deletion timestamp.
    pub fn is_deleting(&self) -> bool {
        text(self.metadata, "deletionTimestamp").is_some()
    }

    /// Whether this is an update that does nothing but take finalizers off a terminating object.
    pub fn only_removes_finalizers(&self) -> bool {
        *self.only_removes_finalizers.get_or_init(|| {
            match (self.operation, self.old_object, self.object) {
                (Operation::Update, Some(old), Some(new)) => finalizers::is_only_change(old, new),
                _ => false,
            }
        })
    }

    /// Whether text that quotes the object must stay out of logs and spans.
    pub fn is_confidential(&self) -> bool {
        is_confidential(self.kind.name, self.resource.name)
    }

    /// All of the object's `labels` or `annotations`.
    pub(crate) fn pairs(&self, map: &str) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        let members = self.metadata.and_then(|metadata| metadata.get(map)?.as_object());
        let members = members.into_iter().flat_map(|members| members.iter());
        members.map(|(key, value)| (key, value.as_str().unwrap_or_default()))
    }

    /// The API server reads `null` as the empty string here.
    fn entry(&self, map: &str, key: &str) -> Option<&'a str> {
        self.metadata?.at(&[map, key]).map(|value| value.as_str().unwrap_or_default())
    }
}

/// Whether objects of this kind, sent to this resource, hold secrets.
pub fn is_confidential(kind: &str, resource: &str) -> bool {
    resource == "secrets" || matches!(kind, "Secret" | "TokenReview" | "TokenRequest")
}

/// A stand-in for the name that the API server will make from this `generateName`.
pub fn generated_name(prefix: &str) -> String {
    [crate::clip(prefix, LONGEST_PREFIX), GENERATED_END].concat()
}

pub(super) fn is_namespace(kind: GroupVersion<'_>) -> bool {
    kind.group.is_empty() && kind.name == "Namespace"
}

fn text<'a>(parent: Option<Node<'a>>, key: &str) -> Option<&'a str> {
    parent?.get(key)?.as_str().filter(|text| !text.is_empty())
}
