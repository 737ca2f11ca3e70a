use serde_json::json;

use super::{Rule, container, pod};

fn excluding(entries: &str) -> Rule {
    Rule::new(&format!("level: restricted, exclude: [{entries}]"))
}

#[test]
fn it_covers_one_control_for_the_images_that_match() {
    let rule = excluding("{control: privileged, images: ['example.com/agent:*']}");
    let found = rule.messages(&pod(json!({
        "containers": [container("agent", json!({"privileged": true, "runAsUser": 0}))],
        "initContainers": [container("setup", json!({"privileged": true}))],
    })));
    assert_eq!(
        found,
        [
            r#"init container "setup" must set securityContext.privileged to false (baseline control privileged)"#,
            r#"container "agent" must set securityContext.runAsUser to an ID other than 0 (restricted control runAsUser)"#,
        ]
    );
}

#[test]
fn a_pattern_matches_the_whole_image() {
    let rule = excluding(
        "{control: privileged, images: ['a.io/x:?']}, {control: privileged, images: ['b.io/*']}",
    );
    for (image, excluded) in [
        (json!("a.io/x:1"), true),
        (json!("b.io/deep/x@sha256:00"), true),
        (json!("a.io/x:12"), false),
        (json!("axio/x:1"), false),
        (json!("c.io/b.io/x"), false),
        (json!("a.io/x:1\n"), false),
        (json!(null), false),
        (json!(7), false),
    ] {
        let mut pod = pod(json!({"containers": [container("web", json!({"privileged": true}))]}));
        pod["spec"]["containers"][0]["image"] = image.clone();
        assert_eq!(rule.messages(&pod).is_empty(), excluded, "{image}");
    }
}

#[test]
fn a_field_of_the_pod_needs_every_image() {
    let rule = excluding("{control: hostNamespaces, images: ['*/web:*']}");
    assert!(rule.messages(&pod(json!({"hostPID": true}))).is_empty());
    for list in ["initContainers", "ephemeralContainers"] {
        let pod = pod(json!({"hostPID": true, list: [container("other", json!({}))]}));
        assert_eq!(rule.controls(&pod), ["hostNamespaces"]);
        assert!(excluding("{control: hostNamespaces}").messages(&pod).is_empty());
    }
}

#[test]
fn an_annotation_belongs_to_the_container_that_it_names() {
    let rule = excluding("{control: appArmorProfile, images: ['*/web:*']}");
    for (name, excluded) in [("web", true), ("other", false), ("nobody", false)] {
        let mut pod = pod(json!({"initContainers": [container("other", json!({}))]}));
        let key = format!("container.apparmor.security.beta.kubernetes.io/{name}");
        pod["metadata"]["annotations"] = json!({key: "unconfined"});
        assert_eq!(rule.messages(&pod).is_empty(), excluded, "{name}");
    }
}

#[test]
fn each_violation_belongs_to_one_control() {
    let pod = pod(json!({
        "volumes": [{"name": "a", "hostPath": {"path": "/"}}, {"name": "b", "nfs": {}}],
        "containers": [container("web", json!({"capabilities": {"add": ["SYS_ADMIN", "CHOWN"]}}))],
    }));
    let stricter = excluding("{control: restrictedVolumes}, {control: capabilities_restricted}");
    assert_eq!(stricter.controls(&pod), ["hostPathVolumes", "capabilities_baseline"]);
    let weaker = excluding("{control: hostPathVolumes}, {control: capabilities_baseline}");
    assert_eq!(weaker.controls(&pod), ["restrictedVolumes", "capabilities_restricted"]);
}
