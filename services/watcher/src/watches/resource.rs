//! A kind as the cluster serves it.

use std::fmt;

use postern_core::{GroupVersion, Operation, Subject};
use postern_json::Node;

use super::Key;

/// A kind at one version, which can be listed and watched.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Resource {
    /// Empty for the core group.
    pub group: String,
    /// Such as `v1`.
    pub version: String,
    /// Such as `Pod`.
    pub kind: String,
    /// Such as `pods`.
    pub plural: String,
    /// Whether its objects are in namespaces.
    pub namespaced: bool,
}

impl Resource {
    /// As in an object's `apiVersion`.
    pub fn api_version(&self) -> String {
        if self.group.is_empty() {
            self.version.clone()
        } else {
            format!("{}/{}", self.group, self.version)
        }
    }

    /// The path of its objects in `namespace`, or in all of them if that is empty.
    pub fn collection_path(&self, namespace: &str) -> String {
        let root = version_path(&self.group, &self.version);
        if self.namespaced && !namespace.is_empty() {
            format!("{root}/namespaces/{}/{}", escape(namespace), self.plural)
        } else {
            format!("{root}/{}", self.plural)
        }
    }

    /// Where to list it in order to cover `namespaces`, or the whole cluster if there are none. An
    /// empty name stands for the whole cluster.
    pub fn places<'n>(&self, namespaces: &'n [String]) -> Vec<&'n str> {
        match namespaces {
            [] => vec![""],
            _ if !self.namespaced => Vec::new(),
            _ => namespaces.iter().map(String::as_str).collect(),
        }
    }

    /// A collection's path with a label selector, unless that is empty, and ready for more parameters.
    pub(super) fn query(&self, namespace: &str, selector: &str) -> String {
        let path = self.collection_path(namespace);
        match selector {
            "" => format!("{path}?"),
            _ => format!("{path}?labelSelector={}&", escape(selector)),
        }
    }

    /// The path of one object.
    pub fn path(&self, key: &Key) -> String {
        format!("{}/{}", self.collection_path(&key.namespace), escape(&key.name))
    }

    /// What filters see of one of its objects.
    pub fn subject<'a>(&'a self, operation: Operation, object: Node<'a>) -> Subject<'a> {
        let kind = GroupVersion { group: &self.group, version: &self.version, name: &self.kind };
        Subject::watched(operation, kind, &self.plural, object)
    }

    /// Whether it is this kind of the core group.
    pub fn is_core(&self, kind: &str) -> bool {
        self.group.is_empty() && self.kind == kind
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.api_version(), self.kind)
    }
}

pub(super) fn version_path(group: &str, version: &str) -> String {
    if group.is_empty() {
        format!("/api/{}", escape(version))
    } else {
        format!("/apis/{}/{}", escape(group), escape(version))
    }
}

/// Makes text safe as a path's segment or a query's value.
pub(crate) fn escape(text: &str) -> percent_encoding::PercentEncode<'_> {
    const RESERVED: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'.');
    percent_encoding::utf8_percent_encode(text, RESERVED)
}
