//! Measures the store and the change of leader. `benches/store` builds and starts it.

mod takeover;
mod writes;

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Parser;
use postern_tests::{ControlPlane, Options, Postern, Process, Signal};

const MOST_WRITE_RATIO: f64 = 3.0;
const MOST_VISIBLE: Duration = Duration::from_millis(50);
const MOST_AFTER_TERM: Duration = Duration::from_secs(2);
const MOST_AFTER_KILL: Duration = Duration::from_secs(20);

/// Runs two watchers on a local control plane, and times writes beside direct ones.
#[derive(Parser)]
#[command(name = "benches/store", bin_name = "benches/store")]
struct Arguments {
    /// How many writes of each kind to time
    #[arg(long, default_value_t = 500, value_parser = clap::value_parser!(u16).range(1..))]
    writes: u16,
    /// How many changes of leader to time after each signal
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    takeovers: u16,
    /// A `postern` binary to measure, in place of a new release build
    #[arg(long)]
    binary: Option<PathBuf>,
}

/// Starts watchers that share the namespace `default`.
struct Cluster {
    plane: ControlPlane,
    binary: PathBuf,
}

impl Cluster {
    fn watcher(&self) -> Process {
        let command = Postern::at(&self.binary).env("KUBECONFIG", &self.plane.kubeconfig);
        command.args(["watcher", "-p", "examples/pod-security", "--listen", "127.0.0.1:0"]).start()
    }
}

/// The median and the slowest but a hundredth.
#[derive(Clone, Copy)]
struct Spread {
    median: Duration,
    high: Duration,
}

impl Spread {
    fn of(mut times: Vec<Duration>) -> Self {
        times.sort();
        let at =
            |percent: usize| times.get(times.len() * percent / 100).copied().unwrap_or_default();
        Self { median: at(50), high: at(99) }
    }
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let binary = arguments.binary.unwrap_or(std::env::current_exe()?.with_file_name("postern"));
    ensure!(binary.is_file(), "cannot find {}", binary.display());
    let cluster =
        Cluster { plane: ControlPlane::start(Options::default()), binary: binary.canonicalize()? };
    cluster.plane.install_definitions(&cluster.binary);

    let writes = writes::measure(&cluster, arguments.writes)?;
    let [term, kill] = [Signal::TERM, Signal::KILL]
        .map(|signal| takeover::measure(&cluster, signal, arguments.takeovers));
    let ratio = writes.acknowledged.median.div_duration_f64(writes.direct.median);
    let within =
        |spread: Spread, most: Duration| (spread, format!("{most:?}"), spread.median <= most);
    let rows = [
        ("Direct write of a ConfigMap", (writes.direct, String::new(), true)),
        (
            "Store write, until acknowledged",
            (
                writes.acknowledged,
                format!("{MOST_WRITE_RATIO} times that: it is {ratio:.2}"),
                ratio <= MOST_WRITE_RATIO,
            ),
        ),
        (
            "Store write, until another replica's subscriber has it",
            within(writes.visible, MOST_VISIBLE),
        ),
        ("Takeover after SIGTERM", within(term, MOST_AFTER_TERM)),
        ("Takeover after SIGKILL", within(kill, MOST_AFTER_KILL)),
    ];
    let mut out = std::io::stdout();
    writeln!(
        out,
        "| What | Median | 99th percentile | Target for the median |\n|---|---|---|---|"
    )?;
    for (what, (Spread { median, high }, target, _)) in &rows {
        writeln!(out, "| {what} | {median:.1?} | {high:.1?} | {target} |")?;
    }
    ensure!(rows.iter().all(|(_, (.., is_met))| *is_met), "Postern missed a target");
    Ok(())
}
