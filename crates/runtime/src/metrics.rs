//! The process's Prometheus metrics.
//!
//! Label values come from configuration or from a fixed set, never from a request: each distinct
//! value is a series that lives as long as the process.

use std::sync::{LazyLock, OnceLock, PoisonError, RwLock};

use futures::future::BoxFuture;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::{Metric, Registry};
use tokio::runtime::{Handle, RuntimeMetrics};

static REGISTRY: LazyLock<RwLock<Registry>> =
    LazyLock::new(|| RwLock::new(Registry::with_prefix("postern")));

static HOSTED: OnceLock<fn() -> BoxFuture<'static, String>> = OnceLock::new();

/// From an unmatched request to the API server's longest timeout, in seconds.
const LATENCY_BUCKETS: [f64; 17] = [
    0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5,
    5.0, 10.0, 30.0,
];

/// Publishes `metric` as `postern_<name>`. Call it once per name, from a `LazyLock`.
///
/// A counter's name gains `_total`, and `help` gains a full stop.
pub fn register(name: &str, help: &str, metric: impl Metric) {
    REGISTRY.write().unwrap_or_else(PoisonError::into_inner).register(name, help, metric);
}

/// Registers `metric` and hands it back, to initialise a static.
pub fn registered<M: Metric + Clone>(name: &str, help: &str, metric: M) -> M {
    register(name, help, metric.clone());
    metric
}

/// A histogram of seconds, with the buckets that all of Postern's latencies share.
pub fn latency_histogram() -> Histogram {
    Histogram::new(LATENCY_BUCKETS)
}

/// Adds the metrics of code that this process hosts to each scrape. `fetch` gives whole families in
/// the OpenMetrics text format. Only the first call counts.
pub fn include_hosted(fetch: fn() -> BoxFuture<'static, String>) {
    HOSTED.get_or_init(|| fetch);
}

/// Publishes how many tasks the runtime has, by which a leak shows.
pub(crate) fn count_tasks(runtime: &Handle) {
    REGISTRY
        .write()
        .unwrap_or_else(PoisonError::into_inner)
        .register_collector(Box::new(Tasks(runtime.metrics())));
}

#[derive(Debug)]
struct Tasks(RuntimeMetrics);

impl Collector for Tasks {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> std::fmt::Result {
        let tasks = ConstGauge::new(i64::try_from(self.0.num_alive_tasks()).unwrap_or(i64::MAX));
        let help = "Asynchronous tasks that have not ended.";
        tasks.encode(encoder.encode_descriptor("tasks", help, None, tasks.metric_type())?)
    }
}

pub(crate) async fn scrape() -> String {
    match HOSTED.get() {
        Some(fetch) => fetch().await + &encode(),
        None => encode(),
    }
}

/// Every metric of Postern's own, in the OpenMetrics text format.
pub fn encode() -> String {
    let mut text = String::new();
    let registry = REGISTRY.read().unwrap_or_else(PoisonError::into_inner);
    // Writing to a String cannot fail.
    let _ = prometheus_client::encoding::text::encode(&mut text, &registry);
    text
}
