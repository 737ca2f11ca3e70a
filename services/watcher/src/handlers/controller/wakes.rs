//! Delivers an object again because of another: its child, or one that a binding maps to it.

use std::sync::Arc;
use std::time::Duration;

use postern_core::Enqueue;
use tokio::time::Instant;

use super::Controller;
use crate::handlers::deliver::Deliveries;
use crate::handlers::feeds::{FeedId, WatchCommand, WatchTarget};
use crate::handlers::plan::Handler;
use crate::handlers::queue::{Job, ObjectRef};
use crate::watches::{Change, Key, Object, Resource};

/// How often a binding is woken for one object without delay, and how often after that. One that
/// changes its child each time, or fights over it with another controller, would never rest.
pub(super) const BURST: u32 = 20;
pub(super) const INTERVAL: Duration = Duration::from_millis(500);

impl Controller {
    /// As [`Self::take_watch_commands`], for the kinds that bindings own.
    pub(crate) fn take_child_commands(&mut self) -> Vec<WatchCommand> {
        std::mem::take(&mut self.children.commands)
    }

    pub(crate) fn children_discovered(&mut self, target: &WatchTarget, found: Vec<Arc<Resource>>) {
        if self.children.discovered(target, found) {
            self.follow_children();
        }
    }

    pub(crate) fn child_changed(&mut self, feed: &FeedId, change: &Change) {
        let before = self.children.apply(feed, change);
        let Some(known) = self.children.open.get(feed).filter(|it| it.synced) else { return };
        let owning = known.bindings.iter().filter_map(|id| self.view.plan.handler(id));
        for handler in owning.cloned().collect::<Vec<_>>() {
            match change {
                // A list does not tell what went before it, so any owner may have lost a child.
                Change::Synced => self.wake_all(&handler),
                Change::Added(now) | Change::Modified(now) | Change::Deleted(now) => {
                    before.iter().chain([now]).for_each(|child| self.wake_owner(&handler, child));
                }
            }
        }
    }

    pub(super) fn follow_children(&mut self) {
        let plan = self.view.plan.clone();
        let owned =
            |handler: &Handler| handler.owns.iter().map(WatchTarget::all).collect::<Vec<_>>();
        self.children.follow(plan.handlers().flat_map(|handler| owned(handler)).collect());
        self.children.open.values_mut().for_each(|feed| feed.bindings.clear());
        for handler in plan.handlers() {
            let targets = owned(handler);
            let found = targets.iter().filter_map(|target| self.children.found(target));
            let found: Vec<_> = found.flatten().cloned().collect();
            let feeds =
                self.children.open.iter_mut().filter(|(id, _)| found.contains(&id.resource));
            feeds.for_each(|(_, feed)| feed.bindings.extend([handler.id.clone()]));
        }
    }

    /// Wakes what the binding `asker` has answered with.
    pub(super) fn enqueue(
        &mut self,
        asker: &Handler,
        Enqueue { binding, namespace, name }: &Enqueue,
    ) {
        let handler = self.view.plan.handler(binding);
        let handler =
            handler.filter(|it| it.reconciles() && Arc::ptr_eq(&it.backend, &asker.backend));
        let Some(handler) = handler.cloned() else {
            return tracing::warn!(
                binding = &*asker.id,
                asked = binding,
                "ignored an object to enqueue, since the backend has no such Reconcile binding"
            );
        };
        for resource in self.view.resources() {
            self.wake_object(&handler, locate(&resource, namespace, name));
        }
    }

    /// Counts a delivery that is only a wake, or says how long it has to wait.
    pub(super) fn pace(&mut self, job: &Job, now: Instant) -> Result<(), Duration> {
        // A job that fails is slowed by its backoff.
        if self.queue.failures(job) > 0 || !self.deliveries.is_only_woken(job) {
            return Ok(());
        }
        self.wakes.take(job.clone(), now)
    }

    fn wake_owner(&mut self, handler: &Handler, child: &Object) {
        let Some(owner) = child.controller() else { return };
        let [api_version, kind, name, uid] =
            ["apiVersion", "kind", "name", "uid"].map(|it| owner[it].as_str().unwrap_or_default());
        let group = api_version.split_once('/').map_or("", |(group, _)| group);
        let versions = self.view.feeds.of_kind(group, kind);
        let places = versions.map(|(resource, _)| locate(resource, &child.key.namespace, name));
        for at in places.filter(|at| self.is_at(at, uid)).collect::<Vec<_>>() {
            self.wake_object(handler, at);
        }
    }

    fn wake_all(&mut self, handler: &Handler) {
        let mut resources = self.view.resources();
        resources.retain(|resource| self.view.serves(resource, &handler.id));
        for resource in resources {
            for object in self.view.objects(&resource) {
                self.wake_object(handler, ObjectRef::new(&resource, &object.key));
            }
        }
    }

    fn wake_object(&mut self, handler: &Handler, at: ObjectRef) {
        if Deliveries::recipient(&self.view, &handler.id, &at).is_some()
            && self.deliveries.wake(&self.view, handler, &at, self.queue.ticket())
        {
            self.request(Job::Deliver(handler.id.clone(), at));
        }
    }
}

fn locate(resource: &Arc<Resource>, namespace: &str, name: &str) -> ObjectRef {
    ObjectRef::new(resource, &Key::new(if resource.namespaced { namespace } else { "" }, name))
}
