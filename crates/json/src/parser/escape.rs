use super::Cursor;
use crate::{Error, Fault};

impl Cursor<'_> {
    /// Reads the escape whose backslash has just been passed, and gives it with its end.
    #[inline(always)]
    pub(super) fn escape(self) -> Result<(char, usize), Error> {
        let character = match self.peek() {
            Some(byte @ (b'"' | b'\\' | b'/')) => char::from(byte),
            Some(b'b') => '\u{8}',
            Some(b'f') => '\u{c}',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            Some(b'u') => return self.unicode_escape(),
            _ => return Err(self.expected("an escape character")),
        };
        Ok((character, self.at + 1))
    }

    /// Reads from the `u` of an escape, and the second half of a surrogate pair too.
    #[cold]
    fn unicode_escape(mut self) -> Result<(char, usize), Error> {
        let first = code_unit(self.rest(), b"u")
            .ok_or(self.error(Fault::Expected("four hexadecimal digits")))?;
        self.at += 5;
        if let Some(character) = char::from_u32(first.into()) {
            return Ok((character, self.at));
        }
        let pair = code_unit(self.rest(), b"\\u")
            .and_then(|second| char::decode_utf16([first, second]).next()?.ok());
        Ok(pair.map_or((char::REPLACEMENT_CHARACTER, self.at), |pair| (pair, self.at + 6)))
    }
}

fn code_unit(bytes: &[u8], prefix: &[u8]) -> Option<u16> {
    let digits = bytes.strip_prefix(prefix)?.get(..4)?;
    digits
        .iter()
        .try_fold(0, |unit, digit| Some(unit << 4 | char::from(*digit).to_digit(16)? as u16))
}
