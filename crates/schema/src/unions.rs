//! Fields of which an object may have only one. Kubernetes' schemas do not say so.

use crate::Shape;

/// Whether the field `name` of a struct excludes the others for which this holds.
pub(crate) fn is_alternative(shape: Shape<'_>, name: &str) -> bool {
    let has = |one, other| shape.declares(one) && shape.declares(other);
    match name {
        "name" => false,
        "value" | "valueFrom" => has("value", "valueFrom"),
        "exec" | "grpc" | "httpGet" | "sleep" | "tcpSocket" => has("httpGet", "tcpSocket"),
        // Every other field of a volume, and of a variable's source.
        _ => {
            shape.declares(name) && (has("emptyDir", "hostPath") || has("fieldRef", "secretKeyRef"))
        }
    }
}
