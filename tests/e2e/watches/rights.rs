//! `dev` lists the rules that a backend's calls need, and can hold a module to the chart's.

use std::process::Command;

use super::*;

#[test]
fn dev_lists_what_the_chart_lacks_and_with_its_rights_refuses_that() {
    let (site, outside) = (Site::new("rights"), TempDir::new().unwrap());
    site.write_copying_rule();
    let (kubeconfig, rules) =
        (outside.path().join("kubeconfig"), outside.path().join("rules.yaml"));
    let rule = json!({"name": "any", "when": {"kind": "Secret", "namespaces": [site.name]}, "validate": {"expression": "true"}});
    let capability = json!({"apiVersion": "postern.dev/v1", "kind": "Capability", "metadata": {"name": "code"}, "spec": {"rules": [rule]}});
    std::fs::write(&rules, capability.to_string()).unwrap();
    // The test makes the backend's calls, with its kubeconfig.
    let script =
        r#"cp "$KUBECONFIG" "$1" && exec "$0" evaluator --admin-listen 127.0.0.1:0 -p "$2""#;
    let command = json!(["sh", "-c", script, binary(), kubeconfig, rules]);
    let rbac = json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list"]}]);
    site.write_module(json!({"backends": [{"name": "code", "command": command, "rbac": rbac}]}));
    let get = |plural: &str, flags: &[&str]| {
        let path = format!("/api/v1/namespaces/{}/{plural}", site.name);
        run(
            Command::new("kubectl")
                .env("KUBECONFIG", &kubeconfig)
                .args(["get", "--raw", &path])
                .args(flags),
            "",
        )
    };
    let lacking = r#"{"apiGroups": [""], "resources": ["secrets"], "verbs": ["list"]}"#;

    let dev = site.dev(&[]);
    get("configmaps", &[]).exits(0);
    get("secrets", &[]).exits(0);
    assert!(get("configmaps", &["--token=other"]).exits(1).stderr.contains("logged in"));
    dev.signal(Signal::TERM);
    let said = dev.wait().exits(143).stderr;
    assert!(said.contains(&format!("its `rbac` in postern.yaml:\n  - {lacking}\n")), "{said}");
    assert!(
        said.contains(&format!("gives:\n    {}\n", lacking.replace("secrets", "configmaps"))),
        "{said}"
    );

    let dev = site.dev(&["--chart-rights"]);
    get("configmaps", &[]).exits(0);
    assert!(
        get("secrets", &[])
            .exits(1)
            .stderr
            .contains("with the chart's rights, the backend `code` cannot list")
    );
    site.create("trigger", "1");
    dev.until("the watcher has generated", || site.get("copy"));
    dev.signal(Signal::TERM);
    let said = dev.wait().exits(143).stderr;
    assert!(said.contains(lacking) && !said.contains("the watcher needs"), "{said}");
}

#[test]
fn a_pepr_module_is_told_what_to_put_in_its_package() {
    let site = Site::new("pepr-rights");
    let code = r#"
        import { Capability, K8s, PeprModule, a, kind } from "pepr";
        import config from "./package.json";
        const reader = new Capability({ name: "reader", description: "", namespaces: ["SITE"] });
        reader.When(a.ConfigMap).IsCreated().WithName("trigger").Watch(async () => {
            await K8s(kind.Secret).InNamespace("SITE").Get();
            console.log("it has read them");
        });
        new PeprModule(config, [reader]);
    "#;
    let project = PeprProject::new(json!({"uuid": site.name}), &code.replace("SITE", &site.name));
    site.create("trigger", "1");
    let dev = Postern::new(["dev", "--yes", "--listen=127.0.0.1:0", "--namespace", &site.name]);
    let dev = dev.args(["--kubeconfig", &plane().kubeconfig, "-p"]).arg(project.path()).start();
    dev.wait_for_log("it has read them");
    dev.wait_for_log("Save a file to reload it");
    dev.signal(Signal::TERM);
    let said = dev.wait().exits(143).stderr;
    let rule = r#"{"apiGroups": [""], "resources": ["secrets"], "verbs": ["list"]}"#;
    assert!(said.contains(&format!("in package.json:\n  \"rbac\": [\n    {rule}\n  ]")), "{said}");
}
