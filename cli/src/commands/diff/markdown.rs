//! A comparison for a comment on a pull request.

use std::io::{self, Write};

use postern_offline::comparison::Summary;
use postern_source::printable;

use super::words::{headline, remarks, requests, sections};
use crate::terminal::count;

/// GitHub takes 65,536 characters in a comment. This leaves room for what follows the tables.
const TABLES_BYTES: usize = 40_000;
const ROWS_OF_A_RULE: usize = 20;

pub fn write(out: &mut Vec<u8>, summary: &Summary, is_complete: bool) -> io::Result<()> {
    writeln!(out, "### Postern: {}", headline(summary, is_complete))?;
    let sections = sections(summary);
    for (index, section) in sections.iter().enumerate() {
        if out.len() > TABLES_BYTES {
            let rest = count(sections.len() - index, "more rule");
            writeln!(out, "\nThere is no room for {rest}. `-o json` lists everything.")?;
            break;
        }
        let (change, rule) = (section.change.as_str(), code(section.rule));
        writeln!(out, "\n**{rule}: {} {change}**\n", requests(section.requests))?;
        writeln!(out, "| Owner | User | Requests | Message |\n|---|---|--:|---|")?;
        let mut shown = 0;
        for (key, group) in section.groups.iter().take(ROWS_OF_A_RULE) {
            let [owner, user, message] = [&key.owner, &key.user, &group.message].map(|it| cell(it));
            writeln!(out, "| {owner} | {user} | {} | {message} |", group.requests)?;
            shown += 1;
            if out.len() > TABLES_BYTES {
                break;
            }
        }
        if let Some(rest) = section.groups.get(shown..).filter(|rest| !rest.is_empty()) {
            let number: u64 = rest.iter().map(|(_, group)| group.requests).sum();
            writeln!(out, "| and {} more | | {number} | |", rest.len())?;
        }
    }
    remarks(summary).iter().try_for_each(|remark| writeln!(out, "\n{remark}."))?;
    if !summary.omissions.is_empty() {
        writeln!(out, "\n**Not replayed**\n\n| Count | Reason | First |\n|--:|---|---|")?;
    }
    for (gap, omission) in &summary.omissions {
        let first = omission.examples.first().map(|it| cell(it)).unwrap_or_default();
        writeln!(out, "| {} | {} | {first} |", omission.count, gap.explanation())?;
    }
    Ok(())
}

/// Only in a code span is text safe from markup, links and mentions alike.
fn code(text: &str) -> String {
    let text = printable(text);
    if text.trim().is_empty() {
        return String::new();
    }
    let longest_run = text.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    let (fence, pad) = ("`".repeat(longest_run + 1), if longest_run > 0 { " " } else { "" });
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// A bar ends a cell even in a code span. Renderers disagree on one that follows two backslashes.
fn cell(text: &str) -> String {
    code(text).replace("\\|", "\\ |").replace('|', "\\|")
}
