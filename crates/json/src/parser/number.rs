use super::Parser;
use crate::Fault;
use crate::document::Slot;

impl Parser<'_> {
    /// Reads a number. Integers stay exact over all 64 bits.
    pub(super) fn number(&mut self) -> Result<Slot, Fault> {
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
        let text = self.input.get(start..self.at).unwrap_or_default();
        if self.at == integer_end
            && let Ok(slot) = text.parse().map(Slot::Int).or_else(|_| text.parse().map(Slot::Uint))
        {
            return Ok(slot);
        }
        text.parse::<f64>()
            .ok()
            .filter(|value| value.is_finite())
            .map(Slot::Float)
            .ok_or(Fault::NumberOutOfRange)
    }

    fn digits(&mut self) -> Result<(), Fault> {
        let count = self.rest().iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        if count == 0 { Err(self.expected("a digit")) } else { Ok(()) }
    }

    fn skip_one_of(&mut self, bytes: &[u8]) -> bool {
        let found = self.peek().is_some_and(|byte| bytes.contains(&byte));
        self.at += usize::from(found);
        found
    }
}
