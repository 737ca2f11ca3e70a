//! Makes an object's keys distinct, and indexes a large object.

use super::Parser;
use crate::document::{LINEAR_SEARCH_LIMIT, Slot};

#[derive(Clone, Copy, Default)]
pub(super) struct SeenKeys {
    /// A one-word Bloom filter, which clears most keys of being a repeat at no real cost.
    bits: u64,
    /// Kept only while the object is small.
    has_repeat: bool,
}

impl Parser<'_> {
    /// Takes note of the key just read, in the object whose members start at `base`.
    #[inline(always)]
    pub(super) fn note_key(&self, base: usize, seen: &mut SeenKeys) {
        let Some(key) = self.open.last() else { return };
        let key = self.index.bytes(self.input, key);
        let bit = 1 << ((key.len() + usize::from(key.last().copied().unwrap_or(0))) % 64);
        if seen.bits & bit != 0 {
            seen.has_repeat |= self.has_key(base, key);
        }
        seen.bits |= bit;
    }

    /// Leaves each key once among the members from `base` on, and gives the start of their sorted
    /// index, which only a large object has.
    #[inline]
    pub(super) fn settle_members(&mut self, base: usize, keys: SeenKeys) -> u32 {
        let small = self.members(base).len() <= LINEAR_SEARCH_LIMIT as usize;
        if small && !keys.has_repeat { 0 } else { self.sort_members(base) }
    }

    #[inline(never)]
    fn sort_members(&mut self, base: usize) -> u32 {
        let mut order = self.order_by_key(base);
        if self.drop_repeats(base, &order) {
            order = self.order_by_key(base);
        }
        let start = self.index.sorted.len() as u32;
        self.index.sorted.extend(order);
        start
    }

    fn has_key(&self, base: usize, key: &[u8]) -> bool {
        let members = self.members(base);
        members.len() <= LINEAR_SEARCH_LIMIT as usize
            && members.iter().any(|[earlier, _]| self.index.is_text(self.input, earlier, key))
    }

    /// The members' positions by key. The sort is stable, so equal keys stay in the order written.
    fn order_by_key(&self, base: usize) -> Vec<u32> {
        let mut order: Vec<u32> = (0..self.members(base).len() as u32).collect();
        order.sort_by_key(|position| self.key(base, *position));
        order
    }

    /// Keeps the last of equal keys, and says whether any was dropped.
    fn drop_repeats(&mut self, base: usize, order: &[u32]) -> bool {
        let mut dropped: Vec<u32> = (order.iter().zip(order.iter().skip(1)))
            .filter(|(earlier, later)| self.key(base, **earlier) == self.key(base, **later))
            .map(|(earlier, _)| *earlier)
            .collect();
        if dropped.is_empty() {
            return false;
        }
        dropped.sort_unstable();
        let kept: Vec<Slot> = (self.members(base).iter().zip(0..))
            .filter(|(_, position)| dropped.binary_search(position).is_err())
            .flat_map(|(member, _)| *member)
            .collect();
        self.open.truncate(base);
        self.open.extend(kept);
        true
    }

    fn key(&self, base: usize, position: u32) -> Option<&str> {
        self.members(base).get(position as usize).map(|[key, _]| self.index.text(self.input, key))
    }

    #[inline]
    fn members(&self, base: usize) -> &[[Slot; 2]] {
        self.open.get(base..).unwrap_or_default().as_chunks().0
    }
}
