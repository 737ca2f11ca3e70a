//! What can be wrong with a definition or a patch.

/// A definition that cannot be read, or a patch that cannot be merged.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A CustomResourceDefinition lacks something that the API server requires.
    #[error("CustomResourceDefinition {name:?}: {problem}")]
    InvalidCrd {
        /// The definition's name.
        name: String,
        /// What is wrong with it.
        problem: String,
    },
    /// An item of a keyed list does not say which item it is.
    #[error("{path} lacks its merge key `{key}`: set it, as that list's items are paired by it")]
    MissingMergeKey {
        /// Where the item is in the patch, such as `spec.containers[0]`.
        path: String,
        /// The field that it lacks.
        key: String,
    },
}
