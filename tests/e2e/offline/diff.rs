//! What `diff` reads and prints.

use std::process::Command;

use postern_tests::{ControlPlane, eventually, run};
use serde_json::{Value, json};

use super::{Project, assert_contains, capability, pod, workload};

const PINNED: &str = "{name: pinned, when: {kind: Pod}, validate: {expression: \"containers.all(c, !c.image.endsWith(':latest'))\", message: '${containers[0].image} floats'}}";

fn label(rule: &str, kind: &str, key: &str) -> String {
    format!(
        "{{name: {rule}, when: {{kind: {kind}}}, mutate: {{merge: {{metadata: {{labels: {{{key}: b}}}}}}}}}}"
    )
}

fn modules(old: &[&str], new: &[&str]) -> Project {
    Project::empty().with("old/a.yaml", capability(old)).with("new/a.yaml", capability(new))
}

fn event(verb: &str, object: Value, changes: Value) -> String {
    let mut event = json!({
        "kind": "Event", "apiVersion": "audit.k8s.io/v1", "auditID": "1", "stage": "ResponseComplete",
        "verb": verb, "user": {"username": "alice"}, "responseStatus": {"code": 200},
        "objectRef": {"resource": "pods", "apiVersion": "v1", "namespace": "shop", "name": object["metadata"]["name"].as_str().unwrap_or("a")},
    });
    json_patch::merge(&mut event, &json!({"requestObject": object}));
    json_patch::merge(&mut event, &changes);
    format!("{event}\n")
}

fn gaps(lines: &[Value]) -> Value {
    let gaps = lines.last().unwrap()["summary"]["notReplayed"].as_array().unwrap();
    gaps.iter().map(|gap| json!([gap["reason"], gap["count"]])).collect()
}

#[test]
fn only_what_differs_is_listed_with_the_rules_that_it_is_due_to() {
    let warning = "{name: w, mode: warn, when: {kind: Secret}, validate: {expression: 'false'}}";
    let (first, renamed) =
        (label("first", "ConfigMap", "a"), label("second", "[Secret, ConfigMap]", "c"));
    let project = modules(
        &[&label("kept", "[Secret, ConfigMap]", "c")],
        &[&first, &renamed, PINNED, warning],
    );
    let named = |kind| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "a"}});
    let inputs =
        [pod("a", "a:1"), workload("Deployment", "a:latest"), named("ConfigMap"), named("Secret")];
    let project = project.with("in.json", inputs.map(|it| format!("{it}\n")).concat());

    let table = project.postern("diff old new in.json").run().exits(1).stdout;
    let expected = "\
CHANGE   RULE      OWNER                   USER                                                     REQUESTS  MESSAGE
denied   c/pinned  Deployment default/web  system:serviceaccount:kube-system:replicaset-controller         1  a:latest floats
mutated  c/first   ConfigMap default/a     postern                                                         1  sets /metadata/labels/a to \"b\"

5 requests compared: 1 newly denied, 1 mutated differently
1 request with only other warnings, which --warnings lists
";
    assert_eq!(table, expected);
    let back =
        project.postern("diff new old in.json --warnings -o json").run().exits(1).json_lines();
    assert_eq!(
        back[..3].iter().map(|it| &it["change"]).collect::<Vec<_>>(),
        ["allowed", "mutated", "warned"]
    );
    assert_eq!(back[1]["rules"][0]["message"], "no longer sets /metadata/labels/a to \"b\"");
    assert_contains(
        &project.postern("diff new new in.json").run().exits(0).stdout,
        &["no difference"],
    );
    project.postern("diff old missing in.json").run().exits(2);
    project.postern("diff old new").run().exits(2);
}

#[test]
fn users_text_stays_text_and_secrets_stay_hidden() {
    let leak =
        "{name: leak, when: {kind: Secret}, mutate: {merge: {data: {copy: '${object.data.a}'}}}}";
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "data": {"a": "aHVudGVyMg=="}});
    let hostile = pod("a", "\x1b[2J\n# ``a|b\\|<img> @all:latest");
    let project = modules(&[&label("l", "Node", "a")], &[PINNED, leak])
        .with("in.json", format!("{secret}{hostile}"));
    for format in ["table --details", "json", "markdown"] {
        let text =
            project.postern(&format!("diff old new in.json -o {format}")).run().exits(1).stdout;
        assert!(!["aHVudGVyMg", "\x1b", "\n# "].iter().any(|raw| text.contains(raw)), "{text}");
        assert_contains(&text, &["sets /data/copy to (hidden)"]);
    }
    let markdown = project.postern("diff old new in.json -o markdown").run().stdout;
    let row = r"| `Pod default/a` | `postern` | 1 | ``` \u{1b}[2J\n# ``a\|b\ \|<img> @all:latest floats ``` |";
    assert_contains(&markdown, &[row]);
}

#[test]
fn a_damaged_log_gives_what_it_can_and_counts_the_rest() {
    let bad = |name| event("create", pod(name, "a:latest"), json!({}));
    let reads_namespace = "{name: ns, when: {kind: Pod, name: lost}, validate: {expression: has(namespaceObject.spec)}}";
    let log = [
        format!("\u{feff}{}\r\n\n", bad("a").trim()),
        format!("{}{}", &bad("cut")[..90], bad("b")),
        event("create", pod("c", "a:latest"), json!({"requestObject": null})),
        event("update", pod("older", "a:latest"), json!({})),
        event("update", pod("fine", "a:1"), json!({})),
        event("create", pod("d", "a:1"), json!({"stage": "RequestReceived", "auditID": "2"})),
        event("create", Value::Null, json!({"responseStatus": {"code": 401}})),
        event("update", Value::Null, json!({"objectRef": {"resource": "nodes"}})),
        event("list", Value::Null, json!({})),
        bad("lost"),
        "{\"message\": 1}\n".into(),
        bad("e")[..200].into(),
    ]
    .concat();
    let project =
        modules(&[&label("l", "Service", "a")], &[PINNED, reads_namespace]).with("audit.log", &log);
    let lines = project.postern("diff old new audit.log -o json").run().exits(1).json_lines();
    assert_eq!([&lines[0]["source"], &lines[1]["source"]], ["audit.log:1", "audit.log:3"]);
    let reasons = json!([
        ["no-body", 1],
        ["no-old-object", 1],
        ["no-context", 1],
        ["unfinished", 1],
        ["failed-early", 1],
        ["broken-line", 2],
        ["no-event", 1]
    ]);
    assert_eq!(gaps(&lines), reasons);
    let counts = ["compared", "denied", "withoutOldObject", "unmatched", "reads"];
    assert_eq!(counts.map(|name| &lines[2]["summary"][name]), [3, 2, 1, 1, 1]);

    let mut older = pod("older", "a:1");
    older["metadata"]["namespace"] = "shop".into();
    let project = project.with("before.json", older);
    let lines = project
        .postern("diff old new --context before.json -o json -")
        .stdin(log)
        .run()
        .json_lines();
    assert_eq!(lines[2]["request"], "UPDATE Pod shop/older");

    // Two members, of which the second has lost its end.
    let script =
        "mkdir logs; (gzip -c audit.log; gzip -c audit.log | head -c 40) > logs/audit.log.gz";
    run(Command::new("sh").args(["-c", script]).current_dir(&project.0), "").exits(0);
    let text = project.postern("diff old new --audit-log logs").run().exits(1).stdout;
    assert_contains(
        &text,
        &["2 newly denied", "1  the file is cut off", "create pods shop/c (logs/audit.log.gz:4)"],
    );
}

#[test]
fn no_difference_does_not_come_of_seeing_nothing() {
    let project = modules(&[&label("l", "Node", "a")], &[PINNED]);
    let diff = |log: String| project.postern("diff old new --audit-log -").stdin(log).run();
    let bodiless = diff(event("create", Value::Null, json!({}))).exits(2);
    assert_contains(&bodiless.stdout, &["1  the log lacks the request's body"]);
    diff(String::new()).exits(2);
    diff(event("create", Value::Null, json!({"objectRef": {"resource": "services"}}))).exits(0);
}

#[test]
fn the_logs_of_several_servers_are_read_in_the_order_of_time() {
    let at = |second| json!({"stageTimestamp": format!("2027-01-01T00:00:0{second}.000000Z")});
    let project = modules(&[&label("l", "Node", "a")], &[PINNED])
        .with("logs/a.log", event("update", pod("a", "a:latest"), at(2)))
        .with("logs/b.log", event("create", pod("a", "a:1"), at(1)));
    let lines =
        project.postern("diff old new --audit-log logs -o json").run().exits(1).json_lines();
    assert_eq!((&lines[0]["source"], gaps(&lines)), (&json!("logs/a.log:1"), json!([])));
}

#[test]
fn a_clusters_objects_are_grouped_by_their_top_owner() {
    let plane = ControlPlane::shared();
    let (namespace, mut deployment) = (plane.namespace("diff"), workload("Deployment", "a:latest"));
    json_patch::merge(
        &mut deployment,
        &json!({"metadata": {"namespace": namespace}, "spec": {"replicas": 2}}),
    );
    plane.create(&deployment).ok();
    let pods = format!("/api/v1/namespaces/{namespace}/pods");
    eventually("both Pods exist", || plane.get(&pods).ok()["items"][1].is_object());
    let project = modules(&[&label("l", "Deployment", "a")], &[PINNED]);
    let diff = project.postern(&format!("diff old new --cluster -n {namespace} -o json"));
    let lines = diff.env("KUBECONFIG", &plane.kubeconfig).run().exits(1).json_lines();
    let groups = lines.last().unwrap()["summary"]["groups"].as_array().unwrap().iter();
    let owner = format!("Deployment {namespace}/web");
    assert_eq!(
        groups.map(|it| json!([it["change"], it["owner"], it["requests"]])).collect::<Value>(),
        json!([["denied", owner, 2], ["mutated", owner, 1]])
    );
}
