//! What `eval` and `test` do in the API server's place.

use std::process::Command;

use serde_json::{Value, json};

use super::{Project, assert_contains, capability, pod};

const PULLS: &str = "{name: pulls, when: {kind: Pod}, validate: {expression: \"containers.all(c, c.?imagePullPolicy.orValue('') != 'Always')\"}}";

fn verdict(project: &Project, flags: &str, input: &Value) -> Value {
    let command = project.postern(&format!("eval -o json {flags}-"));
    command.stdin(input.to_string()).run().json_lines().pop().unwrap()
}

/// A MutatingAdmissionPolicy for Pods, with a mutation for each of these `add` operations.
fn adding(steps: &[(&str, &str)]) -> Project {
    let mutation = |(path, value): &(&str, &str)| {
        let expression = format!("[JSONPatch{{op: 'add', path: '{path}', value: {value}}}]");
        json!({"patchType": "JSONPatch", "jsonPatch": {"expression": expression}})
    };
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]});
    let mutations: Vec<_> = steps.iter().map(mutation).collect();
    let policy = json!({"reinvocationPolicy": "Never", "matchConstraints": {"resourceRules": [rule]}, "mutations": mutations});
    let document = |suffix: &str, spec: Value| {
        let kind = format!("MutatingAdmissionPolicy{suffix}");
        json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": "p"}, "spec": spec})
    };
    let binding = document("Binding", json!({"policyName": "p"}));
    Project::module(&format!("{}\n---\n{binding}\n", document("", policy)))
}

#[test]
fn rules_see_what_a_webhook_gets_of_random_objects_of_every_kind() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/check_parity.py");
    let mut check = Command::new("python3");
    let output = check.args(["-B", script]).arg(postern_tests::binary()).output().unwrap();
    let [found, errors] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(output.status.success(), "{found}{errors}");
}

#[test]
fn defaults_are_judged_but_not_printed_and_as_written_leaves_them_out() {
    let (project, object) = (Project::module(&capability(&[PULLS])), pod("a", "nginx"));
    let line = verdict(&project, "", &object);
    assert_eq!((&line["allowed"], &line["object"]), (&json!(false), &object));
    assert_eq!(verdict(&project, "--as-written ", &object)["allowed"], true);

    let test = |as_written: Option<bool>, allowed: bool| {
        let cases = json!([
            {"name": "usual", "object": object, "expect": {"allowed": allowed}},
            {"name": "own", "object": object, "asWritten": false, "expect": {"allowed": false}},
        ]);
        let spec = json!({"asWritten": as_written, "cases": cases});
        let test = json!({"apiVersion": "postern.dev/v1", "kind": "Test", "spec": spec});
        Project::module(&capability(&[PULLS])).with("tests/a.json", test)
    };
    test(None, false).postern("test").run().exits(0);
    test(Some(true), true).postern("test").run().exits(0);
    test(None, true).postern("test --as-written").run().exits(0);
}

#[test]
fn a_mutation_finds_what_an_earlier_one_added_as_the_api_server_reads_it() {
    let (object, helper) = (pod("a", "a:1"), "Object.spec.initContainers{name: 'b', image: 'b'}");
    let emptied = adding(&[("/spec/initContainers", "[]"), ("/spec/initContainers/-", helper)]);
    assert_eq!(verdict(&emptied, "", &object)["code"], 403);
    assert_eq!(verdict(&emptied, "--as-written ", &object)["code"], 200);

    let copy = ("/spec/hostname", "object.spec.initContainers[0].imagePullPolicy");
    let copied = adding(&[("/spec/initContainers", &format!("[{helper}]")), copy]);
    let spec = &verdict(&copied, "", &object)["object"]["spec"];
    assert_eq!(spec["hostname"], "Always");
    assert_eq!(spec["initContainers"], json!([{"name": "b", "image": "b"}]));
}

#[test]
fn a_mutation_that_asks_for_it_runs_again_after_the_plugins() {
    let project = Project::module(&capability(&[
        "{name: side, when: {kind: Pod}, mutate: {merge: {spec: {containers: [{name: b, image: b}]}}}}",
        "{name: count, when: {kind: Pod}, mutate: {reinvoke: true, merge: {spec: {hostname: 'n${size(containers.filter(c, has(c.volumeMounts)))}'}}}}",
    ]));
    assert_eq!(verdict(&project, "", &pod("a", "a:1"))["object"]["spec"]["hostname"], "n2");
}

#[test]
fn an_unknown_field_may_move_but_not_appear() {
    let mut object = pod("a", "a:1");
    object["spec"]["volumes"] = json!([{"name": "a", "secret": {"secretName": "a", "newer": 1}}]);
    let moving = adding(&[("/spec/volumes/0", "Object.spec.volumes{name: 'b'}")]);
    let volumes = json!([{"name": "b"}, object["spec"]["volumes"][0]]);
    assert_eq!(verdict(&moving, "", &object)["object"]["spec"]["volumes"], volumes);
    let misspelt = adding(&[("/spec/volumes/0/secret/secretNme", "'b'")]);
    assert_eq!(verdict(&misspelt, "", &object)["code"], 500);
}

#[test]
fn a_default_that_the_api_server_forestalls_is_a_warning() {
    let warnings = |kind: &str, mutate: &str| {
        let rule = format!("{{name: a, when: {{kind: {kind}}}, mutate: {mutate}}}");
        let project = Project::module(&capability(&[&rule]));
        project.postern("eval -").stdin(pod("a", "a:1").to_string()).run().exits(0).stderr
    };
    let pulls = warnings("workloads", "{containers: {defaults: {imagePullPolicy: Always}}}");
    assert_contains(&pulls, &["fills `imagePullPolicy`", "`merge`"]);
    assert_contains(
        &warnings("Deployment", "{defaults: {spec: {replicas: 2}}}"),
        &["fills `replicas`"],
    );
    let tolerates = "{pod: {defaults: {spec: {tolerations: [{key: spot}]}}}}";
    assert_contains(&warnings("Pod", tolerates), &["fills `tolerations`"]);
    assert_eq!(warnings("workloads", tolerates), "");
    assert_eq!(
        warnings("Pod", "{containers: {defaults: {livenessProbe: {periodSeconds: 1}}}}"),
        ""
    );
}
