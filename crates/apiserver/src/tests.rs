//! `scripts/check_parity.py` compares this crate with a real API server. These are the cases that
//! it cannot send.

use serde_json::{Value, json};

use crate::{ApiServer, Write, rebase, table};

const CREATE: Write<'static> =
    Write { old: None, subresource: "", user: &Value::Null, unpatched: None };

fn pod(spec: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": spec})
}

fn admitted(mut object: Value) -> Value {
    let server = ApiServer::default();
    server.decode(&mut object);
    server.admit(&mut object, &CREATE).unwrap();
    object
}

#[test]
fn a_field_that_is_not_known_stays_as_it_is() {
    let newer = json!({"zero": 0, "blank": null, "empty": []});
    let volume = json!({"name": "a", "newerSource": newer});
    let seen = admitted(pod(json!({"newer": newer, "volumes": [volume]})));
    assert_eq!((&seen["spec"]["newer"], &seen["spec"]["volumes"][0]), (&newer, &volume));
}

#[test]
fn a_value_of_the_wrong_type_stops_nothing() {
    let server = ApiServer::default();
    for name in ["v1/Pod", "v1/Service", "batch/v1/Job", "autoscaling/v1/HorizontalPodAutoscaler"] {
        let (api_version, kind) = name.rsplit_once('/').unwrap();
        let spec = table::fields(table::fields(name).unwrap()["spec"].holds[1]).unwrap();
        for wrong in [json!("a"), json!(1), json!([1, null, []]), json!({"a": []})] {
            let fields = spec.keys().map(|field| (*field, wrong.clone())).collect();
            for spec in [wrong.clone(), fields] {
                let object =
                    json!({"apiVersion": api_version, "kind": kind, "spec": spec, "status": wrong});
                let old = server.stored(&object, &Value::Null);
                let mut new = old.clone();
                server.prepare(&mut new, &Write { old: Some(&old), ..CREATE });
                assert_eq!(new["kind"], kind);
            }
        }
    }
}

#[test]
fn a_class_that_a_mutation_sets_is_refused_as_the_priority_is_fixed_by_then() {
    let mut seen = admitted(pod(json!({})));
    seen["spec"]["priorityClassName"] = "system-node-critical".into();
    let refusal = ApiServer::default().admit(&mut seen, &CREATE).unwrap_err();
    assert!(refusal.0.contains("priority (0) must not be provided"), "{refusal:?}");
    assert_eq!(admitted(pod(json!({"priorityClassName": "unknown"})))["spec"]["priority"], 0);
}

#[test]
fn a_change_is_carried_over_without_the_defaults_around_it() {
    let (own, sidecar) = (json!({"name": "a", "env": []}), json!({"name": "b"}));
    let written = pod(json!({"containers": [own], "hostPID": false}));
    let before = admitted(written.clone());
    let mut after = before.clone();
    after["spec"]["containers"][0]["image"] = "a:1".into();
    after["spec"]["containers"].as_array_mut().unwrap().insert(0, sidecar.clone());
    after["spec"]["tolerations"].as_array_mut().unwrap().push(json!({"key": "spot"}));
    let containers = json!([sidecar, {"name": "a", "env": [], "image": "a:1"}]);
    let spec =
        json!({"containers": containers, "hostPID": false, "tolerations": [{"key": "spot"}]});
    assert_eq!(rebase(&written, &before, &after), pod(spec));
}
