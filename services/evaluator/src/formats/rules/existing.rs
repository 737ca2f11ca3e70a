//! Says what a validation's objection to an update rests on, so that the pipeline can let an
//! existing violation be.

use postern_core::{Grounds, Operation, Outcome, Verdict};
use postern_json::Node;

use super::workloads;
use crate::check::{Check, Halt, Request};
use crate::expression::Reads;

/// What tells which object it is, and nothing about it.
const IDENTITY: [&[&str]; 4] =
    [&["apiVersion"], &["kind"], &["metadata", "name"], &["metadata", "namespace"]];

pub(super) struct Grounded {
    pub(super) validation: Box<dyn Check>,
    /// Of its condition and its expression. Its message decides nothing.
    pub(super) reads: Reads,
}

impl Check for Grounded {
    fn run(&self, request: &Request<'_>) -> Result<Outcome, Halt> {
        let result = self.validation.run(request);
        let is_update = request.subject.operation == Operation::Update;
        let objects = is_update.then(|| request.review.old_object().zip(request.review.object()));
        let Some((old, new)) = objects.flatten() else { return result };
        let outcome = match result {
            Ok(outcome @ Outcome { verdict: Verdict::Denied(_), .. }) => outcome,
            Err(Halt::Failed(cause)) => Verdict::failed(cause).into(),
            other => return other,
        };
        Ok(Outcome { grounds: self.grounds(&outcome, request, old, new), ..outcome })
    }
}

impl Grounded {
    fn grounds(
        &self,
        outcome: &Outcome,
        request: &Request<'_>,
        old: Node<'_>,
        new: Node<'_>,
    ) -> Grounds {
        let reads = &self.reads;
        // Pod Security reads the object outside CEL, and gives its own grounds.
        let reads_content = outcome.grounds == Grounds::Unchanged || !reads.are_within(&IDENTITY);
        // With state to read, an error may be an outage, and a denial of any object is a freeze.
        let is_of_state = (reads.namespace || reads.store)
            && (!reads_content || matches!(outcome.verdict, Verdict::Failed(_)));
        let is_by_controller = request.subject.requester().is_controller();
        // Even then a controller must finish what has begun, such as a Job.
        let is_refused_anyway = is_of_state && !is_by_controller;
        if is_refused_anyway || reads.request || outcome.grounds == Grounds::Request {
            Grounds::Request
        } else if reads.are_changed(request, old, new) {
            let retires = is_by_controller && workloads::is_being_retired(request);
            if retires { Grounds::Object } else { Grounds::Request }
        } else if is_of_state || reads.store || !reads_content {
            // It may be a freeze all the same, so only bookkeeping can pass.
            Grounds::Object
        } else {
            Grounds::Unchanged
        }
    }
}
