//! Checks a backend in any language against the protocol in `proto/postern/v1`.
//!
//! Requests are made up from what the backend describes. Every review is a dry run, and no handler
//! or schedule is called by its name unless [`Options::run_handlers`] says so.

mod checks;
mod probe;
mod report;
mod samples;
mod stream;
mod survey;

use std::time::Duration;

use postern_core::Schedule;

pub use checks::run;
pub use report::{Check, CheckResult, Level, Report};

/// How to check.
pub struct Options {
    /// The deadline of each call.
    pub timeout: Duration,
    /// The size of the largest review to send.
    pub review_bytes: usize,
    /// Whether to run handlers and schedules, which know no dry run.
    pub run_handlers: bool,
    /// Objects to send, beside the made-up ones, to the bindings that they match.
    pub objects: Vec<serde_json::Value>,
    /// Says why the watcher could not run a schedule.
    pub check_schedule: fn(&Schedule) -> Result<(), String>,
}
