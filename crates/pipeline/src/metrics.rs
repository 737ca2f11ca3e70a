//! Labels come from the configuration and from backends' descriptions, never from a request.

use std::sync::LazyLock;
use std::time::Duration;

use postern_core::{Finding, Phase, Verdict};
use postern_runtime::metrics::{latency_histogram, registered};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;

type Labels<const N: usize> = [(&'static str, String); N];

static LATENCY: LazyLock<Family<Labels<2>, Histogram>> = LazyLock::new(|| {
    let family = Family::new_with_constructor(latency_histogram as fn() -> Histogram);
    registered("backend_call_duration_seconds", "Time that a call to a backend took", family)
});

static FINDINGS: LazyLock<Family<Labels<3>, Counter>> = LazyLock::new(|| {
    registered(
        "binding_findings",
        "Times that a binding denied, patched, failed or was exempt",
        Family::default(),
    )
});

pub(crate) struct BackendMetrics {
    mutate: Histogram,
    validate: Histogram,
}

impl BackendMetrics {
    pub(crate) fn new(backend: &str) -> Self {
        LazyLock::force(&FINDINGS);
        let of = |phase: Phase| {
            LATENCY
                .get_or_create_owned(&[("backend", label(backend)), ("phase", phase.to_string())])
        };
        Self { mutate: of(Phase::Mutate), validate: of(Phase::Validate) }
    }

    pub(crate) fn observe(&self, phase: Phase, elapsed: Duration) {
        match phase {
            Phase::Mutate => self.mutate.observe(elapsed.as_secs_f64()),
            Phase::Validate => self.validate.observe(elapsed.as_secs_f64()),
        }
    }
}

/// Counts what is worth knowing by binding. Consent is the common case, and stays free.
pub(crate) fn count(findings: &[Finding]) {
    for finding in findings {
        let verdict = &finding.outcome.verdict;
        if !matches!(verdict, Verdict::Allowed | Verdict::Skipped(_)) {
            let (mode, verdict) = (finding.mode.as_str().into(), verdict.as_str().into());
            FINDINGS
                .get_or_create(&[
                    ("binding", label(&finding.binding)),
                    ("mode", mode),
                    ("verdict", verdict),
                ])
                .inc();
        }
    }
}

/// A backend chooses its bindings' names, and they must not break out of their quotes.
fn label(text: &str) -> String {
    text.replace(|character: char| character.is_control() || matches!(character, '"' | '\\'), "_")
}
