//! Decides which event each watching or reconciling binding gets next. No I/O.

mod backlog;
mod selectors;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod wake_tests;

use std::collections::HashMap;
use std::sync::Arc;

use postern_core::{Action, Handled, Operation};

use self::backlog::{Backlog, Pending};
use super::delivery::{Cause, Delivery, Event};
use super::plan::{Handler, Plan};
use super::queue::{Job, ObjectRef, Outcome};
use super::view::View;
use crate::watches::{Object, Resource};

/// Only a finalizer guarantees that a deletion is handled. Without this bound, a binding that
/// always fails would keep every deleted object in memory.
const DELETION_TRIES: u32 = 64;

/// An event, with what is known of it for every binding.
pub(crate) struct Observation<'a> {
    pub(crate) at: &'a ObjectRef,
    pub(crate) event: &'a Event,
    /// The state that it replaces.
    pub(crate) before: Option<&'a Arc<Object>>,
    /// The bindings that it is for.
    pub(crate) matched: &'a [Arc<Handler>],
}

impl Observation<'_> {
    pub(crate) fn matches(&self, handler: &Handler) -> bool {
        self.matched.iter().any(|found| found.id == handler.id)
    }

    pub(crate) fn is_deletion(&self) -> bool {
        self.event.operation == Operation::Delete
    }

    /// Whether it is an update that the binding leaves out, of an object that it matched already.
    fn is_slept_through(&self, plan: &Plan, handler: &Handler) -> bool {
        let Event { operation, object } = self.event;
        self.before.filter(|_| *operation == Operation::Update).is_some_and(|before| {
            let earlier = Event { operation: *operation, object: before.clone() };
            handler.sleeps_through(before, object)
                && plan.is_for(handler, &self.at.resource, &earlier)
        })
    }

    /// Reconciling what its backend is finalizing would build again what has been cleaned up.
    fn is_finalizing(&self, handler: &Handler) -> bool {
        let finalizes = |it: &Arc<Handler>| {
            !it.finalizers.is_empty() && Arc::ptr_eq(&it.backend, &handler.backend)
        };
        handler.reconciles()
            && self.event.object.terminating
            && !self.is_deletion()
            && handler.filter.deleting != Some(true)
            && self.matched.iter().any(finalizes)
    }
}

/// What an event did to one binding's backlog for the object.
pub(crate) enum Reaction {
    /// It is to be delivered.
    Posted,
    /// It is not for the binding, but an earlier one is still to come, now with this state.
    Refreshed,
    /// The same, but the binding sleeps through this update, so it is no reason to retry sooner.
    Unwoken,
    NothingLeft,
}

#[derive(Default)]
pub(crate) struct Deliveries {
    backlog: Backlog,
    /// By uid, how many reconciles are in flight that finalizing has to wait for.
    reconciling: HashMap<Arc<str>, usize>,
}

impl Deliveries {
    /// The binding `id`, if it still takes the events of this kind.
    pub(crate) fn recipient<'v>(
        view: &'v View,
        id: &str,
        at: &ObjectRef,
    ) -> Option<&'v Arc<Handler>> {
        view.plan.handler(id).filter(|it| {
            matches!(it.action, Action::Watch | Action::Reconcile { generates: None, .. })
                && view.serves(&at.resource, id)
        })
    }

    /// `ticket` is the event's turn in its queue.
    pub(crate) fn observe(
        &mut self,
        plan: &Plan,
        handler: &Handler,
        seen: &Observation<'_>,
        ticket: u64,
    ) -> Reaction {
        let Observation { at, event, before, .. } = *seen;
        let is_finalizing = seen.is_finalizing(handler);
        let wanted = match selectors::crossing(handler, &at.resource, before, event) {
            Some(crossing) => Some(crossing).filter(|it| plan.is_for(handler, &at.resource, it)),
            None => seen.matches(handler).then(|| event.clone()),
        };
        let job = Job::Deliver(handler.id.clone(), at.clone());
        let every_change = handler.wants_every_change();
        let withdraw = seen.is_deletion() || is_finalizing;
        match wanted.filter(|_| !is_finalizing || handler.handling.ignores_finalizers) {
            Some(_) if seen.is_slept_through(plan, handler) => {
                self.backlog.outdate(&job, &event.object, false, every_change);
                // What waits for the object's finalizer may go now.
                if self.backlog.next(&job).is_some() { Reaction::Posted } else { Reaction::Unwoken }
            }
            Some(event) => {
                let old = before.filter(|_| event.operation == Operation::Update).cloned();
                let cause = Cause { old, is_wake: false };
                self.backlog.post(job, Pending { event, cause }, ticket, every_change);
                Reaction::Posted
            }
            None if self.backlog.outdate(&job, &event.object, withdraw, every_change) => {
                Reaction::Refreshed
            }
            None => Reaction::NothingLeft,
        }
    }

    /// Has an object delivered again as it is. Says whether it is for the binding.
    pub(crate) fn wake(
        &mut self,
        view: &View,
        handler: &Handler,
        at: &ObjectRef,
        ticket: u64,
    ) -> bool {
        let Some(object) = view.object(at) else { return false };
        let Ok(head) = object.head() else { return false };
        let matched =
            view.plan.matching(&at.resource.subject(handler.wake_operation(), head.root()));
        let event = Event { operation: Operation::Update, object: object.clone() };
        let seen = Observation { at, event: &event, before: None, matched: &matched };
        let is_held = seen.is_finalizing(handler) && !handler.handling.ignores_finalizers;
        if is_held || !seen.matches(handler) {
            return false;
        }
        let job = Job::Deliver(handler.id.clone(), at.clone());
        let pending = Pending { event, cause: Cause { old: None, is_wake: true } };
        self.backlog.post(job, pending, ticket, handler.wants_every_change());
        true
    }

    /// Whether the job's next delivery brings no change of the object itself.
    pub(crate) fn is_only_woken(&self, job: &Job) -> bool {
        self.backlog.next(job).is_some_and(|(_, next)| next.is_only_wake())
    }

    pub(crate) fn next_ticket(&self, job: &Job) -> Option<u64> {
        self.backlog.next(job).map(|(ticket, _)| *ticket)
    }

    /// What to deliver now. [`Self::landed`] must follow.
    pub(crate) fn start(
        &mut self,
        view: &View,
        id: &Arc<str>,
        at: &ObjectRef,
        failures: u32,
    ) -> Option<Delivery> {
        let job = Job::Deliver(id.clone(), at.clone());
        let Some(handler) = Self::recipient(view, id, at) else {
            self.backlog.discard(&job);
            return None;
        };
        let Pending { event, cause } = self.backlog.take(&job, failures > 0)?;
        let delivery = Delivery { cause, ..view.delivery(handler, &at.resource, event, failures) };
        if holds_up_finalizing(&delivery) {
            *self.reconciling.entry(delivery.event.object.uid.clone()).or_default() += 1;
        }
        Some(delivery)
    }

    /// Ends a delivery's flight, and says whether finalizing may have been waiting for that.
    pub(crate) fn landed(&mut self, delivery: &Delivery) -> bool {
        if !holds_up_finalizing(delivery) {
            return false;
        }
        let uid = &delivery.event.object.uid;
        match self.reconciling.get_mut(uid) {
            Some(count @ 2..) => *count -= 1,
            _ => drop(self.reconciling.remove(uid)),
        }
        true
    }

    /// Ends a job's turn, and says whether it has another event waiting.
    pub(crate) fn settle(&mut self, job: &Job, outcome: Outcome) -> bool {
        self.backlog.settle(job, outcome)
    }

    /// Whether a reconcile is in flight, or one of a state from before the deletion is yet to come.
    pub(crate) fn is_reconciling(&self, view: &View, resource: &Resource, object: &Object) -> bool {
        let has_earlier_state = |resource: &Arc<Resource>, id: &Arc<str>| {
            let job = Job::Deliver(id.clone(), ObjectRef::new(resource, &object.key));
            let next = self.backlog.next(&job).map(|(_, next)| &next.event.object);
            next.is_some_and(|it| it.uid == object.uid && !it.terminating)
        };
        let gets_every_change = |id: &&Arc<str>| {
            let handler = view.plan.handler(id);
            handler.is_some_and(|it| it.handling.every_change && it.action != Action::Watch)
        };
        self.reconciling.contains_key(&object.uid)
            || view.feeds.of_kind(&resource.group, &resource.kind).any(|(resource, feed)| {
                let mut bindings = feed.bindings.iter().filter(gets_every_change);
                bindings.any(|id| has_earlier_state(resource, id))
            })
    }
}

/// How a delivery ends that was `handled` so, or was no longer for its binding.
pub(crate) fn outcome(delivery: &Delivery, handled: Option<&Handled>) -> Outcome {
    let Delivery { handler, event, failures, .. } = delivery;
    match handled.map_or(Outcome::Done, Outcome::of) {
        Outcome::Failed if event.operation == Operation::Delete && *failures >= DELETION_TRIES => {
            tracing::error!(binding = &*handler.id, object = %event.object.key, "gave up delivering a deletion");
            Outcome::Done
        }
        outcome => outcome,
    }
}

/// A binding that keeps changing a terminating object would otherwise never let it be finalized.
fn holds_up_finalizing(Delivery { handler, event, .. }: &Delivery) -> bool {
    handler.reconciles() && !(handler.handling.ignores_finalizers && event.object.terminating)
}
