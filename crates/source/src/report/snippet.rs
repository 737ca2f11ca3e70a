//! Draws a problem with miette, from an excerpt that is safe to show.

use std::ops::Range;

use miette::{
    GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteDiagnostic, MietteError,
    MietteSpanContents, Report, SourceCode, SourceSpan, SpanContents,
};

use super::problem::{Problem, Severity};
use super::text::{abridged, printable};
use crate::file::File;

/// Bytes shown on either side of the fault; a longer line is cut.
const REACH: usize = 120;

/// The drawing, or nothing where one plain line says it as well.
pub(super) fn render(problem: &Problem, colour: bool) -> Option<String> {
    let severity = match problem.severity() {
        Severity::Note => return None,
        Severity::Warning => miette::Severity::Warning,
        Severity::Error => miette::Severity::Error,
    };
    let excerpt = problem.place().and_then(|(file, span)| Excerpt::new(file, span));
    let mut message = abridged(problem.message());
    if let (None, Some(location)) = (&excerpt, problem.location()) {
        message = format!("{location}: {message}");
    }
    let mut diagnostic = MietteDiagnostic::new(message).with_severity(severity);
    diagnostic.help = problem.help().map(abridged);
    let report = match excerpt {
        Some(excerpt) => {
            Report::new(diagnostic.with_label(LabeledSpan::underline(excerpt.pointer.clone())))
                .with_source_code(excerpt)
        }
        None => Report::new(diagnostic),
    };
    let theme = if colour { GraphicalTheme::unicode() } else { GraphicalTheme::unicode_nocolor() };
    let mut drawn = String::new();
    GraphicalReportHandler::new_themed(theme)
        .with_wrap_lines(false)
        .render_report(&mut drawn, report.as_ref())
        .ok()?;
    Some(drawn)
}

/// The faulty line and its neighbours, which knows where in the file it stands.
struct Excerpt {
    name: String,
    text: String,
    pointer: Range<usize>,
    first_line: usize,
    line: usize,
    column: usize,
}

impl Excerpt {
    fn new(file: &File, span: Range<usize>) -> Option<Self> {
        if file.is_confidential(span.start) {
            return None;
        }
        let line = file.line(span.start);
        let bounds = file.line_range(line)?;
        let show =
            |range: Range<usize>| printable(&file.slice(range).replace('\t', " ")).into_owned();
        let up_to = |start: usize, end: usize| {
            let cut = end.min(start + REACH);
            show(start..cut) + if cut < end { "…" } else { "" }
        };
        let neighbour = |line| {
            let range = file.line_range(line).filter(|range| {
                range.start < file.text.len() && !file.is_confidential(range.start)
            })?;
            Some(up_to(range.start, range.end) + "\n")
        };

        let before = neighbour(line - 1);
        let first_line = line - usize::from(before.is_some());
        let mut text = before.unwrap_or_default();
        let start = span.start.min(bounds.end);
        let end = span.end.clamp(start, bounds.end.min(start + REACH));
        let from = start.saturating_sub(REACH).max(bounds.start);
        text += if from > bounds.start { "…" } else { "" };
        text += &show(from..start);
        let pointer_start = text.len();
        text += &show(start..end);
        let pointer = pointer_start..text.len();
        text += &(up_to(end, bounds.end) + "\n");
        text += &neighbour(line + 1).unwrap_or_default();
        Some(Self {
            name: abridged(&file.name),
            text,
            pointer,
            first_line,
            line,
            column: file.column(span.start),
        })
    }
}

impl SourceCode for Excerpt {
    fn read_span<'a>(
        &'a self,
        _: &SourceSpan,
        before: usize,
        _: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        // miette asks without context for the position in its heading, and with it for the lines.
        let (line, column) =
            if before == 0 { (self.line, self.column) } else { (self.first_line, 1) };
        let (span, lines) = ((0..self.text.len()).into(), self.text.lines().count());
        Ok(Box::new(MietteSpanContents::new_named(
            self.name.clone(),
            self.text.as_bytes(),
            span,
            line - 1,
            column - 1,
            lines,
        )))
    }
}
