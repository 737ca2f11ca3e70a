//! The same object in another version of its kind.

pub mod autoscaler;
mod devices;

use postern_schema::Kinds;
use serde_json::Value;

use crate::cluster::Cluster;
use crate::decode;
use crate::json::{kind_of, set, split_version, take, text};

/// An Event's fields in the core group, and in `events.k8s.io`.
const EVENT_FIELDS: [(&str, &str); 7] = [
    ("involvedObject", "regarding"),
    ("message", "note"),
    ("source", "deprecatedSource"),
    ("firstTimestamp", "deprecatedFirstTimestamp"),
    ("lastTimestamp", "deprecatedLastTimestamp"),
    ("count", "deprecatedCount"),
    ("reportingComponent", "reportingController"),
];

/// Why an object was not converted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unconverted {
    /// Its kind is not known to have both versions.
    UnknownVersion,
    /// Its definition leaves that to a webhook.
    NeedsWebhook,
}

pub fn convert(object: &Value, to: &str, cluster: &Cluster) -> Result<Value, Unconverted> {
    let (from, kind) = (text(&object["apiVersion"]), text(&object["kind"]));
    let mut converted = object.clone();
    set(&mut converted, &["apiVersion"], to);
    let is_builtin = |api_version| {
        let (group, version) = split_version(api_version);
        Kinds::builtin().get(group, version, kind).is_some()
    };
    if !(is_builtin(from) && is_builtin(to)) {
        return match cluster.custom(from, kind).and(cluster.custom(to, kind)) {
            None => Err(Unconverted::UnknownVersion),
            Some(version) if version.converts_by_webhook() => Err(Unconverted::NeedsWebhook),
            Some(_) => Ok(converted),
        };
    }
    match (kind_of(object), to) {
        _ if from == to => {}
        (("autoscaling", _), "autoscaling/v1") => autoscaler::to_v1(&mut converted),
        (("autoscaling", _), _) => autoscaler::to_v2(&mut converted),
        (("resource.k8s.io", _), _) => devices::convert(&mut converted, from, to),
        ((_, "Event"), _) => {
            for (core, events) in EVENT_FIELDS {
                let (old, new) = if to == "v1" { (events, core) } else { (core, events) };
                let value = take(&mut converted, &[old]);
                set(&mut converted, &[new], value);
            }
        }
        _ => {}
    }
    decode::object(&mut converted);
    Ok(converted)
}
