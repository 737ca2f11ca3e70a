//! What an input of `eval` sees of those before it.

use postern_tests::{ControlPlane, Postern};
use serde_json::{Value, json};

use super::{Project, capability, pod};

const LIMIT: &str = "
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: image}
spec:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  validations: [{expression: 'object.spec.containers[0].image == params.data.image'}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: image}
spec: {policyName: image, validationActions: [Deny], paramRef: {selector: {}, parameterNotFoundAction: Allow}}
";

fn ingress(namespace: &str, hosts: &[&str]) -> Value {
    let rules: Value = hosts.iter().map(|host| json!({"host": host})).collect();
    json!({"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": {"name": "web", "namespace": namespace}, "spec": {"rules": rules}})
}

fn verdicts(eval: Postern, inputs: &[Value]) -> Vec<bool> {
    let input: String = inputs.iter().map(|object| format!("{object}\n")).collect();
    let output = eval.args(["-o", "json", "-"]).stdin(input).run();
    assert_eq!(output.stderr, "");
    output.json_lines().iter().map(|line| line["allowed"] == true).collect()
}

#[test]
fn two_ingresses_with_one_host_do_not_both_pass() {
    let review = |request| json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request});
    let (shop, wiki) = (["shop.example.com"], ["wiki.example.com"]);
    let steps = [
        (ingress("a", &shop), true),
        (ingress("b", &shop), false),
        // Neither a refusal nor a dry run takes a host.
        (ingress("b", &["wiki.example.com", "elsewhere.org"]), false),
        (review(json!({"dryRun": true, "object": ingress("c", &wiki)})), true),
        (ingress("d", &wiki), true),
        (review(json!({"operation": "DELETE", "object": ingress("a", &shop)})), true),
        (ingress("d", &shop), true),
        (ingress("e", &wiki), true),
    ];
    let (inputs, expected): (Vec<_>, Vec<_>) = steps.into_iter().unzip();
    assert_eq!(
        verdicts(Postern::new(["eval", "-p", "examples/gatekeeper/policies"]), &inputs),
        expected
    );
}

#[test]
fn a_rule_can_tell_inputs_apart_by_their_uids() {
    let unique = LIMIT.replace("[pods]", "[configmaps]").replace(
        "object.spec.containers[0].image == params.data.image",
        "object.metadata.uid == params.metadata.uid || object.data != params.data",
    );
    let map = |(name, host)| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"host": host}});
    let inputs = [("a", "shop"), ("b", "wiki"), ("c", "shop")].map(map);
    let project = Project::module(&unique);
    assert_eq!(verdicts(project.postern("eval"), &inputs), [true, true, false]);
}

#[test]
fn parameters_count_from_their_turn_as_mutated_and_in_place_of_the_contexts() {
    let map = |image| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"image": image}});
    let tag = "{name: tag, when: {kind: ConfigMap}, mutate: {merge: {data: {image: '${object.data.image}:1'}}}}";
    let project = Project::module(LIMIT)
        .with("policies/tag.yaml", capability(&[tag]))
        .with("live.json", map("a:1"));
    let inputs = [pod("a", "b:1"), map("b"), pod("a", "b:1"), pod("a", "a:1")];
    assert_eq!(
        verdicts(project.postern("eval --context live.json"), &inputs),
        [false, true, true, false]
    );
}

#[test]
fn a_namespace_is_admitted_before_what_is_in_it_wherever_it_stands() {
    let project = Project::module(&capability(&[
        "{name: a, when: {kind: Namespace}, mutate: {merge: {metadata: {labels: {tier: gold}}}}}",
        "{name: b, when: {kind: Namespace, name: refused}, validate: {expression: 'false'}}",
        "{name: c, when: {kind: Pod}, validate: {expression: \"namespaceObject.metadata.labels.tier == 'gold'\"}}",
    ]));
    for (name, expected) in [("shop", true), ("refused", false)] {
        let inputs = [
            pod("a", "a:1"),
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}),
        ];
        assert_eq!(verdicts(project.postern(&format!("eval -n {name}")), &inputs), [expected; 2]);
    }
}

#[test]
fn the_context_can_come_from_a_cluster() {
    let plane = ControlPlane::shared();
    let [first, second] = ["first", "second"].map(|name| plane.namespace(name));
    let host = format!("{first}.example.com");
    plane.create(&ingress(&first, &[&host])).ok();
    let eval =
        Postern::new(["eval", "-p", "examples/gatekeeper/policies", "--context-from-cluster"]);
    let wanted = ingress(&second, &[&host]);
    let inputs = [wanted.clone(), ingress(&first, &[&format!("new.{host}")]), wanted];
    assert_eq!(verdicts(eval.env("KUBECONFIG", &plane.kubeconfig), &inputs), [false, true, true]);
}
