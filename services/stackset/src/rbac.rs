//! The least that the controller must be allowed to do.

use serde_json::{Value, json};

use crate::{Settings, controller::lease_name, object::Kind};

const RBAC: &str = "rbac.authorization.k8s.io";

/// The ServiceAccount that the controller runs as. The Lease is in its namespace.
#[derive(Debug, Clone)]
pub struct Account {
    /// Its namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
}

/// A ServiceAccount, and the roles and bindings for a controller with these settings that works
/// in one namespace or, with `None`, in all.
pub fn rbac(settings: &Settings, namespace: Option<&str>, account: &Account) -> Vec<Value> {
    let mut work = vec![rule("", &["events"], &["create", "patch"])];
    for kind in settings.support.kinds() {
        let resource = kind.resource();
        work.push(rule(
            &resource.group,
            &[&resource.plural],
            &[&["list", "watch"], verbs(kind)].concat(),
        ));
    }
    work.push(rule("zalando.org", &["stacksets/status", "stacks/status"], &["update"]));

    let lease = lease_name(&settings.controller_id, namespace);
    let mut hold = rule("coordination.k8s.io", &["leases"], &["get", "update"]);
    hold["resourceNames"] = json!([lease]);
    // RBAC cannot limit creation to a name.
    let lead = [rule("coordination.k8s.io", &["leases"], &["create"]), hold];

    let metadata = json!({"name": account.name, "namespace": account.namespace});
    let mut objects =
        vec![json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata})];
    objects.extend(grant(&lease, namespace, &work, account));
    objects.extend(grant(&format!("{lease}-leader"), Some(&account.namespace), &lead, account));
    objects
}

/// What the controller does to a kind besides listing and watching it.
fn verbs(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::StackSet => &["get", "patch"],
        Kind::Stack => &["get", "create", "update", "delete"],
        Kind::Deployment | Kind::Service | Kind::Autoscaler | Kind::Ingress | Kind::RouteGroup => {
            &["create", "update", "delete"]
        }
        Kind::ConfigMap => &["get", "create", "update", "patch"],
        Kind::Secret => &["patch"],
        Kind::CredentialsSet => &["create", "update"],
    }
}

fn rule(group: &str, resources: &[&str], verbs: &[&str]) -> Value {
    json!({"apiGroups": [group], "resources": resources, "verbs": verbs})
}

fn grant(name: &str, namespace: Option<&str>, rules: &[Value], account: &Account) -> [Value; 2] {
    let (kind, metadata) = match namespace {
        Some(namespace) => ("Role", json!({"name": name, "namespace": namespace})),
        None => ("ClusterRole", json!({"name": name})),
    };
    let api_version = format!("{RBAC}/v1");
    let role =
        json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "rules": rules});
    let binding = json!({
        "apiVersion": api_version,
        "kind": format!("{kind}Binding"),
        "metadata": metadata,
        "roleRef": {"apiGroup": RBAC, "kind": kind, "name": name},
        "subjects": [{"kind": "ServiceAccount", "name": account.name, "namespace": account.namespace}],
    });
    [role, binding]
}
