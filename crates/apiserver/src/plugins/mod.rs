//! The mutating admission plugins that are on by default, in the API server's order.
//!
//! An object that one of them reads may be missing only from what is known of the cluster. So that
//! refuses nothing here, although it would there.

mod limit_ranger;
mod scheduling;
mod service_account;

use serde_json::{Value, json};

use crate::Write;
use crate::cluster::Cluster;
use crate::json::{annotation, fill, items, kind_of, push, text};

/// Why a plugin refuses a request, in the API server's words. The status is 403.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Forbidden(pub String);

pub fn run(object: &mut Value, write: &Write<'_>, cluster: &Cluster) -> Result<(), Forbidden> {
    if !write.subresource.is_empty() {
        return Ok(());
    }
    match (kind_of(object), write.old) {
        (("", "Pod"), None) => {
            limit_ranger::admit(object, cluster);
            service_account::admit(object, cluster);
            scheduling::priority(object, cluster)?;
            scheduling::tolerate_lost_nodes(object);
            scheduling::runtime_class(object, cluster)?;
        }
        (("", "Pod"), Some(old)) => {
            for field in ["priority", "preemptionPolicy"] {
                fill(object, &["spec", field], old["spec"][field].clone());
            }
            scheduling::tolerate_lost_nodes(object);
        }
        (("", "Node"), None) => taint_as_not_ready(object),
        (("", "PersistentVolumeClaim"), None) => {
            STORAGE_CLASS.choose(object, cluster);
            protect(object, "kubernetes.io/pvc-protection");
        }
        (("", "PersistentVolume"), None) => protect(object, "kubernetes.io/pv-protection"),
        (("storage.k8s.io", "VolumeAttributesClass"), None) => {
            protect(object, "kubernetes.io/vac-protection");
        }
        (("networking.k8s.io", "Ingress"), None) => INGRESS_CLASS.choose(object, cluster),
        _ => {}
    }
    Ok(())
}

fn taint_as_not_ready(node: &mut Value) {
    let taint = json!({"key": scheduling::NOT_READY, "effect": "NoSchedule"});
    let is_it = |it: &Value| it["key"] == taint["key"] && it["effect"] == taint["effect"];
    if !items(&node["spec"]["taints"]).iter().any(is_it) {
        push(node, &["spec", "taints"], taint);
    }
}

fn protect(object: &mut Value, finalizer: &str) {
    if !items(&object["metadata"]["finalizers"]).iter().any(|it| it == finalizer) {
        push(object, &["metadata", "finalizers"], finalizer);
    }
}

/// How an object that names no class gets the cluster's default one.
struct DefaultClass {
    kind: &'static str,
    /// The annotations that make a class the default.
    marks: &'static [&'static str],
    field: &'static str,
    /// The annotation that named a class before there was a field.
    older: &'static str,
}

const STORAGE_CLASS: DefaultClass = DefaultClass {
    kind: "StorageClass",
    marks: &[
        "storageclass.kubernetes.io/is-default-class",
        "storageclass.beta.kubernetes.io/is-default-class",
    ],
    field: "storageClassName",
    older: "volume.beta.kubernetes.io/storage-class",
};

const INGRESS_CLASS: DefaultClass = DefaultClass {
    kind: "IngressClass",
    marks: &["ingressclass.kubernetes.io/is-default-class"],
    field: "ingressClassName",
    older: "kubernetes.io/ingress.class",
};

impl DefaultClass {
    /// Of several defaults the newest wins, and then the first by name.
    fn choose(&self, object: &mut Value, cluster: &Cluster) {
        let is_default = |it: &&Value| self.marks.iter().any(|mark| annotation(it, mark) == "true");
        let newest = (cluster.list(self.kind, "").filter(is_default))
            .min_by_key(|it| std::cmp::Reverse(text(&it["metadata"]["creationTimestamp"])));
        if let Some(class) = newest.filter(|_| annotation(object, self.older).is_null()) {
            fill(object, &["spec", self.field], class["metadata"]["name"].clone());
        }
    }
}
