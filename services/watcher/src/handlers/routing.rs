//! Turns changes into jobs.

use std::collections::HashSet;
use std::sync::Arc;

use postern_backend::{Backend, PEPR_FINALIZER};
use postern_core::{Action, Operation};
use postern_json::Node;

use super::dispatcher::Dispatcher;
use super::feeds::FeedId;
use super::finalizers::{self, Holding};
use super::job::{Address, Job};
use super::mailbox::News;
use super::plan::{Handler, Plan};
use crate::generate::Origin;
use crate::watches::{Change, Object, Resource};

impl Dispatcher {
    /// `before` is the state that the change replaces.
    pub(super) fn route(&mut self, feed: &FeedId, change: Change, before: Option<Arc<Object>>) {
        let (operation, object) = match change {
            Change::Added(object) => (Operation::Create, object),
            Change::Modified(object) => (Operation::Update, object),
            Change::Deleted(object) => (Operation::Delete, object),
            Change::Synced => return self.review_outputs(),
        };
        if feed.generated {
            let now = Some(&object).filter(|_| operation != Operation::Delete);
            for origin in self.outputs.update(&feed.resource, before.as_ref(), now) {
                self.request(Job::Generate(origin));
            }
        } else {
            self.offer(&feed.resource, &News { operation, object }, |_, _| true);
        }
    }

    /// Brings a kind's objects, as if they were new, to the bindings that have changed since
    /// `former`, when only those `before` were on this kind. A watching binding gets only the
    /// objects that it did not match then.
    pub(super) fn replay(
        &mut self,
        resource: &Arc<Resource>,
        former: &Plan,
        before: &HashSet<Arc<str>>,
    ) {
        for object in self.objects_of(resource) {
            let is_due = |handler: &Handler, head: Node<'_>| {
                let Some(earlier) =
                    former.handler(&handler.id).filter(|it| before.contains(&it.id))
                else {
                    return true;
                };
                (handler.action != Action::Watch && earlier.revisions != handler.revisions)
                    || former
                        .revision_for(&handler.id, &resource.subject(Operation::Create, head))
                        .is_none()
            };
            self.offer(resource, &News { operation: Operation::Create, object }, is_due);
        }
    }

    /// Brings every object, as if it were new, to all of one backend's bindings.
    pub(super) fn replay_to(&mut self, backend: &Arc<Backend>) {
        let watched = self.feeds.open.keys().filter(|id| !id.generated);
        for resource in watched.map(|id| id.resource.clone()).collect::<Vec<_>>() {
            for object in self.objects_of(&resource) {
                let news = News { operation: Operation::Create, object };
                self.offer(&resource, &news, |handler, _| Arc::ptr_eq(&handler.backend, backend));
            }
        }
    }

    /// Looks again at everything that has been generated.
    pub(super) fn review_outputs(&mut self) {
        for origin in self.outputs.origins() {
            self.request(Job::Generate(origin));
        }
    }

    /// Looks again at the finalizers of every kind on which one is claimed.
    pub(super) fn review_finalizers(&mut self) {
        let is_claimed = |id: &&FeedId| {
            !id.generated
                && self.claims.iter().any(|it| it.finalizer.is_some() && it.is_on(&id.resource))
        };
        let resources: Vec<_> =
            self.feeds.open.keys().filter(is_claimed).map(|id| id.resource.clone()).collect();
        for resource in resources {
            for object in self.objects_of(&resource) {
                self.consider_finalizers(&Address {
                    resource: resource.clone(),
                    key: object.key.clone(),
                });
            }
        }
    }

    pub(super) fn request(&mut self, job: Job) {
        let handler = match &job {
            Job::Deliver(id, _) | Job::Finalize(id, _) | Job::Generate(Origin { rule: id, .. }) => {
                self.plan.handler(id)
            }
            Job::Hold(_) => None,
        };
        let place = job.place(handler.map(Arc::as_ref));
        self.agenda.request(job, place);
    }

    /// The newest state that has been routed.
    pub(super) fn object_at(&self, at: &Address) -> Option<Arc<Object>> {
        self.feeds.of(&at.resource)?.seen.get(&at.key).cloned()
    }

    /// Whether a binding gets its objects of this kind from this version's watch.
    pub(super) fn serves(&self, resource: &Arc<Resource>, id: &str) -> bool {
        self.feeds.of(resource).is_some_and(|feed| feed.bindings.contains(id))
    }

    /// `None` while nothing may be done about its finalizers.
    pub(super) fn holding<'a>(
        &'a self,
        resource: &Resource,
        object: &Object,
        head: Node<'a>,
    ) -> Option<Holding<'a>> {
        if object.terminating && self.reconciling.contains_key(&object.uid) {
            return None;
        }
        let claims =
            self.claims.iter().filter(|claim| self.plan.is_settled() && claim.is_on(resource));
        let claimed = claims.filter_map(|claim| claim.finalizer.as_deref());
        let is_only_ours = |name: &&str| {
            *name != PEPR_FINALIZER
                || object.terminating
                    && finalizers::is_marked_only_by(&self.context.module.borrow(), head)
        };
        Some(Holding {
            present: finalizers::present(head),
            terminating: object.terminating,
            holders: self.plan.holders(resource, head),
            progress: self.progress.get(&object.uid),
            claimed: claimed.filter(is_only_ours).collect(),
            may_release: self.plan.is_complete(),
        })
    }

    pub(super) fn consider_finalizers(&mut self, at: &Address) {
        if !self.claims.iter().any(|claim| claim.finalizer.is_some() && claim.is_on(&at.resource)) {
            return;
        }
        let Some(object) = self.object_at(at) else { return };
        let Ok(head) = object.head() else { return };
        let Some(holding) = self.holding(&at.resource, &object, head.root()) else { return };
        let is_served = |holder: &Handler| self.serves(&at.resource, &holder.id);
        let due = holding.due().filter(|holder| is_served(holder));
        let mut jobs: Vec<_> =
            due.map(|holder| Job::Finalize(holder.id.clone(), at.clone())).collect();
        jobs.extend(holding.revised(is_served).map(|_| Job::Hold(at.clone())));
        jobs.into_iter().for_each(|job| self.request(job));
    }

    fn objects_of(&self, resource: &Arc<Resource>) -> Vec<Arc<Object>> {
        let mut objects: Vec<_> = self
            .feeds
            .of(resource)
            .into_iter()
            .flat_map(|feed| feed.seen.values().cloned())
            .collect();
        objects.sort_unstable_by(|one, other| one.key.cmp(&other.key));
        objects
    }

    /// Of the matching bindings, only those for which `is_due` get the news.
    fn offer(
        &mut self,
        resource: &Arc<Resource>,
        news: &News,
        is_due: impl Fn(&Handler, Node<'_>) -> bool,
    ) {
        let (News { operation, object }, plan) = (news, self.plan.clone());
        let head = match object.head() {
            Ok(head) => head,
            Err(cause) => {
                return tracing::warn!(kind = %resource, object = %object.key, %cause, "skipped an object that cannot be read");
            }
        };
        let at = Address { resource: resource.clone(), key: object.key.clone() };
        let is_gone = *operation == Operation::Delete;
        let matched = plan.matching(&resource.subject(*operation, head.root()));
        let bindings = self.feeds.of(resource).into_iter().flat_map(|feed| &feed.bindings);
        let mut handlers: Vec<_> = bindings
            .filter_map(|id| plan.handler(id))
            .map(|it| (matched.iter().position(|found| found.id == it.id), it))
            .collect();
        // In declared order, since they may share a queue.
        handlers.sort_unstable_by_key(|(position, _)| *position);
        for (position, handler) in handlers {
            let matches = position.is_some();
            if matches && !is_due(handler, head.root()) {
                continue;
            }
            match &handler.action {
                Action::Finalize { .. } if is_gone => {
                    self.agenda.cancel(&Job::Finalize(handler.id.clone(), at.clone()))
                }
                Action::Finalize { .. } | Action::Admit(_) => {}
                Action::Reconcile { generates: Some(_), .. } => {
                    let origin = Origin::new(handler.id.clone(), resource, object.key.clone());
                    let has_past = self.outputs.has(&origin) || self.memories.contains_key(&origin);
                    let job = Job::Generate(origin);
                    if matches && !is_gone || has_past || self.agenda.contains(&job) {
                        self.request(job);
                    }
                }
                action => {
                    // Reconciling what is being finalized would build again what has been cleaned up.
                    let is_finalizing = *action != Action::Watch
                        && object.terminating
                        && !is_gone
                        && !handler.wants_terminating
                        && matched.iter().any(|it| {
                            !it.finalizers.is_empty() && Arc::ptr_eq(&it.backend, &handler.backend)
                        });
                    let job = Job::Deliver(handler.id.clone(), at.clone());
                    let every_change = *action == Action::Watch;
                    if matches && !is_finalizing {
                        self.mailboxes.post(job.clone(), news.clone(), every_change);
                        self.request(job);
                    } else if !self.mailboxes.outdate(
                        &job,
                        object,
                        is_gone || is_finalizing,
                        every_change,
                    ) {
                        self.agenda.cancel(&job);
                    } else if self.agenda.failures(&job) > 0 {
                        self.request(job);
                    }
                }
            }
        }
        if is_gone {
            self.progress.remove(&object.uid);
            self.agenda.cancel(&Job::Hold(at));
        } else {
            self.consider_finalizers(&at);
        }
    }
}
