/// What a backend needs of the cluster, beside its bindings' own kinds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    /// The objects that it reads through the watcher.
    pub reads: Vec<ClusterKind>,
    /// Whether it asks the watcher what a user may do.
    pub authorizer: bool,
    /// What its own code does with the API server.
    pub access: Vec<AccessRule>,
}

/// A kind of object in the cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClusterKind {
    /// Empty for the core group.
    pub group: String,
    /// Empty for the one that the cluster prefers.
    pub version: String,
    /// Such as `ConfigMap`.
    pub kind: String,
    /// The plural, or empty where it is not known.
    pub resource: String,
}

/// A Kubernetes RBAC rule.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct AccessRule {
    /// Empty is the core group.
    pub api_groups: Vec<String>,
    /// Such as `pods` or `pods/status`.
    pub resources: Vec<String>,
    /// Such as `get`.
    pub verbs: Vec<String>,
    /// Empty means every name.
    pub resource_names: Vec<String>,
}
