//! Unpacks Lists.

use serde_json::Value;

use super::node::{Node, Place};

/// Adds `node` to `out`, or its items if it is a List. Like kubectl, this takes any object with a
/// list under `items` for a List, and lends an item without a type that of a typed List.
pub(super) fn unpack(mut node: Node, out: &mut Vec<Node>) {
    let Some(kind) = node.value.get("kind").and_then(Value::as_str).map(str::to_owned) else {
        return out.push(node);
    };
    let version = node.value.get("apiVersion").cloned().unwrap_or_default();
    let items = node.value.as_object_mut().and_then(|fields| {
        fields.iter_mut().zip(&mut node.place.children).find(|((key, _), _)| *key == "items")
    });
    let (items, places) = match items {
        Some(((_, Value::Array(items)), place)) => {
            (std::mem::take(items), std::mem::take(&mut place.children))
        }
        Some(((_, Value::Null), _)) if kind.ends_with("List") => return,
        None if kind == "List" => return,
        _ => return out.push(node),
    };
    let item_kind = kind.strip_suffix("List").unwrap_or(&kind);
    for (value, place) in items.into_iter().zip(places) {
        let mut item = Node { value, place };
        if !item_kind.is_empty() {
            lend_type(&mut item, &version, item_kind);
        }
        unpack(item, out);
    }
}

fn lend_type(item: &mut Node, version: &Value, kind: &str) {
    let Some(fields) = item.value.as_object_mut() else { return };
    if ["apiVersion", "kind"].iter().any(|field| {
        fields.get(*field).and_then(Value::as_str).is_some_and(|text| !text.is_empty())
    }) {
        return;
    }
    fields.insert("apiVersion".to_owned(), version.clone());
    fields.insert("kind".to_owned(), kind.into());
    let mut places = std::mem::take(&mut item.place.children).into_vec();
    places.resize(fields.len(), Place::new(item.place.span(), item.place.quotes));
    item.place.children = places.into();
}
