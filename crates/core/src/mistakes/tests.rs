use postern_re2::Regex;
use serde_json::{Value, json};

use super::*;
use crate::{Catalog, Filter, Operation, Phase, Schedule};

type Change = fn(&mut Description);

fn sound() -> Description {
    let (kind, operations) = ("Pod".into(), vec![Operation::Create]);
    let targets = vec![Target { kind, operations, ..Target::default() }];
    let binding = Binding::new("rule", Phase::Validate, Filter { targets, ..Filter::default() });
    let timing = Timing::Cron("@daily".into());
    let schedule = Schedule { name: "tick".into(), timing, start_time: None, completions: None };
    let (bindings, schedules) = (vec![binding], vec![schedule]);
    let capability = Capability { name: "app".into(), bindings, schedules, ..Default::default() };
    Description { revision: "1".into(), capabilities: vec![capability], ..Default::default() }
}

fn app(description: &mut Description) -> &mut Capability {
    &mut description.capabilities[0]
}

fn filter(description: &mut Description) -> &mut Filter {
    &mut app(description).bindings[0].filter
}

fn bound(description: &mut Description) -> &mut Filter {
    app(description).namespaces = vec!["shop".into()];
    filter(description)
}

fn patterns(pattern: &str) -> Vec<Regex> {
    vec![Regex::new(pattern).unwrap()]
}

fn own_kind(description: &mut Description) {
    let definition = json!({"spec": {"group": "a.b", "scope": "Cluster",
        "names": {"kind": "Pod", "plural": "pods"}, "versions": [{"name": "v1"}]}});
    description.definitions = vec![definition.to_string().into()];
    bound(description).targets[0].group = "a.b".into();
}

fn watched_subresource(description: &mut Description) {
    app(description).bindings[0].action = Action::Watch;
    filter(description).targets[0].subresource = "status".into();
}

fn labelled_scale(description: &mut Description) {
    filter(description).targets[0].subresource = "scale".into();
    filter(description).labels.insert("a".into(), String::new());
}

#[test]
fn a_mistake_refuses_only_a_strict_description_and_names_its_place() {
    const RULE: &str = "binding \"app/rule\"";
    let cases: [(Change, &str, &str); 21] = [
        (|it| it.settings.module = "A".into(), "the backend", "RFC 1123"),
        (|it| it.settings.ignored_namespaces = vec!["a?".into()], "the backend", "RFC 1123"),
        (|it| it.settings.timeout = Duration::from_secs(31), "the backend", "from 1 to 30"),
        (|it| app(it).name = "a_b".into(), "capability \"a_b\"", "RFC 1123"),
        (|it| app(it).namespaces = vec!["a*".into()], "capability", "RFC 1123"),
        (
            |it| it.capabilities.push(Capability { name: "app".into(), ..Default::default() }),
            "capability",
            TWICE,
        ),
        (|it| app(it).schedules.extend_from_within(..), "schedule \"app/tick\"", TWICE),
        (|it| app(it).schedules[0].name = "A".into(), "schedule", "RFC 1123"),
        (|it| app(it).bindings[0].name = "a b".into(), "binding", "RFC 1123"),
        (
            |it| app(it).bindings[0].action = Action::Finalize { finalizer: Some("a".into()) },
            RULE,
            "example.com/name",
        ),
        (watched_subresource, RULE, "only admission"),
        (labelled_scale, RULE, "parent's metadata"),
        (own_kind, RULE, "in no namespace"),
        (|it| bound(it).targets[0].kind = "Node".into(), RULE, "in no namespace"),
        (|it| bound(it).namespaces = vec!["bank".into()], RULE, "`bank` is outside"),
        (|it| bound(it).namespace_regexes = patterns("^b"), RULE, "is outside"),
        (|it| filter(it).namespaces = vec!["team-*".into()], RULE, "no namespace is named"),
        (|it| filter(it).namespaces = vec!["kube-system".into()], RULE, "judge kube-system"),
        (|it| filter(it).names = vec!["web-*".into()], RULE, "no object is named"),
        (|it| filter(it).labels = [("a b".into(), "c".into())].into(), RULE, "not a valid label"),
        (|it| filter(it).deleting = Some(true), RULE, "never being deleted"),
    ];
    assert_eq!(sound().mistakes(), [""; 0]);
    for (change, place, what) in cases {
        let mut description = sound();
        change(&mut description);
        assert_eq!(description.mistakes().len(), 1, "{:?}", description.mistakes());
        Catalog::new(description.clone()).unwrap();
        let said = Catalog::new(Description { strict: true, ..description }).unwrap_err();
        assert!(said.to_string().starts_with(place) && said.to_string().contains(what), "{said}");
    }
}

#[test]
fn a_watch_may_be_for_kube_system_and_a_namespace_is_in_itself() {
    let mut description = sound();
    app(&mut description).bindings[0].action = Action::Watch;
    filter(&mut description).namespaces = vec!["kube-system".into()];
    filter(&mut description).targets[0].kind = "Namespace".into();
    assert_eq!(description.mistakes(), [""; 0]);
}

#[test]
fn cron_is_taken_as_the_contract_says() {
    let cases: Vec<Value> =
        serde_json::from_str(include_str!("../../../../proto/cases/cron.json")).unwrap();
    for case in cases {
        let mut description = sound();
        app(&mut description).schedules[0].timing =
            Timing::Cron(case["cron"].as_str().unwrap().into());
        assert_eq!(description.mistakes().is_empty(), case["valid"], "{case}");
    }
}
