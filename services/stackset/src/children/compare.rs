//! Compares what was asked for with what the API server stores.

use serde_json::Value;

use super::quantity;

/// How alike the values of a field must be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Values {
    Same,
    /// The field only has to be there, and a list may have gained items.
    Any,
}

/// Whether `live` holds all of `wanted`. The API server adds defaults, leaves out empty values,
/// and respells quantities, so plain equality would see drift everywhere.
pub fn covers(live: &Value, wanted: &Value, values: Values) -> bool {
    match (live, wanted) {
        (_, Value::Null) => true,
        (_, Value::Array(items)) if items.is_empty() => true,
        (_, Value::String(text)) if text.is_empty() => true,
        (_, Value::Object(fields)) => fields.iter().all(|(name, wanted)| {
            let live = live.get(name).unwrap_or(&Value::Null);
            covers(live, wanted, values)
                || (holds_quantities(name) && same_quantities(live, wanted))
        }),
        (Value::Array(live), Value::Array(wanted)) => match values {
            Values::Same => {
                live.len() == wanted.len()
                    && live.iter().zip(wanted).all(|(a, b)| covers(a, b, values))
            }
            Values::Any => {
                let found = |(index, wanted): (usize, &Value)| {
                    let is_it = |live: &Value| {
                        live.get("name") == wanted.get("name") && covers(live, wanted, values)
                    };
                    live.get(index).is_some_and(is_it) || live.iter().any(is_it)
                };
                live.len() >= wanted.len() && wanted.iter().enumerate().all(found)
            }
        },
        (Value::Null, _) => wanted == false || wanted == 0,
        _ => values == Values::Any || live == wanted,
    }
}

fn holds_quantities(field: &str) -> bool {
    matches!(
        field,
        "limits" | "requests" | "overhead" | "sizeLimit" | "divisor" | "averageValue" | "tolerance"
    )
}

fn same_quantities(live: &Value, wanted: &Value) -> bool {
    match wanted {
        Value::Object(fields) => fields
            .iter()
            .all(|(name, wanted)| live.get(name).is_some_and(|live| same_quantities(live, wanted))),
        _ => quantity::parse(live)
            .zip(quantity::parse(wanted))
            .is_some_and(|(a, b)| (a - b).abs() <= b.abs() * 1e-12),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn defaults_empty_values_and_respelled_quantities_are_no_drift() {
        let wanted = json!({"stdin": false, "args": [], "resources": {"limits": {"cpu": 1, "memory": "1024Mi"}}});
        let live = json!({"imagePullPolicy": "Always", "resources": {"limits": {"cpu": "1", "memory": "1Gi"}}});
        assert!(covers(&live, &wanted, Values::Same));
        assert!(!covers(
            &json!({"resources": {"limits": {"cpu": "2", "memory": "1Gi"}}}),
            &wanted,
            Values::Same
        ));
        assert!(!covers(&json!({"value": "1"}), &json!({"value": "1000m"}), Values::Same));
    }

    #[test]
    fn a_lenient_comparison_allows_a_webhooks_changes_but_no_removal() {
        let wanted = json!([{"name": "app", "image": "app:1", "args": ["-a", "-b"]}]);
        let injected = json!([{"name": "proxy"}, {"name": "app", "image": "app@sha256:0", "args": ["-a", "-b"]}]);
        assert!(covers(&injected, &wanted, Values::Any));
        assert!(!covers(&injected, &wanted, Values::Same));
        assert!(!covers(
            &json!([{"name": "app", "image": "app:1", "args": ["-a"]}]),
            &wanted,
            Values::Any
        ));
        assert!(!covers(&json!([{"name": "app", "image": "app:1"}]), &wanted, Values::Any));
    }
}
