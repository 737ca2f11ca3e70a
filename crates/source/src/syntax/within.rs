//! Maps a part of a string back to the file.

use std::ops::Range;

use super::node::{Place, Quotes};
use crate::file::File;

/// Where `bytes` of `value` stand in the file.
///
/// Indentation and folding only add and remove white space. So, once escapes are undone, the nth
/// visible character of the value is the nth visible character of its spelling.
pub(crate) fn locate_within(
    file: &File,
    place: &Place,
    value: &str,
    bytes: Range<usize>,
) -> Option<Range<usize>> {
    let quote = usize::from(place.quotes != Quotes::None);
    let start = place.span().start + quote;
    let spelling = file.slice(start..place.span().end.saturating_sub(quote));
    let spelt = unescape(spelling, place.quotes).filter(|(c, _)| !c.is_whitespace());
    let visible = value.char_indices().filter(|(_, c)| !c.is_whitespace());
    let mut found: Option<Range<usize>> = None;
    let mut last = None;
    for ((at, c), (spelt, span)) in visible.zip(spelt) {
        if c != spelt {
            return None;
        }
        if at >= bytes.end && found.is_some() {
            break;
        }
        if at >= bytes.start {
            found = Some(found.map_or(span.start, |found| found.start)..span.end);
        }
        last = Some(span);
    }
    found.or(last).map(|span| start + span.start..start + span.end)
}

/// The characters that the text between a scalar's quotes stands for, each with its bytes.
pub(super) fn unescape(text: &str, quotes: Quotes) -> impl Iterator<Item = (char, Range<usize>)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let rest = text.get(at..)?;
        let (c, length) = match (rest.chars().next()?, quotes) {
            ('\'', Quotes::Single) => ('\'', 2),
            ('\\', Quotes::Double) => escape(rest)?,
            (c, _) => (c, c.len_utf8()),
        };
        at += length;
        Some((c, at - length..at))
    })
}

/// The character and the length of the escape that `text` begins with.
fn escape(text: &str) -> Option<(char, usize)> {
    let hex = |digits: Range<usize>| u32::from_str_radix(text.get(digits)?, 16).ok();
    let code = |length| Some((char::from_u32(hex(2..length)?).unwrap_or('\u{fffd}'), length));
    let letter = text.chars().nth(1)?;
    let c = match letter {
        'x' => return code(4),
        'U' => return code(10),
        'u' => {
            return match (hex(2..6)?, text.get(6..8), hex(8..12)) {
                (high @ 0xd800..=0xdbff, Some("\\u"), Some(low @ 0xdc00..=0xdfff)) => {
                    Some((char::from_u32(0x1_0000 + ((high - 0xd800) << 10) + (low - 0xdc00))?, 12))
                }
                _ => code(6),
            };
        }
        '0' => '\0',
        'a' => '\x07',
        'b' => '\x08',
        't' => '\t',
        'n' => '\n',
        'v' => '\x0b',
        'f' => '\x0c',
        'r' => '\r',
        'e' => '\x1b',
        'N' => '\u{85}',
        '_' => '\u{a0}',
        'L' => '\u{2028}',
        'P' => '\u{2029}',
        other => other,
    };
    Some((c, 1 + letter.len_utf8()))
}
