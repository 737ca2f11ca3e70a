//! LimitRanger: a namespace's default requests and limits.

use serde_json::{Map, Value};

use crate::cluster::Cluster;
use crate::json::{annotate, fill_map, items, items_mut, members, text};

pub fn admit(pod: &mut Value, cluster: &Cluster) {
    let namespace = text(&pod["metadata"]["namespace"]).to_owned();
    for range in cluster.list("LimitRange", &namespace) {
        let sides = [("requests", "request", "defaultRequest"), ("limits", "limit", "default")]
            .map(|(side, word, field)| (side, word, defaults(range, field)));
        let mut notes = Vec::new();
        for (list, role) in [("containers", "container"), ("initContainers", "init container")] {
            for container in items_mut(pod, &["spec", list]) {
                for (side, word, defaults) in &sides {
                    let mut set = fill_map(container, &["resources", side], defaults);
                    set.sort();
                    if !set.is_empty() {
                        let name = text(&container["name"]);
                        notes.push(format!("{} {word} for {role} {name}", set.join(", ")));
                    }
                }
            }
        }
        if !notes.is_empty() {
            let note = format!("LimitRanger plugin set: {}", notes.join("; "));
            annotate(pod, "kubernetes.io/limit-ranger", note);
        }
    }
}

fn defaults(range: &Value, field: &str) -> Value {
    let limits = items(&range["spec"]["limits"]).iter().filter(|it| it["type"] == "Container");
    let amounts = limits.flat_map(|limit| members(&limit[field]));
    Map::from_iter(amounts.map(|(name, amount)| (name.clone(), amount.clone()))).into()
}
