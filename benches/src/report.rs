//! The figures and their ratios, as Markdown.

use std::collections::BTreeMap;

use crate::engine::Engine::{self, *};
use crate::load::Measurement;
use crate::workload::Case;

pub type Results = BTreeMap<(Case, Engine), Measurement>;

/// Those whose cheapest an engine is compared with, and the greatest ratio that meets the target.
fn target(case: Case, engine: Engine) -> Option<(&'static [Engine], f64)> {
    Some(match (engine, case) {
        (Serve, Case::Allowed) | (Split, Case::Large) => (&[Opa, Pepr], 1.0 / 15.0),
        (Split, Case::Allowed | Case::Mutate | Case::MutateLarge) => (&[Opa, Pepr], 1.0 / 8.0),
        (Serve, _) => (&[Opa, Pepr], 0.1),
        (Split, Case::Denied) => (&[Opa, Pepr], 0.2),
        (ServePepr, Case::Mutate | Case::MutateLarge) | (ServePython, _) => (&[Pepr], 0.5),
        (ServePepr | SplitPepr | ServePythonTyped, _) => (&[Pepr], 1.0),
        (ServeTypescript | ServeGo, _) => (&[Pepr], 1.0 / 3.0),
        (ServeRust, _) => (&[Pepr], 1.0 / 6.0),
        (ServeVap, _) => (&[Serve], 1.5),
        (SplitVap, _) => (&[Split], 1.5),
        (ServeGatekeeper | SplitGatekeeper, _) => (&[Opa], 0.5),
        (Opa | Pepr | ControllerRuntime | Kopf, _) => return None,
    })
}

pub fn markdown(results: &Results) -> String {
    let mut lines = vec![
        "| Case | Engine | CPU µs/request | Requests/s | p50 ms | p99 ms | Anonymous MiB | Binary MiB | CPU ratio | Target |"
            .to_owned(),
        "|---|---|--:|--:|--:|--:|--:|--:|---|---|".to_owned(),
    ];
    for (&(case, engine), figures) in results {
        lines.push(format!(
            "| {case} | {engine} | {:.0} | {:.0} | {:.2} | {:.2} | {:.0} | {:.0} | {} |",
            figures.cpu_micros_per_request,
            figures.requests_per_second,
            figures.p50_millis,
            figures.p99_millis,
            figures.anonymous_mebibytes,
            figures.binary_mebibytes,
            comparison(results, case, engine).unwrap_or_else(|| "|".into()),
        ));
    }
    lines.join("\n")
}

/// The two last cells of a row.
fn comparison(results: &Results, case: Case, engine: Engine) -> Option<String> {
    let cpu = |engine| Some(results.get(&(case, engine))?.cpu_micros_per_request);
    let (others, target) = target(case, engine)?;
    let costs = others.iter().filter_map(|&other| Some((other, cpu(other)?)));
    let (cheapest, cost) = costs.min_by(|a, b| a.1.total_cmp(&b.1))?;
    let ratio = cpu(engine)? / cost;
    let outcome = if ratio <= target { "met" } else { "**missed**" };
    Some(format!("{ratio:.3} of {cheapest} | {target:.3}: {outcome}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn postern_is_compared_with_the_cheaper_peer() {
        let costs = [(Opa, 1000.0), (Pepr, 800.0), (Serve, 90.0), (Split, 96.0)];
        let results = Results::from(costs.map(|(engine, cpu_micros_per_request)| {
            ((Case::Allowed, engine), Measurement { cpu_micros_per_request, ..Default::default() })
        }));
        let compared = |engine| comparison(&results, Case::Allowed, engine);
        assert_eq!(compared(Serve).unwrap(), "0.113 of pepr | 0.067: **missed**");
        assert_eq!(compared(Split).unwrap(), "0.120 of pepr | 0.125: met");
        assert_eq!(compared(ServeVap), None);
    }
}
