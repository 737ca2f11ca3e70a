//! A module's own CustomResourceDefinitions, under Helm and under `dev`. No Pod runs here.

use std::process::Command;

use super::*;

const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/// The one named `kept` is past the 256 KiB that a client-side apply can record.
fn definition(site: &Site, plural: &str, revision: &str) -> Value {
    let group = format!("{}.example.com", site.name);
    let large = json!({"type": "string", "description": "word ".repeat(if plural == "kept" { 60_000 } else { 1 })});
    let schema = json!({"type": "object", "description": revision, "properties": {"large": large}});
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {"group": group, "scope": "Cluster", "names": {"kind": plural.to_uppercase(), "plural": plural}, "versions": [version]},
    })
}

fn bring(site: &Site, plurals: &[&str], revision: &str) {
    let all: String =
        plurals.iter().map(|it| format!("---\n{}\n", definition(site, it, revision))).collect();
    site.write("crds.yaml", all);
    site.write_module(json!({"crds": ["crds.yaml"]}));
}

fn revision(site: &Site, plural: &str) -> Value {
    let live = plane().get(&format!("{CRDS}/{plural}.{}.example.com", site.name)).ok();
    assert_eq!(live["metadata"]["deletionTimestamp"], Value::Null);
    live["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["description"].clone()
}

#[test]
fn the_chart_installs_and_upgrades_them_beside_one_applied_by_hand_and_deletes_none() {
    let (site, output) = (Site::new("crds"), TempDir::new().unwrap());
    site.write_copying_rule();
    let helm = |arguments: &[&str]| {
        let mut helm = Command::new("helm");
        run(
            helm.env("KUBECONFIG", &plane().kubeconfig).args(arguments).args(["-n", &site.name]),
            "",
        )
    };
    let upgrade = |plurals: &[&str], revision| {
        bring(&site, plurals, revision);
        site.command("build").arg("--output").arg(output.path()).run().exits(0);
        let chart = output.path().join("chart");
        helm(&["upgrade", "--install", "shop", chart.to_str().unwrap(), "--set=crds.enabled=false"])
    };
    let install = |plurals: &[&str], revision| upgrade(plurals, revision).exits(0).stdout;
    plane().apply(&definition(&site, "manual", "by hand")).ok();
    assert!(
        install(&["manual", "kept", "dropped"], "first").contains("so the watcher upgrades them")
    );
    let manifests = std::fs::read_to_string(output.path().join("manifests.yaml")).unwrap();
    assert!(
        manifests.contains("name: manual.")
            && manifests.contains("Delete=false,ServerSideApply=true")
    );
    // It takes away the annotation that keeps Helm from deleting it.
    plane()
        .kubectl(&["replace", "-f", "-"], definition(&site, "dropped", "first").to_string())
        .exits(0);
    let refusal = upgrade(&["manual", "kept"], "second").exits(1).stderr;
    assert!(refusal.contains("kubectl annotate crd dropped."), "{refusal}");
    install(&["manual", "kept", "dropped"], "first");
    install(&["manual", "kept"], "second");
    assert_eq!(
        ["manual", "kept", "dropped"].map(|it| revision(&site, it)),
        ["by hand", "second", "first"]
    );

    // The watcher, with the module, the flag and the account that the chart gives it.
    let (namespace, name) = (&site.name, format!("postern-{}-watcher", site.name));
    let deployment =
        plane().get(&format!("/apis/apps/v1/namespaces/{namespace}/deployments/{name}")).ok();
    let flags = deployment["spec"]["template"]["spec"]["containers"][0]["args"].as_array().unwrap();
    let flag =
        flags.iter().filter_map(Value::as_str).find(|it| it.starts_with("--upgrade-crds")).unwrap();
    let account =
        plane().kubeconfig_for(&format!("system:serviceaccount:{namespace}:{name}"), "none");
    let watcher =
        Postern::new(["watcher", flag, "--listen=127.0.0.1:0", "--admin-listen=127.0.0.1:0"])
            .args(["--namespace", namespace, "--kubeconfig", &account, "-p"])
            .arg(output.path().join("chart/charts/payload/module/policies"))
            .start();
    watcher.until("it is upgraded", || (revision(&site, "manual") == "second").then_some(()));
    drop(watcher);

    helm(&["uninstall", "shop"]).exits(0);
    assert_eq!(
        ["manual", "kept", "dropped"].map(|it| revision(&site, it)),
        ["second", "second", "first"]
    );
}

#[test]
fn dev_installs_them_upgrades_them_on_save_and_leaves_them() {
    let site = Site::new("dev-crds");
    site.write_copying_rule();
    bring(&site, &["kept", "dropped"], "first");
    let dev = site.dev(&[]);
    assert_eq!(revision(&site, "kept"), "first");
    bring(&site, &["kept"], "second");
    dev.until("it is upgraded", || (revision(&site, "kept") == "second").then_some(()));
    stop(dev);
    assert_eq!(["kept", "dropped"].map(|it| revision(&site, it)), ["second", "first"]);
}
