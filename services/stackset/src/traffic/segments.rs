//! Skipper draws a number from 0 to 1 for each request, and a Stack's segment matches a range of
//! them. This lays the ranges out, and orders the writes so that no number is ever unmatched.

use std::{cmp::Reverse, fmt, ops};

use super::order;

const PREDICATE: &str = "TrafficSegment(";

/// A part of 0 to 1, in hundredths. The default is the empty range.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Range {
    lower: u8,
    upper: u8,
}

impl Range {
    pub fn new(lower: u8, upper: u8) -> Self {
        if lower < upper { Self { lower, upper } } else { Self::default() }
    }

    pub fn width(self) -> u8 {
        self.upper - self.lower
    }

    pub fn is_empty(self) -> bool {
        self.width() == 0
    }

    /// The smallest range that holds both.
    pub fn hull(self, other: Self) -> Self {
        match (self.is_empty(), other.is_empty()) {
            (true, _) => other,
            (_, true) => self,
            _ => Self::new(self.lower.min(other.lower), self.upper.max(other.upper)),
        }
    }

    /// The range of the first `TrafficSegment` in some predicates, and where it stands in them.
    pub fn find(predicates: &str) -> Option<(Self, ops::Range<usize>)> {
        let (before, rest) = predicates.split_once(PREDICATE)?;
        let (limits, after) = rest.split_once(')')?;
        let (lower, upper) = limits.split_once(',')?;
        let hundredths = |limit: &str| {
            let limit =
                limit.trim().parse::<f64>().ok().filter(|limit| (0.0..=1.0).contains(limit))?;
            Some((limit * 100.0).round() as u8)
        };
        let (lower, upper) = (hundredths(lower)?, hundredths(upper)?);
        (lower <= upper)
            .then(|| (Self::new(lower, upper), before.len()..predicates.len() - after.len()))
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { lower, upper } = self;
        write!(
            f,
            "{PREDICATE}{}.{:02}, {}.{:02})",
            lower / 100,
            lower % 100,
            upper / 100,
            upper % 100
        )
    }
}

/// The ranges of one Stack's segments, where they exist.
#[derive(Debug, Clone, Copy, Default)]
pub struct Ranges {
    pub ingress: Option<Range>,
    pub route_group: Option<Range>,
    /// What the RouteGroup had when the Ingress was moved ahead of it.
    pub left_behind: Option<Range>,
}

impl Ranges {
    pub fn differ(self) -> bool {
        self.ingress
            .zip(self.route_group)
            .is_some_and(|(ingress, route_group)| ingress != route_group)
    }

    pub fn hull(self) -> Range {
        self.ingress.unwrap_or_default().hull(self.route_group.unwrap_or_default())
    }

    fn all(self, test: impl Fn(Range) -> bool) -> bool {
        test(self.ingress.unwrap_or(self.hull())) && test(self.route_group.unwrap_or(self.hull()))
    }
}

/// One Stack's present ranges, and the weight that it should have.
#[derive(Debug, Clone)]
pub struct Claim<'a> {
    pub name: &'a str,
    pub uid: &'a str,
    pub ranges: Ranges,
    /// The weight that the last finished switch gave it.
    pub before: u8,
    pub weight: u8,
}

/// Sets both segments of the Stack at that index among the claims.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Move {
    pub stack: usize,
    pub range: Range,
}

/// The moves that give each Stack its weight. Make them in order, and stop at the first failure.
///
/// Every range first widens to hold its new place, and only then does any narrow. So the old
/// layout covers everything during the first half, and the new one during the second.
pub fn plan(claims: &[Claim]) -> Result<Vec<Move>, String> {
    for claim in claims {
        let ranges = claim.ranges;
        if let (Some(ingress), Some(group)) = (ranges.ingress, ranges.route_group)
            && ingress != group
            && ranges.left_behind != Some(group)
        {
            let name = claim.name;
            return Err(format!(
                "the Ingress segment of {name} has {ingress}, but its RouteGroup segment has {group}; delete the wrong one"
            ));
        }
    }

    let mut end = 0_u8;
    let mut changes = Vec::new();
    for (stack, claim) in order::of(claims) {
        let range = Range::new(end, end.saturating_add(claim.weight));
        end = end.saturating_add(claim.weight);
        if !claim.ranges.all(|present| present == range) {
            changes.push((claim, Move { stack, range }));
        }
    }
    let growth = |claim: &Claim| i16::from(claim.weight) - i16::from(claim.ranges.hull().width());
    changes.sort_by_key(|(claim, _)| (Reverse(growth(claim)), claim.uid));

    let (mut widening, mut narrowing) = (Vec::new(), Vec::new());
    for (claim, target) in changes {
        let wide = claim.ranges.hull().hull(target.range);
        let widens = !claim.ranges.all(|present| present.hull(target.range) == present);
        if widens {
            widening.push(Move { range: wide, ..target });
        }
        if !widens || wide != target.range {
            narrowing.push(target);
        }
    }
    widening.append(&mut narrowing);
    Ok(widening)
}
