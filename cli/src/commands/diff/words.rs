//! What the table and the Markdown both say.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use postern_offline::comparison::{Change, Group, GroupKey, Summary};

use crate::terminal::count;

/// The groups that have one change and one rule.
pub struct Section<'a> {
    pub change: Change,
    pub rule: &'a str,
    pub requests: u64,
    /// The largest first.
    pub groups: Vec<(&'a GroupKey, &'a Group)>,
}

pub fn sections(summary: &Summary) -> Vec<Section<'_>> {
    let mut by_rule = BTreeMap::<_, Vec<_>>::new();
    for (key, group) in &summary.groups {
        by_rule.entry((key.change, &*key.rule)).or_default().push((key, group));
    }
    let sections = by_rule.into_iter().map(|((change, rule), mut groups)| {
        groups.sort_by_key(|(_, group)| Reverse(group.requests));
        Section { change, rule, requests: groups.iter().map(|(_, it)| it.requests).sum(), groups }
    });
    sections.collect()
}

pub fn requests(number: u64) -> String {
    count(number.try_into().unwrap_or(usize::MAX), "request")
}

/// Such as `40 requests compared: 2 newly denied, 1 mutated differently`.
pub fn headline(summary: &Summary, is_complete: bool) -> String {
    let phrase = |(change, number): (&Change, &u64)| match change {
        Change::Denied => format!("{number} newly denied"),
        Change::Allowed => format!("{number} newly allowed"),
        Change::Mutated => format!("{number} mutated differently"),
        Change::Warned => format!("{number} with other warnings"),
    };
    let changes = match summary.changes.is_empty() {
        true => "no difference".to_owned(),
        false => summary.changes.iter().map(phrase).collect::<Vec<_>>().join(", "),
    };
    let errors = if is_complete { "" } else { "; incomplete, because of errors" };
    format!("{} compared: {changes}{errors}", requests(summary.compared))
}

/// What else there is to know of the requests.
pub fn remarks(summary: &Summary) -> Vec<String> {
    let remarks = [
        (summary.unlisted_warnings, "with only other warnings, which --warnings lists"),
        (summary.without_old_object, "compared without the old object, which the log lacks"),
        (summary.unmatched, "that no rule is for"),
    ];
    let remarks = remarks.into_iter().filter(|(number, _)| *number > 0);
    remarks.map(|(number, text)| format!("{} {text}", requests(number))).collect()
}
