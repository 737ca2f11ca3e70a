//! Finds a field that a JSON Patch gives a built-in kind and that its Go type cannot hold.
//!
//! A field that the object had before is one that the cluster knows, even if the table does not.
//! It shows up in a difference whenever an item of a list moves.

use std::collections::HashSet;

use json_patch::{Patch, PatchOperation};
use postern_schema::{JsonType, Shape, check_fields};
use serde_json::Value;

/// `before` holds the parts of the object that `patch` changes.
pub(super) fn check_result(
    patch: &Patch,
    mut before: Value,
    root: Shape<'_>,
) -> Result<(), String> {
    let mut newer = HashSet::new();
    drop_undeclared(&mut before, root, "", &mut |place| {
        newer.insert(place);
        true
    });
    for operation in &patch.0 {
        let mut value = match operation {
            PatchOperation::Add(add) => add.value.clone(),
            PatchOperation::Replace(replace) => replace.value.clone(),
            _ => continue,
        };
        let (path, mut shape, mut place) = (operation.path(), root, String::new());
        for token in path.tokens() {
            if shape.json_type() == JsonType::Array {
                shape = shape.item();
                continue;
            }
            let key = token.decoded();
            place.extend([".", &key]);
            if shape.is_closed() && !shape.declares(&key) && !newer.contains(&place) {
                return Err(format!("{path}: field not declared in schema"));
            }
            shape = shape.field(&key);
        }
        drop_undeclared(&mut value, shape, &place, &mut |place| newer.contains(&place));
        check_fields(&value, shape).map_err(|fault| format!("{path}{fault}"))?;
    }
    Ok(())
}

/// Removes each field that `shape` lacks, if `chooses` its place. A place names no item of a list.
fn drop_undeclared(
    value: &mut Value,
    shape: Shape<'_>,
    place: &str,
    chooses: &mut dyn FnMut(String) -> bool,
) {
    match value {
        Value::Object(fields) if shape.is_known() => fields.retain(|name, field| {
            let place = format!("{place}.{name}");
            drop_undeclared(field, shape.field(name), &place, chooses);
            !(shape.is_closed() && !shape.declares(name) && chooses(place))
        }),
        Value::Array(items) => {
            items.iter_mut().for_each(|item| drop_undeclared(item, shape.item(), place, chooses));
        }
        _ => {}
    }
}
