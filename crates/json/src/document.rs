use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;

use bytes::Bytes;
use bytestring::ByteString;

use crate::{Error, Fault, Node, parser};

/// How deep arrays and objects may nest, unless the caller sets another limit.
pub const DEFAULT_MAX_DEPTH: usize = 256;

/// Readers of a document recurse, so no setting may raise the limit past what a stack holds.
const HIGHEST_MAX_DEPTH: usize = 1024;

/// Objects with more members than this are searched through a sorted index.
pub(crate) const LINEAR_SEARCH_LIMIT: u32 = 24;

/// One value. The children of an array or object lie side by side; an object's alternate key and value.
#[derive(Clone, Copy)]
pub(crate) enum Slot {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Float(f64),
    /// A string without escapes, in the input.
    Plain {
        start: u32,
        len: u32,
    },
    /// A string that had escapes, in [`Index::unescaped`].
    Unescaped {
        start: u32,
        len: u32,
    },
    Array {
        first: u32,
        len: u32,
    },
    Object {
        first: u32,
        len: u32,
        sorted: u32,
    },
    /// An array or object, by its place in [`Index::deferred`].
    Deferred(u32),
}

/// Names members whose value is checked with the rest, but indexed only if it is read.
#[derive(Clone, Copy, Debug)]
pub struct Deferral {
    /// How deep the member's object lies. The outermost has 1.
    pub depth: usize,
    /// The member's key.
    pub key: &'static str,
}

pub(crate) struct Deferred {
    pub(crate) range: Range<usize>,
    pub(crate) indexed: OnceLock<Option<Document>>,
}

#[derive(Default)]
pub(crate) struct Index {
    pub(crate) slots: Vec<Slot>,
    pub(crate) unescaped: String,
    /// For each large object, its members' positions in the order of their keys.
    pub(crate) sorted: Vec<u32>,
    pub(crate) deferred: Vec<Deferred>,
}

impl Index {
    /// The text of a string slot; empty for any other.
    #[inline]
    pub(crate) fn text<'a>(&'a self, input: &'a str, slot: &Slot) -> &'a str {
        let (source, range) = self.locate(input, slot);
        source.get(range).unwrap_or_default()
    }

    /// The same, without the checks that slicing a `str` needs.
    #[inline(always)]
    pub(crate) fn bytes<'a>(&'a self, input: &'a str, slot: &Slot) -> &'a [u8] {
        let (source, range) = self.locate(input, slot);
        source.as_bytes().get(range).unwrap_or_default()
    }

    /// Whether `slot` is this string. Most that are not differ in length.
    #[inline(always)]
    pub(crate) fn is_text(&self, input: &str, slot: &Slot, text: &[u8]) -> bool {
        matches!(slot, Slot::Plain { len, .. } | Slot::Unescaped { len, .. } if *len as usize == text.len())
            && is_same(self.bytes(input, slot), text)
    }

    #[inline(always)]
    fn locate<'a>(&'a self, input: &'a str, slot: &Slot) -> (&'a str, Range<usize>) {
        let (source, start, len) = match *slot {
            Slot::Plain { start, len } => (input, start, len),
            Slot::Unescaped { start, len } => (self.unescaped.as_str(), start, len),
            _ => ("", 0, 0),
        };
        (source, start as usize..start as usize + len as usize)
    }
}

/// Keys are short, and two words that overlap cover most. That is quicker than a call to `memcmp`.
#[inline(always)]
fn is_same(one: &[u8], other: &[u8]) -> bool {
    fn same_ends<const N: usize>(one: &[u8], other: &[u8]) -> bool {
        one.first_chunk::<N>() == other.first_chunk() && one.last_chunk::<N>() == other.last_chunk()
    }
    match one.len() {
        length if length != other.len() => false,
        4..8 => same_ends::<4>(one, other),
        8..=16 => same_ends::<8>(one, other),
        _ => one == other,
    }
}

/// Parsed JSON that shares the bytes it came from.
pub struct Document {
    pub(crate) input: ByteString,
    pub(crate) index: Index,
    root: Slot,
}

impl Document {
    /// Parses one JSON value, nested at most [`DEFAULT_MAX_DEPTH`] levels.
    pub fn parse(bytes: Bytes) -> Result<Self, Error> {
        Self::parse_with_depth(bytes, DEFAULT_MAX_DEPTH)
    }

    /// Parses one JSON value, nested at most `max_depth` levels and never more than 1,024.
    pub fn parse_with_depth(bytes: Bytes, max_depth: usize) -> Result<Self, Error> {
        Self::parse_deferring(bytes, max_depth, &[])
    }

    /// The same, but quicker if the `deferrals` go unread. A reader sees no difference.
    pub fn parse_deferring(
        bytes: Bytes,
        max_depth: usize,
        deferrals: &[Deferral],
    ) -> Result<Self, Error> {
        if u32::try_from(bytes.len()).is_err() {
            return Err(Error { fault: Fault::TooLarge, offset: 0 });
        }
        let input = ByteString::try_from(bytes)
            .map_err(|error| Error { fault: Fault::NotUtf8, offset: error.valid_up_to() })?;
        let (root, index) = parser::parse(&input, max_depth.min(HIGHEST_MAX_DEPTH), deferrals)?;
        Ok(Self { input, index, root })
    }

    /// Indexes a value that is already in memory, and so has passed its own reader's nesting limit.
    pub fn from_value(value: &serde_json::Value) -> Result<Self, Error> {
        // A `Value` has string keys only, so writing one to memory cannot fail.
        let bytes = serde_json::to_vec(value).unwrap_or_default();
        Self::parse_with_depth(bytes.into(), HIGHEST_MAX_DEPTH)
    }

    /// The outermost value.
    #[inline]
    pub fn root(&self) -> Node<'_> {
        Node { document: self, slot: &self.root }
    }

    /// The bytes that were parsed.
    pub fn bytes(&self) -> &Bytes {
        self.input.as_bytes()
    }

    /// A deferred value. It has passed the parser's checks, so there always is one.
    #[cold]
    pub(crate) fn deferred(&self, number: u32) -> Option<Node<'_>> {
        let part = self.index.deferred.get(number as usize)?;
        let index = || {
            let input = self.input.slice_ref(self.input.get(part.range.clone())?);
            let (root, index) = parser::parse(&input, HIGHEST_MAX_DEPTH, &[]).ok()?;
            Some(Self { input, index, root })
        };
        part.indexed.get_or_init(index).as_ref().map(Self::root)
    }
}

/// Shows the size alone, because the content may be a Secret.
impl fmt::Debug for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Document({} bytes)", self.input.len())
    }
}
