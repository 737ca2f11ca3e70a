//! A change to an object's status.

use jiff::Timestamp;
use serde_json::{Value, json};

/// One of `status.conditions`, as a reconciler states it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Condition {
    /// Such as `Ready`.
    pub r#type: String,
    /// `True`, `False` or `Unknown`.
    pub status: String,
    /// Why, as one word in CamelCase.
    pub reason: String,
    /// Why, for people.
    pub message: String,
}

/// What the status `current` becomes under the merge patch `patch`, which may be empty, and with
/// `conditions`. They are about the object's `generation`, unless that is zero.
pub fn next_status(
    current: &Value,
    patch: &[u8],
    conditions: &[Condition],
    generation: i64,
    now: Timestamp,
) -> Result<Value, String> {
    let mut next = if current.is_object() { current.clone() } else { json!({}) };
    if !patch.is_empty() {
        let patch = serde_json::from_slice(patch).ok().filter(Value::is_object);
        json_patch::merge(&mut next, &patch.ok_or("the status is not a JSON object")?);
    }
    if conditions.is_empty() {
        return Ok(next);
    }
    let list = |status: &Value| status["conditions"].as_array().cloned().unwrap_or_default();
    let (before, mut all) = (list(current), list(&next));
    for Condition { r#type, status, reason, message } in conditions {
        if r#type.is_empty() || !["True", "False", "Unknown"].contains(&status.as_str()) {
            return Err(format!(
                "the condition {type:?} needs a type, and the status True, False or Unknown"
            ));
        }
        let unchanged = before.iter().find(|it| it["type"] == *r#type && it["status"] == *status);
        let since = unchanged.and_then(|it| it.get("lastTransitionTime")).cloned();
        let since = since.unwrap_or_else(|| now.strftime("%Y-%m-%dT%H:%M:%SZ").to_string().into());
        let mut condition = json!({
            "type": r#type, "status": status, "reason": reason, "message": message,
            "lastTransitionTime": since,
        });
        if generation > 0 {
            condition["observedGeneration"] = generation.into();
        }
        match all.iter_mut().find(|it| it["type"] == *r#type) {
            Some(old) => *old = condition,
            None => all.push(condition),
        }
    }
    next["conditions"] = all.into();
    Ok(next)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn next(current: &Value, patch: &str, ready: &str, second: i64) -> Result<Value, String> {
        let (r#type, reason) = ("Ready".into(), "Done".into());
        let condition = Condition { r#type, status: ready.into(), reason, message: String::new() };
        let now = Timestamp::from_second(second).unwrap();
        next_status(current, patch.as_bytes(), &[condition], 3, now)
    }

    #[test]
    fn a_condition_keeps_its_time_until_its_status_changes_and_others_stay() {
        let theirs = json!({"type": "Signed", "status": "True"});
        let current = json!({"old": 1, "kept": 2, "conditions": [theirs]});
        let first = next(&current, r#"{"old": null, "url": "u"}"#, "True", 1).unwrap();
        let ours = json!({
            "type": "Ready", "status": "True", "reason": "Done", "message": "",
            "lastTransitionTime": "1970-01-01T00:00:01Z", "observedGeneration": 3,
        });
        assert_eq!(first, json!({"kept": 2, "url": "u", "conditions": [theirs, ours]}));
        assert_eq!(next(&first, "", "True", 2).unwrap(), first);
        let changed = next(&first, "", "False", 2).unwrap();
        assert_eq!(changed["conditions"][1]["lastTransitionTime"], "1970-01-01T00:00:02Z");
    }

    #[test]
    fn what_is_no_status_or_condition_is_refused() {
        assert!(next(&Value::Null, "[]", "True", 1).is_err());
        assert!(next(&Value::Null, "", "true", 1).unwrap_err().contains("True, False or Unknown"));
    }
}
