//! Makes an object's keys distinct, and indexes a large object.

use super::Parser;
use crate::document::{LINEAR_SEARCH_LIMIT, Slot};

/// A one-word Bloom filter, which clears most objects of having a repeated key at no real cost.
#[derive(Clone, Copy, Default)]
pub(super) struct SeenKeys {
    bits: u64,
    may_repeat: bool,
}

impl SeenKeys {
    #[inline]
    pub(super) fn add(&mut self, key: &str) {
        let byte = |at: usize| usize::from(key.as_bytes().get(at).copied().unwrap_or_default());
        let bit = 1 << (key.len().wrapping_mul(7).wrapping_add(byte(key.len() / 2)) % 64);
        self.may_repeat |= self.bits & bit != 0;
        self.bits |= bit;
    }
}

impl Parser<'_> {
    /// Leaves each key once among the members from `base` on, and gives the start of their sorted
    /// index, which only a large object has.
    #[inline]
    pub(super) fn settle_members(&mut self, base: usize, keys: SeenKeys) -> u32 {
        let small = self.members(base).len() <= LINEAR_SEARCH_LIMIT as usize;
        if small && !(keys.may_repeat && self.has_repeat(base)) {
            return 0;
        }
        let mut order = self.order_by_key(base);
        if self.drop_repeats(base, &order) {
            order = self.order_by_key(base);
        }
        let start = self.index.sorted.len() as u32;
        self.index.sorted.extend(order);
        start
    }

    fn has_repeat(&self, base: usize) -> bool {
        let members = self.members(base);
        let length = |slot: &Slot| match slot {
            Slot::Plain { len, .. } | Slot::Unescaped { len, .. } => *len,
            _ => 0,
        };
        members.iter().enumerate().any(|(position, [key, _])| {
            members.iter().take(position).any(|[earlier, _]| {
                length(earlier) == length(key)
                    && self.index.text(self.input, earlier) == self.index.text(self.input, key)
            })
        })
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
