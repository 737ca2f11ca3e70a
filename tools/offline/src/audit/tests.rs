use postern_schema::Kinds;
use serde_json::{Value, json};

use super::event::is_plain_read;
use super::{History, Key, attempts, events_in, patch};
use crate::comparison::Gap;

const START: &str = r#"{"kind":"Event","apiVersion":"audit.k8s.io/v1""#;

fn pod(containers: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": {"containers": containers}})
}

#[test]
fn only_what_is_surely_a_read_is_passed_over_unparsed() {
    let is_read = |rest: &str| is_plain_read(format!("{START},{rest}}}").as_bytes());
    assert!(is_read(r#""verb":"list""#) && is_read(r#""verb": "get","user":{}"#));
    for rest in [
        r#""verb":"create","requestObject":{"verb":"get"}"#,
        r#""requestObject":{"verb":"get"},"verb":"create""#,
        r#""requestURI":"/\"verb\":\"get\"","verb":"create""#,
        r#""verb":"get","objectRef":{"subresource":"exec"}"#,
        r#""verb":"get","responseObject":{}"#,
        &format!(r#""verb":"list","us{START},"verb":"create""#),
    ] {
        assert!(!is_read(rest), "{rest}");
    }
}

#[test]
fn a_line_gives_each_event_that_is_whole() {
    let verbs = |line: String| -> Vec<_> {
        events_in(line.as_bytes()).into_iter().map(|it| it.map(|event| event.verb)).collect()
    };
    let whole = format!(r#"{START},"verb":"create"}}"#);
    assert_eq!(
        verbs(format!(r#"{START},"ve{whole}"#)),
        [Err(Gap::BrokenLine), Ok("create".into())]
    );
    assert_eq!(
        verbs(format!(r#"{{"items":[{whole},{{}}]}}"#)),
        [Ok("create".into()), Err(Gap::NoEvent)]
    );
}

#[test]
fn a_patch_has_two_results_only_if_its_type_is_open_and_matters() {
    let kinds = Kinds::builtin();
    let old = pod(
        json!([{"name": "a", "image": "a:1"}, {"name": "b", "ports": [{"containerPort": 53, "protocol": "UDP"}]}]),
    );
    let containers = |patch: Value| -> Vec<_> {
        let results = patch::results(&old, &patch, kinds.shape("", "v1", "Pod"), true);
        results.iter().map(|it| it["spec"]["containers"].clone()).collect()
    };
    let (a, b) = (json!({"name": "a", "image": "a:2"}), &old["spec"]["containers"][1]);
    assert_eq!(containers(json!({"spec": {"containers": [a]}})), [json!([a, b]), json!([a])]);
    let order = json!([{"name": "b"}, {"name": "a"}]);
    let ordered = json!({"spec": {"$setElementOrder/containers": order, "containers": [a]}});
    assert_eq!(containers(ordered), [json!([b, a])]);
    let removals = json!([{"name": "a", "$patch": "delete"}, {"name": "b", "ports": [{"containerPort": 53, "$patch": "delete"}]}]);
    assert_eq!(
        containers(json!({"spec": {"containers": removals}})),
        [json!([{"name": "b", "ports": []}])]
    );
    assert_eq!(containers(json!({"metadata": {"labels": {"a": "b"}}})).len(), 1);
    assert_eq!(containers(json!([{"op": "remove", "path": "/spec/containers/0"}])), [json!([b])]);
    assert!(containers(json!([{"op": "remove", "path": "/spec/containers/7"}])).is_empty());
}

#[test]
fn an_apply_removes_only_what_its_manager_gave_up() {
    let mut stored =
        pod(json!([{"name": "a", "image": "a:1", "tty": true}, {"name": "b"}, {"name": "theirs"}]));
    stored["metadata"]["labels"] = json!({"mine": "1", "theirs": "1"});
    let mut before = pod(json!([{"name": "a", "image": "a:1", "tty": true}, {"name": "b"}]));
    before["metadata"]["labels"] = json!({"mine": "1"});
    let event = json!({
        "verb": "patch", "requestURI": "/?fieldManager=me",
        "objectRef": {"resource": "pods", "apiVersion": "v1"},
        "requestObject": pod(json!([{"name": "a", "image": "a:2"}])),
    })
    .to_string();
    let event = events_in(event.as_bytes()).remove(0).unwrap();
    let found = attempts(&event, Some(&stored), Some(&before), &Kinds::builtin()).unwrap();
    let mut expected = pod(json!([{"name": "a", "image": "a:2"}, {"name": "theirs"}]));
    expected["metadata"]["labels"] = json!({"theirs": "1"});
    assert_eq!(found[0].readings, [(expected, stored)]);
}

#[test]
fn the_history_keeps_each_last_state_as_slots_are_used_again() {
    let key = |name| Key { group: "", resource: "pods", namespace: "a", name, manager: None };
    let (mut history, names) = (History::new().unwrap(), ["a", "b", "c"]);
    let state = |step: usize| json!(step.to_string().repeat(step * 37 % 100));
    for step in 0..300 {
        history.set(key(names[step % 3]), &state(step)).unwrap();
        for earlier in step.saturating_sub(2)..=step {
            assert_eq!(history.get(key(names[earlier % 3])).unwrap(), Some(state(earlier)));
        }
    }
    history.forget(key("a"));
    assert_eq!(history.get(key("a")).unwrap(), None);
}
