//! One Stack during a pass, and how it stands.

use super::{Failure, Problem, problem};
use crate::{
    api::{PrescalingStatus, Stack},
    children::Family,
    lifecycle::Scale,
    object::Object,
    traffic::{Pods, Prescaling, Standing},
};

pub struct Member {
    pub object: Object,
    pub stack: Stack,
    /// The first thing that went wrong.
    pub problem: Option<Problem>,
    /// A write lost a race, so this pass has not seen everything that may be wrong.
    pub interrupted: bool,
    /// Its children cannot be written in this pass.
    pub blocked: bool,
    pub expired: bool,
}

impl Member {
    pub fn new(object: Object) -> Result<Self, String> {
        Ok(Self {
            stack: object.decode()?,
            object,
            problem: None,
            interrupted: false,
            blocked: false,
            expired: false,
        })
    }

    /// Takes the API server's answer to a write.
    pub fn refresh(&mut self, object: Object) {
        if let Ok(stack) = object.decode() {
            (self.stack, self.object) = (stack, object);
        }
    }

    pub fn block(&mut self, reason: &'static str, failure: Failure) {
        self.blocked = true;
        self.fail(reason, failure);
    }

    pub fn fail(&mut self, reason: &'static str, failure: Failure) {
        self.interrupted |= failure == Failure::Stale;
        self.problem = self.problem.take().or(problem(reason, failure));
    }
}

/// How a Stack stands before any weights are known.
pub fn standing(family: Family) -> Standing {
    let stack = family.stack;
    let status = stack.status.as_ref();
    let mut standing = Standing {
        name: stack.name().to_owned(),
        created: stack.metadata.creation_timestamp.as_ref().map(|time| time.0).unwrap_or_default(),
        idle_since: status.and_then(|status| status.no_traffic_since.as_ref()).map(|time| time.0),
        prescaling: status.and_then(|status| target(&status.prescaling_status)),
        routed: stack.spec.routing.has_segments()
            || family.set.spec.routing.external_ingress.is_some(),
        forwards: stack.forwards(),
        replicas: stack.replicas(),
        max_replicas: stack
            .spec
            .workload
            .autoscaler
            .as_ref()
            .map(|autoscaler| autoscaler.max_replicas),
        ..Default::default()
    };
    inspect(family, &mut standing);
    standing
}

/// Fills in what a Stack's children say about its readiness.
pub fn inspect(family: Family, standing: &mut Standing) {
    // The children of a Stack that is about to serve, so also the autoscaler of a scaled-down one.
    let children = family.children(Scale::default());
    let deployment = family.deployment();
    let number = |pointer| deployment.and_then(|deployment| deployment.at(pointer).as_i64());
    let count = |pointer| number(pointer).and_then(|count| i32::try_from(count).ok()).unwrap_or(0);
    standing.faulty =
        is_unroutable(family) || children.iter().any(|child| family.check(child).is_err());
    standing.current = children.iter().all(|child| family.is_in_place(child))
        && number("/status/observedGeneration") >= number("/metadata/generation");
    standing.pods = Pods {
        wanted: count("/spec/replicas"),
        created: count("/status/replicas"),
        updated: count("/status/updatedReplicas"),
        ready: count("/status/readyReplicas"),
    };
}

/// Whether only RouteGroups reach a Stack, and those are ignored. Its weight would be a fiction,
/// and the Stack that really serves would be scaled down.
pub fn is_unroutable(family: Family) -> bool {
    let routing = &family.stack.spec.routing;
    let others = routing.ingress.is_some() || family.set.spec.routing.external_ingress.is_some();
    routing.routegroup.is_some() && !others && !family.settings.support.route_groups
}

fn target(status: &PrescalingStatus) -> Option<Prescaling> {
    let weight = status
        .desired_traffic_weight
        .as_ref()
        .and_then(|weight| weight.as_f64())
        .unwrap_or_default();
    status.active.then(|| Prescaling {
        replicas: status.replicas.unwrap_or(0),
        weight: weight.round() as u8,
        last_increase: status.last_traffic_increase.as_ref().map(|time| time.0).unwrap_or_default(),
    })
}
