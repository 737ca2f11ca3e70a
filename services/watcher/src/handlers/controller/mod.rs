//! Joins the three state machines to one work queue. It does no I/O, and is told the time.
//!
//! This file starts and ends jobs. `routing` turns changes into jobs, and `wiring` keeps the feeds
//! and the claims in step with the bindings. `wakes` turns changes to other objects into jobs.

mod routing;
mod wakes;
mod wiring;

use std::sync::Arc;

use tokio::time::Instant;

use super::claims::Claims;
use super::deliver::Deliveries;
use super::feeds::{Feeds, WatchCommand};
use super::finalize::{FOR_A_FINALIZER, Finalizers};
use super::generate::Generation;
use super::plan::{Plan, Snapshot};
use super::queue::{Job, ObjectRef, Outcome, WorkQueue};
use super::task::{Effect, Finished, Task, Work};
use super::view::View;
use super::{HandlerLimits, Identity};
use crate::pacer::Pacer;

pub(super) struct Controller {
    view: View,
    queue: WorkQueue<Job>,
    /// How many jobs of one pool run at a time.
    concurrency: usize,
    deliveries: Deliveries,
    finalizers: Finalizers,
    generation: Generation,
    /// The kinds that bindings own, and who controls each of their objects.
    children: Feeds,
    wakes: Pacer<Job>,
}

impl Controller {
    pub(super) fn new(snapshot: Snapshot, identity: Identity, limits: HandlerLimits) -> Self {
        let plan = Arc::new(Plan::new(snapshot));
        let mut controller = Self {
            view: View { plan, feeds: Feeds::default(), claims: Claims::new() },
            queue: WorkQueue::new(limits.max_retry_delay),
            concurrency: limits.concurrency.get(),
            deliveries: Deliveries::default(),
            children: Feeds::default(),
            wakes: Pacer::new(wakes::BURST, wakes::INTERVAL),
            generation: Generation::new(&identity),
            finalizers: Finalizers::new(identity, limits.max_retry_delay),
        };
        controller.rewire(None);
        controller
    }

    /// What must be on record.
    pub(super) fn claims(&self) -> &Claims {
        &self.view.claims
    }

    /// To be carried out before the next change is read, or the next task is taken.
    pub(super) fn take_watch_commands(&mut self) -> Vec<WatchCommand> {
        std::mem::take(&mut self.view.feeds.commands)
    }

    /// When [`Self::wake`] next has something to do.
    pub(super) fn alarm(&self) -> Option<Instant> {
        self.queue.alarm()
    }

    pub(super) fn wake(&mut self, now: Instant) {
        self.queue.wake(now);
    }

    pub(super) fn depths(&self) -> impl Iterator<Item = (&Arc<str>, usize)> {
        self.queue.depths()
    }

    /// The next job whose turn has come, and that has work. [`Self::finish`] must follow.
    pub(super) fn next_task(&mut self, now: Instant) -> Option<Task> {
        loop {
            // While a backend is down its queues stand still, and keep their order.
            let job = self.queue.next(self.concurrency, |pool| !self.view.plan.is_down(pool))?;
            // As a task, so that thousands of these take turns with the changes that they wait for.
            if self.awaits_finalizer(&job) {
                return Some(Task { job, work: Work::Defer(FOR_A_FINALIZER) });
            }
            if let Err(wait) = self.pace(&job, now) {
                return Some(Task { job, work: Work::Defer(wait) });
            }
            match self.start(&job, now) {
                Ok(work) => return Some(Task { job, work }),
                Err(outcome) => self.finish(Finished { job, outcome, effect: Effect::None }, now),
            }
        }
    }

    pub(super) fn finish(&mut self, Finished { job, outcome, effect }: Finished, now: Instant) {
        self.queue.finish(job.clone(), outcome, now);
        match (&job, effect) {
            // Its events are still to be delivered, and it is already queued for that.
            (_, Effect::Deferred) => return,
            (Job::Deliver(_, at), Effect::Delivered(delivery, enqueue)) => {
                let held_up_finalizing = self.deliveries.landed(&delivery);
                if held_up_finalizing {
                    self.resume_finalizing(at);
                }
                enqueue.iter().for_each(|wanted| self.enqueue(&delivery.handler, wanted));
            }
            (Job::Finalize(id, at), Effect::Finalized(uid)) if self.is_at(at, &uid) => {
                self.finalizers.finalized(uid, id.clone());
                self.review_finalizers(at);
            }
            (Job::SyncFinalizers(at), Effect::Patched(uid)) if self.is_at(at, &uid) => {
                self.finalizers.patched(uid, now);
            }
            (Job::Generate(origin), Effect::Generated(memory)) => {
                self.generation.finish(origin, memory);
            }
            _ => {}
        }
        if self.deliveries.settle(&job, outcome) {
            self.request(job);
        }
    }

    /// The work that a job has, or else how it ends at once.
    fn start(&mut self, job: &Job, now: Instant) -> Result<Work, Outcome> {
        let (view, failures) = (&self.view, self.queue.failures(job));
        let work = match job {
            Job::Deliver(id, at) => {
                self.deliveries.start(view, id, at, failures).map(Work::Deliver)
            }
            Job::Finalize(_, at) | Job::SyncFinalizers(at) if self.awaits_reconcile(at) => None,
            Job::Finalize(id, at) => {
                self.finalizers.start_finalizing(view, id, at, failures).map(Work::Finalize)
            }
            Job::SyncFinalizers(at) => {
                Some(Work::PatchFinalizers(self.finalizers.start_patching(view, at, now)?))
            }
            Job::Generate(origin) => {
                self.generation.start(view, origin, failures).map(Box::new).map(Work::Generate)
            }
        };
        work.ok_or(Outcome::Done)
    }

    fn request(&mut self, job: Job) {
        let handler = job.binding().and_then(|id| self.view.plan.handler(id));
        let mut place = job.place(handler.map(Arc::as_ref));
        if handler.is_some_and(|handler| handler.handling.every_change) {
            place.ticket = self.deliveries.next_ticket(&job);
        }
        self.queue.request(job, place);
    }

    /// What a reconcile makes before the finalizer is on, a deletion could leave behind.
    fn awaits_finalizer(&self, job: &Job) -> bool {
        let Job::Deliver(id, at) = job else { return false };
        Deliveries::recipient(&self.view, id, at).is_some_and(|handler| {
            handler.reconciles()
                && !handler.handling.ignores_finalizers
                && self.finalizers.is_missing(&self.view, at, &handler.backend)
        })
    }

    /// A reconcile could undo what finalizing does.
    fn awaits_reconcile(&self, at: &ObjectRef) -> bool {
        self.view.object(at).is_some_and(|object| {
            object.terminating && self.deliveries.is_reconciling(&self.view, &at.resource, object)
        })
    }

    fn review_finalizers(&mut self, at: &ObjectRef) {
        if !self.awaits_reconcile(at) {
            self.finalizers.review(&self.view, at).into_iter().for_each(|job| self.request(job));
        }
    }

    /// After a reconcile. A finalizing binding may watch another version of the kind.
    fn resume_finalizing(&mut self, ObjectRef { resource, key }: &ObjectRef) {
        let versions = self.view.feeds.of_kind(&resource.group, &resource.kind);
        let terminating: Vec<_> = versions
            .map(|(resource, _)| ObjectRef::new(resource, key))
            .filter(|at| self.view.object(at).is_some_and(|it| it.terminating))
            .collect();
        terminating.iter().for_each(|at| self.review_finalizers(at));
    }

    /// A namesake may have taken an object's place while its job ran.
    fn is_at(&self, at: &ObjectRef, uid: &str) -> bool {
        self.view.object(at).is_some_and(|object| *object.uid == *uid)
    }
}
