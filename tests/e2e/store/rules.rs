//! `store` in the CEL of rules.

use std::fs;

use postern_tests::{Admission, Postern, eventually, free_port};
use serde_json::{Value, json};

use super::fixtures::{Site, Storage};
use crate::gateway::fixtures::{creation, denial, folder, pod};

const RULES: &str = r#"
apiVersion: postern.dev/v1
kind: Capability
metadata: {name: freeze}
spec:
  rules:
    - name: frozen
      when: {kind: Pod}
      validate:
        expression: "!(request.namespace in store)"
        message: "${store[request.namespace]}; ${size(store)}: ${store.map(k, k).join(',')}"
    - name: other
      when: {kind: ConfigMap}
      validate: {expression: "true"}
"#;

fn verdict(admission: &Admission) -> Value {
    admission.review("validate", &pod("shop", "nginx:1"))
}

fn follows_the_store(admission: &Admission, url: &str) {
    let store = |arguments: &[&str]| {
        Postern::new(["store", "--watcher", url]).args(arguments).run().exits(0)
    };
    store(&["set", "elsewhere", "shop", "not this capability's"]);
    eventually("it allows", || verdict(admission)["allowed"] == true);
    store(&["set", "freeze", "bank", "audit"]);
    store(&["set", "freeze", "shop", "sale"]);
    eventually("it denies", || verdict(admission)["allowed"] == false);
    assert!(denial(&verdict(admission)).ends_with("sale; 2: bank,shop"), "{}", verdict(admission));
}

#[test]
fn serve_reads_its_own_store() {
    let module = folder(RULES);
    let admission = Admission::serve(module.path());
    assert_eq!(verdict(&admission)["allowed"], true, "from the first request on");
    follows_the_store(&admission, &format!("http://{}", admission.server.address("grpc")));
}

#[test]
fn only_a_rule_that_reads_the_store_depends_on_the_watcher() {
    let (site, module, port) =
        (Site::new(Storage::Cluster), folder(RULES), free_port().to_string());
    let url = format!("http://127.0.0.1:{port}");
    let evaluator = Postern::new(["evaluator", "--listen", "0", "--watcher", &url, "-p"]);
    let evaluator = evaluator.arg(module.path()).start();
    let backend = format!("http://{}", evaluator.address("grpc"));
    let admission = Admission::start(Postern::new(["gateway", "--evaluator", &backend]));
    assert!(denial(&verdict(&admission)).contains("the store has not been read yet"));
    let other = creation("ConfigMap", "shop", json!({}));
    assert_eq!(admission.review("validate", &other)["allowed"], true);

    let watcher = site.start(&["--listen", &port]);
    follows_the_store(&admission, &url);
    drop(watcher);
    assert!(denial(&verdict(&admission)).contains("sale"), "the copy outlasts the watcher");
    site.start(&[]).cli(&["remove", "freeze", "shop"]).exits(0);
    let _watcher = site.start(&["--listen", &port]);
    eventually("the copy has caught up", || verdict(&admission)["allowed"] == true);

    assert!(denial(&verdict(&Admission::split(module.path()))).contains("give --watcher"));
}

#[test]
fn eval_sees_an_empty_store_or_the_one_in_its_context() {
    let module = folder(RULES);
    let context = module.path().join("store.yaml");
    let store = "apiVersion: postern.dev/v1\nkind: Store\nmetadata: {name: freeze}\n";
    fs::write(&context, format!("{store}data: {{shop: sale}}\n")).unwrap();
    let eval = || {
        let command = Postern::new(["eval", "-", "-p"]).arg(module.path());
        command.stdin(pod("shop", "nginx:1").to_string())
    };
    eval().run().exits(0);
    assert!(eval().arg("--context").arg(&context).run().exits(1).stdout.contains("sale; 1: shop"));
    fs::write(&context, format!("{store}date: {{shop: sale}}\n")).unwrap();
    assert!(eval().arg("--context").arg(&context).run().exits(2).stderr.contains("`data`"));
}
