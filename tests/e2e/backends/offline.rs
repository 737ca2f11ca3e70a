//! `eval`, `test` and `scan` with backends that work.

use postern_tests::{ControlPlane, Postern};
use serde_json::json;

use super::*;

#[test]
fn eval_runs_code_after_the_rules_and_under_the_modules_exceptions() {
    let script = r#"printf 'hello \033[2J\n'; echo "$A $B ${POSTERN_ADMIN_LISTEN-unset} $POSTERN_WATCHER" > env"#;
    let module = Module::after(script).with("policies/rules.yaml", RULES);
    let pods = [pod("a", "a", false), pod("a", "b", true), pod("agents", "c", true)];
    let eval = module
        .eval(&pods)
        .env("POSTERN_ADMIN_LISTEN", "nonsense")
        .env("POSTERN_WATCHER", "nonsense");
    let output = eval.run().exits(1);
    let results = output.json_lines();
    assert_eq!(results.iter().map(|it| &it["allowed"]).collect::<Vec<_>>(), [true, false, true]);
    assert_eq!(results[0]["object"]["metadata"]["labels"]["order"], "yaml-code");
    assert_eq!(results[1]["code"], 403);
    assert_eq!(output.stderr, "code | hello \\u{1b}[2J\n");
    assert_contains(&module.read("env"), &["module backend unset http://127.0.0.1:"]);
}

#[test]
fn a_crash_fails_one_input_and_the_store_outlives_it_but_not_the_command() {
    let module = Module::after("");
    let inputs = [config_map("a"), pod("a", "crash", false), config_map("b")];
    for _ in 0..2 {
        let output = module.eval(&inputs).run().exits(1);
        let results = output.json_lines();
        assert_contains(&results[0]["warnings"].to_string(), &["0 to 1"]);
        assert_contains(&results[1]["message"].to_string(), &["its backend code is out of reach"]);
        assert_contains(&results[2]["warnings"].to_string(), &["1 to 2"]);
        assert_contains(&output.stderr, &["`code` exited with status 3; restarting it"]);
    }
}

#[test]
fn each_test_case_has_its_own_store_and_context_and_unreached_code_is_listed() {
    let store = json!({"apiVersion": "postern.dev/v1", "kind": "Store", "metadata": {"name": "ledger"}, "data": {"maps": "41"}});
    let counts = |text| json!({"allowed": true, "warnings": [text]});
    let cases = json!([
        {"name": "first", "object": config_map("a"), "expect": counts("0 to 1")},
        {"name": "given", "object": config_map("a"), "context": [store], "expect": counts("41 to 42")},
        {"name": "frozen", "object": config_map("a"), "context": [config_map("freeze")], "expect": {"allowed": false}},
        {"name": "again", "object": config_map("a"), "expect": counts("0 to 1")},
    ]);
    let output =
        Module::after("").with("tests/t.yaml", test_of(cases)).postern("test").run().exits(0);
    assert_contains(&output.stdout, &["4 passed", "sample/host"]);
    assert!(
        !output.stdout.contains("watch") && !output.stdout.contains("ledger/count"),
        "{}",
        output.stdout
    );
}

#[test]
fn tests_that_store_nothing_share_one_process() {
    let case = |name| json!({"name": name, "object": pod("a", "a", true), "expect": {"allowed": false, "deniedBy": ["sample/host"]}});
    let test = test_of(json!([case("a"), case("b")]));
    let module =
        Module::after("echo >> starts").with("tests/a.yaml", &test).with("tests/b.yaml", &test);
    module.postern("test").run().exits(0);
    assert_eq!(module.read("starts"), "\n");
}

#[test]
fn an_address_is_called_and_left_running() {
    let backend = Postern::at(&SAMPLE).args(["--listen", "0"]).start();
    let module = Module::new(&[
        json!({"name": "shared", "address": format!("http://{}", backend.address("grpc"))}),
    ]);
    for _ in 0..2 {
        assert_eq!(module.eval(&[pod("a", "a", true)]).run().exits(1).json_lines()[0]["code"], 403);
    }
}

#[test]
fn scan_runs_code_on_the_clusters_objects() {
    let plane = ControlPlane::shared();
    let namespace = plane.namespace("scanned-by-code");
    plane.create(&pod(&namespace, "a", true)).ok();
    let module = Module::after("unset WITH_LEDGER");
    let scan = module.postern("scan").args(["-n", &namespace, "--details"]);
    let output = scan.env("KUBECONFIG", &plane.kubeconfig).run().exits(1);
    assert_contains(&output.stdout, &["sample/host", "no host network"]);
}

#[test]
fn code_reaches_the_cluster_that_the_flags_choose_and_not_the_current_one() {
    let plane = ControlPlane::shared();
    let namespace = plane.namespace("chosen");
    let mut kubeconfig: Value =
        serde_json::from_slice(&std::fs::read(&plane.kubeconfig).unwrap()).unwrap();
    let mut add = |list: &str, entry: Value| kubeconfig[list].as_array_mut().unwrap().push(entry);
    add("clusters", json!({"name": "other", "cluster": {"server": "https://127.0.0.1:1"}}));
    add("contexts", json!({"name": "other", "context": {"cluster": "other", "user": "test"}}));
    kubeconfig["current-context"] = "other".into();
    let script = format!(
        "kubectl --cache-dir=cache get namespace {namespace} -o name >seen; echo $KUBECONFIG >file"
    );
    let module = Module::after(&script).with("kubeconfig", kubeconfig);
    let scan = module.postern("scan").args(["-n", &namespace, "--kube-context", "test"]);
    scan.env("KUBECONFIG", module.path("kubeconfig")).run().exits(0);
    assert_eq!(module.read("seen").trim(), format!("namespace/{namespace}"));
    assert!(!std::path::Path::new(module.read("file").trim()).exists());
}

#[test]
fn code_reads_the_inputs_before_its_own() {
    let inputs = [config_map("a"), config_map("freeze"), config_map("b")];
    let results = Module::after("").eval(&inputs).run().exits(1).json_lines();
    assert_eq!(results.iter().map(|it| &it["allowed"]).collect::<Vec<_>>(), [true, true, false]);
}

#[test]
fn diff_runs_each_modules_own_code() {
    let (old, new) = (Module::after("export ONLY_IN=elsewhere"), Module::after(""));
    let diff = Postern::new(["diff", "-o", "json"]).args([old.path(""), new.path("")]).arg("-");
    let results = diff.stdin(pod("a", "a", true).to_string()).run().exits(1).json_lines();
    assert_eq!(results[0]["rules"], json!([{"rule": "sample/host", "message": "no host network"}]));
}
