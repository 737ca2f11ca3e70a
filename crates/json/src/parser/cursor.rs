//! A place in the input, and the tokens that start there.
//!
//! A cursor is passed by value, so that it stays in registers.

use crate::document::Slot;
use crate::{Error, Fault};

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) at: usize,
}

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub(super) fn peek(self) -> Option<u8> {
        self.bytes.get(self.at).copied()
    }

    #[inline(always)]
    pub(super) fn rest(self) -> &'a [u8] {
        self.bytes.get(self.at..).unwrap_or_default()
    }

    /// Skips white space and shows the byte after it.
    #[inline(always)]
    pub(super) fn next_token(&mut self) -> Option<u8> {
        let byte = self.peek()?;
        if byte > b' ' {
            return Some(byte);
        }
        self.at += space_length(self.rest());
        self.peek()
    }

    /// Passes `token` if it comes next.
    #[inline(always)]
    pub(super) fn take(&mut self, token: u8) -> bool {
        let found = self.peek() == Some(token) || self.next_token() == Some(token);
        if found {
            self.at += 1;
        }
        found
    }

    /// Reads a number, a boolean or `null`, and gives it with its end.
    pub(super) fn bare_value(self) -> Result<(Slot, usize), Error> {
        match self.peek() {
            Some(b't') => self.literal("true", Slot::Bool(true)),
            Some(b'f') => self.literal("false", Slot::Bool(false)),
            Some(b'n') => self.literal("null", Slot::Null),
            Some(b'-' | b'0'..=b'9') => self.number(),
            _ => Err(self.expected("a value")),
        }
    }

    #[inline(always)]
    fn literal(self, word: &str, slot: Slot) -> Result<(Slot, usize), Error> {
        if self.rest().starts_with(word.as_bytes()) {
            return Ok((slot, self.at + word.len()));
        }
        let cut_short = word.as_bytes().starts_with(self.rest());
        Err(self.error(if cut_short { Fault::Truncated } else { Fault::Expected("a value") }))
    }

    pub(super) fn error(self, fault: Fault) -> Error {
        Error { fault, offset: self.at }
    }

    #[cold]
    pub(super) fn expected(self, wanted: &'static str) -> Error {
        self.error(if self.peek().is_none() { Fault::Truncated } else { Fault::Expected(wanted) })
    }
}

#[cold]
fn space_length(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|byte| matches!(byte, b' ' | b'\n' | b'\r' | b'\t')).count()
}
