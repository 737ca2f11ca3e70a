//! What every state machine reads and none changes: the bindings, the objects and the claims.

use std::sync::Arc;

use super::claims::Claims;
use super::delivery::{Cause, Delivery, Event};
use super::feeds::Feeds;
use super::plan::{Handler, Plan};
use super::queue::ObjectRef;
use crate::watches::{Object, Resource};

pub(crate) struct View {
    pub(crate) plan: Arc<Plan>,
    pub(crate) feeds: Feeds,
    /// Those that bindings make now, and those that are left over.
    pub(crate) claims: Claims,
}

impl View {
    /// The newest state that has been routed.
    pub(crate) fn object(&self, at: &ObjectRef) -> Option<&Arc<Object>> {
        self.feeds.of(&at.resource)?.seen.get(&at.key)
    }

    /// A kind's objects, by namespace and name.
    pub(crate) fn objects(&self, resource: &Arc<Resource>) -> Vec<Arc<Object>> {
        let feed = self.feeds.of(resource).into_iter();
        let mut objects: Vec<_> = feed.flat_map(|feed| feed.seen.values().cloned()).collect();
        objects.sort_unstable_by(|one, other| one.key.cmp(&other.key));
        objects
    }

    /// The kinds of which every object is watched.
    pub(crate) fn resources(&self) -> Vec<Arc<Resource>> {
        self.feeds.open.keys().filter(|id| !id.generated).map(|id| id.resource.clone()).collect()
    }

    /// Whether a binding gets its objects of this kind from this version's watch.
    pub(crate) fn serves(&self, resource: &Arc<Resource>, id: &str) -> bool {
        self.feeds.of(resource).is_some_and(|feed| feed.bindings.contains(id))
    }

    /// Whether the module puts, or has put, a finalizer on this kind.
    pub(crate) fn claims_finalizer_on(&self, resource: &Resource) -> bool {
        self.claims.iter().any(|claim| claim.finalizer.is_some() && claim.is_on(resource))
    }

    pub(crate) fn delivery(
        &self,
        handler: &Arc<Handler>,
        resource: &Arc<Resource>,
        event: Event,
        failures: u32,
    ) -> Delivery {
        let (plan, handler, resource) = (self.plan.clone(), handler.clone(), resource.clone());
        Delivery { plan, handler, resource, event, cause: Cause::default(), failures }
    }
}
