//! One call's bindings, run in as many passes as they need.

use std::sync::atomic::Ordering;
use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use bytes::Bytes;
use postern_backend::{Call, Selection};
use postern_core::{Outcome, Phase, Review, Verdict};
use postern_json::Document;
use postern_runtime::trace::TraceContext;
use tokio_util::sync::CancellationToken;

use super::Resources;
use super::binding::{self, Stage};
use super::progress::{Progress, State};
use crate::Policies;
use crate::check::{Halt, Mutated, Request};
use crate::effect::Effect;
use crate::lookups::cluster::Cluster;
use crate::lookups::{Answers, Lookups};
use crate::scratch::Scratch;

/// What is to be run: a call of admission, or a delivery.
pub(super) struct Work {
    pub(super) stage: Stage,
    pub(super) review: Arc<Review>,
    /// The object's JSON, if earlier mutations have changed it.
    pub(super) object: Option<Bytes>,
    pub(super) bindings: Vec<Selection>,
    pub(super) deadline: Instant,
    pub(super) trace: TraceContext,
}

impl From<Call> for Work {
    fn from(Call { phase, review, object, bindings, deadline, trace, .. }: Call) -> Self {
        Self { stage: Stage::Admit(phase), review, object, bindings, deadline, trace }
    }
}

pub(super) struct Job {
    pub(super) work: Work,
    policies: Arc<Policies>,
    answers: Answers,
    progress: Vec<Progress>,
    /// Of a delivery's one binding. They count only if it is allowed.
    pub(super) effects: Vec<Effect>,
    /// While it is on a worker: cancelled once nobody waits for it.
    pub(super) wanted: Option<CancellationToken>,
}

impl Job {
    pub(super) fn new(policies: Arc<Policies>, work: Work) -> Self {
        Self {
            progress: work.bindings.iter().map(|_| Progress::default()).collect(),
            answers: Answers::default(),
            effects: Vec::new(),
            wanted: None,
            policies,
            work,
        }
    }

    pub(super) fn size(&self) -> usize {
        self.work.review.bytes().len() + self.work.object.as_ref().map_or(0, |object| object.len())
    }

    pub(super) fn unfinished(&self) -> usize {
        self.progress.iter().filter(|progress| !progress.is_done()).count()
    }

    pub(super) fn is_waiting(&self) -> bool {
        self.progress.iter().any(Progress::is_waiting)
    }

    /// Fetches what bindings wait for.
    pub(super) async fn fetch(&mut self, resources: &Resources, deadline: Instant) {
        let queries = self.progress.iter_mut().flat_map(Progress::take_pending).collect();
        self.answers.fetch(queries, &resources.cache, deadline).await;
    }

    /// Runs the bindings that are ready until `deadline`, each for at most `turn`. Mutations stop at
    /// the first that does not finish, since the rest build on it.
    pub(super) fn advance(
        &mut self,
        resources: &Resources,
        deadline: Instant,
        turn: Option<Duration>,
    ) {
        let parse = |json| Document::parse_with_depth(json, usize::MAX);
        let earlier = match self.work.object.clone().map(parse).transpose() {
            Ok(earlier) => earlier,
            Err(error) => {
                return self
                    .fail_unfinished(&format!("the object to mutate is unreadable: {error}"));
            }
        };
        let Self { work, policies, answers, progress, effects, wanted } = self;
        let object = earlier.as_ref().map(Document::root).or(work.review.object());
        let is_chained = work.stage == Stage::Admit(Phase::Mutate);
        let mutates = is_chained && work.review.operation().writes();
        let mut mutated =
            object.filter(|_| mutates).map(|object| Mutated::new(object, earlier.is_some()));
        let (subject, scratch) = (work.review.subject(), Scratch::default());
        let lookups = Lookups::new(answers, &resources.cache);
        let writes =
            resources.writes.get().map(|it| it.read().unwrap_or_else(PoisonError::into_inner));
        let cluster = Cluster::new(&policies.context, resources.cluster.get(), &lookups)
            .after(writes.as_deref());

        for (selection, progress) in work.bindings.iter().zip(progress) {
            if let State::Done(outcome) = &mut progress.state {
                chain(&mut mutated, outcome);
                continue;
            }
            let now = Instant::now();
            if now >= deadline || wanted.as_ref().is_some_and(CancellationToken::is_cancelled) {
                return;
            }
            let request = Request {
                review: &work.review,
                subject: &subject,
                cluster: &cluster,
                lookups: &lookups,
                store: &policies.stores.reading(&selection.id, &cluster.stale_reads),
                kinds: &policies.kinds,
                server: (!resources.is_as_written.load(Ordering::Relaxed))
                    .then_some(&policies.server),
                limits: &policies.limits,
                deadline: turn.map_or(deadline, |turn| deadline.min(now + turn)),
                scratch: &scratch,
                mutated: mutated.as_ref(),
                reinvoked: selection.reinvoked,
            };
            progress.start(work, selection);
            let mut result = binding::run(policies, work.stage, selection, &request, effects);
            cluster.stale_reads.settle(result.as_mut().ok());
            let pending = lookups.take_pending();
            match result {
                // Whatever it made of the lack: `||`, for one, passes over an error.
                _ if !pending.is_empty() => progress.wait_for(pending),
                Ok(mut outcome) => {
                    chain(&mut mutated, &mut outcome);
                    progress.finish(outcome);
                }
                Err(Halt::Failed(cause)) => progress.finish(Verdict::failed(cause).into()),
                Err(Halt::OutOfTime | Halt::Waiting) => {}
            }
            if is_chained && !progress.is_done() {
                return;
            }
        }
    }

    /// A binding that has not finished has failed.
    pub(super) fn into_outcomes(mut self) -> Vec<Outcome> {
        self.fail_unfinished("timed out: it did not finish before the deadline");
        self.progress.into_iter().filter_map(Progress::into_outcome).collect()
    }

    fn fail_unfinished(&mut self, cause: &str) {
        let bindings = self.work.bindings.iter().zip(&mut self.progress);
        for (selection, progress) in bindings.filter(|(_, it)| !it.is_done()) {
            progress.start(&self.work, selection);
            progress.finish(Verdict::failed(cause).into());
        }
    }
}

/// Brings a binding's patch into the object that the next one sees.
fn chain(mutated: &mut Option<Mutated<'_>>, outcome: &mut Outcome) {
    if let (Some(mutated), Verdict::Patched(patch)) = (mutated, &outcome.verdict)
        && let Err(error) = mutated.apply(patch)
    {
        outcome.verdict = Verdict::failed(error.to_string());
    }
}
