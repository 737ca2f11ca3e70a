//! What a comparison adds up to, in memory that does not grow with the number of requests.

use std::collections::BTreeMap;
use std::sync::Arc;

use postern_source::Problem;

use super::difference::abridged;
use super::{Case, Change, Difference, Gap};

/// Past this many groups, further owners and users are counted together.
const MOST_GROUPS: usize = 10_000;
const OTHERS: &str = "(others)";
/// Stands for the rule where mutations do the same things with another result, as in another order.
const NO_RULE: &str = "(several rules)";
const MOST_EXAMPLES: usize = 3;
/// More than any name that Kubernetes takes.
const NAME_BYTES: usize = 400;

/// The counts of a comparison.
#[derive(Default)]
pub struct Summary {
    /// The requests that both modules judged.
    pub compared: u64,
    /// Those among them that are updates whose old object is not known.
    pub without_old_object: u64,
    /// Those that differ only in their warnings, which were not asked for.
    pub unlisted_warnings: u64,
    /// The requests that no rule of either module is for.
    pub unmatched: u64,
    /// The events of an audit log that are not about a write or a connection.
    pub reads: u64,
    /// The requests that differ.
    pub changes: BTreeMap<Change, u64>,
    /// The same, by rule, owner and user. A request is in a group for each of its rules.
    pub groups: BTreeMap<GroupKey, Group>,
    /// What could not be compared.
    pub omissions: BTreeMap<Gap, Omission>,
}

/// What the requests of a group have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct GroupKey {
    /// How they differ.
    pub change: Change,
    /// Such as `pods/pinned-images`.
    pub rule: Arc<str>,
    /// Such as `Deployment shop/web`.
    pub owner: String,
    /// Who sent them.
    pub user: String,
}

/// Requests that differ alike.
pub struct Group {
    /// How many.
    pub requests: u64,
    /// What the rule says of the first.
    pub message: String,
}

/// What was left out for one reason.
#[derive(Default)]
pub struct Omission {
    /// How many requests or lines.
    pub count: u64,
    /// Where the first few are.
    pub examples: Vec<String>,
}

impl Summary {
    /// How many requests differ.
    pub fn differences(&self) -> u64 {
        self.changes.values().sum()
    }

    pub(super) fn add(&mut self, case: &Case, Difference { change, rules }: &Difference) {
        *self.changes.entry(*change).or_default() += 1;
        let unnamed = rules.is_empty().then(|| (NO_RULE.into(), ""));
        let named = rules.iter().map(|(rule, message)| (rule.clone(), message.as_str()));
        for (rule, message) in named.chain(unnamed) {
            let (owner, user) =
                (abridged(&case.owner, NAME_BYTES), abridged(&case.user, NAME_BYTES));
            let mut key = GroupKey { change: *change, rule, owner, user };
            if self.groups.len() >= MOST_GROUPS && !self.groups.contains_key(&key) {
                (key.owner, key.user) = (OTHERS.into(), OTHERS.into());
            }
            let first = || Group { requests: 0, message: message.to_owned() };
            self.groups.entry(key).or_insert_with(first).requests += 1;
        }
    }

    pub(super) fn omit(&mut self, gap: Gap, example: impl FnOnce() -> String) {
        let omission = self.omissions.entry(gap).or_default();
        omission.count += 1;
        if omission.examples.len() < MOST_EXAMPLES {
            omission.examples.push(abridged(&example(), 2 * NAME_BYTES));
        }
    }

    /// "No difference" must not come of having seen nothing.
    pub(super) fn check_coverage(&self) -> Option<Problem> {
        if self.omissions.contains_key(&Gap::NoAnswer) {
            return Some(Problem::general("a backend gave no answer to some requests"));
        }
        let hidden = self.omissions.keys().copied().find(|gap| gap.hides_an_answer());
        let problem = Problem::general("no request could be compared");
        match hidden {
            _ if self.compared > 0 => None,
            Some(gap) => Some(problem.with_help(gap.explanation())),
            None if self.unmatched > 0 => None,
            None => Some(problem.with_help("check that the input holds objects, or logged writes")),
        }
    }
}
