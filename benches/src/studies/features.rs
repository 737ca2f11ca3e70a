//! The cost of mutual TLS and of tracing.

use anyhow::{Result, ensure};
use postern_tests::SpanSink;

use super::cpu_table;
use crate::Bench;
use crate::engine::{Engine, Tuning};
use crate::workload::{Case, Review};

pub fn run(bench: &Bench) -> Result<String> {
    let sinks = [SpanSink::start(), SpanSink::start()];
    let traced = |sink: &SpanSink, share: &str| Tuning {
        variables: vec![
            ("OTEL_EXPORTER_OTLP_ENDPOINT", sink.url.clone()),
            ("OTEL_TRACES_SAMPLER", "parentbased_traceidratio".into()),
            ("OTEL_TRACES_SAMPLER_ARG", share.into()),
            // Short, so that a turn pays for the export of its own spans.
            ("OTEL_BSP_SCHEDULE_DELAY", "100".into()),
        ],
        ..Tuning::default()
    };
    let tunings = [
        ("Mutual TLS, no tracing", Tuning::default()),
        ("Plain gRPC", Tuning { plain: true, ..Tuning::default() }),
        ("1% traced", traced(&sinks[0], "0.01")),
        ("100% traced", traced(&sinks[1], "1")),
    ];
    let rules = Engine::Split.rules(&bench.workload);
    let running =
        tunings.each_ref().map(|(_, it)| Engine::Split.start_split(&bench.binary, &rules, it));
    let review = Review::read(&bench.workload, Case::Allowed)?;
    let figures = bench.rounds.measure(&running.each_ref().map(|it| (it, &review)))?;
    ensure!(sinks.iter().all(|sink| sink.exports() > 0), "no span was exported");
    Ok(cpu_table("Set-up", &tunings.map(|(name, _)| name), &figures))
}
