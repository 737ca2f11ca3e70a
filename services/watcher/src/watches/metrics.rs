//! How watches fare, in metrics and in the log.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use postern_runtime::metrics::registered;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;

use super::{ApiError, backoff};

const LONGEST_PAUSE: Duration = Duration::from_secs(10);
const LONGEST_ASKED_PAUSE: Duration = Duration::from_secs(60);

/// A cause that does not change is logged again after this long.
const REMINDER: Duration = Duration::from_secs(60);

type ByKind<M> = Family<[(&'static str, String); 1], M>;

static RESTARTS: LazyLock<Family<[(&str, String); 2], Counter>> = LazyLock::new(|| {
    registered("watch_restarts", "Watches that broke and were started again", Family::default())
});
static FAILING: LazyLock<ByKind<Gauge>> = LazyLock::new(|| {
    registered("watch_failing", "Watches that cannot follow their kind now", Family::default())
});
static OBJECTS: LazyLock<ByKind<Gauge>> =
    LazyLock::new(|| registered("watch_objects", "Objects in the cache", Family::default()));

/// The state of one watch. Its share of each gauge goes with it.
pub(crate) struct Health {
    kind: [(&'static str, String); 1],
    failures: u32,
    logged: Option<(String, Instant)>,
    objects: i64,
}

impl Health {
    pub(crate) fn new(kind: String) -> Self {
        let kind = [("kind", kind)];
        // So that a healthy watch shows as 0, and not as no data.
        drop(FAILING.get_or_create(&kind));
        Self { kind, failures: 0, logged: None, objects: 0 }
    }

    /// How many attempts in a row have failed.
    pub(super) fn failures(&self) -> u32 {
        self.failures
    }

    pub(super) fn failed(&mut self, cause: &str) {
        self.failures = self.failures.saturating_add(1);
        if self.logged.is_none() {
            FAILING.get_or_create(&self.kind).inc();
        }
        if self.logged.as_ref().is_none_or(|(last, at)| last != cause || at.elapsed() > REMINDER) {
            tracing::warn!(kind = self.kind[0].1, cause, "cannot watch a kind; trying again");
            self.logged = Some((cause.to_owned(), Instant::now()));
        }
    }

    /// The API server has accepted a watch. It may yet break at once, so the backoff stays.
    pub(crate) fn connected(&mut self) {
        if self.logged.take().is_some() {
            FAILING.get_or_create(&self.kind).dec();
            tracing::info!(kind = self.kind[0].1, "watching a kind again");
        }
    }

    pub(crate) fn progressed(&mut self) {
        self.failures = 0;
    }

    /// Reports a list or a watch that failed, and says how long to wait.
    pub(crate) fn broke(&mut self, error: &ApiError) -> Duration {
        self.restarted(error.code);
        self.failed(&error.message);
        let asked = error.retry_after.unwrap_or_default().min(LONGEST_ASKED_PAUSE);
        backoff(self.failures, LONGEST_PAUSE).max(asked)
    }

    fn restarted(&self, code: u16) {
        let reason = match code {
            0 => "broken",
            401 | 403 => "forbidden",
            410 => "expired",
            429 => "throttled",
            _ => "error",
        };
        RESTARTS.get_or_create(&[self.kind[0].clone(), ("reason", reason.to_owned())]).inc();
    }

    pub(super) fn count(&mut self, objects: usize) {
        let objects = i64::try_from(objects).unwrap_or(i64::MAX);
        if objects != self.objects {
            OBJECTS.get_or_create(&self.kind).inc_by(objects - self.objects);
            self.objects = objects;
        }
    }
}

impl Drop for Health {
    fn drop(&mut self) {
        self.count(0);
        if self.logged.is_some() {
            FAILING.get_or_create(&self.kind).dec();
        }
    }
}
