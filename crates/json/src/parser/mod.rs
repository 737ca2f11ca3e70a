//! Builds a document's index in one pass.

mod cursor;
mod escape;
mod members;
mod number;
mod skipping;
mod stops;

use std::sync::OnceLock;

use cursor::Cursor;
use stops::Stops;

use crate::document::{Deferred, Index, Slot};
use crate::{Deferral, Error, Fault};

/// Kubernetes objects average a key or value for about every ten bytes.
const BYTES_PER_SLOT: usize = 9;
/// Keeps the guess above from reserving much for a document that is one long string.
const MOST_SLOTS_RESERVED: usize = 16 * 1024;
/// A deferred value takes more room than a short one's index, and keys may repeat without end.
const MOST_DEFERRED: usize = 16;

/// Where what was read ends. The error is boxed so that the result fits in registers.
type End = Result<usize, Box<Error>>;

/// The caller has checked that offsets into `input` fit 32 bits.
pub(crate) fn parse(
    input: &str,
    max_depth: usize,
    deferrals: &[Deferral],
) -> Result<(Slot, Index), Error> {
    let expected = (input.len() / BYTES_PER_SLOT).min(MOST_SLOTS_RESERVED);
    // One deferral leaves about half to index, and several only the envelope.
    let slots = Vec::with_capacity(match deferrals.len() {
        0 => expected,
        1 => expected / 2,
        _ => expected.min(256),
    });
    let mut parser = Parser {
        input,
        max_depth,
        deferrals,
        stops: Stops::UNSEARCHED,
        open: Vec::with_capacity(128),
        index: Index { slots, ..Index::default() },
    };
    let mut cursor = Cursor { bytes: input.as_bytes(), at: 0 };
    cursor.at = parser.value(cursor, 0).map_err(|error| *error)?;
    match (cursor.next_token(), parser.open.pop()) {
        (None, Some(root)) => Ok((root, parser.index)),
        _ => Err(cursor.error(Fault::Expected("the end of the input"))),
    }
}

struct Parser<'a> {
    input: &'a str,
    max_depth: usize,
    deferrals: &'a [Deferral],
    stops: Stops,
    /// The children read so far of every array and object that is still open.
    open: Vec<Slot>,
    index: Index,
}

impl Parser<'_> {
    /// Reads one value onto `open`.
    #[inline(always)]
    fn value(&mut self, mut cursor: Cursor<'_>, depth: usize) -> End {
        match cursor.next_token() {
            Some(b'"') => self.string(cursor.at + 1, cursor.bytes),
            Some(b'{' | b'[') if depth == self.max_depth => {
                Err(cursor.error(Fault::TooDeep(self.max_depth)).into())
            }
            Some(b'{') => self.object(cursor.at + 1, depth + 1),
            Some(b'[') => self.array(cursor.at + 1, depth + 1),
            _ => {
                let (slot, end) = cursor.bare_value()?;
                self.open.push(slot);
                Ok(end)
            }
        }
    }

    fn array(&mut self, at: usize, depth: usize) -> End {
        let (mut cursor, base) = (Cursor { bytes: self.input.as_bytes(), at }, self.open.len());
        if !cursor.take(b']') {
            cursor.at = self.value(cursor, depth)?;
            while cursor.take(b',') {
                cursor.at = self.value(cursor, depth)?;
            }
            expect(&mut cursor, b']', "a comma or ]")?;
        }
        let (first, len) = self.close(base);
        self.open.push(Slot::Array { first, len });
        Ok(cursor.at)
    }

    fn object(&mut self, at: usize, depth: usize) -> End {
        let (mut cursor, base) = (Cursor { bytes: self.input.as_bytes(), at }, self.open.len());
        let mut keys = members::SeenKeys::default();
        let may_defer = self.deferrals.iter().any(|deferral| deferral.depth == depth);
        if !cursor.take(b'}') {
            loop {
                expect(&mut cursor, b'"', "a key in double quotes")?;
                cursor.at = self.string(cursor.at, cursor.bytes)?;
                self.note_key(base, &mut keys);
                expect(&mut cursor, b':', "a colon")?;
                cursor.at = match may_defer.then(|| self.defer(cursor, depth)).flatten() {
                    Some(end) => end,
                    None => self.value(cursor, depth)?,
                };
                if !cursor.take(b',') {
                    break;
                }
            }
            expect(&mut cursor, b'}', "a comma or }")?;
        }
        let sorted = self.settle_members(base, keys);
        let (first, slots) = self.close(base);
        self.open.push(Slot::Object { first, len: slots / 2, sorted });
        Ok(cursor.at)
    }

    /// Moves a finished container's children into the index, and gives their start and count.
    #[inline]
    fn close(&mut self, base: usize) -> (u32, u32) {
        let first = self.index.slots.len();
        self.index.slots.extend_from_slice(self.open.get(base..).unwrap_or_default());
        self.open.truncate(base);
        (first as u32, (self.index.slots.len() - first) as u32)
    }

    /// Reads the string whose text begins at `start` onto `open`. Only one with escapes is copied.
    #[inline(always)]
    fn string(&mut self, start: usize, bytes: &[u8]) -> End {
        let mut cursor = Cursor { bytes, at: start };
        if self.stops.pass_plain_text(&mut cursor) != Some(b'"') {
            return self.string_with_escapes(start, cursor.at);
        }
        self.open.push(Slot::Plain { start: start as u32, len: (cursor.at - start) as u32 });
        Ok(cursor.at + 1)
    }

    /// Goes on from `at`, where the plain text that began at `from` has stopped.
    #[inline(never)]
    fn string_with_escapes(&mut self, mut from: usize, at: usize) -> End {
        let mut cursor = Cursor { bytes: self.input.as_bytes(), at };
        let text = &mut self.index.unescaped;
        let start = text.len();
        loop {
            let special = self.stops.pass_plain_text(&mut cursor);
            text.push_str(self.input.get(from..cursor.at).unwrap_or_default());
            match special {
                Some(b'"') => break,
                Some(b'\\') => {
                    let (character, end) = Cursor { at: cursor.at + 1, ..cursor }.escape()?;
                    text.push(character);
                    (from, cursor.at) = (end, end);
                }
                _ => {
                    return Err(cursor
                        .expected("an escape in place of a control character")
                        .into());
                }
            }
        }
        self.open.push(Slot::Unescaped { start: start as u32, len: (text.len() - start) as u32 });
        Ok(cursor.at + 1)
    }

    /// If the value of the key just read is one to defer, checks it and puts its place onto `open`.
    #[inline(never)]
    fn defer(&mut self, mut cursor: Cursor<'_>, depth: usize) -> Option<usize> {
        let wanted = matches!(cursor.next_token(), Some(b'{' | b'['))
            && self.index.deferred.len() < MOST_DEFERRED;
        let key = self.index.text(self.input, self.open.last().filter(|_| wanted)?);
        self.deferrals.iter().find(|deferral| deferral.depth == depth && deferral.key == key)?;
        let end = skipping::end_of_container(cursor, self.max_depth - depth)?;
        self.open.push(Slot::Deferred(self.index.deferred.len() as u32));
        self.index.deferred.push(Deferred { range: cursor.at..end, indexed: OnceLock::new() });
        Some(end)
    }
}

#[inline(always)]
fn expect(cursor: &mut Cursor<'_>, token: u8, wanted: &'static str) -> Result<(), Box<Error>> {
    if cursor.take(token) { Ok(()) } else { Err(cursor.expected(wanted).into()) }
}
