//! How two answers to one request differ, and which rules that is due to.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;
use json_patch::PatchOperation;
use postern_core::{Finding, Mode, Verdict, clip};
use serde::Serialize;
use serde_json::Value;

use super::Gap;
use crate::{Admission, Request, denials};

/// The most that is kept of what one rule says, and of one value in it.
const MESSAGE_BYTES: usize = 500;
const VALUE_BYTES: usize = 120;

/// How the evaluator words the lack of an object that a cluster would have had.
const LACKING_CONTEXT: [&str; 2] = ["--context", "the Namespace `"];

/// What the new module does to a request, and the old one does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    /// It refuses the request.
    Denied,
    /// It lets the request through.
    Allowed,
    /// Both allow it, and store different objects.
    Mutated,
    /// Both store the same object, with different warnings or audit findings.
    Warned,
}

impl Change {
    /// The word for people.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Denied => "denied",
            Self::Allowed => "allowed",
            Self::Mutated => "mutated",
            Self::Warned => "warned",
        }
    }
}

/// How the modules disagree on one request. It never quotes a Secret.
pub struct Difference {
    /// In a word.
    pub change: Change,
    /// The rules that it is due to, each with what it says or does.
    pub rules: IndexMap<Arc<str>, String>,
}

/// Something that a rule says or does.
struct Act {
    rule: Arc<str>,
    /// What is compared.
    whole: String,
    shown: String,
}

/// What the new answer changes. A request that both modules refuse has not changed.
pub(super) fn between(
    [old, new]: [&Admission; 2],
    request: &Request,
) -> Result<Option<Difference>, Gap> {
    if let Some(gap) = old.findings.iter().chain(&new.findings).find_map(gap_of) {
        return Err(gap);
    }
    let is_secret = is_confidential(request);
    let refusals = |side: &Admission| {
        let said = |it: &Finding| (it.binding.clone(), it.summary(is_secret, MESSAGE_BYTES));
        side.refusals().map(said).collect()
    };
    let (change, rules) = match (old.allowed, new.allowed) {
        (false, false) => return Ok(None),
        (true, false) => (Change::Denied, refusals(new)),
        (false, true) => (Change::Allowed, refusals(old)),
        // What is stored would differ by the time of its creation.
        (true, true) if old.object != new.object => {
            (Change::Mutated, blame([old, new].map(|side| mutations(side, is_secret))))
        }
        (true, true) => (Change::Warned, blame([old, new].map(|side| warnings(side, is_secret)))),
    };
    Ok((change != Change::Warned || !rules.is_empty()).then_some(Difference { change, rules }))
}

fn is_confidential(request: &Request) -> bool {
    let resource = request.field("resource")["resource"].as_str().unwrap_or_default();
    postern_core::is_confidential(request.kind(), resource)
}

/// A failure that says nothing of what a cluster would answer.
fn gap_of(finding: &Finding) -> Option<Gap> {
    let Verdict::Failed(failure) = &finding.outcome.verdict else { return None };
    if finding.unanswered {
        return Some(Gap::NoAnswer);
    }
    LACKING_CONTEXT.iter().any(|words| failure.cause.contains(words)).then_some(Gap::NoContext)
}

/// The rules that do what no rule of the other module does. So a rule may be renamed or split.
fn blame([old, new]: [Vec<Act>; 2]) -> IndexMap<Arc<str>, String> {
    let mut rules = IndexMap::<_, String>::new();
    for (own, other, prefix) in [(&new, &old, ""), (&old, &new, "no longer ")] {
        let shared: HashSet<_> = other.iter().map(|act| &act.whole).collect();
        for act in own.iter().filter(|act| !shared.contains(&act.whole)) {
            let text = rules.entry(act.rule.clone()).or_default();
            let separator = if text.is_empty() { "" } else { "; " };
            if text.len() < MESSAGE_BYTES {
                text.push_str(&abridged(
                    &format!("{separator}{prefix}{}", act.shown),
                    MESSAGE_BYTES,
                ));
            }
        }
    }
    rules
}

fn mutations(admission: &Admission, is_secret: bool) -> Vec<Act> {
    let mut acts = Vec::new();
    for finding in admission.findings.iter().filter(|it| it.mode == Mode::Enforce) {
        let Verdict::Patched(patch) = &finding.outcome.verdict else { continue };
        let mut add = |whole, shown| acts.push(Act { rule: finding.binding.clone(), whole, shown });
        for step in &patch.0 {
            let path = step.path().as_str();
            let value = match step {
                PatchOperation::Add(step) => &step.value,
                PatchOperation::Replace(step) => &step.value,
                PatchOperation::Test(_) => continue,
                other => {
                    let is_removal = matches!(other, PatchOperation::Remove(_));
                    let verb = if is_removal { "removes" } else { "changes" };
                    add(other.to_string(), format!("{verb} {path}"));
                    continue;
                }
            };
            // Whether a patch brings the parent along depends on the rules before it.
            leaves(path, value, &mut |path, value| {
                let whole = value.to_string();
                let shown =
                    if is_secret { "(hidden)".into() } else { abridged(&whole, VALUE_BYTES) };
                add(format!("{path} {whole}"), format!("sets {path} to {shown}"));
            });
        }
    }
    acts
}

fn leaves(path: &str, value: &Value, visit: &mut impl FnMut(&str, &Value)) {
    match value.as_object().filter(|fields| !fields.is_empty()) {
        Some(fields) => fields.iter().for_each(|(name, field)| {
            leaves(&format!("{path}/{}", name.replace('~', "~0").replace('/', "~1")), field, visit);
        }),
        None => visit(path, value),
    }
}

fn warnings(admission: &Admission, is_secret: bool) -> Vec<Act> {
    let mut acts = Vec::new();
    for finding in &admission.findings {
        for text in denials(finding).into_iter().chain(finding.outcome.warnings.clone()) {
            let shown = if is_secret { "warns".into() } else { format!("warns: {text}") };
            acts.push(Act { rule: finding.binding.clone(), whole: text, shown });
        }
    }
    acts
}

pub(super) fn abridged(text: &str, bytes: usize) -> String {
    let kept = clip(text, bytes);
    if kept.len() < text.len() { format!("{kept}…") } else { kept.to_owned() }
}
