//! A finding in a few words, for people other than the request's sender.

use crate::{Finding, Verdict};

/// Stands for text that may quote a Secret or a token.
const WITHHELD: &str = "(withheld: it may quote a secret)";
const ELLIPSIS: &str = "…";

impl Finding {
    /// The objections, the cause of a failure or the exception's name, in about `limit` bytes.
    /// Nothing that a binding wrote about a confidential object is in it.
    pub fn summary(&self, is_confidential: bool, limit: usize) -> String {
        let (parts, may_quote) = match &self.outcome.verdict {
            Verdict::Denied(denial) => (denial.messages.as_slice(), true),
            Verdict::Failed(failure) => (std::slice::from_ref(&failure.cause), true),
            Verdict::Exempt(name) => (std::slice::from_ref(name), false),
            _ => (self.outcome.warnings.as_slice(), true),
        };
        if is_confidential && may_quote && !parts.is_empty() {
            return WITHHELD.into();
        }
        let mut text = String::new();
        for part in parts.iter().filter(|part| !part.is_empty()) {
            if !text.is_empty() {
                text.push_str("; ");
            }
            let kept = clip(part, limit.saturating_sub(text.len()));
            text.push_str(kept);
            if kept.len() < part.len() {
                text.push_str(ELLIPSIS);
                break;
            }
        }
        text
    }
}

/// As much of `text` as fits in `bytes`.
pub fn clip(text: &str, bytes: usize) -> &str {
    text.get(..text.floor_char_boundary(bytes)).unwrap_or_default()
}
