//! What `merge` knows beyond the schemas, from `merging.json`. It goes by the names of fields, so
//! it also serves a custom kind that borrows Kubernetes' types.

use std::sync::LazyLock;

use serde_json::Value;

pub(crate) static TABLE: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("merging.json")).unwrap_or_default());

/// Whether a list of scalars under this name is one value, whose items mean nothing apart.
pub(crate) fn is_ordered(list: &str) -> bool {
    texts(&TABLE["ordered"]).any(|name| name == list)
}

/// Whether a list under this name holds terms, of which any one is enough to select a node.
pub(crate) fn holds_terms(list: &str) -> bool {
    texts(&TABLE["terms"]).any(|name| name == list)
}

/// The dotted paths by which the items of a list pair. Some names are too common to be trusted in
/// a kind that is not `builtin`.
pub(crate) fn keys(list: &str, builtin: bool) -> Vec<&'static str> {
    let of_builtin = TABLE["builtinKeys"].get(list).filter(|_| builtin);
    texts(of_builtin.unwrap_or(&TABLE["keys"][list])).collect()
}

/// Whether the API server stores an item with this field just as it would one without.
pub(crate) fn is_implied(field: &str, value: &Value) -> bool {
    value.is_null()
        || *value == ""
        || *value == false
        || value.as_array().is_some_and(Vec::is_empty)
        || TABLE["defaults"][field] == *value
}

/// Whether `field` excludes the others for which this holds, in an object under the name `within`.
pub(crate) fn is_alternative(within: &str, field: &str) -> bool {
    TABLE["alternatives"].as_array().into_iter().flatten().any(|group| {
        texts(&group["in"]).any(|name| name == within)
            && texts(&group["fields"]).any(|name| name == field)
    })
}

pub(crate) fn texts(list: &'static Value) -> impl Iterator<Item = &'static str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}
