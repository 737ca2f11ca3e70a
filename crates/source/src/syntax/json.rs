//! Feeds a stream of JSON values to the tree builder.

use std::ops::Range;

use serde::de::IgnoredAny;

use super::node::Quotes;
use super::scalar::Scalar;
use super::tree::TreeBuilder;
use super::within::unescape;
use crate::Problem;

/// Returns whether the whole file is JSON. serde_json judges the syntax; it keeps no positions.
pub(super) fn parse(tree: &mut TreeBuilder<'_>) -> bool {
    let file = tree.file;
    let mut stream = serde_json::Deserializer::from_str(&file.text).into_iter::<IgnoredAny>();
    loop {
        let start = stream.byte_offset();
        match stream.next() {
            None => return true,
            Some(Ok(_)) => {
                let outcome = feed(tree, start..stream.byte_offset());
                tree.end_document(outcome);
            }
            Some(Err(error)) => {
                let at = file
                    .line_range(error.line())
                    .map_or(start, |line| line.start + error.column().saturating_sub(1));
                let text = error.to_string();
                let reason = text.split(" at line ").next().unwrap_or_default();
                tree.end_document(Err(Problem::at(
                    file,
                    at..at + 1,
                    format!("invalid JSON: {reason}"),
                )));
                return false;
            }
        }
    }
}

/// Walks the tokens of one value that is known to be well formed.
fn feed(tree: &mut TreeBuilder<'_>, mut range: Range<usize>) -> Result<(), Problem> {
    let file = tree.file;
    loop {
        let (rest, at) = (file.slice(range.clone()), range.start);
        let mut length = 1;
        match rest.as_bytes().first() {
            None => return Ok(()),
            Some(b'{') => tree.begin_mapping(at..at + 1, 0)?,
            Some(b'[') => tree.begin_list(at..at + 1, 0)?,
            Some(b'}' | b']') => tree.end()?,
            Some(b',' | b':' | b' ' | b'\t' | b'\r' | b'\n') => {}
            Some(b'"') => {
                length = string_length(rest);
                let inner = file.slice(at + 1..at + length - 1);
                let text = if inner.contains('\\') {
                    unescape(inner, Quotes::Double).map(|(c, _)| c).collect()
                } else {
                    inner.to_owned()
                };
                tree.scalar(Scalar::Text(text), Quotes::Double, at..at + length, 0)?;
            }
            Some(_) => {
                length = rest.find([',', ']', '}', ' ', '\t', '\r', '\n']).unwrap_or(rest.len());
                let scalar = match Scalar::plain(file.slice(at..at + length)) {
                    Scalar::Text(_) => Scalar::Float(f64::INFINITY),
                    scalar => scalar,
                };
                tree.scalar(scalar, Quotes::None, at..at + length, 0)?;
            }
        }
        range.start += length;
    }
}

/// The length, with its quotes, of the string that `text` begins with.
fn string_length(text: &str) -> usize {
    let mut bytes = text.bytes().enumerate().skip(1);
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'"' => return at + 1,
            b'\\' => _ = bytes.next(),
            _ => {}
        }
    }
    text.len()
}
