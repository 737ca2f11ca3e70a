//! One schedule: waits, claims a run, and has its backend do it.

use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use postern_backend::{Backend, Task};
use postern_core::{Catalog, Handled};
use postern_runtime::Throttle;
use postern_runtime::metrics::{latency_histogram, registered};
use postern_runtime::trace::{Span, SpanKind, TraceContext};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use tokio::sync::{Mutex, oneshot};
use tokio::time::sleep;

use super::progress::Progress;
use super::rewind::Rewind;
use super::timetable::{Next, Timetable};
use super::{Scheduler, schedules_of};
use crate::store::{Answer, Error, Id, Operation, SCHEDULES};

const RETRY_PAUSE: Duration = Duration::from_millis(500);
/// The clock may be set, and an administrator may change the progress.
const LONGEST_SLEEP: Duration = Duration::from_secs(10);
const COMPLAINT_INTERVAL: Duration = Duration::from_secs(30);

type Labels<const N: usize> = [(&'static str, String); N];

static RUNS: LazyLock<Family<Labels<2>, Counter>> = LazyLock::new(|| {
    registered("schedule_runs", "Runs of a schedule, by their outcome", Family::default())
});
static DURATION: LazyLock<Family<Labels<1>, Histogram>> = LazyLock::new(|| {
    let family = Family::new_with_constructor(latency_histogram as fn() -> Histogram);
    registered("schedule_run_duration_seconds", "Time that a schedule's run took", family)
});

pub(super) struct Runner {
    pub scheduler: Scheduler,
    pub backend: Arc<Backend>,
    /// `CAPABILITY/SCHEDULE`.
    pub name: Arc<str>,
    pub timetable: Timetable,
    pub rewind: Mutex<Rewind>,
}

impl Runner {
    /// Runs the schedule until dropped. A run that has been claimed is finished even then.
    pub async fn keep(self: Arc<Self>) {
        let (complaints, lifecycle) =
            (Throttle::new(COMPLAINT_INTERVAL), &self.scheduler.lifecycle);
        while !lifecycle.is_stopping() {
            let (runner, (sender, outcome)) = (self.clone(), oneshot::channel());
            lifecycle.spawn(async move { drop(sender.send(runner.step().await)) });
            let pause = match outcome.await {
                Ok(Ok(pause)) => pause,
                Ok(Err(cause)) if complaints.allows() => {
                    tracing::warn!(schedule = &*self.name, cause, "a schedule is held up");
                    RETRY_PAUSE
                }
                _ => RETRY_PAUSE,
            };
            sleep(pause.min(LONGEST_SLEEP)).await;
        }
    }

    /// Does what is due, and says how long to wait before looking again.
    async fn step(&self) -> Result<Duration, String> {
        let (stored, now) = (self.read().await?, Timestamp::now());
        let Some((text, stored)) = stored else {
            self.swap(None, &Progress::new(now)).await.map_err(|error| error.to_string())?;
            return Ok(Duration::ZERO);
        };
        let progress = self.rewind.lock().await.apply(&self.timetable, stored, now, Instant::now());
        let due = match self.timetable.next(&progress, now) {
            Next::Run(due) => due,
            Next::Wait(until) => return Ok(until.duration_since(now).unsigned_abs()),
            Next::Finished => return Ok(Duration::MAX),
        };
        // A claimed run is never repeated, so none is claimed that could not begin.
        self.backend.describe().await;
        if !self.backend.replicas().iter().any(|replica| replica.is_up()) {
            return Err(format!("the backend {} is out of reach", self.backend.name()));
        }
        let claimed = progress.claiming(due);
        if self.claim(text, &claimed).await? {
            self.run(due, claimed.runs).await;
        }
        Ok(Duration::ZERO)
    }

    async fn claim(&self, earlier: Arc<str>, claimed: &Progress) -> Result<bool, String> {
        let mut outcome = self.swap(Some(earlier.clone()), claimed).await;
        if !matches!(outcome, Err(Error::Ambiguous(_))) {
            return outcome.map_err(|error| error.to_string());
        }
        // Once a second attempt has been answered, the first can no longer be made.
        while outcome.is_err() && !self.scheduler.lifecycle.is_stopping() {
            sleep(RETRY_PAUSE).await;
            outcome = self.swap(Some(earlier.clone()), claimed).await;
        }
        Ok(self.read().await?.is_some_and(|(_, progress)| progress == *claimed))
    }

    async fn run(&self, due: Timestamp, number: u64) {
        let (schedule, began) = (&*self.name, Instant::now());
        let mut span =
            Span::start(format!("schedule {schedule}"), SpanKind::Client, &TraceContext::default());
        span.set("postern.schedule", self.name.clone());
        let choose = |catalog: &Catalog| {
            let is_there = schedules_of(catalog).any(|(name, _)| name == self.name);
            is_there.then(|| Task::Run { schedule: self.name.clone(), due, number })
        };
        let deadline = began + self.scheduler.run_timeout;
        let failure = match self.backend.deliver(deadline, span.context(), choose).await {
            Ok(Some(Handled::Failed(cause) | Handled::FailedPermanently(cause))) => Some(cause),
            Ok(Some(_)) => None,
            Ok(None) => Some("its backend no longer has it".to_owned()),
            Err(error) => Some(error.to_string()),
        };
        match &failure {
            Some(cause) => {
                span.fail("the run failed");
                tracing::error!(schedule, number, %due, cause, "a scheduled run failed");
            }
            None => tracing::debug!(schedule, number, %due, "a scheduled run is done"),
        }
        // The encoder does not escape the values of labels.
        let label = ("schedule", schedule.replace(['"', '\\', '\n'], "_"));
        let outcome = if failure.is_some() { "failed" } else { "done" };
        RUNS.get_or_create(&[label.clone(), ("outcome", outcome.to_owned())]).inc();
        DURATION.get_or_create(&[label]).observe(began.elapsed().as_secs_f64());
    }

    async fn read(&self) -> Result<Option<(Arc<str>, Progress)>, String> {
        let state =
            self.scheduler.store.get(&self.id()).await.map_err(|error| error.to_string())?;
        let Some(record) = state.record else { return Ok(None) };
        let progress = Progress::decode(&record.value).ok_or(format!(
            "its progress cannot be read; to start it anew, remove its key from {SCHEDULES}"
        ))?;
        Ok(Some((record.value, progress)))
    }

    async fn swap(&self, expected: Option<Arc<str>>, next: &Progress) -> Result<bool, Error> {
        let swap = Operation::Swap { expected, value: Some(next.encode().into()), ttl: 0 };
        Ok(self.scheduler.store.write(&self.id(), swap, false).await?.0 == Answer::Done)
    }

    fn id(&self) -> Id {
        Id::new(SCHEDULES, &self.name)
    }
}
