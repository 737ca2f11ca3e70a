//! Spellings that kubectl's YAML 1.1 takes, and that a YAML 1.2 parser refuses or reads otherwise.
//!
//! Only a parser can tell where they count. So when it meets one, the spot is overwritten with as
//! many harmless bytes, which keeps every position, and the document is parsed again.

use granit_parser::ErrorKind;

/// Stands for `\'`. It is as long, and Unicode has not assigned it.
pub(super) const APOSTROPHE: &str = "\u{7fc}";

/// Bytes to write over the text that is parsed.
pub(super) struct Respelling {
    pub at: usize,
    pub with: &'static str,
}

/// Gets past a scanner error near `at`, if kubectl would have gone on.
pub(super) fn after_error(kind: &ErrorKind, text: &str, at: usize) -> Option<Respelling> {
    let rest = text.get(at..)?;
    match kind {
        // [cat, -]
        ErrorKind::PlainScalarStartsWithDashFlowIndicator if rest.starts_with('-') => {
            Some(Respelling { at, with: "x" })
        }
        // "a"#comment
        ErrorKind::CommentNotSeparated if rest.starts_with('#') => {
            let first =
                rest.chars().nth(1).filter(|c| !matches!(c, '\n' | '\r')).map_or(0, char::len_utf8);
            Some(Respelling { at, with: " ####".get(..=first)? })
        }
        // "it\'s"
        ErrorKind::UnknownQuotedScalarEscape => {
            let is_escape = |offset: &usize| {
                rest.bytes().take(*offset).rev().take_while(|byte| *byte == b'\\').count() % 2 == 0
            };
            let offset = rest.match_indices("\\'").map(|(offset, _)| offset).find(is_escape)?;
            Some(Respelling { at: at + offset, with: APOSTROPHE })
        }
        _ => None,
    }
}

/// In `[a:]` and `{a:, b: 1}` the colon belongs to the plain scalar that ends at `end`.
pub(super) fn after_plain_scalar(text: &str, end: usize) -> Option<Respelling> {
    matches!(text.get(end..end + 2)?, ":," | ":]" | ":}")
        .then_some(Respelling { at: end, with: "x" })
}
