//! Keeps a mutation from breaking a field's type. The API server would answer that with a 500,
//! whatever the failure policy, and without naming the rule.

use json_patch::{Patch, PatchOperation};
use postern_schema::{JsonType, Shape};
use serde_json::Value;

/// The request fixes these. With others, `eval` would validate the object against the wrong rules.
const IDENTITY: [&str; 3] = ["/apiVersion", "/kind", "/metadata/namespace"];

pub(super) fn check_patch(patch: &Patch, root: Shape<'_>) -> Result<(), String> {
    for operation in &patch.0 {
        if matches!(operation, PatchOperation::Replace(_) | PatchOperation::Remove(_))
            && IDENTITY.contains(&operation.path().as_str())
        {
            return Err(format!("a mutation cannot change {}", operation.path()));
        }
        let value = match operation {
            PatchOperation::Add(add) => &add.value,
            PatchOperation::Replace(replace) => &replace.value,
            _ => continue,
        };
        let shape = operation.path().tokens().fold(root, |shape, token| match shape.json_type() {
            JsonType::Array => shape.item(),
            _ => shape.field(&token.decoded()),
        });
        check(value, shape)
            .map_err(|(within, wanted)| format!("{}{within} must be {wanted}", operation.path()))?;
    }
    Ok(())
}

/// An error is a path below `value`, and what belongs there.
fn check(value: &Value, shape: Shape<'_>) -> Result<(), (String, &'static str)> {
    if let Some(wanted) = shape.json_type().refuses(value) {
        return Err((String::new(), wanted));
    }
    let below =
        |step: &dyn std::fmt::Display, (within, wanted)| (format!("/{step}{within}"), wanted);
    match value {
        Value::Object(members) => members.iter().try_for_each(|(key, value)| {
            check(value, shape.field(key)).map_err(|it| below(key, it))
        }),
        Value::Array(items) => items.iter().zip(0..).try_for_each(|(item, index)| {
            check(item, shape.item()).map_err(|it| below(&index, it))
        }),
        _ => Ok(()),
    }
}
