//! A Service's addresses and node ports. Those that a cluster would choose are placeholders.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use crate::defaults::is_external;
use crate::json::{fill, items, items_mut, push, set, take, text};

const IPV4_ADDRESS: &str = "10.96.0.100";
const IPV6_ADDRESS: &str = "fd00::100";
const FIRST_NODE_PORT: i64 = 30_000;

type Needs = fn(&Value) -> bool;

/// The fields that only some types of Service have.
const DEPENDENT: [(&str, Needs); 8] = [
    ("clusterIP", has_address),
    ("clusterIPs", has_address),
    ("ipFamilies", has_address),
    ("ipFamilyPolicy", has_address),
    ("healthCheckNodePort", has_health_check),
    ("allocateLoadBalancerNodePorts", is_balanced),
    ("loadBalancerClass", is_balanced),
    ("externalTrafficPolicy", is_external),
];

fn has_address(spec: &Value) -> bool {
    spec["type"] != "ExternalName"
}

fn is_balanced(spec: &Value) -> bool {
    spec["type"] == "LoadBalancer"
}

fn has_node_ports(spec: &Value) -> bool {
    is_balanced(spec) || spec["type"] == "NodePort"
}

fn has_health_check(spec: &Value) -> bool {
    is_balanced(spec) && spec["externalTrafficPolicy"] == "Local"
}

/// `old` is null on a creation.
pub fn allocate(service: &mut Value, old: &Value) {
    if !is_balanced(&service["spec"]) {
        set(service, &["status", "loadBalancer"], json!({}));
    }
    let Some(spec) = service.get_mut("spec") else { return };
    if !old.is_null() {
        inherit(spec, &old["spec"]);
    }
    if has_address(spec) {
        addresses(spec);
    }
    if has_node_ports(spec) {
        node_ports(spec);
    }
}

/// An update keeps what was allocated, and loses what its new type has no use for.
fn inherit(spec: &mut Value, old: &Value) {
    for (field, needs) in DEPENDENT.into_iter().filter(|(_, needs)| needs(old)) {
        if !needs(spec) && spec[field] == old[field] {
            take(spec, &[field]);
        } else if needs(spec) && field != "loadBalancerClass" {
            fill(spec, &[field], old[field].clone());
        }
    }
    let by_name: HashMap<_, _> =
        items(&old["ports"]).iter().map(|it| (text(&it["name"]), &it["nodePort"])).collect();
    let keeps_ports = has_node_ports(spec);
    for port in items_mut(spec, &["ports"]) {
        match by_name.get(text(&port["name"])) {
            Some(&number) if keeps_ports => fill(port, &["nodePort"], number.clone()),
            Some(&number) if port["nodePort"] == *number => drop(take(port, &["nodePort"])),
            _ => {}
        }
    }
}

/// The cluster is taken to have IPv4 alone, unless the Service insists on more.
fn addresses(spec: &mut Value) {
    fill(spec, &["clusterIPs"], spec.get("clusterIP").map(|address| json!([address])));
    let is_headless = spec["clusterIP"] == "None";
    let takes_any = is_headless && spec["selector"].is_null();
    fill(spec, &["ipFamilyPolicy"], if takes_any { "RequireDualStack" } else { "SingleStack" });
    let known = items(&spec["ipFamilies"]).len();
    for address in items(&spec["clusterIPs"].clone()).iter().skip(known).filter(|_| !is_headless) {
        push(spec, &["ipFamilies"], if text(address).contains(':') { "IPv6" } else { "IPv4" });
    }
    fill(spec, &["ipFamilies"], json!(["IPv4"]));
    let policy = text(&spec["ipFamilyPolicy"]);
    let is_dual = policy == "RequireDualStack" || takes_any && policy != "SingleStack";
    if let (true, [only]) = (is_dual, items(&spec["ipFamilies"])) {
        let other = if only == "IPv4" { "IPv6" } else { "IPv4" };
        push(spec, &["ipFamilies"], other);
    }
    let known = items(&spec["clusterIPs"]).len();
    for family in items(&spec["ipFamilies"].clone()).iter().skip(known).filter(|_| !is_headless) {
        push(spec, &["clusterIPs"], if family == "IPv6" { IPV6_ADDRESS } else { IPV4_ADDRESS });
    }
    fill(spec, &["clusterIP"], spec["clusterIPs"][0].clone());
}

/// Ports that differ only in their protocol share a node port.
fn node_ports(spec: &mut Value) {
    let chosen = |it: &Value| Some((it["port"].as_i64(), it["nodePort"].as_i64()?));
    let mut by_port: HashMap<_, _> =
        items(&spec["ports"]).iter().rev().filter_map(chosen).collect();
    let taken: HashSet<_> =
        items(&spec["ports"]).iter().map(|it| it["nodePort"].as_i64()).collect();
    let mut free = (FIRST_NODE_PORT..).filter(|number| !taken.contains(&Some(*number)));
    if spec["allocateLoadBalancerNodePorts"] != false {
        for port in items_mut(spec, &["ports"]) {
            let number = by_port.entry(port["port"].as_i64());
            fill(port, &["nodePort"], *number.or_insert_with(|| free.next().unwrap_or_default()));
        }
    }
    if has_health_check(spec) {
        fill(spec, &["healthCheckNodePort"], free.next());
    }
}
