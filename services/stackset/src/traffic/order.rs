//! The order in which Stacks lie between 0 and 1.
//!
//! A widened range can start before its left neighbour's. Sorting the ranges of a switch that was
//! cut short would then give other ranges than the switch set out for, and move more requests.

use super::segments::{Claim, Range};

/// How many places are tried before the ranges count as somebody else's work.
const TRIES: usize = 10_000;

/// A claim, and its index among all.
type Entry<'a> = (usize, &'a Claim<'a>);

/// Stacks that serve keep their order. The others follow by name.
pub fn of<'a>(claims: &'a [Claim<'a>]) -> Vec<Entry<'a>> {
    let mut sorted: Vec<_> = claims.iter().enumerate().collect();
    sorted.sort_by_key(|(_, claim)| {
        (claim.ranges.hull().is_empty(), claim.ranges.hull(), claim.name)
    });
    let (mut served, mut fresh): (Vec<Entry>, Vec<Entry>) =
        sorted.iter().partition(|(_, claim)| claim.before > 0);
    fresh.sort_by_key(|(_, claim)| claim.name);
    let mut tries = TRIES;
    match arrange(&mut served, &fresh, Ends::default(), &mut tries) {
        true => [served, fresh].concat(),
        false => sorted,
    }
}

/// Puts `served` in an order in which a switch can have left every range as it is, if there is one.
fn arrange(served: &mut [Entry], fresh: &[Entry], ends: Ends, tries: &mut usize) -> bool {
    if served.is_empty() {
        return fresh.iter().try_fold(ends, |ends, (_, claim)| ends.after(claim)).is_some();
    }
    for candidate in 0..served.len() {
        let Some(left) = tries.checked_sub(1) else { return false };
        *tries = left;
        served[..=candidate].rotate_right(1);
        if let [(_, first), rest @ ..] = served
            && ends.after(first).is_some_and(|ends| arrange(rest, fresh, ends, tries))
        {
            return true;
        }
        served[..=candidate].rotate_left(1);
    }
    false
}

/// How far the old and the new layout reach.
#[derive(Clone, Copy, Default)]
struct Ends {
    old: u8,
    new: u8,
}

impl Ends {
    /// A Stack can come next if it has its old range there, its new one, or both.
    fn after(self, claim: &Claim) -> Option<Self> {
        let next = Self {
            old: self.old.checked_add(claim.before)?,
            new: self.new.checked_add(claim.weight)?,
        };
        let (old, new) = (Range::new(self.old, next.old), Range::new(self.new, next.new));
        [old, old.hull(new), new].contains(&claim.ranges.hull()).then_some(next)
    }
}
