//! `postern dev`, for a real API server.

use std::fs::{read_to_string, write};
use std::path::Path;

use postern_tests::*;
use serde_json::{Value, json};

const READY: &str = "The webhooks are in force";
const MAPS: &str = "/api/v1/namespaces/default/configmaps";
const BACKEND: &str = r#"
from postern import Backend, Capability, approve, deny
maps = Capability("maps", store=True)
@maps.when("ConfigMap", name="refused").validate
def judge(request):
    return deny("first words")
@maps.when("ConfigMap", name="held").finalize
def release(event):
    pass
Backend("code", maps).run()
"#;

fn object(kind: &str, name: &str, image: &str) -> Value {
    let mut object = json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": "default"}});
    if kind == "Pod" {
        object["spec"] = json!({"containers": [{"name": "a", "image": image}]});
    }
    object
}

fn edit(file: &Path, old: &str, new: &str) {
    write(file, read_to_string(file).unwrap().replace(old, new)).unwrap();
}

#[test]
fn it_reloads_on_save_and_leaves_nothing_that_could_block_the_cluster() {
    let python = workspace_root().join("sdk/python");
    run(std::process::Command::new(python.join("check")).arg("install"), "").exits(0);
    let (plane, folder) = (ControlPlane::start(Options::default()), tempfile::tempdir().unwrap());
    let at = |name| folder.path().join(name);
    Postern::new(["init", "--name", "shop"]).arg(folder.path()).run().exits(0);
    write(at("backend.py"), BACKEND).unwrap();
    let backends =
        json!([{"name": "code", "command": [python.join(".venv/bin/python"), "backend.py"]}]);
    edit(&at("postern.yaml"), "spec:", &format!("spec:\n  backends: {backends}"));
    let dev = |flags: &[&str]| {
        let dev = Postern::new(["dev", "--listen", "127.0.0.1:0"]).args(flags);
        dev.env("KUBECONFIG", &plane.kubeconfig).current_dir(&folder)
    };
    let webhooks = || {
        let kinds = "validatingwebhookconfigurations,mutatingwebhookconfigurations";
        plane.kubectl(&["get", kinds, "-o=name"], "").exits(0).stdout
    };
    let refuses = |object: Value, words: &str| {
        eventually(words, || Some(plane.dry_run(&object)).filter(|it| it.text.contains(words)));
    };

    assert!(dev(&[]).run().exits(2).stderr.contains("pass --yes"));
    let astray = dev(&["--yes", "--host", &format!("127.0.0.1:{}", free_port())]).run().exits(2);
    assert!(astray.stderr.contains("connection refused"), "{}", astray.stderr);
    assert_eq!(webhooks(), "");

    let killed = dev(&["--yes"]).start();
    killed.wait_for_log(READY);
    refuses(object("Pod", "a", "a:latest"), "uses the tag latest");
    drop(killed);
    plane.dry_run(&object("Pod", "a", "a:latest")).ok();

    let running = dev(&["--yes"]).start();
    running.wait_for_log(READY);
    refuses(object("ConfigMap", "refused", ""), "first words");
    edit(&at("backend.py"), "first words", "second words");
    refuses(object("ConfigMap", "refused", ""), "second words");
    let rule = "    - {name: none, when: {kind: Secret}, validate: {expression: 'false', message: no Secrets}}";
    edit(&at("policies/pods.yaml"), "  rules:", &format!("  rules:\n{rule}"));
    refuses(object("Secret", "a", ""), "no Secrets");
    assert!(
        plane.create(&object("ConfigMap", "held", "")).ok()["metadata"]["finalizers"].is_array()
    );
    eventually("the finalizer is on record", || {
        plane.get(&format!("{MAPS}/postern-shop-claims")).text.contains("finalizer")
    });

    running.signal(Signal::INT);
    running.wait().exits(130);
    assert_eq!(webhooks(), "");
    assert_eq!(plane.get(&format!("{MAPS}/held")).ok()["metadata"]["finalizers"], Value::Null);
}
