//! A Stack's life: made from the template, scaled down when idle, removed past the limit.

use jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;
use serde_json::{Value, json};

use crate::{
    Support,
    api::{StackSet, Strings, keys},
    object::{Kind, Object, owned_by, put},
    traffic::{Standing, deadline},
};

const DEFAULT_TTL_SECONDS: i64 = 300;
const DEFAULT_LIMIT: i32 = 10;

/// The current version's Stack. The spec is copied as JSON, so that it loses no field.
pub fn new_stack(set: &StackSet, source: &Object, support: Support) -> Value {
    let mut labels = Strings::from([(keys::STACKSET_LABEL.to_owned(), set.name().to_owned())]);
    labels.extend(set.labels().clone());
    labels.insert(keys::VERSION_LABEL.to_owned(), set.version().to_owned());

    let mut annotations = set.spec.stack_template.metadata.annotations.clone();
    if support.forwarding && set.annotations().contains_key(keys::FORWARD) {
        annotations.insert(keys::FORWARD.to_owned(), keys::FORWARD_BACKEND.to_owned());
    }

    let mut stack = json!({
        "apiVersion": keys::API_VERSION,
        "kind": Kind::Stack.name(),
        "metadata": {
            "name": set.stack_name(),
            "namespace": source.namespace(),
            "labels": labels,
            "annotations": annotations,
            "ownerReferences": owned_by(Kind::StackSet, set.name(), source.uid()),
        },
        "spec": source.at("/spec/stackTemplate/spec"),
    });
    put(&mut stack, "/spec/version", Value::Null);
    for routing in ["/spec/ingress", "/spec/routegroup", "/spec/externalIngress"] {
        put(&mut stack, routing, source.at(routing).clone());
    }
    stack
}

/// A StackSet's rules for idle Stacks.
#[derive(Debug, Clone, Copy)]
pub struct Lifecycle {
    ttl: SignedDuration,
    limit: usize,
}

impl Lifecycle {
    pub fn new(ttl_seconds: Option<i64>, limit: Option<i32>) -> Self {
        Self {
            ttl: SignedDuration::from_secs(ttl_seconds.unwrap_or(DEFAULT_TTL_SECONDS)),
            limit: usize::try_from(limit.unwrap_or(DEFAULT_LIMIT)).unwrap_or(0).max(1),
        }
    }

    /// The last moment at which an idle Stack keeps its Pods.
    pub fn scale_down_after(self, stack: &Standing) -> Option<Timestamp> {
        stack.idle_since.filter(|_| !stack.has_traffic()).map(|since| deadline(since, self.ttl))
    }

    pub fn is_scaled_down(self, stack: &Standing, now: Timestamp) -> bool {
        self.scale_down_after(stack).is_some_and(|last| now > last)
    }

    /// The names of the Stacks to remove. Times are in seconds, so they often tie: then the
    /// `current` version's Stack goes last.
    pub fn expired(self, stacks: &[Standing], current: &str, now: Timestamp) -> Vec<String> {
        let candidate = |stack: &&Standing| {
            !stack.has_traffic() && (!stack.routed || self.is_scaled_down(stack, now))
        };
        let mut candidates: Vec<_> = stacks.iter().filter(candidate).collect();
        candidates.sort_by_key(|stack| {
            (
                stack.idle_since.unwrap_or(stack.created),
                stack.created,
                stack.name == current,
                &stack.name,
            )
        });
        candidates.truncate(candidates.len().saturating_sub(self.limit));
        candidates.into_iter().map(|stack| stack.name.clone()).collect()
    }

    /// What traffic and time ask of a Stack's Deployment and autoscaler.
    pub fn scale(self, stack: &Standing, now: Timestamp) -> Scale {
        let scaled_down = self.is_scaled_down(stack, now);
        let target = stack.prescaling.map(|target| target.replicas);
        let wanted = target.unwrap_or(stack.replicas);
        let replicas = if scaled_down || wanted == 0 {
            0
        } else if stack.pods.wanted == 0 || stack.max_replicas.is_none() {
            wanted
        } else {
            stack.pods.wanted
        };
        Scale { replicas, scaled_down, target, weight: stack.actual }
    }
}

/// The part of a Stack's children that changes without a new generation.
#[derive(Debug, Clone, Copy, Default)]
pub struct Scale {
    pub replicas: i32,
    pub scaled_down: bool,
    /// The active prescaling target.
    pub target: Option<i32>,
    /// The actual traffic weight.
    pub weight: u8,
}
