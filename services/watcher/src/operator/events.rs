//! A backend's Events, at a rate that the cluster and the watcher's own Events can live with.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use k8s_openapi::api::core::v1::ObjectReference;
use postern_cluster::{Recorder, Severity};
use tokio::time::Instant;
use tonic::Status;

use super::grant::Grant;
use crate::pacer::Pacer;

/// The API server's limit.
const LONGEST_REASON: usize = 128;

pub(super) struct Events {
    recorder: Recorder,
    /// By the object's uid, and by the backend's name.
    pacers: Mutex<(Pacer<String>, Pacer<String>)>,
}

impl Events {
    pub(super) fn new(recorder: Recorder) -> Self {
        let by_object = Pacer::new(25, Duration::from_secs(10));
        let by_backend = Pacer::new(4096, Duration::from_millis(50));
        Self { recorder, pacers: Mutex::new((by_object, by_backend)) }
    }

    pub(super) fn record(&self, grant: &Grant, is_warning: bool, reason: &str, message: &str) {
        let (Grant { subject, resource, backend, .. }, now) = (grant, Instant::now());
        let is_due = {
            let (by_object, by_backend) =
                &mut *self.pacers.lock().unwrap_or_else(PoisonError::into_inner);
            by_object.take(subject.uid.clone(), now).is_ok()
                && by_backend.take(backend.name().to_string(), now).is_ok()
        };
        if !is_due {
            return tracing::debug!(
                binding = subject.binding,
                reason,
                "dropped an Event of too many"
            );
        }
        let about = ObjectReference {
            api_version: Some(resource.api_version()),
            kind: Some(resource.kind.clone()),
            namespace: Some(subject.namespace.clone()).filter(|name| !name.is_empty()),
            name: Some(subject.name.clone()),
            uid: Some(subject.uid.clone()),
            ..ObjectReference::default()
        };
        let severity = if is_warning { Severity::Warning } else { Severity::Normal };
        self.recorder.record(about, severity, reason, message);
    }
}

pub(super) fn check_reason(reason: &str) -> Result<(), Status> {
    if (1..=LONGEST_REASON).contains(&reason.len()) {
        return Ok(());
    }
    Err(Status::invalid_argument(format!(
        "an Event needs a reason: one word in CamelCase, of up to {LONGEST_REASON} bytes"
    )))
}
