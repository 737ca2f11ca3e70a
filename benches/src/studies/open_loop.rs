//! Latency when requests come by the clock, at half of the better peer's top rate.

use anyhow::Result;

use crate::Bench;
use crate::engine::Engine;
use crate::load::Load;
use crate::rounds::Rounds;
use crate::workload::{Case, Review};

/// A 99th percentile needs more requests than a mean.
const LONGER: u32 = 2;

pub fn run(bench: &Bench) -> Result<String> {
    let review = Review::read(&bench.workload, Case::Allowed)?;
    let [opa, pepr, split] = [Engine::Opa, Engine::Pepr, Engine::Split].map(|it| bench.start(it));
    let tops = bench.rounds.measure(&[(&opa, &review), (&pepr, &review)])?;
    let rates = [&opa, &pepr].into_iter().zip(tops.iter().map(|it| it.requests_per_second));
    let (peer, top) = rates.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((&opa, f64::NAN));

    let Rounds { count, load } = bench.rounds;
    let load = Load { rate: Some(top / 2.0), duration: load.duration * LONGER, ..load };
    let cells = [(peer, &review), (&split, &review)];
    let rows =
        cells.iter().zip(Rounds { count, load }.measure(&cells)?).map(|((it, _), figures)| {
            format!("\n| {} | {:.2} | {:.2} |", it.engine, figures.p50_millis, figures.p99_millis)
        });
    let rows: String = rows.collect();
    Ok(format!("| At {:.0} requests/s | p50 ms | p99 ms |\n|---|--:|--:|{rows}", top / 2.0))
}
