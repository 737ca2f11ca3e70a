//! Finds where plain text stops: at a quote, a backslash or a control character.

use wide::u8x16;

use super::Cursor;

const BLOCK: usize = 64;

/// The stops in one block of the input. A block holds several strings, and is searched once for all.
#[derive(Clone, Copy)]
pub(super) struct Stops {
    /// Where the block ends.
    end: usize,
    bits: u64,
}

impl Stops {
    pub(super) const UNSEARCHED: Self = Self { end: 0, bits: 0 };

    /// Moves `cursor` to the next stop, and shows it. The cursor must never have moved back.
    #[inline(always)]
    pub(super) fn pass_plain_text(&mut self, cursor: &mut Cursor<'_>) -> Option<u8> {
        loop {
            if cursor.at < self.end {
                let ahead = self.bits >> (cursor.at % BLOCK);
                if ahead != 0 {
                    cursor.at += ahead.trailing_zeros() as usize;
                    return cursor.peek();
                }
                cursor.at = self.end;
            } else if cursor.at - self.end >= BLOCK {
                self.end = cursor.at - cursor.at % BLOCK;
            }
            let rest = cursor.bytes.get(self.end..).unwrap_or_default();
            self.bits = rest.first_chunk().map_or_else(|| in_last_block(rest), in_block);
            self.end += BLOCK;
        }
    }
}

#[inline(always)]
fn in_block(block: &[u8; BLOCK]) -> u64 {
    block.as_chunks().0.iter().rev().fold(0, |bits, chunk| {
        let chunk = u8x16::from_array(*chunk);
        let stops = chunk.simd_eq(u8x16::splat(b'"'))
            | chunk.simd_eq(u8x16::splat(b'\\'))
            | chunk.min(u8x16::splat(b' ' - 1)).simd_eq(chunk);
        bits << 16 | u64::from(stops.to_bitmask())
    })
}

/// The padding is control characters, so the end of the input is a stop too.
#[cold]
fn in_last_block(rest: &[u8]) -> u64 {
    in_block(&std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0)))
}
