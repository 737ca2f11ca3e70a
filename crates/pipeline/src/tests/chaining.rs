use super::*;

fn adding(name: &str, path: &str) -> (Binding, Verdict) {
    let patch =
        serde_json::from_value(json!([{"op": "add", "path": path, "value": name}])).unwrap();
    (binding(name, Phase::Mutate), Verdict::Patched(patch))
}

async fn mutate(backends: &[&Arc<Backend>]) -> (Decision, Value) {
    let decision = admit(backends, Policy::default(), Phase::Mutate, Operation::Create).await;
    let mut object = json!({});
    json_patch::patch(&mut object, &decision.patch.clone().unwrap_or_default()).unwrap();
    (decision, object)
}

#[tokio::test]
async fn each_backend_gets_the_last_ones_result_and_the_patch_is_the_difference() {
    let first = Scripted::new("1", vec![adding("a", "/x"), adding("b", "/y")]);
    let second = Scripted::new("1", vec![adding("c", "/x")]);
    let (decision, object) = mutate(&[&backend(&[&first]).await, &backend(&[&second]).await]).await;
    assert_eq!(object, json!({"x": "c", "y": "b"}));
    assert_eq!(decision.patch.unwrap().0.len(), 2);
    assert_eq!(first.state().calls, [(vec!["app/a".into(), "app/b".into()], None)]);
    assert_eq!(second.state().calls[0].1, Some(json!({"x": "a", "y": "b"})));
}

#[tokio::test]
async fn a_patch_that_does_not_apply_fails_its_binding_and_the_rest_are_asked_again() {
    let mut broken = adding("broken", "/no/parent");
    broken.0.on_error = Some(OnError::Ignore);
    let replica = Scripted::new("1", vec![adding("a", "/x"), broken, adding("b", "/y")]);
    let (decision, object) = mutate(&[&backend(&[&replica]).await]).await;
    assert_eq!(object, json!({"x": "a", "y": "b"}));
    assert!(decision.warnings[0].starts_with("app/broken failed: its patch does not apply"));
    assert_eq!(replica.state().calls[1], (vec!["app/b".into()], Some(json!({"x": "a"}))));
}

#[tokio::test]
async fn a_denial_ends_the_chain() {
    let first = Scripted::new(
        "1",
        vec![adding("a", "/x"), (binding("no", Phase::Mutate), Verdict::denied("no"))],
    );
    let second = Scripted::new("1", vec![adding("b", "/y")]);
    let (decision, _) = mutate(&[&backend(&[&first]).await, &backend(&[&second]).await]).await;
    assert_eq!((decision.message.as_str(), &decision.patch), ("no", &None));
    assert!(second.state().calls.is_empty());
}

#[tokio::test]
async fn delete_and_connect_get_no_patch() {
    let backend = backend(&[&Scripted::new("1", vec![adding("a", "/x")])]).await;
    for operation in [Operation::Delete, Operation::Connect] {
        let decision = admit(&[&backend], Policy::default(), Phase::Mutate, operation).await;
        assert!(decision.allowed && decision.patch.is_none());
    }
}
