//! A Stack's Ingresses and RouteGroups: one of each for its own host, and one for its segment.

use std::collections::BTreeSet;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde_json::{Value, json};

use super::{Child, Family, Want, Wanted, segment};
use crate::{
    api::{Annotated, RouteGroupRouting, Routing, keys},
    object::{Kind, at, put},
};

pub fn children(family: Family) -> Vec<Child> {
    let mut children = Vec::new();
    for (kind, failure) in
        [(Kind::Ingress, "FailedManageIngress"), (Kind::RouteGroup, "FailedManageRouteGroup")]
    {
        if family.settings.support.covers(kind) {
            let hosts =
                route(&family.stack.spec.routing, kind).map(|(hosts, _)| own_hosts(family, hosts));
            let want = generate(family, kind, &hosts.unwrap_or_default());
            children.push(Child { kind, name: family.stack.name().to_owned(), failure, want });
            children.push(segment::child(family, kind, None));
        }
    }
    // When a Stack changes from one kind to the other, the new route opens before the old closes.
    children.sort_by_key(|child| matches!(child.want, Ok(Want::Absent)));
    children
}

/// The hosts and metadata of one kind of routing, if it is configured.
pub fn route(routing: &Routing, kind: Kind) -> Option<(&[String], &Annotated)> {
    match kind {
        Kind::Ingress => {
            routing.ingress.as_ref().map(|ingress| (ingress.hosts.as_slice(), &ingress.metadata))
        }
        _ => routing.routegroup.as_ref().map(|group| (group.hosts.as_slice(), &group.metadata)),
    }
}

fn own_hosts(family: Family, hosts: &[String]) -> Vec<String> {
    let within = |host: &str, domain: &str| {
        host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    };
    let domains = family
        .settings
        .cluster_domains
        .iter()
        .filter(|domain| hosts.iter().any(|host| within(host, domain)));
    let hosts: BTreeSet<_> =
        domains.map(|domain| format!("{}.{domain}", family.stack.name())).collect();
    hosts.into_iter().collect()
}

/// The Ingress or RouteGroup that sends those hosts to the Stack.
pub fn generate(family: Family, kind: Kind, hosts: &[String]) -> Result<Want, String> {
    let routing = &family.stack.spec.routing;
    let (mut annotations, content) = match (kind, &routing.ingress, &routing.routegroup) {
        _ if hosts.is_empty() => return Ok(Want::Absent),
        (Kind::Ingress, Some(ingress), _) => {
            (ingress.metadata.annotations.clone(), ingress_spec(family, hosts, &ingress.path))
        }
        (Kind::RouteGroup, _, Some(group)) => {
            (group.metadata.annotations.clone(), route_group_spec(family, hosts, group)?)
        }
        _ => return Ok(Want::Absent),
    };
    if kind == Kind::Ingress && family.stack.forwards() {
        annotations.entry(keys::SKIPPER_BACKEND.to_owned()).or_insert_with(|| "forward".to_owned());
    }
    Ok(Want::Present(Wanted { annotations, content, ..Default::default() }))
}

fn ingress_spec(family: Family, hosts: &[String], path: &str) -> Value {
    let port = match family.backend_port() {
        Some(IntOrString::String(name)) => json!({"name": name}),
        number => json!({"number": number}),
    };
    let backend = json!({"service": {"name": family.stack.name(), "port": port}});
    let paths = json!([{"path": path, "pathType": "ImplementationSpecific", "backend": backend}]);
    let sorted: BTreeSet<_> = hosts.iter().collect();
    json!({"rules": sorted.iter().map(|host| json!({"host": host, "http": {"paths": paths}})).collect::<Value>()})
}

fn route_group_spec(
    family: Family,
    hosts: &[String],
    group: &RouteGroupRouting,
) -> Result<Value, String> {
    let stack = family.stack.name();
    let reuses =
        |backend: &&Value| at(backend, "/name") == stack || at(backend, "/serviceName") == stack;
    if let Some(backend) = group.additional_backends.iter().find(reuses) {
        return Err(format!(
            "the additional backend {} reuses the name or Service {stack}; rename it",
            at(backend, "/name")
        ));
    }
    let mut routes = group.routes.clone();
    let (backends, defaults) = if family.stack.forwards() {
        let forward = json!([{"backendName": keys::FORWARD_BACKEND}]);
        routes.iter_mut().for_each(|route| put(route, "/backends", forward.clone()));
        (vec![json!({"name": keys::FORWARD_BACKEND, "type": "forward"})], forward)
    } else {
        let mut own = json!({"name": stack, "type": "service", "serviceName": stack, "servicePort": group.backend_port});
        put(
            &mut own,
            "/algorithm",
            Some(group.lb_algorithm.as_str()).filter(|algorithm| !algorithm.is_empty()),
        );
        let mut backends = group.additional_backends.clone();
        backends.push(own);
        backends.sort_by(|a, b| at(a, "/name").as_str().cmp(&at(b, "/name").as_str()));
        (backends, json!([{"backendName": stack, "weight": 100}]))
    };
    Ok(json!({"hosts": hosts, "backends": backends, "defaultBackends": defaults, "routes": routes}))
}
