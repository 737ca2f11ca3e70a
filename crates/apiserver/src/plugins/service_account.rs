//! ServiceAccount: a Pod's account, its token and its pull secrets.

use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::json::{annotation, fill, items, items_mut, push, set, text};

const VOLUME_PREFIX: &str = "kube-api-access-";
const MOUNT_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

pub fn admit(pod: &mut Value, cluster: &Cluster) {
    if !annotation(pod, "kubernetes.io/config.mirror").is_null() {
        return;
    }
    let namespace = text(&pod["metadata"]["namespace"]).to_owned();
    let Some(spec) = pod.get_mut("spec") else { return };
    fill(spec, &["serviceAccountName"], "default");
    set(spec, &["serviceAccount"], spec["serviceAccountName"].clone());
    let account = cluster.get("ServiceAccount", &namespace, text(&spec["serviceAccountName"]));
    let account = account.unwrap_or(&Value::Null);
    let choice = [&*spec, account].map(|it| it["automountServiceAccountToken"].as_bool());
    if choice.into_iter().flatten().next().unwrap_or(true) {
        mount_token(spec);
    }
    fill(spec, &["imagePullSecrets"], account["imagePullSecrets"].clone());
}

fn mount_token(spec: &mut Value) {
    let mut names = items(&spec["volumes"]).iter().map(|volume| text(&volume["name"]));
    let present = names.find(|name| name.starts_with(VOLUME_PREFIX)).map(str::to_owned);
    let name = present.clone().unwrap_or_else(|| format!("{VOLUME_PREFIX}xxxxx"));
    let mut is_mounted = false;
    for list in ["initContainers", "containers"] {
        for container in items_mut(spec, &[list]) {
            if !items(&container["volumeMounts"]).iter().any(|it| it["mountPath"] == MOUNT_PATH) {
                let mount = json!({"name": name, "readOnly": true, "mountPath": MOUNT_PATH});
                push(container, &["volumeMounts"], mount);
                is_mounted = true;
            }
        }
    }
    if is_mounted && present.is_none() {
        let namespace = json!({"apiVersion": "v1", "fieldPath": "metadata.namespace"});
        let sources = json!([
            {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
            {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
            {"downwardAPI": {"items": [{"path": "namespace", "fieldRef": namespace}]}},
        ]);
        let volume = json!({"name": name, "projected": {"sources": sources, "defaultMode": 420}});
        push(spec, &["volumes"], volume);
    }
}
