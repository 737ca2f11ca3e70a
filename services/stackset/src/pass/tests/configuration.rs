use serde_json::{Value, json};

use super::fake::World;
use crate::{api::keys, object::Kind};

/// A Pod that names the ConfigMap in every possible place.
fn pod_using(name: &str) -> Value {
    let container = json!({
        "name": "app",
        "ports": [{"containerPort": 80}],
        "envFrom": [{"configMapRef": {"name": name}}, {"secretRef": {"name": "settings"}}],
        "env": [{"name": "A", "valueFrom": {"configMapKeyRef": {"name": name, "key": "a"}}}],
    });
    let volumes = json!([
        {"name": "settings", "configMap": {"name": name}},
        {"name": "other", "configMap": {"name": "unlisted"}},
        {"name": "projected", "projected": {"sources": [{"configMap": {"name": name}}]}},
    ]);
    json!({"containers": [container], "initContainers": [container], "volumes": volumes})
}

fn listing(entries: Value) -> World {
    World::with_template(
        json!({"configurationResources": entries, "podTemplate": {"spec": pod_using("settings")}}),
    )
}

fn with_template() -> World {
    let world = listing(json!([{"configMapRef": {"name": "settings"}}]));
    world.edit(Kind::ConfigMap, "settings", content());
    world
}

fn content() -> Value {
    json!({"metadata": {"labels": {"stackset": "mine"}, "annotations": {"note": "n"}}, "data": {"a": "1"}, "binaryData": {"b": "AA=="}})
}

fn owner(world: &World, kind: Kind, name: &str) -> Value {
    world.get(kind, name)["metadata"]["ownerReferences"][0]["name"].clone()
}

#[test]
fn a_template_is_copied_once_and_every_reference_is_rewritten() {
    let mut world = with_template();
    world.settle();
    assert_eq!(
        world.get(Kind::Deployment, "app-v1")["spec"]["template"]["spec"],
        pod_using("app-v1-settings")
    );
    let copy = world.get(Kind::ConfigMap, "app-v1-settings");
    assert_eq!(
        json!([copy["data"], copy["binaryData"], copy["immutable"]]),
        json!([{"a": "1"}, {"b": "AA=="}, true])
    );
    assert_eq!(copy["metadata"]["annotations"], json!({"note": "n", keys::STACK_GENERATION: "2"}));
    assert_eq!(
        (
            owner(&world, Kind::ConfigMap, "app-v1-settings"),
            owner(&world, Kind::ConfigMap, "settings")
        ),
        (json!("app-v1"), Value::Null)
    );

    world.edit(Kind::ConfigMap, "settings", json!({"data": {"a": "2"}}));
    world.deploy("v2");
    assert_eq!(world.get(Kind::ConfigMap, "app-v1-settings"), copy);
    assert_eq!(world.get(Kind::ConfigMap, "app-v2-settings")["data"]["a"], "2");
    let writes = world.state().writes.clone();
    let of = |part| {
        writes.iter().filter(|write| write.contains(part)).map(String::as_str).collect::<Vec<_>>()
    };
    assert_eq!(
        of("ConfigMap"),
        ["Create ConfigMap app-v1-settings", "Create ConfigMap app-v2-settings"]
    );
    assert_eq!(of("Replace Stack"), ["Replace Stack app-v1", "Replace Stack app-v2"]);
    assert!(
        world
            .state()
            .events
            .contains(&"Normal app-v1 UpdatedStack: Updated Stack app-v1".to_owned())
    );
}

#[test]
fn a_renamed_entry_gets_its_own_copy() {
    let mut world = with_template();
    world.settle();
    world.edit(Kind::ConfigMap, "renamed", content());
    world.edit(
        Kind::Stack,
        "app-v1",
        json!({"spec": {"configurationResources": [{"configMapRef": {"name": "renamed"}}]}}),
    );
    world.settle();
    assert_eq!(owner(&world, Kind::ConfigMap, "app-v1-renamed"), "app-v1");
}

#[test]
fn a_missing_template_warns_and_holds_back_the_deployment() {
    let mut world = listing(json!([{"configMapRef": {"name": "settings"}}]));
    world.settle();
    world.assert_warned(
        "FailedManageConfigMap",
        "ConfigMap settings, the template for app-v1-settings, not found",
    );
    assert!(world.get(Kind::Deployment, "app-v1").is_null());
    world.edit(Kind::ConfigMap, "settings", content());
    world.settle();
    assert_eq!(
        world.get(Kind::Deployment, "app-v1")["spec"]["template"]["spec"],
        pod_using("app-v1-settings")
    );
}

#[test]
fn no_deployment_is_made_from_a_stack_that_could_not_be_saved() {
    let mut world = with_template();
    world.state().refuse = Some("Replace Stack");
    world.settle();
    assert!(world.get(Kind::Deployment, "app-v1").is_null());
}

#[test]
fn adoption_keeps_what_the_object_has() {
    let entries = [
        (Kind::ConfigMap, "any-name", json!({"name": "any-name"})),
        (Kind::ConfigMap, "app-v1-config", json!({"configMapRef": {"name": "app-v1-config"}})),
        (Kind::Secret, "app-v1-token", json!({"secretRef": {"name": "app-v1-token"}})),
    ];
    for (kind, name, entry) in entries {
        let mut world = listing(json!([entry]));
        world.edit(kind, name, content());
        world.settle();
        let adopted = world.get(kind, name);
        assert_eq!(owner(&world, kind, name), "app-v1");
        assert_eq!(
            adopted["metadata"]["labels"],
            json!({"stackset": "mine", "stack-version": "v1"})
        );
        assert_eq!(
            adopted["metadata"]["annotations"],
            json!({"note": "n", keys::STACK_GENERATION: "1"})
        );
        assert_eq!(
            (&adopted["binaryData"], &adopted["immutable"]),
            (&content()["binaryData"], &Value::Null)
        );
    }
}

#[test]
fn another_owners_object_is_neither_adopted_nor_copied() {
    let entries = [
        (Kind::ConfigMap, "plain", json!({"name": "plain"}), "FailedManageConfigMap"),
        (
            Kind::ConfigMap,
            "app-v1-a",
            json!({"configMapRef": {"name": "app-v1-a"}}),
            "FailedManageConfigMapRefs",
        ),
        (
            Kind::ConfigMap,
            "template",
            json!({"configMapRef": {"name": "template"}}),
            "FailedManageConfigMap",
        ),
        (
            Kind::Secret,
            "app-v1-a",
            json!({"secretRef": {"name": "app-v1-a"}}),
            "FailedManageSecretRefs",
        ),
    ];
    for (kind, name, entry, reason) in entries {
        let mut world = listing(json!([entry]));
        world.edit(kind, name, json!({"metadata": {"ownerReferences": [{"kind": "Stack", "name": "rival-v1", "uid": "x"}]}}));
        world.settle();
        world.assert_warned(reason, "owned by Stack rival-v1");
        assert_eq!(owner(&world, kind, name), "rival-v1");
    }
}

#[test]
fn a_longer_version_is_not_this_stacks_prefix() {
    let mut world = listing(json!([{"configMapRef": {"name": "app-v10-config"}}]));
    world.edit(Kind::ConfigMap, "app-v10-config", content());
    world.settle();
    assert!(owner(&world, Kind::ConfigMap, "app-v10-config").is_null());

    let mut world = listing(json!([{"secretRef": {"name": "app-v10-token"}}]));
    world.settle();
    world.assert_warned("FailedCreateStack", "app-v10-token must start with app-v1-");
    assert!(world.get(Kind::Stack, "app-v1").is_null());
}

#[test]
fn a_running_stack_keeps_its_2023_copy_and_its_pods() {
    let mut world = listing(json!([{"configMapRef": {"name": "app-v1-old"}}]));
    world.settings.support.config_maps = false;
    world.edit(Kind::StackSet, "app", json!({"spec": {"stackTemplate": {"spec": {"podTemplate": {"spec": pod_using("app-v1-old")}}}}}));
    world.settle();
    let owners = world.get(Kind::Deployment, "app-v1")["metadata"]["ownerReferences"].clone();
    let labels = world.get(Kind::Stack, "app-v1")["metadata"]["labels"].clone();
    world.edit(
        Kind::ConfigMap,
        "app-v1-app-v1-old",
        json!({"metadata": {"ownerReferences": owners, "labels": labels}}),
    );
    world.edit(Kind::ConfigMap, "app-v1-old", content());
    world.forget_history();
    world.settings.support.config_maps = true;
    world.settle();
    assert_eq!(world.state().writes, [""; 0]);
}

#[test]
fn an_inline_config_map_is_created_and_follows_the_stack() {
    let inline = |data| json!([{"configMap": {"name": "app-v1-inline", "data": data}}]);
    let mut world = listing(inline(json!({"a": "1"})));
    world.settle();
    assert_eq!(owner(&world, Kind::ConfigMap, "app-v1-inline"), "app-v1");
    world.edit(
        Kind::Stack,
        "app-v1",
        json!({"spec": {"configurationResources": inline(json!({"b": "2"}))}}),
    );
    world.settle();
    assert_eq!(world.get(Kind::ConfigMap, "app-v1-inline")["data"], json!({"b": "2"}));
}

#[test]
fn a_credentials_set_needs_the_application_label() {
    let tokens = json!({"read": {"privileges": ["orders.read"]}});
    let mut world =
        listing(json!([{"platformCredentialsSet": {"name": "app-v1-pcs", "tokens": tokens}}]));
    world.settle();
    world.assert_warned("FailedManagePlatformCredentialsSet", "needs the Stack label application");
    world.edit(Kind::Stack, "app-v1", json!({"metadata": {"labels": {"application": "shop"}}}));
    world.settle();
    let spec = json!({"application": "shop", "token_version": "v2", "tokens": tokens});
    assert_eq!(world.get(Kind::CredentialsSet, "app-v1-pcs")["spec"], spec);
}

#[test]
fn an_entry_has_one_form_and_is_ignored_without_its_flag() {
    let entries = json!([{"name": "a", "secretRef": {"name": "app-v1-b"}}]);
    let mut world = listing(entries.clone());
    world.settle();
    world.assert_warned("FailedCreateStack", "configurationResources[0]: set exactly one of");

    let mut world = listing(entries);
    world.settings.support = crate::Support::default();
    world.settle();
    assert!(world.get(Kind::Deployment, "app-v1").is_object());
}
