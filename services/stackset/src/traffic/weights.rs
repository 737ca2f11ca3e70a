//! From weights as people write them to whole percentages.

use std::{cmp::Reverse, collections::BTreeMap};

/// Weights as written, by Stack.
pub type Weights = BTreeMap<String, f64>;
/// Whole weights that sum to 100, by Stack, or none at all.
pub type Percentages = BTreeMap<String, u8>;

/// Shares are compared in these parts of a percent, so that rounding noise breaks no tie.
const PARTS: u64 = 1_000_000_000;

/// Scales the positive weights to 100. Spare points go by largest fraction, weight, then name.
pub fn normalise<'a>(weights: impl IntoIterator<Item = (&'a String, &'a f64)>) -> Percentages {
    let positive: Vec<_> =
        weights.into_iter().filter(|(_, weight)| **weight > 0.0 && weight.is_finite()).collect();
    // Dividing by the largest first keeps the sum finite.
    let largest = positive.iter().map(|(_, weight)| **weight).fold(0.0, f64::max);
    let sum: f64 = positive.iter().map(|(_, weight)| **weight / largest).sum();
    let parts = |weight: f64| (weight / largest / sum * 100.0 * PARTS as f64).round() as u64;
    let mut shares: Vec<_> =
        positive.into_iter().map(|(name, weight)| (name, parts(*weight))).collect();
    shares.sort_by_key(|(name, share)| (Reverse(share % PARTS), Reverse(*share), *name));
    let spare = 100_u64.saturating_sub(shares.iter().map(|(_, share)| share / PARTS).sum());
    let rounded = shares
        .into_iter()
        .zip(0..)
        .map(|((name, share), rank)| (name, share / PARTS + u64::from(rank < spare)));
    rounded
        .filter(|(_, percent)| *percent > 0)
        .map(|(name, percent)| (name.clone(), percent as u8))
        .collect()
}

/// Gives `stack` that weight, and the others the rest in their present proportions.
/// `None` means that there is a rest, and no other Stack to take it.
pub fn with_weight(present: &Percentages, stack: &str, weight: f64) -> Option<Percentages> {
    let others = || present.iter().filter(|(name, _)| *name != stack);
    let sum: f64 = others().map(|(_, percent)| f64::from(*percent)).sum();
    if sum == 0.0 && weight < 100.0 {
        return None;
    }
    let rescaled = others()
        .map(|(name, percent)| (name.clone(), f64::from(*percent) / sum * (100.0 - weight)));
    Some(normalise(&rescaled.chain([(stack.to_owned(), weight)]).collect::<Weights>()))
}
