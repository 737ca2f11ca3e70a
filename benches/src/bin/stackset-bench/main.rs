//! Measures the StackSet controller on a large cluster. `benches/stackset` builds and starts it.

mod fleet;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use postern_tests::{ControlPlane, Options, Process, Signal, free_port, run};

use crate::fleet::Fleet;

const MOST_SWITCH_TIME: Duration = Duration::from_secs(1);
const MOST_MEBIBYTES: f64 = 100.0;

/// Builds many StackSets of three Stacks on a local control plane, and measures the controller.
#[derive(Parser)]
#[command(name = "benches/stackset", bin_name = "benches/stackset")]
struct Arguments {
    /// How many StackSets
    #[arg(long, default_value_t = 500, value_parser = clap::value_parser!(u16).range(1..))]
    stacksets: u16,
    /// How many weight changes to time
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..))]
    switches: u16,
    /// How long to watch the settled cluster
    #[arg(long, default_value = "30s", value_parser = humantime::parse_duration)]
    quiet: Duration,
    /// A `postern` binary to measure, in place of a new release build
    #[arg(long)]
    binary: Option<PathBuf>,
    /// A build of Zalando's stackset-controller, to measure on the same cluster afterwards
    #[arg(long)]
    upstream: Option<PathBuf>,
}

struct Figures {
    writes: u64,
    lists: u64,
    /// Sorted.
    switches: Vec<Duration>,
    peak_mebibytes: f64,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let binary =
        arguments.binary.clone().unwrap_or(std::env::current_exe()?.with_file_name("postern"));
    for program in std::iter::once(&binary).chain(&arguments.upstream) {
        ensure!(program.is_file(), "cannot find {}", program.display());
    }
    let plane = ControlPlane::start(Options::default());
    let crds = run(Command::new(&binary).args(["stackset", "crds"]), "").exits(0).stdout;
    plane.kubectl(&["apply", "-f", "-"], crds).exits(0);
    plane.kubectl(&["wait", "crd", "--all", "--for=condition=Established"], "").exits(0);

    let start = |program: &Path, command: &[&str]| {
        let metrics = format!("--metrics-address=127.0.0.1:{}", free_port());
        let mut controller = Command::new(program);
        controller.env_clear().env("KUBECONFIG", &plane.kubeconfig);
        Process::spawn(controller.args(command).args(["--cluster-domain=example.org", &metrics]))
    };
    let controller = start(&binary, &["stackset", "run"]);
    let fleet = Fleet::build(&plane, arguments.stacksets)?;
    fleet.wait_until_quiet()?;
    let mut rows =
        vec![("Postern, having built the cluster", measure(&fleet, controller, &arguments, None)?)];

    let before = fleet.requests()?.writes;
    let controller = start(&binary, &["stackset", "run"]);
    controller.wait_for_log("\"watching\"");
    rows.push(("Postern, restarted", measure(&fleet, controller, &arguments, Some(before))?));
    let is_met = rows.iter().all(|(_, figures)| figures.meets_targets());

    if let Some(upstream) = &arguments.upstream {
        let controller = start(upstream, &[]);
        // Its first pass drops the conditions from every status.
        fleet.switch(0)?;
        fleet.wait_until_quiet()?;
        rows.push(("upstream", measure(&fleet, controller, &arguments, None)?));
    }
    writeln!(std::io::stdout(), "{}", report(&rows, &arguments)?)?;
    ensure!(is_met, "Postern missed a target");
    Ok(())
}

/// Measures a controller, then stops it. Writes count from `writes_before`, if that is given.
fn measure(
    fleet: &Fleet,
    controller: Process,
    arguments: &Arguments,
    writes_before: Option<u64>,
) -> Result<Figures> {
    progress("watching the settled cluster");
    let before = fleet.requests()?;
    std::thread::sleep(arguments.quiet);
    let after = fleet.requests()?;
    progress("switching traffic");
    let mut switches =
        (0..arguments.switches).map(|turn| fleet.switch(turn)).collect::<Result<Vec<_>>>()?;
    switches.sort();
    let status = std::fs::read_to_string(format!("/proc/{}/status", controller.id()))?;
    let peak = status.lines().find_map(|line| {
        line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse::<f64>().ok()
    });
    controller.signal(Signal::TERM);
    controller.wait();
    Ok(Figures {
        writes: after.writes - writes_before.unwrap_or(before.writes),
        lists: after.lists - before.lists,
        switches,
        peak_mebibytes: peak.context("the controller has ended")? / 1024.0,
    })
}

impl Figures {
    fn meets_targets(&self) -> bool {
        self.writes == 0
            && self.switches.iter().all(|time| *time < MOST_SWITCH_TIME)
            && self.peak_mebibytes < MOST_MEBIBYTES
    }
}

fn report(rows: &[(&str, Figures)], arguments: &Arguments) -> Result<String> {
    let Arguments { stacksets, switches, quiet, .. } = arguments;
    let mut lines = vec![
        format!(
            "{stacksets} StackSets of three Stacks, each with a Deployment, a Service, an autoscaler and two \
             Ingresses; {quiet:?} settled, Leases not counted; {switches} weight changes, each timed until the \
             status shows it; {} cores, shared with the control plane.\n",
            std::thread::available_parallelism()?
        ),
        "| Controller | Settled writes | Settled lists | Median switch ms | Slowest switch ms | Peak MiB |".to_owned(),
        "|---|--:|--:|--:|--:|--:|".to_owned(),
    ];
    for (name, Figures { writes, lists, switches, peak_mebibytes }) in rows {
        let [median, slowest] = [switches.get(switches.len() / 2), switches.last()]
            .map(|time| time.map_or(0, Duration::as_millis));
        lines.push(format!(
            "| {name} | {writes} | {lists} | {median} | {slowest} | {peak_mebibytes:.0} |"
        ));
    }
    lines.push(format!(
        "| target | 0 | | | under {} | under {MOST_MEBIBYTES} |",
        MOST_SWITCH_TIME.as_millis()
    ));
    Ok(lines.join("\n"))
}

fn progress(message: &str) {
    let _ = writeln!(std::io::stderr(), "{message}");
}

fn wait_until(
    what: &str,
    pause: Duration,
    mut condition: impl FnMut() -> Result<bool>,
) -> Result<()> {
    let start = Instant::now();
    while !condition()? {
        ensure!(start.elapsed() < Duration::from_secs(900), "gave up waiting until {what}");
        std::thread::sleep(pause);
    }
    Ok(())
}
