//! `/healthz` and `/metrics`, as upstream serves them.
//!
//! The metrics are written here in Prometheus' classic format. OpenMetrics, which the other
//! services speak, would rename upstream's counters, and dashboards depend on their names.

use std::{
    collections::{BTreeMap, HashMap},
    fmt,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use axum::{Router, routing::get};
use http::{StatusCode, header::CONTENT_TYPE};

use super::Key;
use crate::pass::{Outcome, Summary};

const OVERDUE_INTERVALS: u32 = 5;

type Gauge = (&'static str, &'static str, fn(&Summary) -> i32);

const STACK_GAUGES: [Gauge; 5] = [
    ("desired_traffic_weight", "The percentage of traffic that the Stack should get.", |stack| {
        stack.standing.desired.into()
    }),
    ("actual_traffic_weight", "The percentage of traffic that the Stack gets.", |stack| {
        stack.standing.actual.into()
    }),
    ("ready", "1 if the Stack is ready.", |stack| stack.ready.into()),
    ("prescaling_active", "1 if the Stack has a prescaling target.", |stack| {
        stack.standing.prescaling.is_some().into()
    }),
    ("prescaling_replicas", "The Stack's prescaling target.", |stack| {
        stack.standing.prescaling.map_or(0, |target| target.replicas)
    }),
];

#[derive(Clone, Default)]
pub struct Monitor(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    leading: bool,
    /// Since when a new leader has been waiting for its first lists.
    listing: Option<Instant>,
    running: HashMap<Key, Instant>,
    outcomes: BTreeMap<Key, Outcome>,
    errors: u64,
    panics: u64,
}

impl Monitor {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Only the leader reports gauges, so that sums over replicas are right.
    pub fn set_leading(&self, leading: bool) {
        let mut state = self.state();
        let (errors, panics) = (state.errors, state.panics);
        *state = State {
            leading,
            listing: leading.then(Instant::now),
            errors,
            panics,
            ..State::default()
        };
    }

    pub fn listed(&self) {
        self.state().listing = None;
    }

    pub fn began(&self, key: &Key) {
        self.state().running.insert(key.clone(), Instant::now());
    }

    pub fn ended(&self, key: &Key, outcome: Option<Outcome>) {
        let mut state = self.state();
        state.running.remove(key);
        state.errors += outcome.as_ref().map_or(0, |outcome| outcome.errors);
        match outcome {
            // The Stacks are still there, so their last gauges stay.
            Some(outcome) if outcome.aborted => None,
            Some(outcome) => state.outcomes.insert(key.clone(), outcome),
            None => state.outcomes.remove(key),
        };
    }

    pub fn count_errors(&self, count: u64) {
        self.state().errors += count;
    }

    pub fn count_panic(&self) {
        self.state().panics += 1;
    }

    pub fn routes(&self, interval: Duration) -> Router {
        let (for_health, for_metrics) = (self.clone(), self.clone());
        let health = async move || match for_health.state().is_overdue(interval, Instant::now()) {
            true => (StatusCode::SERVICE_UNAVAILABLE, "a pass is five intervals overdue\n"),
            false => (StatusCode::OK, "ok\n"),
        };
        let metrics = async move || {
            ([(CONTENT_TYPE, "text/plain; version=0.0.4")], for_metrics.state().to_string())
        };
        Router::new().route("/healthz", get(health)).route("/metrics", get(metrics))
    }
}

impl State {
    /// A pass that is due starts as soon as a worker is free, so only a stuck one is ever late.
    fn is_overdue(&self, interval: Duration, now: Instant) -> bool {
        let limit = interval.saturating_mul(OVERDUE_INTERVALS);
        self.listing
            .iter()
            .chain(self.running.values())
            .any(|since| now.saturating_duration_since(*since) > limit)
    }
}

/// Label values are Kubernetes names and label values, which need no escaping.
impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let head = |f: &mut fmt::Formatter, name: &str, kind, help| {
            writeln!(f, "# HELP {name} {help}\n# TYPE {name} {kind}")
        };
        for (name, kind, help, value) in [
            ("stackset_errors_count", "counter", "Failed requests and new problems.", self.errors),
            ("stackset_errors_panic_count", "counter", "Passes that panicked.", self.panics),
            ("postern_stackset_leader", "gauge", "1 if this replica leads.", self.leading.into()),
        ] {
            head(f, name, kind, help)?;
            writeln!(f, "{name} {value}")?;
        }
        head(f, "stackset_stackset_stacks", "gauge", "The number of Stacks.")?;
        for (Key { namespace, name }, Outcome { application, stacks, .. }) in &self.outcomes {
            let labels = format_args!(
                r#"application="{application}",namespace="{namespace}",stackset="{name}""#
            );
            writeln!(f, "stackset_stackset_stacks{{{labels}}} {}", stacks.len())?;
        }
        for (gauge, help, value) in STACK_GAUGES {
            head(f, &format!("stackset_stack_{gauge}"), "gauge", help)?;
            for (Key { namespace, .. }, outcome) in &self.outcomes {
                for stack @ Summary { application, standing, .. } in &outcome.stacks {
                    let labels = format_args!(
                        r#"application="{application}",namespace="{namespace}",stack="{}""#,
                        standing.name
                    );
                    writeln!(f, "stackset_stack_{gauge}{{{labels}}} {}", value(stack))?;
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn health_fails_only_while_something_is_five_intervals_late() {
        let monitor = Monitor::default();
        let overdue = |after| {
            monitor
                .state()
                .is_overdue(Duration::from_secs(100), Instant::now() + Duration::from_secs(after))
        };
        assert!(!overdue(9999), "a standby has nothing to do");
        monitor.set_leading(true);
        assert!(!overdue(400) && overdue(501));
        monitor.listed();
        assert!(!overdue(9999), "a settled cluster needs no passes");
        let key = Key::new("ns", "app");
        monitor.began(&key);
        assert!(!overdue(400) && overdue(501));
        monitor.ended(&key, None);
        assert!(!overdue(9999));
    }
}
