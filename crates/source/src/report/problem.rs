use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::text::abridged;
use crate::file::File;

/// How much a [`Problem`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Severity {
    /// Worth knowing, such as a skipped file.
    Note,
    /// Probably a mistake, but the work can go on.
    Warning,
    /// The work cannot go on.
    Error,
}

/// One fault, with its place and what to do about it.
#[derive(Clone)]
pub struct Problem {
    severity: Severity,
    message: String,
    help: Option<String>,
    file: Option<Arc<File>>,
    span: Option<Range<usize>>,
}

impl Problem {
    /// An error with no place.
    pub fn general(message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            message: message.into(),
            help: None,
            file: None,
            span: None,
        }
    }

    /// An error about a whole file or folder.
    pub fn in_file(name: &str, message: impl Into<String>) -> Self {
        Self { file: Some(Arc::new(File::new(name, String::new()))), ..Self::general(message) }
    }

    pub(crate) fn unreadable(path: &Path, cause: &std::io::Error) -> Self {
        Self::in_file(&path.to_string_lossy(), format!("cannot be read: {cause}"))
    }

    pub(crate) fn at(file: &Arc<File>, span: Range<usize>, message: impl Into<String>) -> Self {
        Self { file: Some(file.clone()), span: Some(span), ..Self::general(message) }
    }

    /// An error at a line, from 1, and a byte in it, from 0, of a file that another program read.
    pub fn in_text(
        name: &str,
        text: String,
        (line, byte): (usize, usize),
        message: impl Into<String>,
    ) -> Self {
        let file = Arc::new(File::new(name, text));
        let Some(bounds) = file.line_range(line) else { return Self::in_file(name, message) };
        let start =
            file.text.floor_char_boundary(bounds.start.saturating_add(byte).min(bounds.end));
        Self::at(&file, start..file.text.ceil_char_boundary((start + 1).min(bounds.end)), message)
    }

    /// Adds what to do about it.
    #[must_use]
    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Makes it a warning.
    #[must_use]
    pub fn as_warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    /// Makes it a note.
    #[must_use]
    pub fn as_note(self) -> Self {
        Self { severity: Severity::Note, ..self }
    }

    /// How much it matters.
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// Whether the work cannot go on.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// What is wrong. It may quote the file: see [`printable`](crate::printable).
    pub fn message(&self) -> &str {
        &self.message
    }

    /// What to do about it.
    pub fn help(&self) -> Option<&str> {
        self.help.as_deref()
    }

    /// The file's name.
    pub fn file(&self) -> Option<&str> {
        self.file.as_ref().map(|file| file.name.as_str())
    }

    /// The line, from 1.
    pub fn line(&self) -> Option<usize> {
        self.place().map(|(file, span)| file.line(span.start))
    }

    /// The column, in characters from 1.
    pub fn column(&self) -> Option<usize> {
        self.place().map(|(file, span)| file.column(span.start))
    }

    pub(super) fn place(&self) -> Option<(&File, Range<usize>)> {
        self.file.as_deref().zip(self.span.clone())
    }

    /// `file:line:column`, or as much of it as is known.
    pub(super) fn location(&self) -> Option<String> {
        let file = abridged(self.file()?);
        Some(match self.line().zip(self.column()) {
            Some((line, column)) => format!("{file}:{line}:{column}"),
            None => file,
        })
    }
}

/// One plain line: `file:line:column: message; help`.
impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = self.location() {
            write!(out, "{location}: ")?;
        }
        match self.severity {
            Severity::Note => out.write_str("note: ")?,
            Severity::Warning => out.write_str("warning: ")?,
            Severity::Error => {}
        }
        out.write_str(&abridged(&self.message))?;
        self.help.iter().try_for_each(|help| write!(out, "; {}", abridged(help)))
    }
}

impl fmt::Debug for Problem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl std::error::Error for Problem {}
