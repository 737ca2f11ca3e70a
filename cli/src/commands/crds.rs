//! `postern crds`: the definitions that the watcher needs.

use std::process::ExitCode;

use postern_watcher::scan::ReportApi;

use crate::terminal::{print, yaml};

#[derive(clap::Args)]
pub struct Flags {
    /// The APIs of policy reports to define: wgpolicyk8s.io, openreports.io, or both with a comma
    #[arg(long, env = "POSTERN_REPORTS", value_name = "GROUP", value_delimiter = ',')]
    #[arg(default_value = "wgpolicyk8s.io")]
    reports: Vec<ReportApi>,
}

pub fn run(flags: &Flags) -> anyhow::Result<ExitCode> {
    print(&yaml(&postern_watcher::definitions(&flags.reports))?)?;
    Ok(ExitCode::SUCCESS)
}
