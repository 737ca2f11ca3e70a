//! Whether actual weights may become the desired ones.

use std::cmp::Reverse;

use jiff::{SignedDuration, Timestamp};

use super::{Percentages, Standing, Weights, normalise, prescaling, stamp};

/// A StackSet's rules for switching.
#[derive(Debug, Clone, Copy, Default)]
pub struct Policy {
    pub routed: bool,
    pub min_ready_percent: i64,
    /// How long a prescaling target outlasts the switch. `None` turns prescaling off.
    pub prescaling: Option<SignedDuration>,
}

/// Why traffic stays where it is.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Hold {
    #[error("stacks not ready: {}", .0.join(", "))]
    NotReady(Vec<String>),
    #[error("spec.traffic {}; no traffic moves until that is corrected", .0.join(", and "))]
    Invalid(Vec<String>),
    #[error("no stacks to assign traffic to")]
    NoStacks,
}

/// Sets each Stack's desired weight, present actual weight and prescaling target.
/// `Ok` allows the switch, which [`settle`] records.
pub fn weigh(
    stacks: &mut [Standing],
    desired: &Weights,
    actual: &Weights,
    policy: Policy,
    now: Timestamp,
) -> Result<(), Hold> {
    if !policy.routed {
        for stack in stacks {
            (stack.desired, stack.actual, stack.idle_since, stack.prescaling) = (0, 0, None, None);
        }
        return Ok(());
    }
    let mistakes = mistakes(stacks, desired, actual);
    let fallback = Percentages::from([(fallback(stacks).ok_or(Hold::NoStacks)?, 100)]);
    // No negative weight, mistyped name or deletion may wake a Stack that nobody asked for.
    let is_set = |weights: &Weights| weights.values().any(|weight| *weight != 0.0);
    let asked = known(stacks, desired).filter(|_| !desired.values().any(|weight| *weight < 0.0));
    let actual = known(stacks, actual)
        .or_else(|| asked.clone().filter(|_| is_set(actual)))
        .unwrap_or_else(|| fallback.clone());
    let desired = asked.unwrap_or_else(|| if is_set(desired) { actual.clone() } else { fallback });
    for stack in stacks.iter_mut() {
        stack.desired = desired.get(&stack.name).copied().unwrap_or(0);
        stack.actual = actual.get(&stack.name).copied().unwrap_or(0);
    }
    if policy.prescaling.is_some() && mistakes.is_empty() {
        prescaling::raise(stacks, now);
    }
    prescaling::expire(stacks, policy.prescaling, now);
    if !mistakes.is_empty() {
        return Err(Hold::Invalid(mistakes));
    }
    let waiting = stacks.iter().filter(|stack| stack.is_gaining() && !may_gain(stack, policy));
    let mut waiting: Vec<_> = waiting.map(|stack| stack.name.clone()).collect();
    waiting.sort();
    if waiting.is_empty() { Ok(()) } else { Err(Hold::NotReady(waiting)) }
}

/// Records whether the switch took place, and starts or stops each Stack's idle clock.
pub fn settle(stacks: &mut [Standing], switched: bool, policy: Policy, now: Timestamp) {
    for stack in stacks {
        if switched {
            stack.actual = stack.desired;
        }
        let idle = policy.routed && !stack.has_traffic();
        stack.idle_since = idle.then(|| stack.idle_since.unwrap_or(stamp(now)));
    }
}

/// A Stack that was deleted while it served is no mistake: its traffic has to go elsewhere.
fn mistakes(stacks: &[Standing], desired: &Weights, actual: &Weights) -> Vec<String> {
    let exists = |name: &str| stacks.iter().any(|stack| stack.name == name);
    let served = |name: &str| actual.get(name).is_some_and(|weight| *weight > 0.0);
    let mistake = |(name, weight): (&String, &f64)| {
        if *weight < 0.0 {
            return Some(format!("gives {name} the negative weight {weight}"));
        }
        (*weight > 0.0 && !exists(name) && !served(name))
            .then(|| format!("names the unknown Stack {name}"))
    };
    desired.iter().filter_map(mistake).collect()
}

fn known(stacks: &[Standing], weights: &Weights) -> Option<Percentages> {
    Some(normalise(stacks.iter().filter_map(|stack| weights.get_key_value(&stack.name))))
        .filter(|known| !known.is_empty())
}

/// The Stack that had traffic last, else the oldest.
fn fallback(stacks: &[Standing]) -> Option<String> {
    stacks
        .iter()
        .min_by_key(|stack| (Reverse(stack.idle_since), stack.created, &stack.name))
        .map(|stack| stack.name.clone())
}

fn may_gain(stack: &Standing, policy: Policy) -> bool {
    stack.is_ready(policy.min_ready_percent)
        && stack.prescaling.is_none_or(|target| stack.serving_pods() >= target.replicas)
}
