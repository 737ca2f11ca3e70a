//! The flags of the watcher's background scan.

use std::num::NonZero;
use std::time::Duration;

use postern_watcher::scan::{ReportApi, Settings};

#[derive(clap::Args)]
#[command(next_help_heading = "Background scan")]
pub struct ScanFlags {
    /// The time between two scans of existing objects; 0s turns scans off
    #[arg(long, env = "POSTERN_SCAN_INTERVAL", value_name = "DURATION", default_value = "10m")]
    #[arg(value_parser = humantime::parse_duration)]
    scan_interval: Duration,

    /// How many objects are judged at once
    #[arg(long, env = "POSTERN_SCAN_CONCURRENCY", value_name = "N", default_value = "16")]
    scan_concurrency: NonZero<usize>,

    /// Keep reports only in this API: wgpolicyk8s.io or openreports.io [default: each that is served]
    #[arg(long, env = "POSTERN_SCAN_REPORTS", value_name = "GROUP", value_delimiter = ',')]
    scan_reports: Vec<ReportApi>,
}

impl ScanFlags {
    pub fn settings(&self) -> Settings {
        Settings {
            interval: self.scan_interval,
            concurrency: self.scan_concurrency.get(),
            reports: self.scan_reports.clone(),
        }
    }
}
