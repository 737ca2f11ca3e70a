//! Judges the Pod that a workload would make, as its controller would send it.

mod controllers;
mod daemon_set;

use postern_core::{GroupVersion, controller_user};
use postern_source::{Document, Problem};
use serde_json::{Map, Value};

use super::Sequence;
use crate::{Admission, Client, Request};

/// An object that a controller would make.
pub struct Made {
    /// The controller's request. Its source is the workload's.
    pub request: Request,
    /// What becomes of it.
    pub admission: Admission,
}

/// What becomes of the Pod of `workload`, which has been stored. Other objects have none.
pub(super) async fn judge(
    sequence: &Sequence<'_>,
    source: &Document,
    workload: &Value,
) -> Result<Option<Made>, Problem> {
    let Some(child) = make(sequence, source, workload).await? else { return Ok(None) };
    if child.request.kind() == "Pod" {
        return Ok(Some(child));
    }
    // A ReplicaSet or a Job stands between. An exception may need to look it up.
    let Made { request, admission } = child;
    let between = if admission.stored.is_null() { &request.written } else { &admission.stored };
    sequence.engine().evaluator.assume_stored(between);
    let pod = make(sequence, source, between).await;
    sequence.engine().evaluator.assume_deleted(between);
    Ok(pod?.map(|mut pod| {
        if pod.admission.allowed && !admission.allowed {
            pod.admission.allowed = false;
            pod.admission.code = admission.code;
            pod.admission.message =
                format!("its {} is denied: {}", request.kind(), admission.message);
            pod.admission.findings.extend(admission.refusals().cloned());
        }
        pod
    }))
}

async fn make(
    sequence: &Sequence<'_>,
    source: &Document,
    owner: &Value,
) -> Result<Option<Made>, Problem> {
    let text = |field: &str| owner[field].as_str().unwrap_or_default();
    let kind = GroupVersion::of(text("apiVersion"), text("kind"));
    let Some(child) = controllers::child_of(owner, kind, &sequence.kinds) else { return Ok(None) };
    let client = match controller_user(kind) {
        Some(username) => Client { username, groups: Vec::new(), ..sequence.client().clone() },
        None => sequence.client().clone(),
    };
    let request = Map::from_iter([("object".to_owned(), child)]);
    let request = Request::complete(source, request, &sequence.kinds, &client)?;
    let admission = sequence.admit(&request).await?;
    Ok(Some(Made { request, admission }))
}
