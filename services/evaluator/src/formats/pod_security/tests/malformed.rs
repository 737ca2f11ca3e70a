//! Manifests that the API server has not decoded and filled in.

use serde_json::{Value, json};

use super::{Rule, container, deployment, pod};

#[test]
fn a_volume_without_a_source_is_an_empty_dir_and_an_unknown_source_is_refused() {
    let rule = Rule::new("level: restricted");
    let volumes = json!([{"name": "a"}, {"name": "b", "hostPath": null, "nfs": null}]);
    assert!(rule.messages(&pod(json!({"volumes": volumes}))).is_empty());
    let volumes = json!([{"name": "a", "emptyDir": null, "tape": {}}]);
    assert_eq!(rule.controls(&pod(json!({"volumes": volumes}))), ["restrictedVolumes"]);
}

#[test]
fn a_port_on_the_host_network_is_a_host_port() {
    let rule = Rule::new("level: baseline, exclude: [{control: hostNamespaces}]");
    let containers = json!([{"name": "web", "ports": [{"containerPort": 80, "hostPort": 0}]}]);
    assert!(rule.messages(&pod(json!({"containers": containers}))).is_empty());
    let pod = pod(json!({"containers": containers, "hostNetwork": true}));
    assert_eq!(rule.controls(&pod), ["hostPorts"]);
}

#[test]
fn null_is_absent_in_a_field_and_empty_in_a_list() {
    let rule = Rule::new("level: restricted");
    let mut bare = pod(json!({}));
    bare["spec"]["securityContext"] = Value::Null;
    bare["spec"]["containers"][0]["securityContext"] = Value::Null;
    assert_eq!(
        rule.controls(&bare),
        [
            "allowPrivilegeEscalation",
            "runAsNonRoot",
            "capabilities_restricted",
            "seccompProfile_restricted"
        ]
    );
    let added = container("web", json!({"capabilities": {"add": [null]}}));
    assert_eq!(rule.controls(&pod(json!({"containers": [added]}))), ["capabilities_baseline"]);
}

#[test]
fn a_pod_without_containers_is_denied() {
    let rule = Rule::new("level: baseline");
    for containers in [json!(null), json!([])] {
        let found = rule.messages(&deployment(&pod(json!({"containers": containers})))).concat();
        assert!(found.contains("spec.template.spec.containers is"), "{found}");
    }
    assert_eq!(rule.messages(&json!({"apiVersion": "apps/v1", "kind": "Deployment"})).len(), 1);
}

#[test]
fn a_wrong_type_is_named() {
    let pod = pod(json!({"containers": [container("web", json!({"privileged": "true"}))]}));
    assert_eq!(
        Rule::new("level: baseline").messages(&pod),
        [
            r#"container "web" cannot be checked: securityContext.privileged is a string, and must be true or false"#
        ]
    );
}

/// The JSON Pointer of every value inside `value`.
fn pointers(value: &Value, at: &str) -> Vec<String> {
    let children: Vec<_> = match value {
        Value::Object(members) => {
            members.iter().map(|(key, it)| (key.replace('/', "~1"), it)).collect()
        }
        Value::Array(items) => {
            items.iter().enumerate().map(|(at, it)| (at.to_string(), it)).collect()
        }
        _ => Vec::new(),
    };
    let below =
        children.into_iter().flat_map(|(step, child)| pointers(child, &format!("{at}/{step}")));
    below.chain([at.to_owned()]).collect()
}

#[test]
fn no_inspected_field_passes_with_a_wrong_type() {
    let shared = json!({
        "runAsNonRoot": true,
        "runAsUser": 1,
        "seccompProfile": {"type": "RuntimeDefault"},
        "appArmorProfile": {"type": "RuntimeDefault"},
        "seLinuxOptions": {"type": "", "user": "", "role": ""},
        "windowsOptions": {"hostProcess": false},
    });
    let mut web = container("web", shared.clone());
    json_patch::merge(
        &mut web,
        &json!({
            "image": null,
            "ports": [{"hostPort": 0}],
            "startupProbe": {"httpGet": {"host": ""}},
            "lifecycle": {"preStop": {"tcpSocket": {"host": ""}}},
            "securityContext": {"privileged": false, "procMount": "Default", "capabilities": {"add": ["NET_BIND_SERVICE"]}},
        }),
    );
    let mut good = pod(json!({
        "hostNetwork": false, "hostPID": false, "hostIPC": false, "hostUsers": true,
        "os": {"name": "linux"},
        "securityContext": shared,
        "volumes": [{"emptyDir": {}}],
        "containers": [web], "initContainers": [web], "ephemeralContainers": [web],
    }));
    good["spec"]["securityContext"]["sysctls"] = json!([{"name": "net.ipv4.tcp_rmem"}]);
    let rule = Rule::new("level: restricted");
    assert_eq!(rule.messages(&good), [""; 0]);
    for pointer in pointers(&good["spec"], "/spec") {
        for wrong in [json!(true), json!(0.5), json!("x"), json!([]), json!({})] {
            let mut bad = good.clone();
            let right = std::mem::replace(bad.pointer_mut(&pointer).unwrap(), wrong.clone());
            if std::mem::discriminant(&right) != std::mem::discriminant(&wrong) {
                let found = rule.messages(&bad).concat();
                assert!(found.contains("cannot be checked"), "{pointer} = {wrong}: {found}");
            }
        }
    }
}

#[test]
fn a_denial_stays_short_and_on_one_line() {
    let name = format!("\n\u{1b}{}", "é".repeat(10_000));
    let huge = container(&name, json!({"capabilities": {"add": vec!["SYS_ADMIN"; 1000]}}));
    let found = Rule::new("level: baseline").messages(&pod(json!({"containers": [huge]})));
    assert_eq!(found.last().unwrap(), "and 900 more Pod Security violations");
    assert!(
        found.iter().all(|message| message.len() < 1000 && !message.contains(char::is_control))
    );
}
