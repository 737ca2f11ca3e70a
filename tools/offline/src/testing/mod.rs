//! Finds and runs Postern's test files and gator's suites, as `postern test` does.

mod cases;
mod discovery;
mod expectation;
mod fixtures;
mod format;
mod gator;
mod generated;
mod results;

use std::path::PathBuf;

pub use discovery::{Found, find};
pub use format::Test;
pub use results::{CaseResult, Line, Outcome, Results, Tally};

use crate::Loader;

/// What holds for a Test that does not say.
pub struct Defaults {
    /// Without any, a Test takes the module that it is in.
    pub policies: Vec<PathBuf>,
    /// Leave out what the API server does to an object.
    pub as_written: bool,
}

/// Runs each case of a test.
pub async fn run(test: &Found, defaults: &Defaults, loader: &Loader, results: &mut Results) {
    match test {
        Found::Test(document) => cases::run(document, defaults, loader, results).await,
        Found::Suite(document) => gator::run(document, loader, results).await,
    }
}
