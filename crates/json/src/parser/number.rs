use super::Cursor;
use crate::document::Slot;
use crate::{Error, Fault};

impl Cursor<'_> {
    /// Reads a number, and gives it with its end. Integers stay exact over all 64 bits.
    pub(super) fn number(mut self) -> Result<(Slot, usize), Error> {
        if let Some((value, length)) = small_natural(self.rest()) {
            return Ok((Slot::Int(value), self.at + length));
        }
        let start = self.at;
        self.skip_one_of(b"-");
        if !self.skip_one_of(b"0") {
            self.digits()?;
        }
        let integer_end = self.at;
        if self.skip_one_of(b".") {
            self.digits()?;
        }
        if self.skip_one_of(b"eE") {
            self.skip_one_of(b"+-");
            self.digits()?;
        }
        let text = self.bytes.get(start..self.at).unwrap_or_default();
        let text = str::from_utf8(text).unwrap_or_default();
        if self.at == integer_end
            && let Ok(slot) = text.parse().map(Slot::Int).or_else(|_| text.parse().map(Slot::Uint))
        {
            return Ok((slot, self.at));
        }
        match text.parse::<f64>() {
            Ok(value) if value.is_finite() => Ok((Slot::Float(value), self.at)),
            _ => Err(self.error(Fault::NumberOutOfRange)),
        }
    }

    fn digits(&mut self) -> Result<(), Error> {
        let count = self.rest().iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        if count == 0 { Err(self.expected("a digit")) } else { Ok(()) }
    }

    #[inline(always)]
    fn skip_one_of(&mut self, bytes: &[u8]) -> bool {
        let found = bytes.iter().any(|byte| self.peek() == Some(*byte));
        self.at += usize::from(found);
        found
    }
}

/// Nearly every number in an object, with its length: a few digits, and the end of the value.
#[inline(always)]
fn small_natural(bytes: &[u8]) -> Option<(i64, usize)> {
    let mut value = 0;
    for (length, byte) in bytes.iter().take(18).enumerate() {
        match byte {
            b'0'..=b'9' if length == 0 || value > 0 => value = value * 10 + i64::from(byte - b'0'),
            b',' | b'}' | b']' if length > 0 => return Some((value, length)),
            _ => return None,
        }
    }
    None
}
