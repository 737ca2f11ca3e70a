//! `autoscaling/v1` has fields only for CPU, and keeps the rest of `v2` in annotations.

use serde_json::{Value, json};

use crate::json::{annotate, annotation, at, fill, items, members, set, take, text};

const METRICS: &str = "autoscaling.alpha.kubernetes.io/metrics";
const BEHAVIOR: &str = "autoscaling.alpha.kubernetes.io/behavior";
const CURRENT_METRICS: &str = "autoscaling.alpha.kubernetes.io/current-metrics";
const CONDITIONS: &str = "autoscaling.alpha.kubernetes.io/conditions";
pub const STATUS_ANNOTATIONS: [&str; 2] = [CURRENT_METRICS, CONDITIONS];

/// A metric's source, and a field of it in `v1` and in `v2`. `*` stands for `target` or `current`.
/// In `v1`, one that ends in `!` is zero where it would be absent.
const FIELDS: [(&str, &str, &[&str]); 19] = [
    ("object", "target", &["describedObject"]),
    ("object", "metricName", &["metric", "name"]),
    ("object", "*Value!", &["*", "value"]),
    ("object", "selector", &["metric", "selector"]),
    ("object", "averageValue", &["*", "averageValue"]),
    ("pods", "metricName", &["metric", "name"]),
    ("pods", "*AverageValue!", &["*", "averageValue"]),
    ("pods", "selector", &["metric", "selector"]),
    ("resource", "name", &["name"]),
    ("resource", "*AverageUtilization", &["*", "averageUtilization"]),
    ("resource", "*AverageValue", &["*", "averageValue"]),
    ("containerResource", "name", &["name"]),
    ("containerResource", "*AverageUtilization", &["*", "averageUtilization"]),
    ("containerResource", "*AverageValue", &["*", "averageValue"]),
    ("containerResource", "container", &["container"]),
    ("external", "metricName", &["metric", "name"]),
    ("external", "metricSelector", &["metric", "selector"]),
    ("external", "*Value", &["*", "value"]),
    ("external", "*AverageValue", &["*", "averageValue"]),
];

/// The API server keeps an autoscaler in a form like `v2`, whichever version it came in.
pub fn round_trip(autoscaler: &mut Value) {
    if autoscaler["apiVersion"] == "autoscaling/v1" {
        to_v2(autoscaler);
        to_v1(autoscaler);
    } else {
        drop_annotations(autoscaler);
    }
}

fn drop_annotations(autoscaler: &mut Value) {
    for key in [METRICS, BEHAVIOR, CURRENT_METRICS, CONDITIONS] {
        annotate(autoscaler, key, Value::Null);
    }
}

pub fn to_v1(autoscaler: &mut Value) {
    let mut store = |path: &[&str], key: &str, convert: &dyn Fn(&Value) -> Value| {
        let taken = take(autoscaler, path);
        let converted = Some(convert(&taken)).filter(|it| !it.is_null() && *it != json!([]));
        annotate(autoscaler, key, converted.map(|it| it.to_string()));
        taken
    };
    let metrics = store(&["spec", "metrics"], METRICS, &|metrics| {
        let others = items(metrics).iter().filter(|it| cpu_share(it, "target").is_none());
        others.map(|it| metric_to_v1(it, "target")).collect()
    });
    let current = store(&["status", "currentMetrics"], CURRENT_METRICS, &|metrics| {
        items(metrics).iter().map(|it| metric_to_v1(it, "current")).collect()
    });
    store(&["spec", "behavior"], BEHAVIOR, &|behavior| {
        in_go_form(behavior, &["scaleUp", "scaleDown"])
    });
    store(&["status", "conditions"], CONDITIONS, &in_go_order);
    let target = items(&metrics).iter().find_map(|it| cpu_share(it, "target"));
    set(autoscaler, &["spec", "targetCPUUtilizationPercentage"], target);
    let current = items(&current).iter().rev().find_map(|it| cpu_share(it, "current"));
    set(autoscaler, &["status", "currentCPUUtilizationPercentage"], current);
}

pub fn to_v2(autoscaler: &mut Value) {
    let [metrics, behavior, current, conditions] = [METRICS, BEHAVIOR, CURRENT_METRICS, CONDITIONS]
        .map(|key| serde_json::from_str(text(annotation(autoscaler, key))).unwrap_or(Value::Null));
    drop_annotations(autoscaler);
    let cpu = |side: &str, share: Value| {
        let resource = json!({"name": "cpu", format!("{side}AverageUtilization"): share});
        (!share.is_null()).then(|| json!({"type": "Resource", "resource": resource}))
    };
    let mut metrics = items(&metrics).to_vec();
    metrics.extend(cpu("target", take(autoscaler, &["spec", "targetCPUUtilizationPercentage"])));
    metrics.extend(cpu("target", 80.into()).filter(|_| metrics.is_empty()));
    let metrics: Value = metrics.iter().map(|it| metric_to_v2(it, "target")).collect();
    set(autoscaler, &["spec", "metrics"], metrics);
    set(
        autoscaler,
        &["spec", "behavior"],
        Some(in_json_form(&behavior)).filter(|it| *it != json!({})),
    );
    set(autoscaler, &["status", "conditions"], conditions);
    let share = cpu("current", take(autoscaler, &["status", "currentCPUUtilizationPercentage"]));
    let current = current.as_array().cloned().or(share.map(|it| vec![it]));
    let current =
        current.map(|all| Value::from_iter(all.iter().map(|it| metric_to_v2(it, "current"))));
    set(autoscaler, &["status", "currentMetrics"], current);
}

fn cpu_share(metric: &Value, side: &str) -> Option<Value> {
    let is_cpu = metric["type"] == "Resource" && metric["resource"]["name"] == "cpu";
    metric["resource"][side].get("averageUtilization").filter(|_| is_cpu).cloned()
}

/// The paths in `v1` and `v2` of each field of the sources that `metric` has, and whether `v1` needs it.
fn paths<'a>(
    metric: &'a Value,
    side: &'a str,
) -> impl Iterator<Item = (&'a str, String, Vec<&'a str>, bool)> {
    FIELDS.iter().filter(|it| metric[it.0].is_object()).map(move |&(source, old, new)| {
        let new = new.iter().map(|key| if *key == "*" { side } else { key });
        let is_needed = old.ends_with('!')
            || side == "current"
                && old == if source == "external" { "*Value" } else { "*AverageValue" };
        let old = old.trim_end_matches('!').replace('*', side);
        (source, old, [source].into_iter().chain(new).collect(), is_needed)
    })
}

fn metric_to_v1(metric: &Value, side: &str) -> Value {
    let mut converted = json!({"type": text(&metric["type"])});
    for (source, old, new, is_needed) in paths(metric, side) {
        set(&mut converted, &[source, &old], in_go_order(at(metric, &new)));
        fill(&mut converted, &[source, &old], is_needed.then_some("0"));
    }
    converted
}

fn metric_to_v2(metric: &Value, side: &str) -> Value {
    let mut converted = json!({"type": text(&metric["type"])});
    for (source, old, new, is_needed) in paths(metric, side) {
        set(&mut converted, &new, metric[source][&old].clone());
        // A share of the CPU may stand alone, and its zero then comes from `v1` and means nothing.
        if is_needed && converted[source][side]["averageUtilization"].is_null() {
            fill(&mut converted, &new, "0");
        } else if is_needed && at(&converted, &new) == "0" {
            take(&mut converted, &new);
        }
        if side == "target" {
            let has = |field: &str| converted[source][side].get(field).is_some();
            let kind = match source {
                "object" if !has("averageValue") => "Value",
                "external" if has("value") => "Value",
                _ if has("averageUtilization") => "Utilization",
                _ => "AverageValue",
            };
            set(&mut converted, &[source, side, "type"], kind);
        }
    }
    converted
}

/// An annotation is compared as text, so its fields must come in the order of Go's structs.
fn in_go_order(value: &Value) -> Value {
    const FIRST: [&str; 5] = ["type", "status", "kind", "name", "matchLabels"];
    const LAST: [&str; 1] = ["message"];
    match value {
        Value::Array(items) => items.iter().map(in_go_order).collect(),
        Value::Object(_) => {
            let mut fields: Vec<_> = members(value).collect();
            fields.sort_by_key(|(key, _)| {
                let rank = FIRST.iter().position(|it| it == key).unwrap_or(FIRST.len());
                (rank, LAST.contains(&key.as_str()), *key)
            });
            let field = |(key, value): (&String, &Value)| {
                let mut value = in_go_order(value);
                if key == "matchLabels" {
                    value.sort_all_objects();
                }
                (key.clone(), value)
            };
            fields.into_iter().map(field).collect()
        }
        _ => value.clone(),
    }
}

/// `behavior` is written with the names of Go's own fields, and with its nulls.
fn in_go_form(value: &Value, fields: &[&str]) -> Value {
    let inner: &[&str] = match fields.first() {
        Some(&"scaleUp") => {
            &["stabilizationWindowSeconds", "selectPolicy", "policies", "tolerance"]
        }
        _ => &["type", "value", "periodSeconds"],
    };
    match value {
        Value::Array(items) => items.iter().map(|item| in_go_form(item, fields)).collect(),
        Value::Object(_) => (fields.iter())
            .map(|key| (recase(key, char::to_ascii_uppercase), in_go_form(&value[key], inner)))
            .collect(),
        _ => value.clone(),
    }
}

fn in_json_form(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(in_json_form).collect(),
        Value::Object(_) => (members(value).filter(|(_, value)| !value.is_null()))
            .map(|(key, value)| (recase(key, char::to_ascii_lowercase), in_json_form(value)))
            .collect(),
        _ => value.clone(),
    }
}

fn recase(key: &str, change: fn(&char) -> char) -> String {
    let mut letters = key.chars();
    letters.next().as_ref().map(change).into_iter().chain(letters).collect()
}
