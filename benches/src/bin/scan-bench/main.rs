//! Measures the watcher's background scan as the cluster grows. `benches/scan` builds and starts it.

mod pods;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use postern_tests::{ControlPlane, Options, Postern, Process, Signal, free_port};
use serde_json::Value;

const POLICIES: &str = include_str!("policies.yaml");
const MOST_SECONDS: f64 = 10.0;
const MOST_MEBIBYTES: f64 = 150.0;
/// How far the cost of a Pod may rise with their number before it is more than noise.
const MOST_GROWTH_PER_POD: f64 = 1.25;
const PATIENCE: Duration = Duration::from_secs(900);

/// Fills a local control plane with Pods, and measures the watcher's scans of them.
#[derive(Parser)]
#[command(name = "benches/scan", bin_name = "benches/scan")]
struct Arguments {
    /// The numbers of Pods to measure at, smallest first
    #[arg(long, default_value = "1000,10000", value_delimiter = ',')]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    pods: Vec<u32>,
    /// A `postern` binary to measure, in place of a new release build
    #[arg(long)]
    binary: Option<PathBuf>,
}

struct Figures {
    pods: u32,
    /// Listing and judging, in the first scan and in the second.
    scan_seconds: [f64; 2],
    /// Reading and writing reports, likewise.
    report_seconds: [f64; 2],
    peak_mebibytes: f64,
}

fn main() -> Result<()> {
    let Arguments { pods, binary } = Arguments::parse();
    let binary = binary.unwrap_or(std::env::current_exe()?.with_file_name("postern"));
    let binary =
        binary.canonicalize().with_context(|| format!("cannot find {}", binary.display()))?;
    ensure!(pods.is_sorted_by(|a, b| a < b), "give --pods smallest first");
    let plane = ControlPlane::start(Options::default());
    plane.install_definitions(&binary);

    let mut rows: Vec<Figures> = Vec::new();
    for size in pods {
        writeln!(std::io::stderr(), "creating and scanning {size} Pods")?;
        pods::create(&plane, rows.last().map_or(0, |row| row.pods)..size);
        rows.push(measure(&plane, &binary, size)?);
    }
    let (first, last) = rows.first().zip(rows.last()).context("give --pods")?;
    let per_pod = |of: fn(&Figures) -> f64| {
        of(last) / f64::from(last.pods) / (of(first) / f64::from(first.pods))
    };
    let growth = [per_pod(Figures::slower_scan), per_pod(|row| row.peak_mebibytes)];
    writeln!(std::io::stdout(), "{}", report(&rows, growth)?)?;
    let is_met = rows
        .iter()
        .all(|row| row.slower_scan() < MOST_SECONDS && row.peak_mebibytes < MOST_MEBIBYTES);
    ensure!(
        is_met && growth.iter().all(|it| *it <= MOST_GROWTH_PER_POD),
        "Postern missed a target"
    );
    Ok(())
}

/// A new module for each size, so that its first scan writes every report and its second none.
fn measure(plane: &ControlPlane, binary: &Path, pods: u32) -> Result<Figures> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("policies.yaml");
    let module =
        format!("apiVersion: postern.dev/v1\nkind: Module\nmetadata: {{name: pods-{pods}}}");
    std::fs::write(&file, format!("{module}\n---\n{POLICIES}"))?;
    let [evaluator, watcher] = [(); 2].map(|()| format!("127.0.0.1:{}", free_port()));
    let start = |name, listen: &str, flags: &[&str]| {
        let command = Postern::at(binary).args([name, "--listen", listen, "-p"]).arg(&file);
        command.args(flags).env("KUBECONFIG", &plane.kubeconfig).start()
    };
    let _evaluator = start("evaluator", &evaluator, &["--watcher", &format!("http://{watcher}")]);
    let flags = ["--evaluator", &format!("http://{evaluator}"), "--scan-interval", "1s"];
    let watcher = start("watcher", &watcher, &flags);

    let scans = two_scans(&watcher)?;
    let status = std::fs::read_to_string(format!("/proc/{}/status", watcher.id()))?;
    let peak =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
    watcher.signal(Signal::TERM);
    watcher.wait();
    for (scan, written) in scans.iter().zip([pods, 0]) {
        let is_right =
            scan["objects"] == pods && scan["fail"] == pods.div_ceil(10) && scan["error"] == 0;
        ensure!(is_right && scan["written"] == written, "a scan went wrong: {scan}");
    }
    let seconds =
        |field: &str| scans.each_ref().map(|scan| scan[field].as_f64().unwrap_or(f64::INFINITY));
    Ok(Figures {
        pods,
        scan_seconds: seconds("judge_seconds"),
        report_seconds: seconds("report_seconds"),
        peak_mebibytes: peak.context("the watcher has ended")?.parse::<f64>()? / 1024.0,
    })
}

fn two_scans(watcher: &Process) -> Result<[Value; 2]> {
    let started = Instant::now();
    loop {
        let mut scans =
            watcher.json_logs().into_iter().filter(|line| line["message"] == "scanned the cluster");
        if let Some(both) = scans.next().zip(scans.next()) {
            return Ok(both.into());
        }
        ensure!(
            !watcher.has_ended() && started.elapsed() < PATIENCE,
            "no scan:\n{}",
            watcher.logs()
        );
        std::thread::sleep(Duration::from_millis(250));
    }
}

impl Figures {
    fn slower_scan(&self) -> f64 {
        self.scan_seconds[0].max(self.scan_seconds[1])
    }
}

fn report(rows: &[Figures], [time, memory]: [f64; 2]) -> Result<String> {
    let mut lines = vec![
        format!(
            "Three rules on every Pod, in an evaluator of its own. A scan lists the Pods and judges them. The \
             first writes every report, and the second none. {} cores, shared with the control plane.\n",
            std::thread::available_parallelism()?
        ),
        "| Pods | First scan s | Second scan s | Reports, first s | Reports, second s | Watcher's peak MiB |".into(),
        "|--:|--:|--:|--:|--:|--:|".into(),
    ];
    for Figures { pods, scan_seconds: [a, b], report_seconds: [c, d], peak_mebibytes } in rows {
        lines.push(format!("| {pods} | {a:.2} | {b:.2} | {c:.2} | {d:.2} | {peak_mebibytes:.0} |"));
    }
    lines.push(format!(
        "| target | under {MOST_SECONDS} | under {MOST_SECONDS} | | | under {MOST_MEBIBYTES} |"
    ));
    lines.push(format!(
        "\nFrom the fewest Pods to the most, the time for each changed by a factor of {time:.2}, and the memory \
         by {memory:.2}. Linear growth is 1, and the target at most {MOST_GROWTH_PER_POD}."
    ));
    Ok(lines.join("\n"))
}
