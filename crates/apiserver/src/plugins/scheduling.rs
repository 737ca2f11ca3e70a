//! Priority, DefaultTolerationSeconds and RuntimeClass.

use serde_json::{Value, json};

use super::Forbidden;
use crate::cluster::Cluster;
use crate::json::{fill, fill_map, items, members, push, set, text};

pub const NOT_READY: &str = "node.kubernetes.io/not-ready";
const PREEMPTS: &str = "PreemptLowerPriority";
const SYSTEM_CLASSES: [(&str, i64); 2] =
    [("system-cluster-critical", 2_000_000_000), ("system-node-critical", 2_000_001_000)];

fn forbidden(pod: &Value, cause: &str) -> Forbidden {
    let name = pod["metadata"].get("name").unwrap_or(&pod["metadata"]["generateName"]);
    Forbidden(format!("pods {:?} is forbidden: {cause}", text(name)))
}

pub fn priority(pod: &mut Value, cluster: &Cluster) -> Result<(), Forbidden> {
    let global = cluster.list("PriorityClass", "").filter(|it| it["globalDefault"] == true);
    if let Some(class) = global.min_by_key(|it| it["value"].as_i64()) {
        fill(pod, &["spec", "priorityClassName"], class["metadata"]["name"].clone());
    }
    let name = text(&pod["spec"]["priorityClassName"]);
    let system = SYSTEM_CLASSES.iter().find(|it| it.0 == name).map(|it| (it.1, PREEMPTS));
    let known = system.or_else(|| {
        let class = cluster.get("PriorityClass", "", name)?;
        Some((class["value"].as_i64()?, text(&class["preemptionPolicy"])))
    });
    let (value, policy) = known.unwrap_or((0, PREEMPTS));
    let fields = [
        ("priority", "integer value of priority", Value::from(value)),
        ("preemptionPolicy", "string value of PreemptionPolicy", policy.into()),
    ];
    for (field, title, computed) in fields {
        fill(pod, &["spec", field], computed.clone());
        if known.is_some() && pod["spec"][field] != computed {
            let [given, computed] =
                [&pod["spec"][field], &computed].map(|it| it.to_string().replace('"', ""));
            let cause = format!(
                "the {title} ({given}) must not be provided in pod spec; priority admission controller computed {computed} from the given PriorityClass name"
            );
            return Err(forbidden(pod, &cause));
        }
    }
    Ok(())
}

pub fn tolerate_lost_nodes(pod: &mut Value) {
    for key in [NOT_READY, "node.kubernetes.io/unreachable"] {
        let covers = |it: &Value| {
            [key, ""].contains(&text(&it["key"])) && matches!(text(&it["effect"]), "NoExecute" | "")
        };
        if !items(&pod["spec"]["tolerations"]).iter().any(covers) {
            let toleration = json!({"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300});
            push(pod, &["spec", "tolerations"], toleration);
        }
    }
}

pub fn runtime_class(pod: &mut Value, cluster: &Cluster) -> Result<(), Forbidden> {
    let Some(class) = cluster.get("RuntimeClass", "", text(&pod["spec"]["runtimeClassName"]))
    else {
        return Ok(());
    };
    fill(pod, &["spec", "overhead"], class["overhead"]["podFixed"].clone());
    let Some(scheduling) = class.get("scheduling") else { return Ok(()) };
    fill_map(pod, &["spec", "nodeSelector"], &scheduling["nodeSelector"]);
    let selector = &pod["spec"]["nodeSelector"];
    if let Some((key, wanted)) =
        members(&scheduling["nodeSelector"]).find(|it| selector[it.0] != *it.1)
    {
        let (wanted, own) = (text(wanted), text(&selector[key]));
        let cause = format!(
            "conflict: runtimeClass.scheduling.nodeSelector[{key}] = {wanted}; pod.spec.nodeSelector[{key}] = {own}"
        );
        return Err(forbidden(pod, &cause));
    }
    let all = [items(&pod["spec"]["tolerations"]), items(&scheduling["tolerations"])].concat();
    let mut needed: Vec<Value> = Vec::new();
    for (index, toleration) in all.iter().enumerate() {
        let later = all.iter().skip(index + 1).filter(|it| *it != toleration);
        if !needed.iter().chain(later).any(|other| includes(other, toleration)) {
            needed.push(toleration.clone());
        }
    }
    set(pod, &["spec", "tolerations"], needed);
    Ok(())
}

/// Whether one toleration tolerates all that another does.
fn includes(wide: &Value, narrow: &Value) -> bool {
    let same = |field: &str| wide[field] == narrow[field];
    let seconds = |it: &Value| it["tolerationSeconds"].as_i64().unwrap_or(i64::MAX);
    let takes_value = match text(&wide["operator"]) {
        "Equal" | "" => narrow["operator"] == "Equal" && same("value"),
        operator => operator == "Exists",
    };
    wide == narrow
        || (same("key") || wide["key"].is_null() && wide["operator"] == "Exists")
            && (same("effect") || wide["effect"].is_null())
            && (wide["effect"] != "NoExecute" || seconds(narrow) <= seconds(wide))
            && takes_value
}
