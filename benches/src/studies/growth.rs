//! How CPU grows with rules that do not match, with rules that do, and with the Pod.

use anyhow::Result;
use serde_json::{Value, json};

use super::cpu_table;
use crate::Bench;
use crate::engine::{Engine, Tuning};
use crate::workload::{Case, Review};

/// More would pass the gateway's bound on bytes in flight, at the largest size.
const MOST_CONNECTIONS: u16 = 16;

pub fn run(bench: &Bench) -> Result<String> {
    let review = Review::read(&bench.workload, Case::Allowed)?;
    let tables = [
        with_rules(bench, &review, "Added rules that do not match", &[0, 1000], idle_filter)?,
        with_rules(
            bench,
            &review,
            "Added rules that match",
            &[10, 100, 1000],
            |_| json!({"kind": "Pod"}),
        )?,
        with_sizes(bench, &review)?,
    ];
    Ok(tables.join("\n\n"))
}

/// Each sort of filter in turn. Most are for Pods, so the kind alone does not rule them out.
fn idle_filter(number: usize) -> Value {
    match number % 5 {
        0 => json!({"kind": "ConfigMap"}),
        1 => json!({"kind": "Pod", "namespaces": [format!("team-{number}")]}),
        2 => json!({"kind": "Pod", "labels": {"app": format!("other-{number}")}}),
        3 => json!({"kind": "Pod", "annotations": {format!("example.com/a{number}"): ""}}),
        _ => json!({"kind": "Pod", "namespaceRegex": [format!("^team-{number}-")]}),
    }
}

fn with_rules(
    bench: &Bench,
    review: &Review,
    title: &str,
    counts: &[usize],
    filter: fn(usize) -> Value,
) -> Result<String> {
    let (mut folders, mut running) = (Vec::new(), Vec::new());
    for &count in counts {
        let rules = (0..count).map(|number| {
            let expression = format!("containers.all(c, c.name != 'name-{number}')");
            json!({"name": format!("r{number}"), "when": filter(number), "validate": {"expression": expression}})
        });
        let added = json!({"apiVersion": "postern.dev/v1", "kind": "Capability",
            "metadata": {"name": "added"}, "spec": {"rules": rules.collect::<Vec<_>>()}});
        let folder = tempfile::tempdir()?;
        std::fs::copy(Engine::Split.rules(&bench.workload), folder.path().join("a.yaml"))?;
        if count > 0 {
            std::fs::write(folder.path().join("b.json"), added.to_string())?;
        }
        running.push(Engine::Split.start_split(&bench.binary, folder.path(), &Tuning::default()));
        folders.push(folder);
    }
    let cells: Vec<_> = running.iter().map(|it| (it, review)).collect();
    let names: Vec<_> = counts.iter().map(usize::to_string).collect();
    Ok(cpu_table(title, &names, &bench.rounds.measure(&cells)?))
}

fn with_sizes(bench: &Bench, review: &Review) -> Result<String> {
    let reviews = [30_000, 300_000, 3_000_000].into_iter().map(|bytes| review.grown_to(bytes));
    let (reviews, running) = (reviews.collect::<Result<Vec<_>>>()?, bench.start(Engine::Split));
    let cells: Vec<_> = reviews.iter().map(|review| (&running, review)).collect();
    let names: Vec<_> = reviews.iter().map(|it| format!("{} kB", it.body.len() / 1000)).collect();
    let mut rounds = bench.rounds;
    rounds.load.connections = rounds.load.connections.min(MOST_CONNECTIONS);
    Ok(cpu_table("Review, grown by containers", &names, &rounds.measure(&cells)?))
}
