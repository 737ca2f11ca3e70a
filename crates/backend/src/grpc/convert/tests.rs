use postern_core::{Enqueue, Handled, Verdict};
use postern_proto::v1;
use postern_proto::v1::outcome::Verdict as Wire;
use postern_proto::v1::schedule::Timing;

use super::*;

fn kind() -> v1::ClusterKind {
    v1::ClusterKind {
        group: "apps".into(),
        version: "v1".into(),
        kind: "Deployment".into(),
        resource: "deployments".into(),
    }
}

fn binding(number: i32, filter: &v1::Filter) -> v1::Binding {
    v1::Binding {
        name: format!("rule-{number}"),
        phase: 1 + number,
        filter: Some(filter.clone()),
        preferred_targets: filter.targets.clone(),
        mode: 1 + number % 3,
        on_error: number % 4,
        skip_finalizer_removal: number == 1,
        also_audit: number == 2,
        reinvoke: number == 3,
        strict: number % 2 == 0,
        judges_scale_by_parent: number % 2 == 1,
        severity: 1 + number,
        category: "Pod Security".into(),
        scan_mode: number % 4,
        scans_only: number == 1,
        owns: if number == 3 { vec![kind()] } else { Vec::new() },
        writes_status: number > 2,
        updates: number % 3,
        queue: if number == 3 { v1::Queue::Kind.into() } else { 0 },
        generates: (number == 3).then(|| v1::Generates {
            kind: Some(kind()),
            namespaces: vec!["shop".into()],
            adopt: true,
            deletion_policy: v1::DeletionPolicy::Keep.into(),
        }),
        handling: (number == 3).then(|| v1::Handling {
            every_change: true,
            ignores_finalizers: true,
            queue_group: "all".into(),
            replays: true,
            follows_labels: true,
            mark: Some(v1::Mark {
                owner: "shop".into(),
                domain: "example.com".into(),
                name: "apps".into(),
                value: "yes".into(),
            }),
        }),
        finalizer: if number == 4 { "example.com/clean".into() } else { String::new() },
    }
}

/// No field has its default, so one that is dropped shows.
fn description() -> v1::DescribeResponse {
    let filter = v1::Filter {
        targets: vec![v1::Target {
            group: "apps".into(),
            version: "v1".into(),
            kind: "Deployment".into(),
            resource: "deployments".into(),
            subresource: "scale".into(),
            operations: vec![4, 3, 2, 1],
        }],
        names: vec!["web".into()],
        name_regexes: vec![r"^\w+$".into()],
        namespaces: vec!["shop".into()],
        namespace_regexes: vec!["^s".into()],
        labels: [("a".into(), "1".into())].into(),
        annotations: [("b".into(), String::new())].into(),
        deleting: Some(false),
    };
    v1::DescribeResponse {
        revision: "r1".into(),
        capabilities: vec![v1::Capability {
            name: "apps".into(),
            description: "for people".into(),
            namespaces: vec!["shop".into()],
            bindings: (0..5).map(|number| binding(number, &filter)).collect(),
            schedules: [Timing::EverySeconds(5), Timing::Cron("0 * * * *".into())]
                .map(|timing| v1::Schedule {
                    name: "tick".into(),
                    timing: Some(timing),
                    start_time: "2027-04-01T00:00:00Z".into(),
                    completions: 3,
                })
                .into(),
            uses_store: true,
        }],
        exceptions: vec![v1::Exception {
            name: "old".into(),
            bindings: vec!["apps/*".into()],
            filter: Some(filter),
            reason: "moving".into(),
            expires: "2027-04-01T00:00:00Z".into(),
            conditional: true,
        }],
        settings: Some(v1::Settings {
            module: "platform".into(),
            on_error: 2,
            timeout_seconds: 7,
            ignored_namespaces: vec!["sandbox".into()],
            watch_ignored_namespaces: vec!["noisy".into()],
            judge_kube_system: true,
            failure_policies: [("edge".into(), 2), ("core".into(), 1)].into(),
        }),
        reads: vec![kind()],
        uses_authorizer: true,
        admits_on_stream: false,
        cancels_on_stream: false,
        definitions: vec!["{}".into()],
        field_manager: "shop".into(),
        strict: false,
        access: vec![v1::AccessRule {
            api_groups: vec!["apps".into()],
            resources: vec!["deployments".into()],
            verbs: vec!["get".into()],
            resource_names: vec!["web".into()],
        }],
    }
}

#[test]
fn a_description_survives_the_round_trip() {
    assert_eq!(encode_description(&decode_description(description()).unwrap()), description());
}

#[test]
fn a_binding_that_would_never_run_spoils_the_description() {
    let fault = |spoil: fn(&mut v1::Binding)| {
        let mut message = description();
        spoil(&mut message.capabilities[0].bindings[0]);
        decode_description(message).unwrap_err()
    };
    assert_eq!(fault(|binding| binding.phase = 0), r#"binding "apps/rule-0": it has no phase"#);
    let bad_regex = fault(|binding| binding.filter.as_mut().unwrap().name_regexes[0] = "(".into());
    assert!(bad_regex.contains("is not RE2"), "{bad_regex}");
}

#[test]
fn a_newer_phase_is_left_to_newer_callers() {
    let mut message = description();
    message.capabilities[0].bindings[0].phase = 99;
    assert_eq!(decode_description(message).unwrap().capabilities[0].bindings.len(), 4);
}

fn patch(json: &str) -> Wire {
    Wire::Patch(v1::Patch { json_patch: json.to_owned().into() })
}

#[test]
fn outcomes_survive_the_round_trip() {
    let deep = format!("{}9007199254740993{}", "[".repeat(200), "]".repeat(200));
    for verdict in [
        Wire::Allow(v1::Allow {}),
        Wire::Deny(v1::Deny { messages: vec!["no".into()], code: 403, reason: "Forbidden".into() }),
        patch(r#"[{"op":"add","path":"/a","value":9007199254740993}]"#),
        patch(&format!(r#"[{{"op":"add","path":"/a","value":{deep}}}]"#)),
        Wire::Skip(v1::Skip { reason: "condition".into() }),
        Wire::Exempt(v1::Exempt { exception: "old".into() }),
        Wire::Failure(v1::Failure {
            cause: "broke".into(),
            code: 503,
            in_any_mode: true,
            permanent: false,
        }),
    ] {
        let message = v1::Outcome {
            verdict: Some(verdict),
            warnings: vec!["mind".into()],
            audit_annotations: [("key".into(), "value".into())].into(),
            grounds: v1::Grounds::Object.into(),
        };
        assert_eq!(encode_outcome(decode_outcome(message.clone())), message);
    }
}

#[test]
fn a_delivery_s_answers_survive_the_round_trip() {
    let (binding, namespace, name) = ("apps/tend".into(), "shop".into(), "web".into());
    let enqueue = vec![Enqueue { binding, namespace, name }];
    for handled in [
        Handled::Done { again_after: None, generated: vec!["{}".into()], enqueue },
        Handled::Failed("for now".into()),
        Handled::FailedPermanently("for good".into()),
    ] {
        assert_eq!(decode_handled(encode_handled(handled.clone())), handled);
    }
}

#[test]
fn garbage_is_a_failure() {
    for verdict in [None, Some(patch("")), Some(patch("{}")), Some(patch(r#"[{"op":"mend"}]"#))] {
        let outcome = decode_outcome(v1::Outcome { verdict, ..v1::Outcome::default() });
        assert!(matches!(outcome.verdict, Verdict::Failed(_)), "{outcome:?}");
    }
}
