//! Which decisions a monitor wants.

use postern_proto::v1::{AdmissionDecision, DecisionFinding, FollowDecisionsRequest};

const VERDICTS: [&str; 6] = ["allowed", "denied", "warned", "patched", "exempt", "failed"];

pub(super) struct Filter(FollowDecisionsRequest);

impl Filter {
    pub(super) fn new(request: FollowDecisionsRequest) -> Result<Self, String> {
        match request.verdicts.iter().find(|verdict| !VERDICTS.contains(&verdict.as_str())) {
            Some(unknown) => Err(format!("the verdict {unknown:?} is not one of {VERDICTS:?}")),
            None => Ok(Self(request)),
        }
    }

    pub(super) fn chooses(&self, decision: &AdmissionDecision) -> bool {
        let FollowDecisionsRequest { namespaces, kinds, rules, verdicts, users, .. } = &self.0;
        let by_findings = if rules.is_empty() {
            any(verdicts, |verdict| match verdict {
                "allowed" => decision.allowed,
                "denied" => !decision.allowed,
                _ => decision.findings.iter().any(|finding| finding.verdict == verdict),
            })
        } else {
            decision.findings.iter().any(|finding| {
                any(rules, |rule| names(rule, finding)) && any(verdicts, |it| it == finding.verdict)
            })
        };
        by_findings
            && any(namespaces, |namespace| namespace == decision.namespace)
            && any(kinds, |kind| kind.eq_ignore_ascii_case(&decision.kind))
            && any(users, |user| user == decision.user)
    }
}

/// An empty list chooses everything.
fn any(list: &[String], holds: impl Fn(&str) -> bool) -> bool {
    list.is_empty() || list.iter().any(|entry| holds(entry))
}

fn names(rule: &str, finding: &DecisionFinding) -> bool {
    finding.binding == rule || finding.binding.split_once('/').is_some_and(|it| it.0 == rule)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn with_rules_a_verdict_is_that_of_one_of_them() {
        let findings =
            [("pods/tags", "denied"), ("pods/limits", "allowed")].map(|(rule, verdict)| {
                DecisionFinding {
                    binding: rule.into(),
                    verdict: verdict.into(),
                    message: String::new(),
                }
            });
        let decision = AdmissionDecision { findings: findings.into(), ..Default::default() };
        let chooses = |rules: &str, verdicts: &str| {
            let list = |words: &str| words.split_whitespace().map(String::from).collect();
            let (rules, verdicts) = (list(rules), list(verdicts));
            let request = FollowDecisionsRequest { rules, verdicts, ..Default::default() };
            Filter::new(request).map(|filter| filter.chooses(&decision))
        };
        for (rules, verdicts) in
            [("", ""), ("", "denied"), ("pods", "denied"), ("x pods/limits", "")]
        {
            assert_eq!(chooses(rules, verdicts), Ok(true), "{rules} {verdicts}");
        }
        for (rules, verdicts) in [("", "allowed"), ("pods/limits", "denied"), ("pod", "")] {
            assert_eq!(chooses(rules, verdicts), Ok(false), "{rules} {verdicts}");
        }
        assert!(chooses("", "deny").is_err());
    }
}
