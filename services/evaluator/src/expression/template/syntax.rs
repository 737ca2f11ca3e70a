//! Finds the expressions in a string.

pub(super) const OPEN: &str = "${";

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Piece<'a> {
    Literal(&'a str),
    /// What stands between the braces, and where it starts.
    Expression {
        source: &'a str,
        offset: usize,
    },
    /// A `${` at this offset has no `}`.
    Unclosed {
        offset: usize,
    },
}

pub(super) fn split(text: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once(OPEN) {
        let offset = text.len() - after.len();
        if let Some(before) = before.strip_suffix('$') {
            pieces.extend([Piece::Literal(before), Piece::Literal(OPEN)]);
            rest = after;
        } else if let Some((source, after)) =
            closing_brace(after.as_bytes()).and_then(|end| after.split_at_checked(end))
        {
            pieces.extend([Piece::Literal(before), Piece::Expression { source, offset }]);
            rest = after.strip_prefix('}').unwrap_or(after);
        } else {
            return vec![Piece::Unclosed { offset: offset - OPEN.len() }];
        }
    }
    pieces.push(Piece::Literal(rest));
    pieces.retain(|piece| *piece != Piece::Literal(""));
    pieces
}

/// The brace that ends an expression, past those of its maps, strings and comments.
fn closing_brace(source: &[u8]) -> Option<usize> {
    let (mut at, mut depth) = (0, 0_usize);
    loop {
        let rest = source.get(at..)?;
        at += match rest {
            [] => return None,
            [b'}', ..] if depth == 0 => return Some(at),
            [brace @ (b'{' | b'}'), ..] => {
                depth = if *brace == b'{' { depth + 1 } else { depth - 1 };
                1
            }
            [b'\'' | b'"', ..] => {
                let is_raw = matches!(source.get(..at)?, [.., b'r' | b'R']);
                string_length(rest, is_raw)?
            }
            [b'/', b'/', ..] => rest.iter().position(|byte| *byte == b'\n')?,
            _ => 1,
        };
    }
}

/// The length of the CEL string literal that starts `source`, with its quotes.
fn string_length(source: &[u8], is_raw: bool) -> Option<usize> {
    let is_triple = source.starts_with(b"'''") || source.starts_with(b"\"\"\"");
    let quote = source.get(..if is_triple { 3 } else { 1 })?;
    let mut at = quote.len();
    while !source.get(at..)?.starts_with(quote) {
        at += if *source.get(at)? == b'\\' && !is_raw { 2 } else { 1 };
    }
    Some(at + quote.len())
}

#[cfg(test)]
mod tests {
    use super::Piece::{Expression, Literal, Unclosed};
    use super::split;

    #[test]
    fn braces_in_maps_strings_and_comments_do_not_end_an_expression() {
        for source in
            ["{'a': {}}['a']", "'}'", r#""\"}""#, r"r'\' + '}'", "'''it's }'''", "1 // }\n", "'é'"]
        {
            let text = format!("é ${{{source}}}!");
            assert_eq!(
                split(&text),
                [Literal("é "), Expression { source, offset: 5 }, Literal("!")]
            );
        }
    }

    #[test]
    fn a_doubled_dollar_is_a_literal() {
        assert_eq!(split("$${HOME} $5 $$"), [Literal("${"), Literal("HOME} $5 $$")]);
    }

    #[test]
    fn an_unclosed_expression_is_found() {
        for text in ["a ${b", "a ${'}", "a ${{}", "a ${'\\"] {
            assert_eq!(split(text), [Unclosed { offset: 2 }]);
        }
    }
}
