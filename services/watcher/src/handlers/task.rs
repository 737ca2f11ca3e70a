//! What a job does once its turn has come, and what it hands back.

use std::sync::Arc;
use std::time::Duration;

use postern_core::{Enqueue, Handled};

use super::deliver;
use super::delivery::Delivery;
use super::feeds::FeedId;
use super::finalize::{self, FinalizerPatch};
use super::generate::{Memory, Pass};
use super::ports::Ports;
use super::queue::{Job, Outcome};
use crate::watches::Watch;

pub(super) struct Task {
    pub(super) job: Job,
    pub(super) work: Work,
}

pub(super) enum Work {
    Deliver(Delivery),
    Finalize(Delivery),
    PatchFinalizers(FinalizerPatch),
    Generate(Box<Pass>),
    /// Nothing yet: a reconcile waits this long for its object's finalizer, or for its pace.
    Defer(Duration),
}

pub(super) struct Finished {
    pub(super) job: Job,
    pub(super) outcome: Outcome,
    pub(super) effect: Effect,
}

/// What a state machine has to learn of its job, beside the outcome.
pub(super) enum Effect {
    None,
    /// This delivery is no longer in flight, and has asked for these.
    Delivered(Delivery, Vec<Enqueue>),
    /// The binding has no more to do for the object with this uid.
    Finalized(Arc<str>),
    /// The finalizers of the living object with this uid were changed.
    Patched(Arc<str>),
    Generated(Memory),
    Deferred,
}

impl Task {
    /// The feed of the kind that it generates.
    pub(super) fn output_feed(&self) -> Option<&FeedId> {
        match &self.work {
            Work::Generate(pass) => pass.output_feed(),
            _ => None,
        }
    }

    /// `output_watch` is the watch behind [`Self::output_feed`].
    pub(super) async fn run(self, ports: Arc<Ports>, output_watch: Option<Watch>) -> Finished {
        let (outcome, effect) = match self.work {
            Work::Deliver(delivery) => {
                let handled = delivery.send(&ports).await;
                let outcome = deliver::outcome(&delivery, handled.as_ref());
                let enqueue = match handled {
                    Some(Handled::Done { enqueue, .. }) => enqueue,
                    _ => Vec::new(),
                };
                (outcome, Effect::Delivered(delivery, enqueue))
            }
            Work::Finalize(delivery) => {
                let handled = delivery.send(&ports).await;
                match finalize::outcome(handled.as_ref()) {
                    // After a permanent failure the job ends, and the finalizer stays.
                    Outcome::Done if handled.as_ref().and_then(Handled::failure).is_none() => {
                        (Outcome::Done, Effect::Finalized(delivery.event.object.uid.clone()))
                    }
                    outcome => (outcome, Effect::None),
                }
            }
            Work::PatchFinalizers(patch) => match patch.send(&ports).await {
                Outcome::Done if !patch.object.terminating => {
                    (Outcome::Done, Effect::Patched(patch.object.uid.clone()))
                }
                outcome => (outcome, Effect::None),
            },
            Work::Generate(pass) => {
                let (outcome, memory) = pass.run(&ports, output_watch).await;
                (outcome, Effect::Generated(memory))
            }
            Work::Defer(wait) => (Outcome::Requeue(wait), Effect::Deferred),
        };
        Finished { job: self.job, outcome, effect }
    }
}
