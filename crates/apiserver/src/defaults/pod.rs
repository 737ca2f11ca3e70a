//! A Pod's defaults. Those of [`pod`] do not reach a template.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::image::pull_policy;
use crate::json::{at, fill, fill_map, items, items_mut, members, set, text};
use crate::quantity::Quantity;

type Amounts<'a> = BTreeMap<&'a str, Quantity>;

pub fn pod(pod: &mut Value) {
    let Some(spec) = pod.get_mut("spec") else { return };
    let is_on_host = spec["hostNetwork"] == true;
    for list in ["containers", "initContainers"] {
        for container in items_mut(spec, &[list]) {
            let limits = container["resources"]["limits"].clone();
            fill_map(container, &["resources", "requests"], &limits);
            for port in items_mut(container, &["ports"]).iter_mut().filter(|_| is_on_host) {
                let number = Some(port["containerPort"].clone()).filter(|number| number != 0);
                fill(port, &["hostPort"], number);
            }
        }
    }
    own_resources(spec);
    fill(spec, &["enableServiceLinks"], true);
    if spec["terminationGracePeriodSeconds"].as_i64().is_some_and(i64::is_negative) {
        set(spec, &["terminationGracePeriodSeconds"], 1);
    }
}

pub fn spec(spec: &mut Value) {
    fill(spec, &["serviceAccountName"], spec["serviceAccount"].clone());
    set(spec, &["serviceAccount"], spec["serviceAccountName"].clone());
}

pub fn volume(volume: &mut Value) {
    // A source that is newer than the table counts too.
    if members(volume).all(|(field, _)| field == "name") {
        set(volume, &["emptyDir"], json!({}));
    }
    if volume["image"].is_object() {
        fill(volume, &["image", "pullPolicy"], pull_policy(text(&volume["image"]["reference"])));
    }
}

/// What a Pod asks for as a whole follows its containers, and then its own limits.
fn own_resources(spec: &mut Value) {
    let is_huge = |name: &str| name.starts_with("hugepages-");
    let is_basic = |name: &str| name == "cpu" || name == "memory";
    let (own, limits) = (&spec["resources"], &["resources", "limits"]);
    if own["limits"].is_null() && own["requests"].is_null() {
        return;
    }
    let huge = total(spec, "limits", |name| is_huge(name) && own["requests"][name].is_null());
    fill_map(spec, limits, &huge);
    if at(spec, limits).is_null() {
        return;
    }
    let supported = members(at(spec, limits)).filter(|(name, _)| is_basic(name) || is_huge(name));
    let supported = supported.map(|(name, limit)| (name.clone(), limit.clone())).collect();
    for defaults in [total(spec, "requests", is_basic), supported] {
        fill_map(spec, &["resources", "requests"], &defaults);
    }
}

/// The most that the containers take at any time. Sidecars run beside all that start after them.
fn total(spec: &Value, side: &str, is_wanted: impl Fn(&str) -> bool) -> Value {
    let (mut running, mut sidecars, mut peak) = (Amounts::new(), Amounts::new(), Amounts::new());
    for container in items(&spec["containers"]) {
        add(&mut running, amounts(container, side));
    }
    for container in items(&spec["initContainers"]) {
        let mut during = amounts(container, side);
        if container["restartPolicy"] == "Always" {
            add(&mut running, during.clone());
            add(&mut sidecars, during);
            during = sidecars.clone();
        } else {
            add(&mut during, sidecars.clone());
        }
        raise(&mut peak, during);
    }
    raise(&mut running, peak);
    let wanted = running.into_iter().filter(|(name, _)| is_wanted(name));
    wanted.map(|(name, amount)| (name, amount.to_string())).collect()
}

fn amounts<'a>(container: &'a Value, side: &str) -> Amounts<'a> {
    members(&container["resources"][side]).map(|(name, it)| (&**name, Quantity::of(it))).collect()
}

fn add<'a>(sum: &mut Amounts<'a>, more: Amounts<'a>) {
    for (name, amount) in more {
        sum.entry(name).and_modify(|sum| *sum = sum.plus(amount)).or_insert(amount);
    }
}

fn raise<'a>(most: &mut Amounts<'a>, other: Amounts<'a>) {
    for (name, amount) in other {
        if most.get(name).is_none_or(|most| most.nanos < amount.nanos) {
            most.insert(name, amount);
        }
    }
}
