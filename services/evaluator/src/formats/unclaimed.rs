//! Documents that no format reads. A policy among them must not pass unnoticed.

use postern_schema::Kinds;
use postern_source::{Document, FieldPath, Problem};

/// API groups, with their subgroups, whose kinds decide or configure admission.
const POLICY_GROUPS: [&str; 8] = [
    "admissionregistration.k8s.io",
    "gatekeeper.sh",
    "kyverno.io",
    "kubewarden.io",
    "jspolicy.com",
    "policy.sigstore.dev",
    "pepr.dev",
    "pod-security.admission.config.k8s.io",
];

/// Kinds that are policies under any `apiVersion`, so that a slip in that one is caught too.
const POLICY_KINDS: [&str; 7] = [
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
    "MutatingAdmissionPolicy",
    "MutatingAdmissionPolicyBinding",
    "ConstraintTemplate",
    "PodSecurityPolicy",
    "Capability",
];

pub(super) fn report(document: &Document, kinds: &Kinds) -> Option<Problem> {
    let (api_version, kind) = (document.api_version()?, document.kind()?);
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    let is_defined = kinds.get(group, version, kind).is_some();
    let in_policy_group =
        POLICY_GROUPS.iter().any(|known| group == *known || group.ends_with(&format!(".{known}")));
    let at = FieldPath::root().key("kind");
    if in_policy_group || POLICY_KINDS.contains(&kind) || (!is_defined && kind.ends_with("Policy"))
    {
        let problem = document.problem(
            &at,
            format!("`{kind}` in `{api_version}` is not a policy kind that Postern supports"),
        );
        Some(problem.with_help("it would not be enforced: check its spelling, rewrite it, or move it out of the policies"))
    } else if is_defined || kind == "AdmissionReview" {
        None
    } else {
        Some(
            document
                .problem(&at, format!("skipped: `{kind}` in `{api_version}` is not a policy"))
                .as_warning(),
        )
    }
}
