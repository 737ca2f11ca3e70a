//! Who gets how much traffic, and when.

mod order;
mod prescaling;
pub mod segments;
mod switch;
#[cfg(test)]
pub mod tests;
mod weights;

use jiff::{SignedDuration, Timestamp};

pub use self::{
    prescaling::{Prescaling, reset_delay},
    switch::{Hold, Policy, settle, weigh},
    weights::{Percentages, Weights, normalise, with_weight},
};

/// What the decisions about traffic, scale and expiry know of one Stack.
#[derive(Debug, Clone, Default)]
pub struct Standing {
    pub name: String,
    pub created: Timestamp,
    pub desired: u8,
    pub actual: u8,
    pub idle_since: Option<Timestamp>,
    pub prescaling: Option<Prescaling>,
    /// Whether an Ingress, a RouteGroup or another controller routes to it.
    pub routed: bool,
    pub forwards: bool,
    /// Whether something keeps one of its children from being written.
    pub faulty: bool,
    /// Whether its children are current, and its Deployment has been observed.
    pub current: bool,
    pub pods: Pods,
    pub replicas: i32,
    /// Set when it has an autoscaler.
    pub max_replicas: Option<i32>,
}

/// A Deployment's counts. Without one they are all zero.
#[derive(Debug, Clone, Copy, Default)]
pub struct Pods {
    pub wanted: i32,
    pub created: i32,
    pub updated: i32,
    pub ready: i32,
}

impl Standing {
    pub fn has_traffic(&self) -> bool {
        self.desired > 0 || self.actual > 0
    }

    pub fn is_gaining(&self) -> bool {
        self.desired > self.actual
    }

    pub fn is_ready(&self, min_ready_percent: i64) -> bool {
        let percent = if (1..100).contains(&min_ready_percent) { min_ready_percent } else { 100 };
        let enough = i64::from(self.serving_pods()) * 100 >= i64::from(self.pods.wanted) * percent;
        !self.faulty && (self.forwards || (self.current && self.pods.wanted > 0 && enough))
    }

    fn serving_pods(&self) -> i32 {
        self.pods.updated.min(self.pods.ready)
    }
}

/// A time as Kubernetes stores it, so that a decision is the same before and after a restart.
pub fn stamp(now: Timestamp) -> Timestamp {
    Timestamp::from_second(now.as_second()).unwrap_or(now)
}

/// `start + delay`, or the end of time in that direction.
pub fn deadline(start: Timestamp, delay: SignedDuration) -> Timestamp {
    start.checked_add(delay).unwrap_or(if delay.is_negative() {
        Timestamp::MIN
    } else {
        Timestamp::MAX
    })
}
