use std::sync::Arc;

use postern_core::{Catalog, Decision, Finding, Matcher, Mismatch, Phase};

/// What became of one binding on one request.
#[derive(Clone, Debug, PartialEq)]
pub struct Explanation {
    /// `CAPABILITY/BINDING`.
    pub binding: Arc<str>,
    /// How far it got.
    pub step: Step,
}

/// How far a binding got.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// A filter ruled it out.
    Filtered(Mismatch),
    /// It matched, but an earlier mutation had already refused the request.
    NotReached,
    /// It matched, and this came of it: a verdict, an exemption, or a skip by its condition.
    Matched(Finding),
}

pub(crate) fn explain(
    matcher: &Matcher<'_>,
    catalogs: &[Arc<Catalog>],
    phase: Phase,
    decision: &Decision,
) -> Vec<Explanation> {
    let entries = catalogs
        .iter()
        .flat_map(|catalog| catalog.entries().iter().map(move |entry| (catalog, entry)));
    entries
        .filter(|(_, entry)| entry.binding.action.phase() == Some(phase))
        .map(|(catalog, entry)| {
            let step = match decision.findings.iter().find(|finding| finding.binding == entry.id) {
                Some(finding) => Step::Matched(finding.clone()),
                None => {
                    matcher.check(catalog, entry).map_or_else(Step::Filtered, |()| Step::NotReached)
                }
            };
            Explanation { binding: entry.id.clone(), step }
        })
        .collect()
}
