//! What one rule makes of an existing object.

use std::sync::Arc;

use postern_core::{Binding, Finding, Mode, Severity, Verdict, clip};
use serde::{Deserialize, Serialize};

const MESSAGE_BYTES: usize = 1024;
const CATEGORY_BYTES: usize = 256;

/// A result's grade in a policy report, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Grade {
    /// The rule objects, in the mode `enforce` or `audit`.
    Fail,
    /// The rule could not decide.
    Error,
    /// The rule objects in the mode `warn`, or consents with a warning.
    Warn,
    /// An exception applies.
    Skip,
    /// The rule consents.
    Pass,
}

/// One rule's result for one object.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RuleResult {
    /// `CAPABILITY/BINDING`.
    pub rule: Arc<str>,
    /// How it went.
    pub grade: Grade,
    /// Whether admission would refuse the object for this.
    pub denies: bool,
    /// Bounded, and withheld for a Secret.
    pub message: String,
    /// The rule's mode.
    pub mode: &'static str,
    /// The rule's severity.
    pub severity: Option<&'static str>,
    /// The rule's category.
    pub category: Option<Arc<str>>,
}

/// What a rule says of its own findings.
#[derive(Clone, Default)]
pub(super) struct Rating {
    severity: Option<Severity>,
    category: Option<Arc<str>>,
}

impl Rating {
    pub(super) fn of(binding: &Binding) -> Self {
        let category = clip(&binding.category, CATEGORY_BYTES);
        Self {
            severity: binding.severity,
            category: (!category.is_empty()).then(|| category.into()),
        }
    }
}

impl RuleResult {
    /// A rule that does not apply has none, nor has a mutation that makes its change.
    pub(super) fn of(finding: &Finding, rating: Rating, is_confidential: bool) -> Option<Self> {
        let objection = if finding.mode == Mode::Warn { Grade::Warn } else { Grade::Fail };
        let summary = finding.summary(is_confidential, MESSAGE_BYTES);
        let (grade, message) = match &finding.outcome.verdict {
            Verdict::Skipped(_) => return None,
            Verdict::Patched(patch) if finding.mode != Mode::Enforce => {
                // Paths only: the values may be a Secret's.
                let paths: Vec<_> = patch.0.iter().map(|step| step.path().as_str()).collect();
                (objection, format!("would change {}", clip(&paths.join(", "), MESSAGE_BYTES)))
            }
            Verdict::Patched(_) if summary.is_empty() => return None,
            Verdict::Allowed if finding.outcome.warnings.is_empty() => (Grade::Pass, summary),
            Verdict::Allowed | Verdict::Patched(_) => (Grade::Warn, summary),
            Verdict::Denied(_) => (objection, summary),
            Verdict::Exempt(_) => (Grade::Skip, format!("the exception {summary} applies")),
            Verdict::Failed(_) => (Grade::Error, summary),
        };
        Some(Self {
            rule: finding.binding.clone(),
            grade,
            denies: finding.denies(),
            message,
            mode: finding.mode.as_str(),
            severity: rating.severity.map(Severity::as_str),
            category: rating.category,
        })
    }
}

/// How many results have each grade.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[allow(missing_docs, reason = "each is a grade")]
pub struct Summary {
    pub pass: u64,
    pub fail: u64,
    pub warn: u64,
    pub error: u64,
    pub skip: u64,
}

impl Summary {
    /// Counts one more.
    pub fn add(&mut self, grade: Grade) {
        *match grade {
            Grade::Pass => &mut self.pass,
            Grade::Fail => &mut self.fail,
            Grade::Warn => &mut self.warn,
            Grade::Error => &mut self.error,
            Grade::Skip => &mut self.skip,
        } += 1;
    }
}
