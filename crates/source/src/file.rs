//! A file's text, and the lines in it.

use std::ops::Range;
use std::sync::OnceLock;

pub(crate) struct File {
    pub name: String,
    pub text: String,
    line_starts: OnceLock<Vec<usize>>,
    confidential: OnceLock<Vec<Range<usize>>>,
    /// Where each document begins, and the template that Helm names for it.
    templates: OnceLock<Vec<(usize, Option<String>)>>,
}

impl File {
    pub fn new(name: &str, text: String) -> Self {
        Self {
            name: name.to_owned(),
            text,
            line_starts: OnceLock::new(),
            confidential: OnceLock::new(),
            templates: OnceLock::new(),
        }
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            let bytes = self.text.as_bytes();
            let ends_line =
                |at: usize| bytes.get(at) == Some(&b'\n') || bytes.get(at + 1) != Some(&b'\n');
            let breaks =
                self.text.match_indices(['\n', '\r']).map(|(at, _)| at).filter(|at| ends_line(*at));
            std::iter::once(0).chain(breaks.map(|at| at + 1)).collect()
        })
    }

    /// The line, from 1, that holds the byte at `offset`.
    pub fn line(&self, offset: usize) -> usize {
        self.line_starts().partition_point(|start| *start <= offset)
    }

    /// The column, in characters from 1, of the byte at `offset`.
    pub fn column(&self, offset: usize) -> usize {
        let start = self.line_range(self.line(offset)).map_or(0, |line| line.start);
        self.slice(start..offset).chars().count() + 1
    }

    /// The bytes of a line, without its line break.
    pub fn line_range(&self, line: usize) -> Option<Range<usize>> {
        let start = *self.line_starts().get(line.checked_sub(1)?)?;
        let end = self.line_starts().get(line).copied().unwrap_or(self.text.len());
        Some(start..start + self.slice(start..end).trim_end_matches(['\n', '\r']).len())
    }

    pub fn slice(&self, range: Range<usize>) -> &str {
        let boundary = |offset| self.text.floor_char_boundary(offset);
        self.text.get(boundary(range.start)..boundary(range.end)).unwrap_or_default()
    }

    /// The path in the comment `# Source:` that heads the document at `offset`.
    pub fn template(&self, offset: usize) -> Option<&str> {
        let templates = self.templates.get_or_init(|| {
            let is_heading = |line: &&str| line.is_empty() || line.starts_with(['#', '-']);
            let template = |section: Range<usize>| {
                let lines = self.slice(section.clone()).lines().take_while(is_heading);
                let mut paths = lines.filter_map(|line| line.strip_prefix("# Source: "));
                (section.start, paths.next().map(|path| path.trim().to_owned()))
            };
            crate::syntax::sections(&self.text).into_iter().map(template).collect()
        });
        let next = templates.partition_point(|(start, _)| *start <= offset);
        templates.get(next.checked_sub(1)?)?.1.as_deref().filter(|path| !path.is_empty())
    }

    /// Whether `offset` is in a document that may hold a Secret's data. It is judged from the
    /// text, since a document that does not parse needs the answer too.
    pub fn is_confidential(&self, offset: usize) -> bool {
        let ranges = self.confidential.get_or_init(|| {
            let has_word = |text: &str, words: &[&str]| {
                text.split(|c: char| !c.is_alphanumeric())
                    .any(|word| words.iter().any(|w| w.eq_ignore_ascii_case(word)))
            };
            let confidential = |range: &Range<usize>| {
                let text = self.slice(range.clone());
                has_word(text, &["stringData"])
                    || has_word(text, &["data"])
                        && (has_word(text, &["Secret", "SecretList"]) || !has_word(text, &["kind"]))
            };
            crate::syntax::sections(&self.text).into_iter().filter(confidential).collect()
        });
        let next = ranges.partition_point(|range| range.end < offset);
        ranges.get(next).is_some_and(|range| range.start <= offset)
    }
}
