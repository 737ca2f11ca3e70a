//! The requests that a rule must leave alone, or it would break a workload's controller.

use postern_core::{Filter, Operation, Outcome, Verdict};
use postern_json::Node;

use crate::check::{Check, Halt, Request};
use crate::expression::{Reads, pod_path};

/// What a rule that is only about replicas may read.
const REPLICAS: [&[&str]; 4] = [&["apiVersion"], &["kind"], &["metadata"], &["spec", "replicas"]];

/// Keeps a rule about a Deployment's replicas from its ReplicaSets. In a rollout they share those
/// replicas, and pass through counts that nobody asked for.
pub(super) fn spare_rollouts(
    validation: Box<dyn Check>,
    filter: &Filter,
    reads: &Reads,
) -> Box<dyn Check> {
    let names = |kind, plural| filter.targets.iter().any(|it| it.names_kind("apps", kind, plural));
    let is_about_replicas = reads.include(&["spec", "replicas"]) && reads.are_within(&REPLICAS);
    // Labels could select a ReplicaSet whose Deployment was never judged.
    let judges_deployment = names("Deployment", "deployments") && !filter.reads_metadata();
    if is_about_replicas && judges_deployment && names("ReplicaSet", "replicasets") {
        Box::new(SparingRollouts(validation))
    } else {
        validation
    }
}

struct SparingRollouts(Box<dyn Check>);

impl Check for SparingRollouts {
    fn run(&self, request: &Request<'_>) -> Result<Outcome, Halt> {
        if request.subject.owners().next().is_some_and(|it| it.kind.name == "Deployment") {
            return Ok(Verdict::Skipped("its Deployment sets its replicas".into()).into());
        }
        self.0.run(request)
    }
}

/// Whether a controller owns the workload, as a Deployment owns its ReplicaSets.
pub(super) fn is_controlled(request: &Request<'_>, object: Node<'_>) -> bool {
    let kind = request.subject.kind;
    request
        .kinds
        .pod_template_path(kind.group, kind.name)
        .is_some_and(|template| !template.is_empty())
        && postern_core::controller_of(object).is_some()
}

/// Whether a custom workload has no Pod template, as a Rollout that borrows a Deployment's.
pub(super) fn lacks_template(request: &Request<'_>) -> bool {
    let (kinds, kind) = (request.kinds, request.subject.kind);
    kinds.custom_workloads().iter().any(|it| it.kind == kind.name && it.group == kind.group)
        && request.subject.subresource.is_empty()
        && request.subject.object.is_some_and(|object| pod_path(kinds, kind, object).is_none())
}

/// Whether a controller's workload only loses replicas, as in the rollout that mends a violation.
pub(super) fn is_being_retired(request: &Request<'_>) -> bool {
    let Some((old, new)) = request.review.old_object().zip(request.review.object()) else {
        return false;
    };
    let replicas = |object: Node<'_>| object.at(&["spec", "replicas"])?.as_i64();
    let stays = |path: &[&str]| old.at(path) == new.at(path);
    is_controlled(request, old)
        && replicas(old).zip(replicas(new)).is_some_and(|(old, new)| new < old)
        && stays(&["spec", "template"])
        && stays(&["metadata", "labels"])
}

/// Whether it updates a Pod or a Job, whose containers are fixed.
pub(super) fn has_fixed_pod(request: &Request<'_>) -> bool {
    let kind = request.subject.kind;
    request.review.operation() == Operation::Update
        && postern_schema::has_fixed_pod(kind.group, kind.name)
}
