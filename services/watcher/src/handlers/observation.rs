//! Handlers in spans, metrics, logs and Kubernetes Events.

use std::sync::LazyLock;
use std::time::Duration;

use postern_cluster::Severity;
use postern_core::Operation;
use postern_runtime::metrics::{latency_histogram, registered};
use postern_runtime::trace::{Span, SpanKind, TraceContext};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;

use super::plan::Handler;
use crate::watches::{Object, Resource};
use crate::{Context, ObjectVersion};

type Labels<const N: usize> = [(&'static str, String); N];

static DELIVERIES: LazyLock<Family<Labels<3>, Counter>> = LazyLock::new(|| {
    registered("handler_deliveries", "Deliveries to bindings, by result", Family::default())
});
static RETRIES: LazyLock<Family<Labels<1>, Counter>> = LazyLock::new(|| {
    registered("handler_retries", "Deliveries that followed a failure", Family::default())
});
static DURATION: LazyLock<Family<Labels<1>, Histogram>> = LazyLock::new(|| {
    let family = Family::new_with_constructor(latency_histogram as fn() -> Histogram);
    registered("handler_duration_seconds", "The time that deliveries took", family)
});
static DEPTH: LazyLock<Family<Labels<1>, Gauge>> = LazyLock::new(|| {
    registered("handler_queue_depth", "Deliveries that wait for their turn", Family::default())
});
static FINALIZER_PATCHES: LazyLock<Counter> = LazyLock::new(|| {
    registered(
        "finalizer_patches",
        "Changes that the watcher made to finalizers",
        Counter::default(),
    )
});

/// Every delivery's span starts here, as the root of a trace.
pub(super) fn start_span(
    handler: &Handler,
    resource: &Resource,
    operation: Operation,
    object: &Object,
) -> Span {
    let mut span = Span::start("deliver", SpanKind::Client, &TraceContext::default());
    if span.is_recording() {
        span.rename(format!("deliver {}", handler.id));
        span.set("postern.binding", handler.id.clone());
        span.set("postern.action", handler.action.as_str());
        span.set("postern.operation", operation.as_str());
        span.set("postern.kind", resource.to_string());
        span.set("postern.object", object.key.to_string());
    }
    span
}

/// Ends it, with a link to the admission that made this state of the object.
pub(super) fn end_span(context: &Context, span: Span, resource: &Resource, object: &Object) {
    let (Resource { group, kind, .. }, Object { key, uid, version, .. }) = (resource, object);
    let state =
        ObjectVersion { group, kind, namespace: &key.namespace, name: &key.name, uid, version };
    context.decisions.admissions.link_and_end(span, state);
}

pub(super) fn delivered(handler: &Handler, result: &str, failures: u32, took: Duration) {
    let binding = ("binding", handler.id.to_string());
    let action = ("action", handler.action.as_str().to_owned());
    DELIVERIES
        .get_or_create(&[action.clone(), binding.clone(), ("result", result.to_owned())])
        .inc();
    DURATION.get_or_create(&[action]).observe(took.as_secs_f64());
    RETRIES.get_or_create(&[binding]).inc_by(u64::from(failures > 0));
}

pub(super) fn finalizers_patched() {
    FINALIZER_PATCHES.inc();
}

pub(super) fn queue_depth(capability: &str, depth: usize) {
    let depth = i64::try_from(depth).unwrap_or(i64::MAX);
    DEPTH.get_or_create(&[("capability", capability.to_owned())]).set(depth);
}

/// A follower has no queues.
pub(super) fn forget_queues() {
    DEPTH.clear();
}

/// Tells people, in the log and in an Event about the object, that work on it has failed.
pub(super) fn report(
    context: &Context,
    resource: &Resource,
    object: &Object,
    reason: &str,
    binding: &str,
    cause: &str,
) {
    tracing::warn!(binding, kind = %resource, object = %object.key, reason, cause, "a handler failed; trying again");
    // An Event about an Event would be delivered, and fail, in its turn.
    if resource.kind != "Event" {
        context.recorder.record(
            object.reference(resource),
            Severity::Warning,
            reason,
            &format!("{binding}: {cause}"),
        );
    }
}
