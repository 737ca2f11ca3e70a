//! The leader's scan, which keeps the policy reports up to date.
//!
//! A `Follower` for each kind lists and watches it, has its objects judged, and keeps only the
//! results, in the ledger. The `Publisher` writes the reports that this changes, at a bounded
//! `Pace`. On a schedule the `Scanner` has everything listed again, since a rule may read more than
//! its object.

mod follower;
mod metrics;
mod pace;
mod publisher;
mod scanner;

use std::sync::Arc;
use std::time::{Duration, Instant};

use postern_core::{Binding, Catalog, Mode, Phase};
use postern_pipeline::{Pipeline, Policy};

use self::scanner::Scanner;
use super::reports::Stored;
use super::{ReportApi, kinds};
use crate::Context;
use crate::watches::backoff;

/// How often to look whether a scan can begin, while it cannot.
const LOOK_INTERVAL: Duration = Duration::from_secs(1);
/// After an incomplete scan, the pause starts as if it had failed this often: at some seconds.
const HEAD_START: u32 = 4;
/// How often a scan with `error` results is repeated early. A backend's copy of the store or of the
/// cluster may have been a moment from its first sync; a rule that is broken stays so.
const RECHECKS: u32 = 4;

/// How the background scan runs.
#[derive(Clone)]
pub struct Settings {
    /// From the end of one scan to the start of the next. Zero turns scans off.
    pub interval: Duration,
    /// How many objects are with the backends at once.
    pub concurrency: usize,
    /// Where reports are kept. With none, in each API that the watcher can read.
    pub reports: Vec<ReportApi>,
}

/// What a generating rule writes when it is enforced is there to see, and needs no report.
fn is_reported(binding: &Binding) -> bool {
    binding.action.phase() == Some(Phase::Validate)
        || binding.action.generates().is_some() && binding.mode != Mode::Enforce
}

/// Scans until it is dropped.
pub(crate) async fn lead(context: Arc<Context>) {
    // With no backend, nothing could be told of reports that an earlier watcher wrote.
    if context.config.scan.interval.is_zero() || context.backends.all().next().is_none() {
        return;
    }
    let backends = context.backends.admitting();
    let (mut described, mut module) = (backends.described(), context.module.clone());
    let pipeline = Arc::new(Pipeline::new(backends.all().cloned(), Policy::default()));
    loop {
        described.mark_unchanged();
        let files = module.borrow_and_update().clone();
        let exceptions = files.exceptions.iter().map(|it| it.exception.clone()).collect();
        pipeline.set_policy(Policy { settings: files.settings.clone(), exceptions });
        // A scan that is under way would go on to write what no longer holds.
        tokio::select! {
            Ok(()) = described.changed() => {}
            Ok(()) = module.changed() => {}
            () = keep_scanning(&context, Scanner::new(&context, &pipeline)) => {}
        }
    }
}

async fn keep_scanning(context: &Context, mut scanner: Scanner) {
    let interval = context.config.scan.interval;
    let (mut failures, mut rechecks, mut last_obstacle) = (0_u32, 0_u32, None);
    loop {
        let started = Instant::now();
        let pause = match prepare(context).await {
            Ok((catalogs, stored)) => {
                let tally = scanner.scan(&catalogs, stored).await;
                metrics::record(&tally, started.elapsed());
                last_obstacle = None;
                failures = if tally.fault.is_some() { failures.saturating_add(1) } else { 0 };
                if failures > 0 {
                    backoff(failures.saturating_add(HEAD_START), interval)
                } else if tally.results.error == 0 {
                    rechecks = 0;
                    interval
                } else if rechecks < RECHECKS {
                    rechecks += 1;
                    backoff(HEAD_START + rechecks - 1, interval)
                } else {
                    interval
                }
            }
            Err(obstacle) => {
                if last_obstacle.as_ref() != Some(&obstacle) {
                    obstacle.log();
                }
                last_obstacle.insert(obstacle).pause()
            }
        };
        scanner.follow(pause, failures == 0).await;
    }
}

/// Why a scan cannot begin.
#[derive(PartialEq, Eq)]
enum Obstacle {
    /// A backend is down, or its replicas differ.
    Backend(String),
    /// The reports cannot be read, for this cause. It matters only if something is reported.
    Reports { cause: String, matters: bool },
}

impl Obstacle {
    fn log(&self) {
        match self {
            Self::Backend(cause) => tracing::info!(cause, "the scan waits for a backend"),
            Self::Reports { cause, matters: true } => {
                tracing::warn!(cause, "the scan waits until it can read policy reports");
            }
            Self::Reports { .. } => {}
        }
    }

    fn pause(&self) -> Duration {
        match self {
            Self::Backend(_) => LOOK_INTERVAL,
            Self::Reports { matters: true, .. } => 3 * LOOK_INTERVAL,
            Self::Reports { .. } => 60 * LOOK_INTERVAL,
        }
    }
}

async fn prepare(context: &Context) -> Result<(Vec<Arc<Catalog>>, Vec<Stored>), Obstacle> {
    let mut catalogs = Vec::new();
    for backend in context.backends.admitting().all() {
        let replicas = backend.replicas();
        let mut offered = replicas.iter().filter(|it| it.is_up()).filter_map(|it| it.catalog());
        let obstacle = |state| Obstacle::Backend(format!("{} {state}", backend.name()));
        let first = offered.next().ok_or_else(|| obstacle("has no replica that answers"))?;
        if offered.any(|other| other.revision() != first.revision()) {
            return Err(obstacle("has replicas with different policies"));
        }
        catalogs.push(first);
    }
    let stored = read_reports(context).await.map_err(|cause| {
        let matters =
            !kinds::groups_to_discover(&kinds::bindings(&catalogs, is_reported)).is_empty();
        Obstacle::Reports { cause, matters }
    })?;
    Ok((catalogs, stored))
}

/// An API that is not served or not allowed is left out, unless it was asked for or is the last.
async fn read_reports(context: &Context) -> Result<Vec<Stored>, String> {
    let (chosen, install) = (&context.config.scan.reports, &context.config.namespace);
    let (mut stored, mut refusal) = (Vec::new(), None);
    for api in ReportApi::ALL {
        let is_used = chosen.is_empty() || chosen.contains(&api);
        match Stored::empty(api, is_used).read(context.watches.api(), &context.owner, install).await
        {
            Ok(reports) => stored.push(reports),
            Err(error) if error.code == 404 && chosen.contains(&api) => {
                let group = api.group();
                return Err(format!(
                    "{group} is not served; apply `postern crds --reports {group}`"
                ));
            }
            Err(error) if error.code == 404 || !is_used => {}
            Err(error) if error.code == 403 && chosen.is_empty() => refusal = Some(error.message),
            Err(error) => return Err(error.message),
        }
    }
    if stored.is_empty() {
        return Err(refusal.unwrap_or("their definitions are missing; apply `postern crds`".into()));
    }
    Ok(stored)
}
