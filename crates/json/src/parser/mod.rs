//! Builds a document's index in one pass.

mod deferring;
mod members;
mod number;
mod string;

use crate::document::{Index, Slot};
use crate::{Deferral, Error, Fault};

/// Kubernetes objects average a key or value for about every ten bytes.
const BYTES_PER_SLOT: usize = 9;
/// Keeps the guess above from reserving much for a document that is one long string.
const MOST_SLOTS_RESERVED: usize = 16 * 1024;

/// The caller has checked that offsets into `input` fit 32 bits.
pub(crate) fn parse(
    input: &str,
    max_depth: usize,
    deferrals: &[Deferral],
) -> Result<(Slot, Index), Error> {
    let expected = (input.len() / BYTES_PER_SLOT).min(MOST_SLOTS_RESERVED);
    let slots = Vec::with_capacity(expected / (1 + deferrals.len()));
    let mut parser = Parser {
        input,
        at: 0,
        max_depth,
        deferrals,
        open: Vec::with_capacity(128),
        index: Index { slots, ..Index::default() },
    };
    parser.value(0).map_err(|fault| Error { fault, offset: parser.at })?;
    match (parser.next_token(), parser.open.pop()) {
        (None, Some(root)) => Ok((root, parser.index)),
        _ => Err(Error { fault: Fault::Expected("the end of the input"), offset: parser.at }),
    }
}

struct Parser<'a> {
    input: &'a str,
    at: usize,
    max_depth: usize,
    deferrals: &'a [Deferral],
    /// The children read so far of every array and object that is still open.
    open: Vec<Slot>,
    index: Index,
}

impl Parser<'_> {
    /// Reads one value onto `open`.
    #[inline(always)]
    fn value(&mut self, depth: usize) -> Result<(), Fault> {
        let slot = match self.next_token() {
            Some(b'"') => self.string()?,
            Some(b'{' | b'[') if depth == self.max_depth => {
                return Err(Fault::TooDeep(self.max_depth));
            }
            Some(b'{') => return self.object(depth + 1),
            Some(b'[') => return self.array(depth + 1),
            _ => self.bare_value()?,
        };
        self.open.push(slot);
        Ok(())
    }

    /// Reads a number, a boolean or `null`.
    fn bare_value(&mut self) -> Result<Slot, Fault> {
        match self.peek() {
            Some(b't') => self.literal("true", Slot::Bool(true)),
            Some(b'f') => self.literal("false", Slot::Bool(false)),
            Some(b'n') => self.literal("null", Slot::Null),
            Some(b'-' | b'0'..=b'9') => self.number(),
            _ => Err(self.expected("a value")),
        }
    }

    fn array(&mut self, depth: usize) -> Result<(), Fault> {
        let base = self.open.len();
        self.at += 1;
        if !self.take(b']') {
            loop {
                self.value(depth)?;
                if !self.more(b']', "a comma or ]")? {
                    break;
                }
            }
        }
        let (first, len) = self.close(base);
        self.open.push(Slot::Array { first, len });
        Ok(())
    }

    fn object(&mut self, depth: usize) -> Result<(), Fault> {
        let base = self.open.len();
        let mut keys = members::SeenKeys::default();
        let may_defer = self.deferrals.iter().any(|deferral| deferral.depth == depth);
        self.at += 1;
        if !self.take(b'}') {
            loop {
                self.expect_key()?;
                let key = self.string()?;
                keys.add(self.index.text(self.input, &key));
                self.open.push(key);
                self.colon()?;
                if may_defer && self.is_deferred(depth, &key) {
                    self.defer(depth)?;
                } else {
                    self.value(depth)?;
                }
                if !self.more(b'}', "a comma or }")? {
                    break;
                }
            }
        }
        let sorted = self.settle_members(base, keys);
        let (first, slots) = self.close(base);
        self.open.push(Slot::Object { first, len: slots / 2, sorted });
        Ok(())
    }

    /// Moves a finished container's children into the index, and gives their start and count.
    #[inline]
    fn close(&mut self, base: usize) -> (u32, u32) {
        let first = self.index.slots.len();
        self.index.slots.extend_from_slice(self.open.get(base..).unwrap_or_default());
        self.open.truncate(base);
        (first as u32, (self.index.slots.len() - first) as u32)
    }

    #[inline(always)]
    fn expect_key(&mut self) -> Result<(), Fault> {
        let is_key = self.next_token() == Some(b'"');
        if is_key { Ok(()) } else { Err(self.expected("a key in double quotes")) }
    }

    #[inline(always)]
    fn colon(&mut self) -> Result<(), Fault> {
        if self.take(b':') { Ok(()) } else { Err(self.expected("a colon")) }
    }

    /// Whether another item follows, rather than `end`.
    #[inline]
    fn more(&mut self, end: u8, wanted: &'static str) -> Result<bool, Fault> {
        let token = self.next_token().filter(|token| *token == b',' || *token == end);
        let token = token.ok_or_else(|| self.expected(wanted))?;
        self.at += 1;
        Ok(token == b',')
    }

    fn literal(&mut self, word: &'static str, slot: Slot) -> Result<Slot, Fault> {
        if !self.rest().starts_with(word.as_bytes()) {
            let cut_short = word.as_bytes().starts_with(self.rest());
            return Err(if cut_short { Fault::Truncated } else { Fault::Expected("a value") });
        }
        self.at += word.len();
        Ok(slot)
    }

    #[inline]
    fn take(&mut self, token: u8) -> bool {
        let found = self.next_token() == Some(token);
        self.at += usize::from(found);
        found
    }

    /// Skips white space and shows the byte after it.
    #[inline]
    fn next_token(&mut self) -> Option<u8> {
        loop {
            let byte = self.peek()?;
            if byte > b' ' || !matches!(byte, b' ' | b'\n' | b'\r' | b'\t') {
                return Some(byte);
            }
            self.at += 1;
        }
    }

    #[inline]
    fn peek(&self) -> Option<u8> {
        self.input.as_bytes().get(self.at).copied()
    }

    #[inline]
    fn rest(&self) -> &[u8] {
        self.input.as_bytes().get(self.at..).unwrap_or_default()
    }

    #[cold]
    fn expected(&self, wanted: &'static str) -> Fault {
        if self.peek().is_none() { Fault::Truncated } else { Fault::Expected(wanted) }
    }
}
