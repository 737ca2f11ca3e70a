//! Keeps the feeds and the claims in step with the bindings.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::Controller;
use crate::handlers::claims::{Claim, Claims};
use crate::handlers::feeds::{Feed, FeedId, WatchTarget};
use crate::handlers::finalize;
use crate::handlers::plan::{Plan, Snapshot};
use crate::handlers::queue::ObjectRef;
use crate::handlers::view::View;
use crate::watches::Resource;

/// What the bindings ask for now, as far as discovery has answered.
#[derive(Default)]
struct Wiring {
    targets: HashSet<WatchTarget>,
    bindings: HashMap<Arc<Resource>, HashSet<Arc<str>>>,
    claims: Claims,
}

impl Wiring {
    fn of(View { plan, feeds, .. }: &View) -> Self {
        let mut wiring = Self::default();
        for handler in plan.handlers() {
            for target in handler.kinds.iter().map(WatchTarget::all) {
                for resource in feeds.found(&target).unwrap_or_default() {
                    wiring.bindings.entry(resource.clone()).or_default().insert(handler.id.clone());
                    let names = handler.claimed_finalizers();
                    wiring.claims.extend(names.map(|name| plan.claim(handler, resource, name)));
                }
                wiring.targets.insert(target);
            }
            if let Some(target) = handler.generates().map(|it| WatchTarget::generated(&it.kind)) {
                let found = feeds.found(&target).unwrap_or_default();
                wiring.claims.extend(found.iter().map(|resource| Claim::new(resource, None)));
                wiring.targets.insert(target);
            }
        }
        wiring
    }
}

impl Controller {
    pub(crate) fn replan(&mut self, snapshot: Snapshot) {
        if !self.view.plan.rests_on(&snapshot) {
            let former = std::mem::replace(&mut self.view.plan, Arc::new(Plan::new(snapshot)));
            self.rewire(Some(&former));
        }
    }

    pub(crate) fn discovered(&mut self, target: WatchTarget, resources: Vec<Arc<Resource>>) {
        if self.view.feeds.discovered(&target, resources) {
            self.rewire(None);
        }
    }

    /// Takes in the claims that were on record.
    pub(crate) fn restore(&mut self, claims: Claims) {
        let View { plan, claims: all, .. } = &mut self.view;
        all.extend(claims.into_iter().map(|claim| plan.migrated(claim)));
        self.rewire(None);
        for resource in self.view.resources() {
            if self.view.claims_finalizer_on(&resource) {
                for object in self.view.objects(&resource) {
                    self.review_finalizers(&ObjectRef::new(&resource, &object.key));
                }
            }
        }
    }

    /// Stops watching for what a removed binding left, once all of it is gone.
    pub(crate) fn drop_spent_claims(&mut self) {
        let live = Wiring::of(&self.view).claims;
        let leftover = self.view.claims.difference(&live);
        let spent: Claims = leftover.filter(|claim| self.is_spent(claim)).cloned().collect();
        if self.view.plan.is_settled() && !spent.is_empty() {
            self.view.claims.retain(|claim| !spent.contains(claim));
            self.rewire(None);
        }
    }

    fn is_spent(&self, claim: &Claim) -> bool {
        let is_clean = |id: &FeedId, feed: &Feed| match &claim.finalizer {
            Some(name) => !feed.seen.values().any(|object| finalize::holds(object, name)),
            None => !self.generation.outputs.has_any(&id.resource),
        };
        let (feeds, target) = (&self.view.feeds, claim.target());
        let is_its = |id: &FeedId| id.generated == target.generated && claim.is_on(&id.resource);
        feeds.found(&target).is_some()
            && feeds.open.iter().all(|(id, feed)| !is_its(id) || feed.synced && is_clean(id, feed))
    }

    /// Opens and closes feeds, and brings known objects to the bindings that are new to them.
    /// `former` is the plan that has just been replaced.
    pub(super) fn rewire(&mut self, former: Option<&Plan>) {
        let Wiring { mut targets, mut bindings, claims } = Wiring::of(&self.view);
        targets.extend(self.view.claims.difference(&claims).map(Claim::target));
        self.view.claims.extend(claims);
        for (id, feed) in self.view.feeds.follow(targets) {
            for object in feed.seen.values() {
                if id.generated {
                    self.generation.outputs.update(&id.resource, Some(object), None);
                } else {
                    self.finalizers.forget(&object.uid);
                }
            }
        }
        let mut replays = Vec::new();
        for (id, feed) in self.view.feeds.open.iter_mut().filter(|(id, _)| !id.generated) {
            let now = bindings.remove(&id.resource).unwrap_or_default();
            let before = std::mem::replace(&mut feed.bindings, now);
            if former.is_some() || before != feed.bindings {
                replays.push((id.resource.clone(), before));
            }
        }
        let plan = self.view.plan.clone();
        for (resource, before) in replays {
            self.replay_to_changed(&resource, former.unwrap_or(&plan), &before);
        }
        self.review_outputs();
        self.follow_children();
    }
}
