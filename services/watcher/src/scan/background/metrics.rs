//! How scans fare, in metrics and in the log.

use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use postern_runtime::metrics::registered;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;

use super::scanner::Tally;
use crate::scan::Summary;

type By<M> = Family<[(&'static str, &'static str); 1], M>;

static SCANS: LazyLock<By<Counter>> =
    LazyLock::new(|| registered("scans", "Background scans that ran", Family::default()));
static WRITES: LazyLock<By<Counter>> = LazyLock::new(|| {
    registered("scan_report_writes", "Writes of policy reports", Family::default())
});
static SECONDS: LazyLock<By<Gauge<f64, AtomicU64>>> = LazyLock::new(|| {
    registered("scan_duration_seconds", "Time that the last scan took", Family::default())
});
static RESULTS: LazyLock<By<Gauge<u64, AtomicU64>>> = LazyLock::new(|| {
    registered("scan_results", "Results of the last complete scan", Family::default())
});

pub(super) fn count_write(verb: &'static str) {
    WRITES.get_or_create(&[("verb", verb)]).inc();
}

pub(super) fn record(tally: &Tally, elapsed: Duration) {
    let Tally { objects, results, written, judging, fault } = tally;
    let Summary { pass, fail, warn, error, skip } = *results;
    let (judge_seconds, report_seconds) =
        (judging.as_secs_f64(), elapsed.saturating_sub(*judging).as_secs_f64());
    SECONDS.get_or_create(&[("part", "judge")]).set(judge_seconds);
    SECONDS.get_or_create(&[("part", "reports")]).set(report_seconds);
    SCANS
        .get_or_create(&[("outcome", if fault.is_some() { "incomplete" } else { "complete" })])
        .inc();
    if let Some(cause) = fault {
        return tracing::warn!(
            objects,
            written,
            cause,
            "the scan is incomplete; it will be repeated"
        );
    }
    for (grade, count) in
        [("pass", pass), ("fail", fail), ("warn", warn), ("error", error), ("skip", skip)]
    {
        RESULTS.get_or_create(&[("result", grade)]).set(count);
    }
    tracing::info!(
        objects,
        pass,
        fail,
        warn,
        error,
        skip,
        written,
        judge_seconds,
        report_seconds,
        "scanned the cluster"
    );
}
