//! Runs one workload on Postern and its peers, side by side. `benches/run` builds and starts it.

mod engine;
mod load;
mod pepr;
mod report;
mod usage;
mod workload;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};

use crate::engine::{Engine, Running};
use crate::load::Measurement;
use crate::workload::{Case, Review};

/// Runs Postern beside Pepr and OPA on loopback, checks their answers, and prints what each costs.
#[derive(Parser)]
#[command(name = "benches/run", bin_name = "benches/run")]
struct Arguments {
    /// The workload's folder [default: `workload` in POSTERN_SHARED, or in ../shared]
    workload: Option<PathBuf>,
    /// The engines to run [default: all]
    #[arg(long, value_delimiter = ',')]
    engines: Vec<Engine>,
    /// The cases to run [default: all]
    #[arg(long, value_delimiter = ',')]
    cases: Vec<Case>,
    /// How long each engine runs each case, in each round and to warm up
    #[arg(long, default_value = "1500ms", value_parser = humantime::parse_duration)]
    duration: Duration,
    /// How many rounds to take the median of
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// How many connections send requests, each one at a time
    #[arg(long, default_value_t = 16, value_parser = clap::value_parser!(u16).range(1..=1024))]
    connections: u16,
    /// A `postern` binary to measure, in place of a new release build
    #[arg(long)]
    binary: Option<PathBuf>,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let workload = arguments.workload.clone().or_else(|| postern_tests::shared("workload"));
    let workload = existing(workload.context("name the workload's folder")?)?;
    let binary = match &arguments.binary {
        Some(binary) => existing(binary.clone())?,
        None => std::env::current_exe()?.with_file_name("postern"),
    };
    let reviews = chosen(&arguments.cases).map(|case| Review::read(&workload, case));
    let reviews = reviews.collect::<Result<Vec<_>>>()?;

    let mut engines = Vec::new();
    for engine in chosen(&arguments.engines) {
        progress(&format!("starting {engine}"));
        let running = engine.start(&workload, &binary);
        for review in reviews.iter().filter(|review| engine.runs(review.case)) {
            let answer = running.client.post(&running.url(review.case), review.body.clone());
            let checked = review.check(answer.status, answer.text.as_bytes());
            checked.with_context(|| format!("{engine} is wrong on {}", review.case))?;
        }
        engines.push(running);
    }

    let results = measure(&engines, &reviews, &arguments)?;
    let Arguments { connections, rounds, duration, .. } = arguments;
    let method = format!(
        "HTTP/1.1 over TLS on {connections} connections; the median of {rounds} rounds of \
         {duration:?}; {} cores, shared with the load generator.",
        std::thread::available_parallelism()?
    );
    Ok(writeln!(std::io::stdout(), "{method}\n\n{}", report::markdown(&results))?)
}

/// Engines take turns within each round, so that a change in the machine's load touches them alike.
fn measure(
    engines: &[Running],
    reviews: &[Review],
    arguments: &Arguments,
) -> Result<report::Results> {
    let mut rounds: BTreeMap<_, Vec<Measurement>> = BTreeMap::new();
    for round in 0..=arguments.rounds {
        let warming = round == 0;
        progress(&if warming { "warming up".into() } else { format!("round {round}") });
        for review in reviews {
            for running in engines.iter().filter(|running| running.engine.runs(review.case)) {
                let (engine, case) = (running.engine, review.case);
                let duration =
                    arguments.duration * if warming { engine.warm_up_turns() } else { 1 };
                let measurement = load::run(running, review, arguments.connections, duration)
                    .with_context(|| format!("{engine} failed under load on {case}"))?;
                if !warming {
                    rounds.entry((case, engine)).or_default().push(measurement);
                }
            }
        }
    }
    Ok(rounds.into_iter().map(|(cell, rounds)| (cell, Measurement::median(&rounds))).collect())
}

fn chosen<T: ValueEnum + Copy + PartialEq>(named: &[T]) -> impl Iterator<Item = T> {
    T::value_variants().iter().copied().filter(|each| named.is_empty() || named.contains(each))
}

fn existing(path: PathBuf) -> Result<PathBuf> {
    path.canonicalize().with_context(|| format!("cannot find {}", path.display()))
}

fn progress(message: &str) {
    let _ = writeln!(std::io::stderr(), "{message}");
}
