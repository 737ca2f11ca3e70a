use std::sync::Arc;

use postern_core::{Decision, Finding, Handled, Mode, Verdict};
use serde_json::Value;

/// What became of a request, over both phases.
#[derive(Default)]
pub struct Admission {
    /// Whether the API server would go on with it.
    pub allowed: bool,
    /// The HTTP status.
    pub code: u16,
    /// Why it was refused.
    pub message: String,
    /// What the client would be shown.
    pub warnings: Vec<String>,
    /// The input, with the mutations.
    pub object: Value,
    /// The object as validators get it. Null on DELETE, and if a mutation refused the request.
    pub stored: Value,
    /// The mutating phase refused the request, so it has no result.
    pub refused_in_mutation: bool,
    /// What each matching rule found, in the order in which they ran.
    pub findings: Vec<Finding>,
    /// The rules that a filter kept from running, each with the reason. Only filled on request.
    pub unmatched: Vec<(Arc<str>, String)>,
    /// What the watcher would create once the object is stored, each with its rule.
    pub generated: Vec<(Arc<str>, Value)>,
    /// The answer of each `generate` rule that the object is for.
    pub generations: Vec<(Arc<str>, Handled)>,
}

impl Admission {
    /// Takes in the decision of the next phase.
    pub fn add(&mut self, decision: Decision) {
        (self.allowed, self.code, self.message) =
            (decision.allowed, decision.code, decision.message);
        self.warnings.extend(decision.warnings);
        self.findings.extend(decision.findings);
    }

    /// Takes in what a `generate` rule would do. Its failure never refuses the request.
    pub fn add_generation(&mut self, rule: Arc<str>, handled: Handled) {
        self.generations.push((rule.clone(), handled.clone()));
        match handled {
            Handled::Done { generated, .. } => {
                let objects = generated.iter().filter_map(|json| serde_json::from_slice(json).ok());
                self.generated.extend(objects.map(|object| (rule.clone(), object)));
            }
            Handled::Failed(cause) | Handled::FailedPermanently(cause) => {
                self.warnings.push(format!("{rule} would fail to generate: {cause}"))
            }
            Handled::Skipped(reason) => self.unmatched.push((rule, reason)),
            Handled::Exempt(name) => {
                self.unmatched.push((rule, format!("the exception {name} applies")))
            }
        }
    }

    /// The findings that refuse the request.
    pub fn refusals(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.denies())
    }
}

/// A finding's objections, one for each violation, whatever its mode.
pub fn denials(finding: &Finding) -> Vec<String> {
    match &finding.outcome.verdict {
        Verdict::Denied(denial) if denial.messages.iter().all(String::is_empty) => {
            vec![format!("denied by {}", finding.binding)]
        }
        Verdict::Denied(denial) => denial.messages.clone(),
        Verdict::Failed(failure) => vec![format!("{} failed: {}", finding.binding, failure.cause)],
        Verdict::Patched(_) if finding.mode != Mode::Enforce => {
            vec!["this rule would change the object".to_owned()]
        }
        _ => Vec::new(),
    }
}
