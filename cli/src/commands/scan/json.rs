//! A scan's lines of JSON. Each is about one object.

use postern_watcher::effect::{Change, Effect, Named};
use postern_watcher::scan::{Family, Found, Groups};
use serde_json::{Map, Value, json};

pub fn of_family(family: &Family<'_>, groups: &Groups) -> Value {
    let top = family.top;
    let mut line = json!({
        "apiVersion": top.resource.api_version(),
        "kind": top.resource.kind,
        "namespace": top.key.namespace,
        "name": top.key.name,
        "allowed": family.is_allowed(),
        "results": family.results.iter().map(of_result).collect::<Vec<_>>(),
    });
    let label = |key: &String| (key.clone(), json!(groups.label(family, key)));
    let labels: Map<_, _> = groups.label_keys().map(label).collect();
    if !labels.is_empty() {
        line["labels"] = labels.into();
    }
    line
}

fn of_result(Found { result, dependent }: &Found<'_>) -> Value {
    without_nulls(json!({
        "rule": result.rule,
        "result": result.grade,
        "message": result.message,
        "mode": result.mode,
        "severity": result.severity,
        "category": result.category,
        "foundIn": dependent.map(|it| json!({"kind": it.resource.kind, "name": it.key.name})),
    }))
}

/// It has the fields of the other lines too, so that one program can read both.
pub fn of_effect(Effect { rule, mode, trigger, target, change }: &Effect) -> Value {
    let (object, message) = match change {
        Change::Create(after) | Change::Update { after, .. } => (Some(after), None),
        Change::Fail(cause) => (None, Some(cause)),
        Change::Delete | Change::Release => (None, None),
    };
    let Named { kind, key, .. } = trigger;
    without_nulls(json!({
        "apiVersion": target.api_version,
        "kind": target.kind,
        "namespace": target.key.namespace,
        "name": target.key.name,
        "allowed": true,
        "results": [],
        "effect": change.as_str(),
        "rule": rule,
        "mode": mode.as_str(),
        "trigger": {"kind": kind, "namespace": key.namespace, "name": key.name},
        "message": message,
        "object": object,
    }))
}

fn without_nulls(mut value: Value) -> Value {
    if let Value::Object(fields) = &mut value {
        fields.retain(|_, field| !field.is_null());
    }
    value
}
