use super::Parser;
use crate::Fault;
use crate::document::Slot;

impl Parser<'_> {
    /// Reads a string from its opening quote. Only one with escapes is copied.
    #[inline(always)]
    pub(super) fn string(&mut self) -> Result<Slot, Fault> {
        self.at += 1;
        let start = self.at;
        self.at += plain_length(self.rest());
        if self.peek() != Some(b'"') {
            self.at = start;
            return self.string_with_escapes();
        }
        self.at += 1;
        Ok(Slot::Plain { start: start as u32, len: (self.at - 1 - start) as u32 })
    }

    /// Checks a string from its opening quote, and keeps nothing of it.
    #[inline(always)]
    pub(super) fn skip_string(&mut self) -> Result<(), Fault> {
        self.at += 1;
        loop {
            self.at += plain_length(self.rest());
            if self.escape_or_end()?.is_none() {
                return Ok(());
            }
        }
    }

    /// Reads what ends a run of plain characters: an escape, or the closing quote.
    #[inline(always)]
    fn escape_or_end(&mut self) -> Result<Option<char>, Fault> {
        match self.peek() {
            Some(b'"') => {
                self.at += 1;
                Ok(None)
            }
            Some(b'\\') => {
                self.at += 1;
                self.escape().map(Some)
            }
            _ => Err(self.expected("an escape in place of a control character")),
        }
    }

    fn string_with_escapes(&mut self) -> Result<Slot, Fault> {
        let start = self.index.unescaped.len();
        loop {
            let run = self.at..self.at + plain_length(self.rest());
            self.at = run.end;
            self.index.unescaped.push_str(self.input.get(run).unwrap_or_default());
            let Some(character) = self.escape_or_end()? else { break };
            self.index.unescaped.push(character);
        }
        Ok(Slot::Unescaped {
            start: start as u32,
            len: (self.index.unescaped.len() - start) as u32,
        })
    }

    fn escape(&mut self) -> Result<char, Fault> {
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
        self.at += 1;
        Ok(character)
    }

    /// Reads from the `u` of an escape, and the second half of a surrogate pair too.
    fn unicode_escape(&mut self) -> Result<char, Fault> {
        let first =
            code_unit(self.rest(), b"u").ok_or(Fault::Expected("four hexadecimal digits"))?;
        self.at += 5;
        if let Some(character) = char::from_u32(first.into()) {
            return Ok(character);
        }
        let pair = code_unit(self.rest(), b"\\u")
            .and_then(|second| char::decode_utf16([first, second]).next()?.ok());
        self.at += if pair.is_some() { 6 } else { 0 };
        Ok(pair.unwrap_or(char::REPLACEMENT_CHARACTER))
    }
}

fn code_unit(bytes: &[u8], prefix: &[u8]) -> Option<u16> {
    let digits = bytes.strip_prefix(prefix)?.get(..4)?;
    digits
        .iter()
        .try_fold(0, |unit, digit| Some(unit << 4 | char::from(*digit).to_digit(16)? as u16))
}

/// How many bytes come before the first quote, backslash or control character. Tests eight at a time.
#[inline(always)]
fn plain_length(bytes: &[u8]) -> usize {
    const EACH: u64 = u64::MAX / 255;
    // Sets the top bit of the first byte below `limit`. Later bytes may be marked wrongly; earlier never.
    let below =
        |word: u64, limit: u8| word.wrapping_sub(EACH * u64::from(limit)) & !word & (EACH << 7);
    let equal = |word: u64, byte: u8| below(word ^ (EACH * u64::from(byte)), 1);

    let (words, tail) = bytes.as_chunks::<8>();
    for (position, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let special = equal(word, b'"') | equal(word, b'\\') | below(word, b' ');
        if special != 0 {
            return position * 8 + special.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + tail.iter().take_while(|byte| !matches!(byte, b'"' | b'\\' | ..b' ')).count()
}
