//! The secret part of the webhook's path.

use std::fmt;
use std::str::FromStr;

use subtle::ConstantTimeEq;

/// Proves that a request comes from whoever can read the webhook configuration.
#[derive(Clone)]
pub struct Token(String);

/// Why some text cannot be a token. It never quotes the text.
#[derive(Debug, thiserror::Error)]
#[error(
    "the token must not be empty, and may hold only letters, digits and - . _ ~ + = / : @; \
     `openssl rand -hex 32` makes a good one"
)]
pub struct InvalidToken;

impl Token {
    /// The text, for building a URL.
    pub fn reveal(&self) -> &str {
        &self.0
    }

    /// Compares in constant time.
    pub(crate) fn is(&self, offered: &str) -> bool {
        self.0.as_bytes().ct_eq(offered.as_bytes()).into()
    }
}

impl FromStr for Token {
    type Err = InvalidToken;

    fn from_str(text: &str) -> Result<Self, InvalidToken> {
        // A Secret made with `echo` ends in a newline.
        let text = text.trim();
        let needs_no_escape = |c: char| c.is_ascii_alphanumeric() || "-._~+=/:@".contains(c);
        let valid = !text.is_empty() && text.chars().all(needs_no_escape);
        valid.then(|| Self(text.to_owned())).ok_or(InvalidToken)
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Token(..)")
    }
}
