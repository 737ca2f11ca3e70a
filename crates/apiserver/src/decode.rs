//! A built-in kind's trip through its Go type: zero values, nulls, defaults and canonical forms.

use jiff::Timestamp;
use serde_json::{Map, Value};

use crate::json::text;
use crate::quantity::{self, Precision};
use crate::{defaults, table};

/// Decodes an object of a built-in kind, and says whether it is one.
pub fn object(object: &mut Value) -> bool {
    let name = format!("{}/{}", text(&object["apiVersion"]), text(&object["kind"]));
    structure(object, &name);
    table::fields(&name).is_some()
}

/// Decodes the part that objects of all kinds share.
pub fn metadata(object: &mut Value) {
    if let Some(metadata) = object.get_mut("metadata") {
        structure(metadata, "meta.v1.ObjectMeta");
    }
}

fn structure(value: &mut Value, name: &str) {
    let (Some(fields), Some(members)) = (table::fields(name), value.as_object_mut()) else {
        return;
    };
    members.retain(|key, member| {
        fields.get(key.as_str()).is_none_or(|field| {
            !member.is_null() && (field.keeps_zero || !is_zero(member, &field.holds))
        })
    });
    for (key, field) in fields {
        if let Some(empty @ Value::Object(_)) = &field.absent {
            members.entry(*key).or_insert_with(|| empty.clone());
        }
        if let Some(member) = members.get_mut(*key) {
            // The core group rounds its lists of resources.
            let rounds = name.starts_with("core.") && field.holds == ["map", "quantity"];
            decode(member, &field.holds, if rounds { Precision::Milli } else { Precision::Nano });
        }
    }
    defaults::fill_conditional(name, value);
    let Some(members) = value.as_object_mut() else { return };
    for (key, field) in fields {
        if let Some(default) = field.absent.as_ref().filter(|_| !members.contains_key(*key)) {
            members.insert((*key).to_owned(), default.clone());
        }
    }
}

fn is_zero(value: &Value, holds: &[&str]) -> bool {
    match (holds.first().copied().unwrap_or_default(), value) {
        ("string" | "bytes", Value::String(text)) => text.is_empty(),
        ("integer" | "number", Value::Number(number)) => number.as_f64() == Some(0.0),
        ("boolean", Value::Bool(truth)) => !truth,
        ("list", Value::Array(items)) => items.is_empty(),
        ("map", Value::Object(members)) => members.is_empty(),
        _ => false,
    }
}

fn decode(value: &mut Value, holds: &[&str], precision: Precision) {
    // Only an item of a list, or a value in a map, is still null here.
    if value.is_null() {
        *value = match holds {
            ["string"] => "".into(),
            ["integer" | "number" | "quantity"] => 0.into(),
            ["ref", _] => Map::new().into(),
            _ => return,
        };
    }
    match (holds, &mut *value) {
        (["ref", name], _) => structure(value, name),
        (["list", inner @ ..], Value::Array(items)) => {
            items.iter_mut().for_each(|item| decode(item, inner, precision));
        }
        (["map", inner @ ..], Value::Object(members)) => {
            members.values_mut().for_each(|member| decode(member, inner, precision));
        }
        (["quantity"], Value::Number(number)) => {
            *value = quantity::canonical(&number.to_string(), precision).into();
        }
        (["quantity"], Value::String(text)) => *text = quantity::canonical(text, precision),
        (["bytes"], Value::String(text)) => text.retain(|it| it != '\r' && it != '\n'),
        ([unit @ ("time" | "micro-time")], Value::String(text)) => {
            if let Ok(time) = text.parse::<Timestamp>() {
                *text = format!("{time:.*}", if *unit == "time" { 0 } else { 6 });
            }
        }
        _ => {}
    }
}
