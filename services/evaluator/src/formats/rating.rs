//! A policy's severity, category and description, from the annotations in which other tools keep them.

use postern_core::{Binding, Severity};
use postern_source::Document;

/// From the first choice. The last two of each are Kubewarden's and Open Cluster Management's.
const SEVERITY: [&str; 5] = [
    "postern.dev/severity",
    "policies.kyverno.io/severity",
    "severity",
    "io.kubewarden.policy.severity",
    "policy.open-cluster-management.io/severity",
];
const CATEGORY: [&str; 5] = [
    "postern.dev/category",
    "policies.kyverno.io/category",
    "category",
    "io.kubewarden.policy.category",
    "policy.open-cluster-management.io/categories",
];
const DESCRIPTION: [&str; 2] = ["policies.kyverno.io/description", "description"];

/// Gives a binding what it still lacks, from the first of `documents` that has it. A severity that
/// reports do not know counts as none, since these annotations are free text to their own tools.
pub(super) fn inherit(binding: &mut Binding, documents: &[&Document]) {
    let severity = |text: &str| {
        Severity::ALL.into_iter().find(|severity| severity.as_str().eq_ignore_ascii_case(text))
    };
    binding.severity = binding.severity.or_else(|| texts(documents, &SEVERITY).find_map(severity));
    if binding.description.is_empty() {
        binding.description = texts(documents, &DESCRIPTION).next().unwrap_or_default().to_owned();
    }
    if binding.category.is_empty() {
        binding.category = texts(documents, &CATEGORY).next().unwrap_or_default().to_owned();
    }
}

fn texts<'a>(documents: &'a [&'a Document], keys: &'a [&str]) -> impl Iterator<Item = &'a str> {
    let maps = documents.iter().filter_map(|it| it.value().pointer("/metadata/annotations"));
    let values =
        maps.flat_map(move |map| keys.iter().filter_map(move |key| map.get(*key)?.as_str()));
    values.map(str::trim).filter(|text| !text.is_empty())
}

#[cfg(test)]
mod tests {
    use postern_core::Severity;

    use crate::Limits;
    use crate::testing::compile;

    const POLICIES: &str = r#"
apiVersion: postern.dev/v1
kind: Capability
metadata: {name: own}
spec:
  severity: low
  category: Hygiene
  rules:
    - {name: a, when: {kind: Pod}, validate: {expression: 'true'}}
    - {name: b, severity: critical, category: Access, when: {kind: Pod}, validate: {expression: 'true'}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: native
  annotations: {policies.kyverno.io/severity: Medium, policies.kyverno.io/category: Pod Security}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  validations: [{expression: 'true'}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: c, annotations: {severity: dreadful}}
spec: {policyName: native, validationActions: [Deny]}
---
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: never, annotations: {severity: info, category: Old}}
spec:
  crd: {spec: {names: {kind: Never}}}
  targets:
    - target: admission.k8s.gatekeeper.sh
      rego: "package never\nviolation[{\"msg\": \"no\"}] { true }"
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: Never
metadata: {name: d, annotations: {postern.dev/severity: high}}
"#;

    #[test]
    fn the_nearest_severity_and_category_count_in_every_format() {
        let (policies, problems) = compile(POLICIES, "", &Limits::default());
        assert!(!problems.has_errors(), "{problems}");
        let bindings = policies.description().capabilities.iter().flat_map(|it| &it.bindings);
        let rated: Vec<_> = bindings.map(|it| (it.severity, it.category.as_str())).collect();
        let expected = [
            (Some(Severity::Low), "Hygiene"),
            (Some(Severity::Critical), "Access"),
            (Some(Severity::Medium), "Pod Security"),
            (Some(Severity::High), "Old"),
        ];
        assert_eq!(rated[..4], expected);
    }
}
