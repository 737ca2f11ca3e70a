//! Server-side apply's merge, as a MutatingAdmissionPolicy uses it: with no field managers.

mod check;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

pub use check::check_fields;
use serde_json::{Map, Value};

use crate::{ItemKey, ListMerge, Shape};

/// Why an apply configuration cannot be merged. The words are the API server's.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ApplyError {
    /// It does not fit the schema.
    #[error("failed to convert patch object to typed object: {0}")]
    Mistyped(String),
    /// It sets these places, which can only be replaced whole.
    #[error("invalid ApplyConfiguration: may not mutate atomic arrays, maps or structs: {}", .0.join(", "))]
    Atomic(Vec<String>),
    /// It sets a list of a kind whose definition is not at hand.
    #[error(
        "{0}: how this list merges is not known; give the kind's CustomResourceDefinition with --context"
    )]
    UnknownList(String),
}

/// What becomes of an empty map that the object lacks. An empty list is never added.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Empties {
    /// It is left out, as a built-in kind's Go type leaves it out.
    Omitted,
    /// It is added, as in a custom resource.
    Kept,
}

/// Merges an apply configuration into `target`. On an error, `target` is untouched.
pub fn apply(
    target: &mut Value,
    configuration: &Value,
    shape: Shape<'_>,
    empties: Empties,
) -> Result<(), ApplyError> {
    check::configuration(configuration, shape)?;
    merge(target, configuration, shape, empties);
    Ok(())
}

/// Null stands for a `target` that is absent, before and after.
fn merge(target: &mut Value, patch: &Value, shape: Shape<'_>, empties: Empties) {
    match patch {
        Value::Object(patch) if !shape.is_atomic() => {
            let stays = target.is_object() || shape.is_closed() || empties == Empties::Kept;
            let mut fields = match target.take() {
                Value::Object(fields) => fields,
                _ => Map::new(),
            };
            for (name, value) in patch {
                let field = fields.entry(name).or_insert(Value::Null);
                merge(field, value, shape.field(name), empties);
            }
            fields.retain(|name, field| !(field.is_null() && patch.contains_key(name)));
            if stays || !fields.is_empty() {
                *target = fields.into();
            }
        }
        Value::Array(patch) if patch.is_empty() && shape.list_merge() != ListMerge::Atomic => {}
        Value::Array(patch) if shape.list_merge() != ListMerge::Atomic => {
            let present = match target.take() {
                Value::Array(items) => items,
                _ => Vec::new(),
            };
            *target = merge_items(present, patch, shape, empties).into();
        }
        _ => target.clone_from(patch),
    }
}

/// Items that the patch does not name keep their order, and those that it names take its order.
/// Each run of new items stands before the next item that is in both, or else at the end.
fn merge_items(
    present: Vec<Value>,
    patch: &[Value],
    shape: Shape<'_>,
    empties: Empties,
) -> Vec<Value> {
    let places: HashMap<_, _> = (patch.iter().enumerate())
        .filter_map(|(place, item)| Some((key_of(item, shape)?, place)))
        .collect();
    // For each item of the patch, the present items that it pairs with.
    let mut partners: Vec<Vec<Value>> = vec![Vec::new(); patch.len()];
    let mut order = Vec::with_capacity(present.len());
    for item in present {
        order.push(match key_of(&item, shape).and_then(|key| places.get(&key)) {
            Some(&place) => {
                partners[place].push(item);
                Present::Paired(place)
            }
            None => Present::Alone(item),
        });
    }
    let shared: Vec<_> = (0..patch.len()).filter(|&place| !partners[place].is_empty()).collect();
    let mut shared = shared.into_iter().peekable();
    let mut merged = patch.iter().zip(partners).map(|(item, mut partners)| {
        // Items that repeat a key are replaced, all by the one.
        let mut merged = partners.pop().filter(|_| partners.is_empty()).unwrap_or_default();
        merge(&mut merged, item, shape.item(), empties);
        merged
    });
    let (mut items, mut taken) = (Vec::new(), 0);
    for entry in order {
        match entry {
            Present::Alone(item) => items.push(item),
            Present::Paired(place) if shared.next_if_eq(&place).is_some() => {
                items.extend(merged.by_ref().take(place + 1 - taken));
                taken = place + 1;
            }
            Present::Paired(_) => {}
        }
    }
    items.extend(merged);
    items
}

enum Present {
    Alone(Value),
    /// With the patch's item at this place.
    Paired(usize),
}

/// The identity of an item in a list of this shape.
fn key_of(item: &Value, list: Shape<'_>) -> Option<ItemKey> {
    match list.list_merge() {
        ListMerge::Map(keys) => ItemKey::of_fields(item, keys),
        _ => Some(ItemKey::of_value(item)),
    }
}
