//! Who wrote which part of a child, from the API server's `managedFields`.
//!
//! This tells a person's edit from a default or a webhook's change, and our annotations from
//! others', without marking the children. So upstream's children can be taken over unwritten.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ANNOTATIONS, SHARED_MAPS, at, items};
use crate::api::keys;

/// Parts of a spec that others may write, as paths in a field set.
const OPEN_TO_OTHERS: [&str; 5] = [
    "/f:replicas",
    "/f:clusterIP",
    "/f:clusterIPs",
    "/f:ingressClassName",
    "/f:template/f:metadata",
];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Authorship {
    /// The keys that a StackSet controller set, in each of the shared maps.
    keys: [Vec<String>; SHARED_MAPS.len()],
    /// Whether every later edit to the spec is on record. A restore from backup loses that.
    pub traceable: bool,
    /// Whether somebody else set a field of the spec.
    pub edited: bool,
}

impl Authorship {
    pub fn read(managers: &Value) -> Self {
        let mut authorship = Self::default();
        for manager in items(managers) {
            let fields = at(manager, "/fieldsV1");
            let created = field_set(fields, ANNOTATIONS)
                .get(format!("f:{}", keys::STACK_GENERATION))
                .is_some();
            if at(manager, "/manager") == keys::CONTROLLER_NAME {
                authorship.traceable |= created;
                for (keys, map) in authorship.keys.iter_mut().zip(SHARED_MAPS) {
                    let set = field_set(fields, map).as_object().into_iter().flatten();
                    keys.extend(
                        set.filter_map(|(field, _)| field.strip_prefix("f:").map(Into::into)),
                    );
                }
            } else if !created {
                authorship.edited |= has_closed_field(field_set(fields, "/spec"), "");
            }
        }
        authorship
    }

    /// The keys that a StackSet controller set in one of the shared maps.
    pub fn keys(&self, map: &str) -> &[String] {
        self.keys
            .iter()
            .zip(SHARED_MAPS)
            .find(|(_, shared)| *shared == map)
            .map_or(&[], |(keys, _)| keys)
    }
}

fn field_set<'a>(fields: &'a Value, pointer: &str) -> &'a Value {
    at(fields, &pointer.replace('/', "/f:"))
}

fn has_closed_field(set: &Value, path: &str) -> bool {
    set.as_object().into_iter().flatten().filter(|(field, _)| *field != ".").any(
        |(field, nested)| {
            let path = format!("{path}/{field}");
            let leads_to_open =
                OPEN_TO_OTHERS.iter().any(|open| open.starts_with(&format!("{path}/")));
            !OPEN_TO_OTHERS.contains(&path.as_str())
                && (!leads_to_open || has_closed_field(nested, &path))
        },
    )
}
