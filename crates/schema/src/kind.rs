//! The names, scope and subresources of one kind.

/// One version of a kind, as discovery reports it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kind {
    /// The API group; empty for the core group.
    pub group: String,
    /// Such as `v1`.
    pub version: String,
    /// Such as `Pod`.
    pub kind: String,
    /// The resource's name, such as `pods`.
    pub plural: String,
    /// Whether its objects live in a namespace.
    pub namespaced: bool,
    /// Its subresources, sorted by name.
    pub subresources: Vec<Subresource>,
}

impl Kind {
    /// The subresource of this name, such as `scale`.
    pub fn subresource(&self, name: &str) -> Option<&Subresource> {
        self.subresources.iter().find(|each| each.name == name)
    }

    /// `v1` or `apps/v1`, as a manifest writes it.
    pub fn api_version(&self) -> String {
        match self.group.as_str() {
            "" => self.version.clone(),
            group => format!("{group}/{}", self.version),
        }
    }
}

/// A subresource, and what admission sees of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subresource {
    /// Such as `scale`.
    pub name: String,
    /// The group of the object that arrives, such as `autoscaling`.
    pub group: String,
    /// The version of the object that arrives.
    pub version: String,
    /// The kind of the object that arrives, such as `Scale`.
    pub kind: String,
    /// The operations that reach admission. None do for one that is only read, such as `log`.
    pub operations: Vec<Operation>,
}

/// An operation, as admission names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// `CREATE`.
    Create,
    /// `UPDATE`, which includes patches.
    Update,
    /// `DELETE`.
    Delete,
    /// `CONNECT`.
    Connect,
}

/// The resource name that Kubernetes guesses for a kind that it cannot look up. It is often wrong
/// (`gatewaies`), so prefer a definition.
pub fn guess_plural(kind: &str) -> String {
    let singular = kind.to_lowercase();
    if singular.is_empty() || singular.ends_with("endpoints") {
        singular
    } else if let Some(stem) = singular.strip_suffix('y') {
        format!("{stem}ies")
    } else if singular.ends_with('s') {
        singular + "es"
    } else {
        singular + "s"
    }
}
