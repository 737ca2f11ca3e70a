//! `authorizer`, against the API server's own answers.

use std::collections::BTreeSet;

use postern_tests::{Signal, eventually};
use serde_json::{Value, json};

use super::{Site, denial, review};

const ROLES: &str = "
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: some}
rules:
  - {apiGroups: [''], resources: [configmaps], verbs: [create]}
  - {apiGroups: [''], resources: [configmaps], resourceNames: [asked], verbs: [approve]}
  - {apiGroups: [apps], resources: [deployments/scale], verbs: [update]}
  - {apiGroups: [''], resources: [pods], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: some}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: some}
subjects: [{kind: User, name: alice}, {kind: Group, name: 'system:serviceaccounts:$NS'}]
";

const RULE: &str = "
apiVersion: postern.dev/v1
kind: Capability
metadata: {name: rules}
spec:
  rules:
    - name: may-list
      when: {kind: Secret}
      validate:
        expression: authorizer.group('').resource(object.metadata.name).namespace('$NS').check('list').allowed()
        message: may not list
    - name: plain
      when: {kind: Secret}
      mode: warn
      validate: {expression: 'false', message: also ran}
";

const EXPRESSIONS: &str = "
authorizer.requestResource.check('approve').allowed()
authorizer.requestResource.check('delete').allowed()
authorizer.requestResource.name('other').check('approve').allowed()
authorizer.requestResource.check('create').reason().contains('RoleBinding')
authorizer.requestResource.check('delete').reason() != ''
authorizer.requestResource.check('delete').errored()
authorizer.requestResource.check('delete').error() == ''
authorizer.group('apps').resource('deployments').namespace('$NS').check('update').allowed()
authorizer.group('apps').resource('deployments').subresource('scale').namespace('$NS').check('update').allowed()
authorizer.group('apps').resource('deployments').subresource('scale').check('update').allowed()
variables.pods.fieldSelector('spec.nodeName=a').labelSelector('a in (b)').check('list').allowed()
variables.pods.fieldSelector('no selector').labelSelector('((').check('list').allowed()
variables.pods.fieldSelector('no selector').labelSelector('((').check('list').errored()
variables.pods.check('delete').allowed() || variables.pods.check('list').allowed()
variables.pods.check(variables.pods.check('list').allowed() ? 'delete' : 'list').allowed()
authorizer.path('/healthz').check('get').allowed()
authorizer.path('/metrics').check('get').allowed()
authorizer.serviceAccount('$NS', 'robot').group('').resource('pods').namespace('$NS').check('list').allowed()
authorizer.serviceAccount('default', 'robot').group('').resource('pods').namespace('$NS').check('list').allowed()
authorizer.serviceAccount('$NS', 'robot').path('/healthz').check('get').allowed()
authorizer.serviceAccount('$NS', 'Bad Name').path('/healthz').check('get').allowed()
authorizer.serviceAccount('Bad.Space', 'robot').path('/healthz').check('get').allowed()
authorizer.path(' ').check('get').allowed()
authorizer.group('').resource('').check('get').allowed()";

/// Each expression that does not hold gives a warning. The API server's budget allows only so many
/// checks in a policy.
fn policies() -> String {
    let expressions: Vec<_> = EXPRESSIONS.trim().lines().enumerate().collect();
    let policy = |(number, chunk): (usize, &[(usize, &str)])| {
        let validations: Vec<_> = chunk
            .iter()
            .map(|(at, it)| json!({"expression": it, "message": format!("not {at}")}))
            .collect();
        let (version, metadata) =
            ("admissionregistration.k8s.io/v1", json!({"name": format!("$NS-{number}")}));
        let policy = json!({"apiVersion": version, "kind": "ValidatingAdmissionPolicy", "metadata": metadata, "spec": {
            "matchConstraints": {
                "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "$NS"}},
                "resourceRules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]}],
            },
            "variables": [{"name": "pods", "expression": "authorizer.group('').resource('pods').namespace('$NS')"}],
            "validations": validations,
        }});
        let binding = json!({"apiVersion": version, "kind": "ValidatingAdmissionPolicyBinding", "metadata": metadata,
            "spec": {"policyName": metadata["name"], "validationActions": ["Warn"]}});
        format!("---\n{policy}\n---\n{binding}\n")
    };
    expressions.chunks(12).enumerate().map(policy).collect()
}

/// Each warning without the words that name its policy.
fn findings<'w>(warnings: impl Iterator<Item = &'w str>) -> BTreeSet<String> {
    warnings.filter_map(|warning| Some(warning.split_once("': ")?.1.to_owned())).collect()
}

#[test]
fn the_authorizer_answers_as_the_api_servers_own() {
    let site = Site::new("authorizer", &format!("{RULE}{}", policies()));
    site.apply(&format!("{ROLES}{}", policies()));
    let (_evaluator, watcher) = (site.evaluator(), site.watcher("0s"));
    let gateway = site.gateway();
    let map = site.object("ConfigMap", "asked", json!({}));
    let expected = eventually("both policies and the role are in force", || {
        let arguments = ["create", "--as=alice", "--dry-run=server", "--validate=false", "-f", "-"];
        let output = site.plane.kubectl(&arguments, map.to_string());
        let found = findings(output.stderr.lines());
        if found.contains("not 1") && found.contains("not 16") {
            Ok(found)
        } else {
            Err(output.stderr)
        }
    });
    let response = gateway.review("validate", &review(&map));
    assert_eq!(
        findings(response["warnings"].as_array().unwrap().iter().filter_map(Value::as_str)),
        expected
    );
    assert!((8..20).contains(&expected.len()), "{expected:?}");

    let secret = |name| site.object("Secret", name, json!({}));
    assert_eq!(
        [denial(&gateway, &secret("pods")), denial(&gateway, &secret("nodes"))],
        ["", "may not list"]
    );

    // No answer is not a no, and it costs the other bindings nothing.
    watcher.signal(Signal::KILL);
    watcher.wait();
    let response = gateway.review("validate", &review(&secret("pods")));
    assert!(
        response["status"]["message"].as_str().unwrap().contains("cannot review access"),
        "{response}"
    );
    assert_eq!(response["warnings"], json!(["rules/plain: also ran"]));

    let offline = site.command("eval").arg("-").stdin(map.to_string()).run().exits(2);
    assert!(offline.stderr.contains("it needs a cluster to ask"), "{}", offline.stderr);
}
