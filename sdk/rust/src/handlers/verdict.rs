//! What a validator answers, and what a hook learns of it.

use postern_core::{Denial, Outcome, Verdict as Found};

/// A validator's answer.
#[derive(Clone, Debug, PartialEq)]
#[must_use = "return it from the validator"]
pub struct Verdict(pub(crate) Outcome);

impl Verdict {
    /// No objection.
    pub fn approve() -> Self {
        Self(Found::Allowed.into())
    }

    /// An objection, which the client sees with the status 422.
    pub fn deny(message: impl Into<String>) -> Self {
        Self(Found::denied(message).into())
    }

    /// An objection with an HTTP status from 400 to 599. Any other means 422.
    pub fn deny_with_code(code: u16, message: impl Into<String>) -> Self {
        let code = Some(code).filter(|code| (400..600).contains(code));
        Self(Found::Denied(Denial { messages: vec![message.into()], code, reason: None }).into())
    }

    /// Also shows a warning to the client.
    pub fn warn(mut self, warning: impl Into<String>) -> Self {
        self.0.warnings.push(warning.into());
        self
    }
}

/// What one binding found, before its mode and `onError` are applied.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// `CAPABILITY/BINDING`.
    pub binding: String,
    /// `allowed`, `denied`, `patched`, `skipped` or `failed`.
    pub verdict: &'static str,
    /// Why it denied or failed.
    pub message: Option<String>,
}

impl Finding {
    pub(crate) fn new(binding: &str, outcome: &Outcome) -> Self {
        let message = match &outcome.verdict {
            Found::Denied(denial) => Some(denial.messages.join("; ")),
            Found::Failed(failure) => Some(failure.cause.clone()),
            _ => None,
        };
        Self { binding: binding.to_owned(), verdict: outcome.verdict.as_str(), message }
    }
}
