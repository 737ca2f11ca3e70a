//! Who changed an object's status, as its `metadata.managedFields` tell.
//!
//! A write takes over each field that it changes, so the manager of a changed field made the write.
//! The entries' times will not do, as they count whole seconds.

use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::Object;
use super::object::Members;

/// Without the status subresource, the generation counts changes of the status too.
const MOVED_BY_ANY_WRITE: [&str; 2] = ["resourceVersion", "generation"];

/// So many removals in a row are in doubt. Those that go on after them, in turn with one manager's
/// writes, are taken for its own: it sets a field and clears it, and would wake itself without end.
const DOUBTED_REMOVALS: u32 = 2;
/// Removals further apart than this are not in a row.
const LONGEST_ROUND: Duration = Duration::from_secs(120);

pub(super) struct StatusWrite {
    /// The version that it replaced.
    replaced: Box<str>,
    /// Who made it or, if it is in doubt, the last write that was not.
    manager: Box<str>,
    is_in_doubt: bool,
    /// How many removals have come between that manager's writes, and when the last did.
    removals: Option<(u32, Instant)>,
}

enum Writer {
    Known(String),
    /// The write only removed fields, which leaves no trace.
    Untraced,
}

/// A write of a status that this process is about to make.
pub(crate) struct Announced {
    /// The version that it holds for.
    pub(crate) replaces: Box<str>,
    pub(crate) status: Value,
    pub(crate) manager: String,
}

#[derive(Deserialize)]
struct Sent<'a> {
    #[serde(borrow)]
    metadata: Metadata<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata<'a> {
    #[serde(borrow)]
    managed_fields: Vec<Entry<'a>>,
}

#[derive(Deserialize)]
struct Entry<'a> {
    #[serde(default)]
    manager: String,
    #[serde(borrow, default, rename = "fieldsV1")]
    fields: Members<'a>,
}

impl Object {
    /// The field manager that made this state out of `before`, if that is known to have taken one
    /// write, which changed only the status.
    pub(crate) fn status_writer(&self, before: &Self) -> Option<&str> {
        let write = self.status_write.as_ref()?;
        (write.replaced == before.version && !write.is_in_doubt).then_some(&write.manager)
    }

    /// Notes who wrote this state, which a watch has `sent` right after `before`.
    pub(super) fn follow(&mut self, before: &Self, sent: &str, announced: Option<Announced>) {
        let (last, replaced) = (before.status_write.as_deref(), before.version.clone());
        let write = match (writer(before, self, sent, announced), last) {
            (Some(Writer::Known(manager)), _) => {
                let removals = last.filter(|it| *it.manager == manager).and_then(|it| it.removals);
                StatusWrite { replaced, manager: manager.into(), is_in_doubt: false, removals }
            }
            (Some(Writer::Untraced), Some(last)) => {
                let recent = last.removals.filter(|(_, at)| at.elapsed() < LONGEST_ROUND);
                let count = recent.map_or(1, |(count, _)| count.saturating_add(1));
                let (manager, removals) = (last.manager.clone(), Some((count, Instant::now())));
                StatusWrite { replaced, manager, is_in_doubt: count <= DOUBTED_REMOVALS, removals }
            }
            _ => return,
        };
        self.status_write = Some(Box::new(write));
    }
}

/// `None` unless the write changed only the status.
fn writer(
    before: &Object,
    now: &Object,
    sent: &str,
    announced: Option<Announced>,
) -> Option<Writer> {
    let mut old: Members<'_> = serde_json::from_slice(&before.json).ok()?;
    let mut new: Members<'_> = serde_json::from_slice(&now.json).ok()?;
    let (old_status, new_status) = (old.shift_remove("status"), new.shift_remove("status")?);
    let (old_metadata, new_metadata) = (split(old.get("metadata")?)?, split(new.get("metadata")?)?);
    if !(agree(&old, &new, &["metadata"])
        && agree(&old_metadata, &new_metadata, &MOVED_BY_ANY_WRITE))
    {
        return None;
    }
    let (old_status, new_status) = (old_status.and_then(parse), parse(new_status)?);
    if let Some(announced) = announced.filter(|it| it.status == new_status) {
        return Some(Writer::Known(announced.manager));
    }
    let entries = serde_json::from_str::<Sent<'_>>(sent).ok()?.metadata.managed_fields;
    let claims = entries.into_iter().filter_map(|entry| {
        let fields = parse(entry.fields.get("f:status")?)?;
        Some((changed_depth(&fields, old_status.as_ref(), &new_status)?, entry.manager))
    });
    // Who made an empty map holds it as a whole, though another writes in it.
    Some(claims.max().map_or(Writer::Untraced, |(_, manager)| Writer::Known(manager)))
}

fn split(json: &RawValue) -> Option<Members<'_>> {
    serde_json::from_str(json.get()).ok()
}

fn parse(json: &RawValue) -> Option<Value> {
    serde_json::from_str(json.get()).ok()
}

fn agree(one: &Members<'_>, other: &Members<'_>, except: &[&str]) -> bool {
    let is_same =
        |key: &String| one.get(key).map(|it| it.get()) == other.get(key).map(|it| it.get());
    one.keys().chain(other.keys()).all(|key| except.contains(&key.as_str()) || is_same(key))
}

/// How deep the deepest of `fields` lies that has changed.
fn changed_depth(fields: &Value, old: Option<&Value>, new: &Value) -> Option<usize> {
    let members = fields.as_object()?;
    if members.is_empty() {
        return (old != Some(new)).then_some(0);
    }
    let depths = members.iter().filter_map(|(step, fields)| {
        let old = old.and_then(|old| descend(old, step));
        Some(changed_depth(fields, old, descend(new, step)?)? + 1)
    });
    depths.max()
}

/// Takes one step of a FieldsV1 path: to a field, or to an item by its keys, value or index.
fn descend<'v>(value: &'v Value, step: &str) -> Option<&'v Value> {
    let (how, what) = step.split_once(':')?;
    if how == "f" {
        return value.get(what);
    }
    let (items, what) = (value.as_array()?, serde_json::from_str::<Value>(what).ok()?);
    match (how, &what) {
        ("k", Value::Object(keys)) => {
            items.iter().find(|item| keys.iter().all(|(key, value)| item[key] == *value))
        }
        ("v", _) => items.iter().find(|item| **item == what),
        _ => items.get(usize::try_from(what.as_u64()?).ok()?),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::watches::tests::widgets;

    fn writer_of(change: Value) -> Option<String> {
        let keyed =
            |key: &str| json!({format!(r#"k:{{"type":"{key}"}}"#): {".": {}, "f:status": {}}});
        let entry = |manager, fields| json!({"manager": manager, "fieldsV1": {"f:status": fields}});
        let entries = [
            entry("ours", json!({"f:url": {}, "f:peers": {}, "f:conditions": keyed("Ready")})),
            entry("theirs", json!({"f:peers": {"f:a": {}}, "f:conditions": keyed("Signed")})),
        ];
        let mut object = json!({
            "metadata": {"name": "a", "resourceVersion": "1", "managedFields": entries},
            "spec": {"size": 1},
            "status": {"url": "u", "peers": {"a": 1}, "conditions": conditions("True", "True")},
        });
        let before = Object::read(&widgets(), &object.to_string()).unwrap();
        json_patch::merge(&mut object, &change);
        object["metadata"]["resourceVersion"] = "2".into();
        let mut now = Object::read(&widgets(), &object.to_string()).unwrap();
        now.follow(&before, &object.to_string(), None);
        assert_eq!(now.status_writer(&now), None, "it says nothing of any other step");
        now.status_writer(&before).map(Into::into)
    }

    fn conditions(ready: &str, signed: &str) -> Value {
        json!([{"type": "Ready", "status": ready}, {"type": "Signed", "status": signed}])
    }

    #[test]
    fn the_writer_is_the_manager_of_what_changed() {
        for (status, writer) in [
            (json!({"url": "v"}), Some("ours")),
            (json!({"conditions": conditions("False", "True")}), Some("ours")),
            (json!({"conditions": conditions("True", "False")}), Some("theirs")),
            (json!({"peers": {"a": 2}}), Some("theirs")),
            (json!({"url": null}), None),
        ] {
            assert_eq!(writer_of(json!({"status": status})).as_deref(), writer, "{status}");
        }
    }

    #[test]
    fn a_manager_that_keeps_setting_and_clearing_a_field_is_soon_known_for_both() {
        let sent = |version: u32| {
            let entries = [json!({"manager": "ours", "fieldsV1": {"f:status": {"f:busy": {}}}})];
            let metadata = json!({"name": "a", "resourceVersion": version.to_string(), "managedFields": entries});
            let status = if version % 2 == 1 { json!({"busy": true}) } else { json!({}) };
            json!({"metadata": metadata, "status": status}).to_string()
        };
        let (mut before, mut doubted) = (Object::read(&widgets(), &sent(0)).unwrap(), Vec::new());
        for version in 1..=10 {
            let mut now = Object::read(&widgets(), &sent(version)).unwrap();
            now.follow(&before, &sent(version), None);
            doubted.extend((now.status_writer(&before) != Some("ours")).then_some(version));
            before = now;
        }
        assert_eq!(doubted, [2, 4]);
    }

    #[test]
    fn a_write_of_more_than_the_status_has_none() {
        assert_eq!(writer_of(json!({"spec": {"size": 2}, "status": {"url": "v"}})), None);
        let labelled = json!({"metadata": {"labels": {"a": "b"}}, "status": {"url": "v"}});
        assert_eq!(writer_of(labelled), None);
    }
}
