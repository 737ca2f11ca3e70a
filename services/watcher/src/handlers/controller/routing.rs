//! Turns changes into jobs.

use std::collections::HashSet;
use std::sync::Arc;

use postern_backend::Backend;
use postern_core::{Action, Operation};
use postern_json::Node;

use super::Controller;
use crate::handlers::deliver::{Observation, Reaction};
use crate::handlers::delivery::Event;
use crate::handlers::feeds::FeedId;
use crate::handlers::generate::Origin;
use crate::handlers::plan::{Handler, Plan};
use crate::handlers::queue::{Job, ObjectRef};
use crate::watches::{Change, Object, Resource};

impl Controller {
    pub(crate) fn changed(&mut self, feed: &FeedId, change: Change) {
        let before = self.view.feeds.apply(feed, &change);
        let (operation, object) = match change {
            Change::Added(object) => (Operation::Create, object),
            Change::Modified(object) => (Operation::Update, object),
            Change::Deleted(object) => (Operation::Delete, object),
            Change::Synced => return self.review_outputs(),
        };
        if feed.generated {
            let now = Some(&object).filter(|_| operation != Operation::Delete);
            for origin in self.generation.outputs.update(&feed.resource, before.as_ref(), now) {
                self.request(Job::Generate(origin));
            }
        } else {
            self.route(&feed.resource, &Event { operation, object }, before.as_ref(), |_, _| true);
        }
    }

    /// Brings every object, as if it were new, to those of a backend's bindings that ask for it.
    pub(crate) fn replay_to(&mut self, backend: &Arc<Backend>) {
        let is_due = |it: &Handler| it.handling.replays && Arc::ptr_eq(&it.backend, backend);
        if self.view.plan.handlers().any(|handler| is_due(handler)) {
            for resource in self.view.resources() {
                self.replay(&resource, |handler, _| is_due(handler));
            }
        }
    }

    /// Brings a kind's objects, as if they were new, to the bindings that have changed since
    /// `former`, when only those `before` were on this kind. A watching binding gets only the
    /// objects that it did not match then.
    pub(super) fn replay_to_changed(
        &mut self,
        resource: &Arc<Resource>,
        former: &Plan,
        before: &HashSet<Arc<str>>,
    ) {
        self.replay(resource, |handler, head| {
            let Some(earlier) = former.handler(&handler.id).filter(|it| before.contains(&it.id))
            else {
                return true;
            };
            let subject = resource.subject(Operation::Create, head);
            (handler.action != Action::Watch && earlier.revisions != handler.revisions)
                || !former.matched_when_made(&handler.id, &subject)
        });
    }

    /// Looks again at everything that has been generated.
    pub(super) fn review_outputs(&mut self) {
        for origin in self.generation.outputs.origins() {
            self.request(Job::Generate(origin));
        }
    }

    fn replay(&mut self, resource: &Arc<Resource>, is_due: impl Fn(&Handler, Node<'_>) -> bool) {
        for object in self.view.objects(resource) {
            self.route(resource, &Event { operation: Operation::Create, object }, None, &is_due);
        }
    }

    /// Of the matching bindings, only those for which `is_due` get the event. `before` is the
    /// state that it replaces.
    fn route(
        &mut self,
        resource: &Arc<Resource>,
        event: &Event,
        before: Option<&Arc<Object>>,
        is_due: impl Fn(&Handler, Node<'_>) -> bool,
    ) {
        let (Event { operation, object }, plan) = (event, self.view.plan.clone());
        let head = match object.head() {
            Ok(head) => head,
            Err(cause) => {
                return tracing::warn!(kind = %resource, object = %object.key, %cause, "skipped an object that cannot be read");
            }
        };
        let at = ObjectRef::new(resource, &object.key);
        let matched = plan.matching(&resource.subject(*operation, head.root()));
        let seen = Observation { at: &at, event, before, matched: &matched };
        let bindings = self.view.feeds.of(resource).into_iter().flat_map(|feed| &feed.bindings);
        let mut handlers: Vec<_> = bindings.filter_map(|id| plan.handler(id)).collect();
        // In declared order, since they may share a queue.
        handlers.sort_unstable_by_key(|handler| handler.position);
        for handler in handlers {
            if !seen.matches(handler) || is_due(handler, head.root()) {
                self.route_to(handler, &seen);
            }
        }
        if seen.is_deletion() {
            self.finalizers.forget(&object.uid);
            self.queue.cancel(&Job::SyncFinalizers(at));
        } else {
            self.review_finalizers_after(&at, before, object);
        }
    }

    /// A finalizing binding that is waiting, or has given up, is not woken by its own status.
    fn review_finalizers_after(
        &mut self,
        at: &ObjectRef,
        before: Option<&Arc<Object>>,
        now: &Object,
    ) {
        if self.awaits_reconcile(at) {
            return;
        }
        for job in self.finalizers.review(&self.view, at) {
            let handler = job.binding().and_then(|id| self.view.plan.handler(id));
            if !handler.zip(before).is_some_and(|(it, before)| it.is_own_status(before, now)) {
                self.request(job);
            }
        }
    }

    fn route_to(&mut self, handler: &Handler, seen: &Observation<'_>) {
        let (id, at) = (handler.id.clone(), seen.at.clone());
        match &handler.action {
            Action::Finalize { .. } if seen.is_deletion() => {
                self.queue.cancel(&Job::Finalize(id, at));
            }
            Action::Finalize { .. } | Action::Admit(_) => {}
            Action::Reconcile { generates: Some(_), .. } => {
                let origin = Origin::new(id, &at.resource, at.key);
                let is_known = self.generation.knows(&origin);
                let job = Job::Generate(origin);
                let triggers = seen.matches(handler) && !seen.is_deletion();
                if triggers || is_known || self.queue.contains(&job) {
                    self.request(job);
                }
            }
            Action::Watch | Action::Reconcile { .. } => {
                let (job, ticket) = (Job::Deliver(id, at), self.queue.ticket());
                match self.deliveries.observe(&self.view.plan, handler, seen, ticket) {
                    Reaction::Posted => self.request(job),
                    Reaction::Refreshed if self.queue.failures(&job) > 0 => self.request(job),
                    Reaction::Refreshed | Reaction::Unwoken => {}
                    Reaction::NothingLeft => self.queue.cancel(&job),
                }
            }
        }
    }
}
