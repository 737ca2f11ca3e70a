//! What a logged patch makes of an object. The log does not say which type of patch it is.

use postern_schema::{ListMerge, Shape};
use serde_json::{Map, Value};

const ORDER: &str = "$setElementOrder/";
const REMOVALS: &str = "$deleteFromPrimitiveList/";

/// Each object that `patch` may make of `old`. There is none if it does not apply.
pub(super) fn results(
    old: &Value,
    patch: &Value,
    shape: Shape<'_>,
    is_builtin: bool,
) -> Vec<Value> {
    let mut result = old.clone();
    if patch.is_array() {
        let steps = serde_json::from_value::<json_patch::Patch>(patch.clone()).ok();
        let applied = steps.and_then(|steps| json_patch::patch(&mut result, &steps).ok());
        return applied.map(|()| result).into_iter().collect();
    }
    json_patch::merge(&mut result, patch);
    // Only built-in kinds take a strategic merge patch.
    if !is_builtin {
        return vec![result];
    }
    let mut strategic = old.clone();
    merge(&mut strategic, patch, shape);
    if has_directive(patch) || strategic == result {
        vec![strategic]
    } else {
        vec![strategic, result]
    }
}

/// Kubernetes' strategic merge. It also stands for the merge of a server-side apply.
pub(super) fn merge(target: &mut Value, patch: &Value, shape: Shape<'_>) {
    match patch {
        Value::Object(fields) => merge_fields(target, fields, shape),
        Value::Array(items) if shape.list_merge() != ListMerge::Atomic => {
            merge_items(target, items, shape);
        }
        _ => target.clone_from(patch),
    }
}

/// Removes what a manager applied `before` and no longer does.
pub(super) fn withdraw(target: &mut Value, before: &Value, now: &Value, shape: Shape<'_>) {
    match (target, before) {
        (Value::Object(fields), Value::Object(before)) => {
            for (name, before) in before {
                let (now, Some(field)) = (now.get(name), fields.get_mut(name)) else { continue };
                let shape = shape.field(name);
                withdraw(field, before, now.unwrap_or(&Value::Null), shape);
                // Other managers may have fields or items there.
                let is_shared = match field {
                    Value::Object(rest) => !rest.is_empty() && !shape.is_atomic(),
                    Value::Array(rest) => {
                        !rest.is_empty() && shape.list_merge() != ListMerge::Atomic
                    }
                    _ => false,
                };
                if now.is_none() && !is_shared {
                    fields.shift_remove(name);
                }
            }
        }
        (Value::Array(items), Value::Array(before)) if shape.list_merge() != ListMerge::Atomic => {
            items.retain_mut(|item| {
                let Some(before) = before.iter().find(|it| pairs(it, item, shape)) else {
                    return true;
                };
                let now = now.as_array().into_iter().flatten().find(|it| pairs(it, item, shape));
                now.inspect(|now| withdraw(item, before, now, shape.item())).is_some()
            });
        }
        _ => {}
    }
}

fn merge_fields(target: &mut Value, patch: &Map<String, Value>, shape: Shape<'_>) {
    let directive = patch.get("$patch").and_then(Value::as_str);
    let mut fields = match target.take() {
        Value::Object(fields) if directive.is_none() => fields,
        _ => Map::new(),
    };
    if let Some(Value::Array(kept)) = patch.get("$retainKeys") {
        fields.retain(|name, _| kept.iter().any(|it| it == name));
    }
    for (name, value) in patch.iter().filter(|(name, _)| !is_directive(name)) {
        if value.is_null() {
            fields.shift_remove(name);
        } else {
            merge(fields.entry(name).or_insert(Value::Null), value, shape.field(name));
        }
    }
    for (key, listed) in patch {
        let Some(name) = key.strip_prefix(ORDER).or(key.strip_prefix(REMOVALS)) else { continue };
        let (Some(Value::Array(items)), Value::Array(listed)) = (fields.get_mut(name), listed)
        else {
            continue;
        };
        let place = |item: &Value| listed.iter().position(|it| pairs(it, item, shape.field(name)));
        if key.starts_with(ORDER) {
            items.sort_by_cached_key(|item| place(item).unwrap_or(usize::MAX));
        } else {
            items.retain(|item| place(item).is_none());
        }
    }
    *target = fields.into();
}

fn merge_items(target: &mut Value, patch: &[Value], shape: Shape<'_>) {
    let says = |item: &Value, word: &str| item.get("$patch").is_some_and(|it| it == word);
    let mut items = match target.take() {
        Value::Array(items) if !patch.iter().any(|item| says(item, "replace")) => items,
        _ => Vec::new(),
    };
    for change in patch.iter().filter(|item| !says(item, "replace")) {
        if says(change, "delete") {
            items.retain(|item| !pairs(change, item, shape));
        } else if let Some(item) = items.iter_mut().find(|item| pairs(change, item, shape)) {
            merge(item, change, shape.item());
        } else {
            let mut item = Value::Null;
            merge(&mut item, change, shape.item());
            items.push(item);
        }
    }
    *target = items.into();
}

/// A patch names a port by its number, and may leave out the protocol.
fn pairs(named: &Value, item: &Value, list: Shape<'_>) -> bool {
    let ListMerge::Map(keys) = list.list_merge() else { return named == item };
    let mut given = keys.iter().filter(|key| key.written_in(named).is_some()).peekable();
    given.peek().is_some() && given.all(|key| key.written_in(named) == key.written_in(item))
}

fn is_directive(name: &str) -> bool {
    matches!(name, "$patch" | "$retainKeys")
        || name.starts_with(ORDER)
        || name.starts_with(REMOVALS)
}

fn has_directive(patch: &Value) -> bool {
    match patch {
        Value::Object(fields) => {
            fields.iter().any(|(name, it)| is_directive(name) || has_directive(it))
        }
        Value::Array(items) => items.iter().any(has_directive),
        _ => false,
    }
}
