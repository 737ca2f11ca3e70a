//! The store's metrics. No label holds a capability or a key, which callers choose.

use std::sync::LazyLock;
use std::time::Duration;

use postern_runtime::metrics::{latency_histogram, registered};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;

use super::model::Footprint;

type Labels = [(&'static str, &'static str); 2];

static LATENCY: LazyLock<Family<Labels, Histogram>> = LazyLock::new(|| {
    let family = Family::new_with_constructor(latency_histogram as fn() -> Histogram);
    registered("store_call_duration_seconds", "Time that a call to the store took", family)
});
pub(super) static WRITES: LazyLock<Counter> =
    LazyLock::new(|| new("store_writes", "Writes sent to the storage, after coalescing"));
pub(super) static CONFLICTS: LazyLock<Counter> =
    LazyLock::new(|| new("store_conflicts", "Writes planned again because the key had changed"));
pub(super) static WATCH_FAILURES: LazyLock<Counter> =
    LazyLock::new(|| new("store_watch_failures", "Times that listing or watching entries failed"));
pub(super) static SUBSCRIPTIONS: LazyLock<Gauge> =
    LazyLock::new(|| new("store_subscriptions", "Open subscriptions"));
pub(super) static UNREADABLE: LazyLock<Gauge> =
    LazyLock::new(|| new("store_unreadable_entries", "Stored entries that cannot be read"));
static KEYS: LazyLock<Gauge> = LazyLock::new(|| new("store_keys", "Keys in the store"));
static BYTES: LazyLock<Gauge> = LazyLock::new(|| new("store_bytes", "Size of all keys and values"));

fn new<M: prometheus_client::registry::Metric + Clone + Default>(name: &str, help: &str) -> M {
    registered(name, help, M::default())
}

/// Makes every series exist from the start.
pub(super) fn publish() {
    LazyLock::force(&LATENCY);
    for counter in [&WRITES, &CONFLICTS, &WATCH_FAILURES] {
        LazyLock::force(counter);
    }
    for gauge in [&SUBSCRIPTIONS, &UNREADABLE, &KEYS, &BYTES] {
        LazyLock::force(gauge);
    }
}

pub(super) fn observe(call: &'static str, outcome: &'static str, elapsed: Duration) {
    LATENCY.get_or_create(&[("call", call), ("outcome", outcome)]).observe(elapsed.as_secs_f64());
}

pub(super) fn show_usage(Footprint { keys, bytes }: Footprint) {
    KEYS.set(keys.try_into().unwrap_or(i64::MAX));
    BYTES.set(bytes.try_into().unwrap_or(i64::MAX));
}
