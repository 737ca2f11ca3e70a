//! Every place where a Pod names a ConfigMap.

use serde_json::Value;

use crate::api::Strings;

const CONTAINER_LISTS: [&str; 3] = ["containers", "initContainers", "ephemeralContainers"];
/// `*` stands for each item of a list.
const IN_CONTAINER: [&str; 2] =
    ["*.envFrom.*.configMapRef.name", "*.env.*.valueFrom.configMapKeyRef.name"];
const IN_VOLUMES: [&str; 2] = ["*.configMap.name", "*.projected.sources.*.configMap.name"];

/// Points a Pod spec's references at the new names.
pub fn rename_config_maps(pod: &mut Value, renames: &Strings) {
    let places = CONTAINER_LISTS
        .map(|list| (list, IN_CONTAINER))
        .into_iter()
        .chain([("volumes", IN_VOLUMES)]);
    for (list, paths) in places {
        for path in paths {
            rename(pod, &format!("{list}.{path}"), renames);
        }
    }
}

fn rename(value: &mut Value, path: &str, renames: &Strings) {
    match (path.split_once('.').unwrap_or((path, "")), value) {
        (("", _), Value::String(name)) => {
            if let Some(new) = renames.get(name) {
                name.clone_from(new);
            }
        }
        (("*", rest), Value::Array(items)) => {
            items.iter_mut().for_each(|item| rename(item, rest, renames))
        }
        ((field, rest), Value::Object(fields)) => {
            if let Some(value) = fields.get_mut(field) {
                rename(value, rest, renames);
            }
        }
        _ => {}
    }
}
