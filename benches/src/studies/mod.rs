//! Measurements beyond the comparison. Each gives a Markdown table, for a gateway and an evaluator.

mod api_server;
mod features;
mod growth;
mod open_loop;
mod start;

use anyhow::Result;

use crate::Bench;
use crate::load::Measurement;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Study {
    /// The time from their start to the first verdict
    Start,
    /// Latency at half of the better peer's top rate
    OpenLoop,
    /// CPU with more rules, and with larger Pods
    Growth,
    /// The cost of mutual TLS and of tracing
    Features,
    /// The latency that a real API server's clients see
    ApiServer,
}

impl Study {
    pub fn run(self, bench: &Bench) -> Result<String> {
        match self {
            Self::Start => start::run(bench),
            Self::OpenLoop => open_loop::run(bench),
            Self::Growth => growth::run(bench),
            Self::Features => features::run(bench),
            Self::ApiServer => api_server::run(bench),
        }
    }
}

/// Compares each row's CPU with the first's.
fn cpu_table(title: &str, names: &[impl AsRef<str>], figures: &[Measurement]) -> String {
    let first = figures.first().map_or(f64::NAN, |it| it.cpu_micros_per_request);
    let rows = names.iter().zip(figures).map(|(name, figures)| {
        let cpu = figures.cpu_micros_per_request;
        format!("\n| {} | {cpu:.0} | {:.2} |", name.as_ref(), cpu / first)
    });
    format!("| {title} | CPU µs/request | Ratio |\n|---|--:|--:|{}", rows.collect::<String>())
}
