//! Rules meet the requests that they name, however the API server words them.

use serde_json::{Value, json};

use super::{denial, in_both_shapes, own, rule};

#[test]
fn a_rule_is_bound_by_its_own_filter_and_by_its_capability() {
    in_both_shapes("filter", |scene| {
        let [wide, outside] = ["wide", "outside"].map(|name| scene.cluster.namespace(name));
        let narrow = &scene.namespace;
        let rules = [
            rule("narrow", json!({"kind": "ConfigMap", "namespaces": [narrow]}), "false"),
            rule("labelled", json!({"kind": "ConfigMap", "labels": {"checked": ""}}), "false"),
        ];
        let spec = json!({"namespaces": [narrow, wide], "rules": rules});
        let _guard =
            scene.guard_with(json!({}), &[own("Capability", "checks", spec)], &[&wide, &outside]);
        let create = |namespace: &str, labels: Value| {
            let mut map = scene.config_map("a");
            map["metadata"]["namespace"] = namespace.into();
            map["metadata"]["labels"] = labels;
            scene.cluster.dry_run(&map)
        };
        let checked = || json!({"checked": "yes"});
        assert_eq!(denial(&create(narrow, checked())), "narrow; labelled");
        assert_eq!(denial(&create(narrow, json!({}))), "narrow");
        assert_eq!(denial(&create(&wide, checked())), "labelled");
        create(&wide, json!({})).ok();
        create(&outside, checked()).ok();
    });
}

#[test]
fn a_generated_name_is_matched_once_there_is_one() {
    in_both_shapes("generate-name", |scene| {
        let label = |name: &str, when: Value| json!({"name": name, "when": when, "mutate": {"merge": {"metadata": {"labels": {name: "yes"}}}}});
        let _guard = scene.guard(json!([
            label("any", json!({"kind": "ConfigMap"})),
            label("named", json!({"kind": "ConfigMap", "name": "exact"})),
            rule("reserved", json!({"kind": "ConfigMap", "nameRegex": ["^system-"]}), "false"),
        ]));
        let create = |prefix: &str| {
            let mut map = scene.config_map("");
            map["metadata"]["generateName"] = prefix.into();
            scene.cluster.create(&map)
        };
        assert_eq!(create("exact").ok()["metadata"]["labels"], json!({"any": "yes"}));
        assert_eq!(denial(&create("system-")), "reserved");
    });
}

#[test]
fn deleting_a_collection_does_not_slip_past_a_rule_on_a_name() {
    in_both_shapes("delete-collection", |scene| {
        let when = json!({"kind": "ConfigMap", "name": "kept", "events": ["delete"]});
        let _guard = scene.guard(json!([rule("keep", when, "false")]));
        let (cluster, kept) = (scene.cluster, scene.config_map("kept"));
        let collection = cluster.collection_of(&kept);
        cluster.create(&scene.config_map("other")).ok();
        cluster.delete(&collection).ok();
        cluster.create(&kept).ok();
        assert_eq!(denial(&cluster.delete(&collection)), "keep");
        cluster.get(&cluster.path_of(&kept)).ok();
    });
}

#[test]
fn an_ephemeral_container_meets_pod_validations_and_their_exceptions() {
    in_both_shapes("ephemeral", |scene| {
        let rules =
            [rule("pinned", json!({"kind": "Pod"}), "containers.all(c, c.image.endsWith(':1'))")];
        let when = json!({"kind": "Pod", "name": "exempt"});
        let exception = json!({"rules": ["checks/pinned"], "when": when, "reason": "debugging"});
        let documents = [
            own("Capability", "checks", json!({"rules": rules})),
            own("Exception", "debug", exception),
        ];
        let _guard = scene.guard_with(json!({}), &documents, &[]);
        let debug = |name: &str, image: &str| {
            let pod = scene.cluster.create(&scene.pod(name)).ok();
            let path = format!("{}/ephemeralcontainers", scene.cluster.path_of(&pod));
            let containers = json!([{"name": "debug", "image": image}]);
            scene.cluster.patch(&path, &json!({"spec": {"ephemeralContainers": containers}}))
        };
        assert_eq!(denial(&debug("refused", "shell:latest")), "pinned");
        debug("pinned", "shell:1").ok();
        debug("exempt", "shell:latest").ok();
    });
}

#[test]
fn a_rule_on_scale_sees_the_scale_and_not_its_parent() {
    in_both_shapes("scale", |scene| {
        let when = json!({"kind": "Deployment", "subresources": ["scale"], "events": ["update"]});
        let _guard = scene.guard(json!([
            rule("few", when, "object.kind == 'Scale' && object.spec.replicas <= 2"),
            rule("parent", json!({"kind": "Deployment"}), "object.kind == 'Deployment'"),
        ]));
        let deployment = scene.cluster.create(&scene.deployment("web")).ok();
        let path = format!("{}/scale", scene.cluster.path_of(&deployment));
        let scale =
            |replicas: u8| scene.cluster.patch(&path, &json!({"spec": {"replicas": replicas}}));
        scale(2).ok();
        assert_eq!(denial(&scale(3)), "few");
    });
}

#[test]
fn exec_and_eviction_meet_their_own_rules() {
    in_both_shapes("connect", |scene| {
        let exec = json!({"kind": "Pod", "subresources": ["exec"], "events": ["connect"]});
        let evict = json!({"kind": "Pod", "subresources": ["eviction"], "name": "kept", "events": ["create"]});
        let _guard = scene.guard(json!([
            rule("no-shell", exec, "object.command[0] != 'sh'"),
            rule("no-eviction", evict, "false"),
            rule("parent", json!({"kind": "Pod"}), "object.kind == 'Pod'"),
        ]));
        let cluster = scene.cluster;
        let path = |name| cluster.path_of(&scene.pod(name));
        let evict = |name| {
            let eviction = scene.object("policy/v1", "Eviction", name, json!({}));
            cluster.post(&format!("{}/eviction", path(name)), &eviction)
        };
        let exec = |command| {
            cluster
                .post(&format!("{}/exec?stdout=true&command={command}", path("kept")), &json!({}))
        };
        cluster.create(&scene.pod("kept")).ok();
        cluster.create(&scene.pod("other")).ok();
        assert_eq!(denial(&exec("sh")), "no-shell");
        // Past admission, there is no node to run it on.
        assert_eq!(exec("ls").refusal(), "pod kept does not have a host assigned");
        assert_eq!(denial(&evict("kept")), "no-eviction");
        evict("other").ok();
    });
}
