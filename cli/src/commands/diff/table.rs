//! A comparison for a terminal.

use std::io::{self, Write};

use anstyle::Style;
use postern_offline::comparison::{Case, Change, Difference, Summary};
use postern_source::printable;

use super::words::{headline, remarks, sections};
use crate::terminal::{BAD, GOOD, NOTICE, QUIET};

/// One long name must not push every row off the screen.
const WIDEST_COLUMN: usize = 60;

fn style_of(change: Change) -> Style {
    match change {
        Change::Denied => BAD,
        Change::Allowed => GOOD,
        Change::Mutated | Change::Warned => NOTICE,
    }
}

pub fn write_request(out: &mut Vec<u8>, case: &Case, difference: &Difference) -> io::Result<()> {
    let (style, change) = (style_of(difference.change), difference.change.as_str());
    let [request, user, source] = [&case.request, &case.user, &case.source].map(|it| printable(it));
    writeln!(out, "{style}{change:7}{style:#} {request}, by {user} {QUIET}({source}){QUIET:#}")?;
    for (rule, message) in &difference.rules {
        writeln!(out, "  {}: {}", printable(rule), printable(message))?;
    }
    writeln!(out)
}

pub fn write(out: &mut Vec<u8>, summary: &Summary, is_complete: bool) -> io::Result<()> {
    let titles = ["CHANGE", "RULE", "OWNER", "USER", "REQUESTS", "MESSAGE"].map(String::from);
    let mut rows = vec![(Style::new(), titles)];
    for (key, group) in sections(summary).into_iter().flat_map(|section| section.groups) {
        let requests = group.requests.to_string();
        let cells =
            [key.change.as_str(), &key.rule, &key.owner, &key.user, &requests, &group.message];
        rows.push((style_of(key.change), cells.map(|cell| printable(cell).into_owned())));
    }
    if rows.len() > 1 {
        let width = |column: usize| {
            let cells = rows.iter().filter_map(|(_, cells)| cells.get(column));
            cells.map(|cell| cell.chars().count()).max().unwrap_or(0).min(WIDEST_COLUMN)
        };
        let [a, b, c, d, e] = [0, 1, 2, 3, 4].map(width);
        for (style, [change, rule, owner, user, requests, message]) in &rows {
            writeln!(
                out,
                "{style}{change:a$}{style:#}  {rule:b$}  {owner:c$}  {user:d$}  {requests:>e$}  {message}"
            )?;
        }
        writeln!(out)?;
    }
    writeln!(out, "{}", headline(summary, is_complete))?;
    remarks(summary).iter().try_for_each(|remark| writeln!(out, "{remark}"))?;
    if !summary.omissions.is_empty() {
        writeln!(out, "\n{NOTICE}Not replayed:{NOTICE:#}")?;
    }
    for (gap, omission) in &summary.omissions {
        writeln!(out, "{:>7}  {}", omission.count, gap.explanation())?;
        for example in &omission.examples {
            writeln!(out, "           {QUIET}{}{QUIET:#}", printable(example))?;
        }
    }
    Ok(())
}
