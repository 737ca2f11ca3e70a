use serde_json::{from_value, json};

use crate::*;

fn finding(binding: &str, mode: Mode, on_error: OnError, verdict: Verdict) -> Finding {
    Finding {
        binding: binding.into(),
        mode,
        on_error,
        also_audit: false,
        unanswered: false,
        outcome: verdict.into(),
    }
}

fn denial(message: &str, code: Option<u16>) -> Finding {
    let verdict = Verdict::Denied(Denial { messages: vec![message.into()], code, reason: None });
    finding("app/rule", Mode::Enforce, OnError::Reject, verdict)
}

/// Whether it is allowed, has a warning, and has an audit annotation.
fn effects(mode: Mode, on_error: OnError, verdict: Verdict) -> (bool, bool, bool) {
    let decision = Decision::new(vec![finding("app/rule", mode, on_error, verdict)], None);
    (decision.allowed, !decision.warnings.is_empty(), !decision.audit_annotations.is_empty())
}

#[test]
fn denials_are_joined_in_order_under_the_first_ones_code() {
    let decision = Decision::new(vec![denial("one", None), denial("two", Some(403))], None);
    assert_eq!(
        (decision.allowed, decision.code, decision.message.as_str()),
        (false, 422, "one; two")
    );
    assert_eq!(Decision::new(vec![denial("two", Some(403)), denial("one", None)], None).code, 403);
    assert_eq!(Decision::new(vec![denial("odd", Some(200))], None).code, 422);
}

#[test]
fn a_denial_without_text_still_denies_and_names_its_binding() {
    let decision = Decision::new(vec![denial("", None)], None);
    assert_eq!((decision.allowed, decision.message.as_str()), (false, "denied by app/rule"));
}

#[test]
fn modes_decide_what_a_denial_does() {
    assert_eq!(
        effects(Mode::Enforce, OnError::Ignore, Verdict::denied("no")),
        (false, false, false)
    );
    assert_eq!(effects(Mode::Warn, OnError::Reject, Verdict::denied("no")), (true, true, false));
    assert_eq!(effects(Mode::Audit, OnError::Reject, Verdict::denied("no")), (true, false, true));
}

#[test]
fn an_error_is_never_silent_and_denies_only_under_reject_and_enforce() {
    let failed = || Verdict::failed("no such key");
    assert_eq!(effects(Mode::Enforce, OnError::Reject, failed()), (false, false, false));
    assert_eq!(effects(Mode::Enforce, OnError::Audit, failed()), (true, true, true));
    assert_eq!(effects(Mode::Enforce, OnError::Ignore, failed()), (true, true, false));
    assert_eq!(effects(Mode::Warn, OnError::Reject, failed()), (true, true, true));
    assert_eq!(effects(Mode::Audit, OnError::Reject, failed()), (true, true, true));
    let decision =
        Decision::new(vec![finding("app/rule", Mode::Enforce, OnError::Reject, failed())], None);
    assert_eq!((decision.code, decision.message.as_str()), (500, "app/rule failed: no such key"));
}

#[test]
fn a_denied_request_gets_no_patch() {
    let patch = from_value(json!([{"op": "add", "path": "/a", "value": 1}])).ok();
    assert!(Decision::new(vec![], patch.clone()).patch.is_some());
    assert!(Decision::new(vec![denial("no", None)], patch).patch.is_none());
}
