use postern_core::{Capability, DeletionPolicy, Filter, Generates, Needs, Queue};
use serde_json::{Value, json};

use super::*;

fn kind(group: &str, kind: &str) -> ClusterKind {
    ClusterKind { group: group.into(), kind: kind.into(), ..ClusterKind::default() }
}

fn binding(action: impl Into<Action>, group: &str, kind: &str) -> Binding {
    let operations = vec![Operation::Create];
    let target = Target { group: group.into(), kind: kind.into(), operations, ..Target::default() };
    Binding::new("b", action, Filter { targets: vec![target], ..Filter::default() })
}

fn generating(kind: ClusterKind) -> Binding {
    generating_under(kind, None)
}

fn generating_under(kind: ClusterKind, deletion_policy: Option<DeletionPolicy>) -> Binding {
    let generates = Some(Generates { kind, deletion_policy, ..Generates::default() });
    binding(Action::Reconcile { queue: Queue::Object, generates }, "", "Namespace")
}

/// Each rule as `WHEN GROUP/RESOURCE VERBS`, and the problems.
fn derived(bindings: Vec<Binding>, needs: Needs, own: &[Value]) -> (Vec<String>, String) {
    let capabilities = vec![Capability { name: "c".into(), bindings, ..Capability::default() }];
    let (mut module, mut problems) = (Module::default(), Problems::default());
    module.spec.rbac = own.to_vec();
    let description = Description { capabilities, needs, ..Description::default() };
    let Derived { always, scan, claims } = derive(&module, &[&description], &mut problems);
    let lists = [("always", always), ("scan", scan), ("claim", claims.into_values().collect())];
    let lines = lists.into_iter().flat_map(|(when, rules)| {
        rules.into_iter().map(move |Rule { api_groups, resources, verbs, .. }| {
            format!("{when} {}/{} {}", api_groups.concat(), resources.concat(), verbs.join(","))
        })
    });
    (lines.collect(), problems.render(false))
}

#[test]
fn what_holds_data_may_be_deleted_only_if_a_rule_says_so() {
    let claim = |policies: &[Option<DeletionPolicy>]| {
        let bindings = policies.iter().map(|it| generating_under(kind("", "Namespace"), *it));
        derived(bindings.collect(), Needs::default(), &[]).0.pop().unwrap()
    };
    assert_eq!(claim(&[None]), "claim /namespaces list,watch,create,patch");
    assert!(claim(&[Some(DeletionPolicy::Delete), None]).ends_with("patch,delete"));
}

#[test]
fn each_action_gets_what_it_needs() {
    let bindings = vec![
        binding(Phase::Mutate, "", "Secret"),
        binding(Phase::Validate, "apps", "Deployment"),
        binding(Action::Watch, "", "Service"),
        binding(Action::Finalize { finalizer: None }, "", "ConfigMap"),
        generating(kind("networking.k8s.io", "NetworkPolicy")),
    ];
    let needs = Needs { reads: vec![kind("", "Node")], authorizer: true, ..Needs::default() };
    let expected = [
        "always /events create,patch",
        "always /namespaces list,watch",
        "always /nodes list,watch",
        "always /services list,watch",
        "always authorization.k8s.io/subjectaccessreviews create",
        "scan apps/deployments list,watch",
        "claim /configmaps list,watch,patch",
        "claim networking.k8s.io/networkpolicies list,watch,create,patch,delete",
    ];
    assert_eq!(derived(bindings, needs, &[]), (expected.map(String::from).into(), String::new()));
}

#[test]
fn an_operator_gets_its_children_and_its_status_and_cannot_change_its_subject() {
    let reconcile =
        binding(Action::Reconcile { queue: Queue::Object, generates: None }, "apps", "Deployment");
    let operator = Binding { owns: vec![kind("", "Service")], writes_status: true, ..reconcile };
    let expected = [
        "always /events create,patch",
        "always /services list,watch,create,patch,delete",
        "always apps/deployments list,watch",
        "always apps/deployments/finalizers update",
        "always apps/deployments/status patch",
    ];
    assert_eq!(derived(vec![operator], Needs::default(), &[]).0, expected);
}

#[test]
fn a_scan_may_read_the_workloads_above_what_it_judges_and_the_triggers_of_an_audit() {
    let scanned = |binding| {
        let (rules, _) = derived(vec![binding], Needs::default(), &[]);
        let names = rules.iter().filter_map(|it| it.strip_prefix("scan ")?.split(' ').next());
        names.collect::<Vec<_>>().join(" ")
    };
    assert_eq!(scanned(binding(Phase::Validate, "batch", "Job")), "batch/cronjobs batch/jobs");
    let above_pods = scanned(binding(Phase::Validate, "", "Pod"));
    assert!(above_pods.contains("apps/deployments apps/replicasets"), "{above_pods}");
    assert_eq!(
        scanned(Binding { mode: Mode::Audit, ..generating(kind("", "Secret")) }),
        "/namespaces"
    );
}

#[test]
fn a_validation_that_no_scan_runs_needs_nothing() {
    let [mut deletion, mut exec] = [(); 2].map(|()| binding(Phase::Validate, "", "Pod"));
    deletion.filter.targets[0].operations = vec![Operation::Delete];
    exec.filter.targets[0].subresource = "exec".into();
    assert_eq!(derived(vec![deletion, exec], Needs::default(), &[]).0, [""; 0]);
}

#[test]
fn a_scan_gets_a_wildcard_only_from_the_user() {
    let bindings =
        || vec![binding(Phase::Validate, ANY, ANY), binding(Phase::Validate, ANY, "Secret")];
    let (rules, problems) = derived(bindings(), Needs::default(), &[]);
    assert_eq!(rules, ["scan /secrets list,watch"]);
    assert!(problems.contains("`c/b` has a wildcard"), "{problems}");

    let all = json!({"apiGroups": ["*"], "resources": ["*"], "verbs": ["list", "watch"]});
    let (rules, problems) = derived(bindings(), Needs::default(), &[all]);
    assert!(rules.contains(&"scan */* list,watch".into()) && problems.is_empty(), "{problems}");
}

#[test]
fn bind_is_never_derived_and_its_lack_is_named() {
    let bindings = || vec![generating(kind(RBAC, "RoleBinding"))];
    let (rules, problems) = derived(bindings(), Needs::default(), &[]);
    assert!(!rules.iter().any(|rule| rule.ends_with("bind")), "{rules:?}");
    assert!(problems.contains("generates a RoleBinding"), "{problems}");
    let bind = json!({"apiGroups": [RBAC], "resources": ["clusterroles"], "verbs": ["bind"]});
    assert_eq!(derived(bindings(), Needs::default(), &[bind]).1, "");
}

#[test]
fn a_guessed_plural_and_a_bad_rule_are_reported() {
    let own = [json!({"apiGroups": [""], "resource": ["pods"], "verbs": ["get"]})];
    let bindings = vec![binding(Action::Watch, "example.com", "Widget")];
    let (rules, problems) = derived(bindings, Needs::default(), &own);
    assert!(rules.contains(&"always example.com/widgets list,watch".into()));
    assert!(problems.contains("`widgets`") && problems.contains("`resource`"), "{problems}");
}
