//! A scan's results, for people.

use std::io::{self, Write};

use postern_core::Mode;
use postern_offline::diff;
use postern_source::printable;
use postern_watcher::effect::{Change, Effect};
use postern_watcher::scan::{Dimension, Family, Found, Grade, Groups, Summary};
use serde_json::Value;

pub fn write_effect(out: &mut Vec<u8>, effect: &Effect, details: bool) -> io::Result<()> {
    let Effect { rule, mode, trigger, target, change } = effect;
    let mode = if *mode == Mode::Enforce { String::new() } else { format!(" ({})", mode.as_str()) };
    let line = format!("{rule}{mode}, for {trigger}, {}", change.describe(target));
    writeln!(out, "{}", printable(&line))?;
    let mut states = match change {
        Change::Create(after) if details => [Value::Null, after.clone()],
        Change::Update { before, after } if details => [before.clone(), after.clone()],
        _ => return Ok(()),
    };
    // A rule and the API server give the same fields in different orders.
    states.iter_mut().for_each(Value::sort_all_objects);
    let [before, after] = &states;
    diff(before, after, false).iter().try_for_each(|line| writeln!(out, "  {line}"))
}

/// Nothing, if there is nothing to mend.
pub fn write_details(out: &mut Vec<u8>, family: &Family<'_>) -> io::Result<()> {
    let troubles: Vec<_> =
        family.results.iter().filter(|it| it.result.grade <= Grade::Warn).collect();
    if troubles.is_empty() {
        return Ok(());
    }
    writeln!(out, "{}", printable(&format!("{} {}", family.top.resource.kind, family.top.key)))?;
    for Found { result, dependent } in troubles {
        let grade = format!("{:?}", result.grade).to_lowercase();
        let mut notes: Vec<_> = result.severity.map(str::to_owned).into_iter().collect();
        notes.extend(result.category.as_deref().map(str::to_owned));
        notes.extend(dependent.map(|it| format!("in {} {}", it.resource.kind, it.key.name)));
        let notes =
            if notes.is_empty() { String::new() } else { format!(" ({})", notes.join(", ")) };
        let line = format!("{grade} {}: {}{notes}", result.rule, result.message);
        writeln!(out, "  {}", printable(&line))?;
    }
    writeln!(out)
}

/// A row for each group with something to mend.
pub fn write_table(
    out: &mut Vec<u8>,
    Groups { dimensions, counts, .. }: &Groups,
) -> io::Result<()> {
    let cell = |(value, dimension): (&String, &Dimension)| match (value.as_str(), dimension) {
        ("", Dimension::Namespace) => "(cluster)".to_owned(),
        ("", _) => "(none)".to_owned(),
        _ => printable(value).into_owned(),
    };
    let titles = dimensions.iter().map(|it| printable(it.title()).to_uppercase()).collect();
    let mut rows: Vec<(Vec<String>, _)> =
        vec![(titles, ["FAIL", "WARN", "ERROR", "EXEMPT", "PASS"].map(String::from))];
    for (group, &Summary { pass, fail, warn, error, skip }) in counts {
        if fail + warn + error > 0 {
            let counts = [fail, warn, error, skip, pass].map(|count| count.to_string());
            rows.push((group.iter().zip(dimensions).map(cell).collect(), counts));
        }
    }
    if rows.len() == 1 {
        return Ok(());
    }
    let width = |column| {
        rows.iter().filter_map(|row| row.0.get(column)).map(|it: &String| it.chars().count()).max()
    };
    let widths: Vec<usize> = (0..dimensions.len()).filter_map(width).collect();
    for (cells, counts) in &rows {
        let padded = cells.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}"));
        write!(out, "{}", padded.collect::<Vec<_>>().join("  "))?;
        counts.iter().try_for_each(|count| write!(out, " {count:>7}"))?;
        writeln!(out)?;
    }
    writeln!(out)
}
