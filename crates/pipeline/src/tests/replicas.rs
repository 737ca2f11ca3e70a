use super::*;

fn denying(message: &str) -> Vec<(Binding, Verdict)> {
    vec![(binding("rule", Phase::Validate), Verdict::denied(message))]
}

fn gone() -> Option<CallError> {
    Some(CallError::Unavailable("connection refused".into()))
}

async fn validate(backend: &Arc<Backend>) -> Decision {
    admit(&[backend], Policy::default(), Phase::Validate, Operation::Create).await
}

#[tokio::test]
async fn a_new_revision_is_described_and_matched_again_once() {
    let replica = Scripted::new("1", denying("old"));
    let backend = backend(&[&replica]).await;
    replica.revise("2", denying("new"));
    assert_eq!(validate(&backend).await.message, "new");

    replica.state().fault = Some(CallError::Stale);
    replica.state().calls.clear();
    assert!(validate(&backend).await.message.starts_with("app/rule failed"));
    assert_eq!(replica.state().calls.len(), 2);
}

#[tokio::test]
async fn nothing_matched_must_hold_for_every_live_revision() {
    let (old, new) = (Scripted::new("1", vec![]), Scripted::new("2", denying("new")));
    let backend = backend(&[&old, &new]).await;
    for _turn in 0..2 {
        assert_eq!(validate(&backend).await.message, "new");
    }
    new.state().fault = gone();
    assert!(validate(&backend).await.allowed);
    assert!(old.state().calls.is_empty());
}

#[tokio::test]
async fn only_an_unavailable_replica_is_passed_over_for_another() {
    for (fault, second_is_called) in
        [(gone(), true), (Some(CallError::Failed("broken".into())), false)]
    {
        let (first, second) =
            (Scripted::new("1", denying("no")), Scripted::new("1", denying("no")));
        let backend = backend(&[&first, &second]).await;
        first.state().fault = fault;
        assert_eq!(validate(&backend).await.message == "no", second_is_called);
        assert_eq!(second.state().calls.len(), usize::from(second_is_called));
    }
}

#[tokio::test(start_paused = true)]
async fn a_hang_follows_the_bindings_on_error_and_an_outage_the_namespaces_failure_policy() {
    let lenient = Binding { on_error: Some(OnError::Ignore), ..binding("rule", Phase::Validate) };
    let replica = Scripted::new("1", vec![(lenient, Verdict::Allowed)]);
    let backend = backend(&[&replica]).await;

    replica.state().fault = Some(CallError::TimedOut);
    assert!(validate(&backend).await.warnings[0].starts_with("app/rule failed: timed out"));

    replica.state().fault = gone();
    assert_eq!(
        validate(&backend).await.message,
        "app/rule failed: its backend checks is out of reach: connection refused"
    );

    let settings = Settings {
        failure_policies: [("shop".into(), FailurePolicy::Ignore)].into(),
        ..Settings::default()
    };
    let policy = Policy { settings: Some(settings), ..Policy::default() };
    let decision = admit(&[&backend], policy, Phase::Validate, Operation::Create).await;
    assert!(decision.allowed && decision.warnings.len() == 1);
}

#[tokio::test]
async fn a_backend_never_described_is_an_error_and_one_with_no_replicas_left_keeps_its_bindings() {
    let replica = Scripted::new("1", denying("no"));
    replica.state().fault = gone();
    let backend = backend(&[&replica]).await;
    assert_eq!(
        validate(&backend).await.message,
        "checks failed: the backend has never described itself: connection refused"
    );

    replica.state().fault = None;
    backend.describe().await;
    backend.set_replicas(Vec::new());
    assert!(validate(&backend).await.message.starts_with("app/rule failed"));
    assert!(admit(&[&backend], Policy::default(), Phase::Mutate, Operation::Create).await.allowed);
}

#[tokio::test]
async fn a_backend_cannot_exempt_or_ignore_for_another() {
    let (selfish, other) =
        (Scripted::new("1", denying("first")), Scripted::new("1", denying("second")));
    let filter = binding("", Phase::Validate).filter;
    let exception = Exception {
        name: "e".into(),
        bindings: vec!["app/*".into()],
        filter,
        reason: String::new(),
        expires: None,
        conditional: false,
    };
    selfish.state().description.exceptions = vec![exception.clone()];
    selfish.state().description.settings.ignored_namespaces = vec!["shop".into()];
    let backends = [&backend(&[&selfish]).await, &backend(&[&other]).await];
    assert_eq!(
        admit(&backends, Policy::default(), Phase::Validate, Operation::Create).await.message,
        "second"
    );

    let policy = Policy { exceptions: vec![exception], ..Policy::default() };
    assert!(admit(&backends, policy, Phase::Validate, Operation::Create).await.allowed);
}

#[tokio::test]
async fn a_missing_outcome_or_a_validators_patch_is_a_failure() {
    let replica = Scripted::new(
        "1",
        vec![(binding("rule", Phase::Validate), Verdict::Patched(Default::default()))],
    );
    let backend = backend(&[&replica]).await;
    assert!(validate(&backend).await.message.contains("answered with a patch"));
    replica.state().verdicts.clear();
    assert!(validate(&backend).await.message.contains("0 outcomes for 1 bindings"));
}
