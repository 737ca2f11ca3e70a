//! Feeds YAML to the tree builder.

use std::borrow::Cow;
use std::ops::Range;

use granit_parser::{Event, Marker, Parser, ScalarStyle, ScanError, Tag};

use super::dialect::{self, Respelling};
use super::node::Quotes;
use super::scalar::Scalar;
use super::tree::TreeBuilder;
use crate::Problem;

/// Cuts `text` before each line that begins with `---`. kubectl does so before it parses, so
/// anchors do not reach across, and one broken document leaves the others readable.
pub(crate) fn sections(text: &str) -> Vec<Range<usize>> {
    let starts: Vec<usize> =
        std::iter::once(0).chain(text.match_indices("\n---").map(|(at, _)| at + 1)).collect();
    let ends = starts.iter().skip(1).copied().chain([text.len()]);
    starts.iter().zip(ends).map(|(start, end)| *start..end).collect()
}

pub(super) fn parse(tree: &mut TreeBuilder<'_>) {
    for section in sections(&tree.file.text) {
        let outcome = after_separator(tree, section).and_then(|body| parse_document(tree, body));
        tree.end_document(outcome);
    }
}

fn after_separator(tree: &TreeBuilder<'_>, section: Range<usize>) -> Result<Range<usize>, Problem> {
    let Some(rest) = tree.file.slice(section.clone()).strip_prefix("---") else {
        return Ok(section);
    };
    let line = rest.split(['\n', '\r']).next().unwrap_or_default();
    let end = section.start + "---".len() + line.len();
    if line.trim().is_empty() || line.trim().starts_with('#') {
        return Ok(end..section.end);
    }
    Err(Problem::at(tree.file, section.start..end, "only a comment may follow `---` on its line")
        .with_help("kubectl refuses this too; begin the document on the next line"))
}

/// Why parsing stopped, and how to get past it if kubectl would.
struct Stop(Problem, Option<Respelling>);

fn parse_document(tree: &mut TreeBuilder<'_>, body: Range<usize>) -> Result<(), Problem> {
    let mut text = Cow::Borrowed(tree.file.slice(body.clone()));
    if text
        .split(['\n', '\r'])
        .all(|line| line.trim().is_empty() || line.starts_with("%YAML") || line.starts_with('#'))
    {
        return Ok(());
    }
    let checkpoint = tree.checkpoint();
    // Each respelling costs another parse, so there is a bound on their number.
    let mut respellings = (16 + (1 << 20) / text.len()).min(200);
    loop {
        let outcome = feed(tree, &text, body.start, matches!(text, Cow::Owned(_)));
        let Err(Stop(problem, respelling)) = outcome else { return Ok(()) };
        tree.rewind(&checkpoint);
        match respelling {
            Some(Respelling { at, with })
                if respellings > 0 && text.get(at..at + with.len()).is_some() =>
            {
                text.to_mut().replace_range(at..at + with.len(), with);
                respellings -= 1;
            }
            _ => return Err(problem),
        }
    }
}

/// Parses `text`, which stands at `start` in the file.
fn feed(tree: &mut TreeBuilder<'_>, text: &str, start: usize, respelt: bool) -> Result<(), Stop> {
    let file = tree.file;
    let offset = |marker: &Marker| marker.byte_offset().unwrap_or_default();
    let options = granit_parser::options! {
        emit_comments: false,
        flow_nesting_limit: tree.nesting_limit().saturating_add(1),
        block_nesting_limit: tree.nesting_limit().saturating_add(1),
    };
    let mut begun = false;
    for event in Parser::new_from_str_with_options(text, options) {
        let (event, span) = event.map_err(|error| {
            let at = offset(error.marker());
            Stop(
                syntax_error(tree, &error, start + at),
                dialect::after_error(error.kind(), text, at),
            )
        })?;
        let span = start + offset(&span.start)..start + offset(&span.end);
        match event {
            Event::Scalar(value, style, anchor, tag) => {
                let plain = style == ScalarStyle::Plain && !span.is_empty();
                if let Some(respelling) =
                    dialect::after_plain_scalar(text, span.end - start).filter(|_| plain)
                {
                    let problem = Problem::at(file, span, "the colon after this is ambiguous")
                        .with_help("quote the text");
                    return Err(Stop(problem, Some(respelling)));
                }
                let value = match style {
                    ScalarStyle::Plain
                        if respelt
                            && value.len() == span.len()
                            && !file.slice(span.clone()).contains('\n') =>
                    {
                        file.slice(span.clone()).into()
                    }
                    ScalarStyle::DoubleQuoted if respelt => {
                        value.replace(dialect::APOSTROPHE, "'").into()
                    }
                    _ => value,
                };
                let quotes = match style {
                    ScalarStyle::SingleQuoted => Quotes::Single,
                    ScalarStyle::DoubleQuoted => Quotes::Double,
                    _ => Quotes::None,
                };
                match resolve(&value, style, tag.as_deref()) {
                    Ok(scalar) => tree.scalar(scalar, quotes, span, anchor),
                    Err(reason) => Err(Problem::at(file, span, reason)),
                }
            }
            Event::Alias(anchor) => tree.alias(anchor, span),
            Event::SequenceStart(_, anchor, _) => tree.begin_list(span, anchor),
            Event::MappingStart(_, anchor, _) => tree.begin_mapping(span, anchor),
            Event::SequenceEnd | Event::MappingEnd => tree.end(),
            Event::DocumentStart(..) if std::mem::replace(&mut begun, true) => {
                Err(Problem::at(file, span, "kubectl would ignore this document")
                    .with_help("put a line with `---` before it"))
            }
            _ => Ok(()),
        }
        .map_err(|problem| Stop(with_likely_cause(problem, text), None))?;
    }
    Ok(())
}

fn resolve(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Scalar, String> {
    match tag.map(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:")) {
        Some(Some(name)) => Scalar::tagged(&name, text),
        None if style == ScalarStyle::Plain => Ok(Scalar::plain(text)),
        _ => Ok(Scalar::Text(text.to_owned())),
    }
}

fn syntax_error(tree: &TreeBuilder<'_>, error: &ScanError, at: usize) -> Problem {
    let reason = error.info();
    // The scanner reads ahead of the events, so it can meet the limit first.
    if matches!(error.kind(), granit_parser::ErrorKind::RecursionLimitExceeded) {
        return tree.too_deep(at..at + 1);
    }
    let problem = Problem::at(tree.file, at..at + 1, format!("invalid YAML: {reason}"));
    // The parser often trips one line after the cause.
    let line = tree.file.line(at);
    let start = tree.file.line_range(line - 1).map_or(0, |line| line.start);
    let end = tree.file.line_range(line).map_or(at, |line| line.end);
    with_likely_cause(problem, tree.file.slice(start..end))
}

/// Adds what `text`, around a fault, suggests about where the file came from.
fn with_likely_cause(problem: Problem, text: &str) -> Problem {
    let begins_line =
        |start: &str| text.lines().any(|line| line.trim_start_matches(' ').starts_with(start));
    let help = if problem.help().is_some() {
        return problem;
    } else if text.contains("{{") && text.contains("}}") {
        "this looks like a template: render it first, as with `helm template`"
    } else if text.contains(":\u{a0}") || text.contains("-\u{a0}") || begins_line("\u{a0}") {
        "a no-break space (U+00A0) stands here for a space, as in text copied from a web page"
    } else if begins_line("```") {
        "remove the Markdown fence, ```"
    } else if begins_line("<<<<<<<") || begins_line("=======") {
        "this looks like a merge conflict: resolve it"
    } else if begins_line("//") {
        "neither YAML nor JSON has `//` comments"
    } else {
        return problem;
    };
    problem.with_help(help)
}
