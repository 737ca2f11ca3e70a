//! The job of one generating binding and one trigger: ask what should exist, and make it so.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use postern_core::{Generates, Handled};
use postern_runtime::trace::Span;

use super::mark::{Install, Trigger};
use super::memory::Answer;
use super::retirement::{Disposition, Retirement};
use super::writer::Writer;
use super::{Desired, Memory, Origin, Output, WriteError, audit};
use crate::handlers::delivery::{AFTER_NEW_REVISION, Delivery};
use crate::handlers::feeds::FeedId;
use crate::handlers::ports::Ports;
use crate::handlers::queue::Outcome;
use crate::watches::{Object, Resource, Watch};

/// A rule may read the store or other objects, whose changes do not reach it.
const RESYNC: Duration = Duration::from_secs(300);
/// While a cache catches up, or another rule answers.
const SHORTLY: Duration = Duration::from_millis(500);
/// The handover itself wakes the job sooner.
const FOR_A_HANDOVER: Duration = Duration::from_secs(30);

pub(crate) struct Pass {
    existing: Existing,
    goal: Goal,
}

pub(super) enum Goal {
    /// Take what is to be kept out of the garbage collector's reach.
    Protect,
    /// The rule asks for nothing any more.
    Retire(Option<Evidence>),
    /// Ask the rule, write what it asks for, and retire the rest.
    Render(Box<Render>, Memory),
}

/// The state of the trigger that a deletion rests on.
pub(super) struct Evidence {
    pub(super) resource: Arc<Resource>,
    /// `None` if it is gone.
    pub(super) trigger: Option<Arc<Object>>,
}

pub(super) struct Render {
    pub(super) install: Install,
    pub(super) delivery: Delivery,
    pub(super) revision: Arc<str>,
    pub(super) generates: Generates,
    /// Of the kind that the rule generates, once that has been discovered.
    pub(super) feed: Option<FeedId>,
}

/// What has been generated for one origin.
struct Existing {
    origin: Origin,
    outputs: Vec<Output>,
    retirement: Retirement,
}

impl Pass {
    pub(super) fn new(
        origin: Origin,
        outputs: Vec<Output>,
        retirement: Retirement,
        goal: Goal,
    ) -> Self {
        Self { existing: Existing { origin, outputs, retirement }, goal }
    }

    pub(crate) fn output_feed(&self) -> Option<&FeedId> {
        match &self.goal {
            Goal::Render(render, _) => render.feed.as_ref(),
            _ => None,
        }
    }

    /// `watch` is the one behind [`Self::output_feed`]. Gives what to remember for the next pass.
    pub(crate) async fn run(self, ports: &Ports, watch: Option<Watch>) -> (Outcome, Memory) {
        let Self { existing, goal } = self;
        match goal {
            Goal::Protect => (existing.protect(ports).await, Memory::default()),
            Goal::Retire(evidence) => {
                (existing.retire_all_but(ports, &[], evidence).await, Memory::default())
            }
            Goal::Render(render, mut memory) => {
                let mut span = render.delivery.start_span();
                let outcome =
                    render.run(ports, &existing, watch.as_ref(), &mut memory, &mut span).await;
                render.delivery.end_span(ports, span);
                (outcome, memory)
            }
        }
    }
}

impl Render {
    async fn run(
        &self,
        ports: &Ports,
        existing: &Existing,
        watch: Option<&Watch>,
        memory: &mut Memory,
        span: &mut Span,
    ) -> Outcome {
        let Self { install, delivery, revision, .. } = self;
        let (resource, object) = (&delivery.resource, &delivery.event.object);
        let trigger = Trigger::new(install.clone(), existing.origin.clone(), resource, object);
        let answer = |keys| {
            Some(Answer { version: object.version.clone(), revision: revision.clone(), keys })
        };
        // While its mark was wiped, the rule's own output passed for a trigger like any other.
        let handled = match trigger.stems_from_own_rule() {
            true => Some(Handled::DONE),
            false => delivery.call(ports, Some(revision), span).await,
        };
        let (again_after, generated) = match handled {
            None => return Outcome::Requeue(AFTER_NEW_REVISION),
            Some(Handled::Failed(_) | Handled::FailedPermanently(_)) => {
                memory.answer = answer(None);
                return Outcome::Failed;
            }
            Some(Handled::Done { again_after, generated, .. }) => (again_after, generated),
            Some(Handled::Skipped(_) | Handled::Exempt(_)) => (None, Vec::new()),
        };
        let desired = self.check(ports, &trigger, &generated, watch).await;
        memory.answer = match &desired {
            Ok(desired) => answer(Some(desired.iter().map(|it| it.key.clone()).collect())),
            Err(WriteError::Stale) => None,
            Err(_) => answer(None),
        };
        let desired = match desired {
            Ok(desired) => desired,
            Err(error) => return self.outcome_of(ports, error, span),
        };
        if delivery.handler.audits {
            return match audit::announce(ports, delivery, watch, &desired, memory).await {
                Ok(()) => Outcome::Requeue(again_after.unwrap_or(RESYNC)),
                Err(error) => self.outcome_of(ports, error, span),
            };
        }
        if let Some(watch) = watch
            && let Err(error) = (Writer { ports, watch, memory }).ensure_all(&desired).await
        {
            return self.outcome_of(ports, error, span);
        }
        memory.keep_only(&desired);
        let evidence = Evidence { resource: resource.clone(), trigger: Some(object.clone()) };
        match existing.retire_all_but(ports, &desired, Some(evidence)).await {
            Outcome::Done => Outcome::Requeue(again_after.unwrap_or(RESYNC)),
            outcome => outcome,
        }
    }

    /// The binding's objects, if it may write them all and their kind is being watched.
    async fn check(
        &self,
        ports: &Ports,
        trigger: &Trigger,
        generated: &[Bytes],
        watch: Option<&Watch>,
    ) -> Result<Vec<Desired>, WriteError> {
        if generated.is_empty() {
            return Ok(Vec::new());
        }
        let kind = &self.generates.kind;
        let cannot = |cause| WriteError::Failed(format!("cannot watch {}: {cause}", kind.kind));
        let Some(watch) = watch else {
            let found = ports.kinds.discover(kind).await;
            return Err(found.map_or_else(|error| cannot(error.to_string()), |_| WriteError::Stale));
        };
        if !watch.is_synced() {
            return Err(watch.fault().map_or(WriteError::Stale, cannot));
        }
        let check = |json| Desired::new(json, watch.resource(), &self.generates, trigger);
        generated.iter().map(check).collect::<Result<_, _>>().map_err(WriteError::Failed)
    }

    /// Reports an error, unless it will pass by itself.
    fn outcome_of(&self, ports: &Ports, error: WriteError, span: &mut Span) -> Outcome {
        let Self { delivery, revision, .. } = self;
        let is_rival = |rule: &str| {
            delivery.plan.handler(rule).is_some_and(|holder| holder.revisions.contains(revision))
        };
        match error {
            WriteError::Stale => Outcome::Requeue(SHORTLY),
            // A rule of another revision hands its objects over when that revision is gone.
            WriteError::Held { rule, .. } if !is_rival(&rule) => Outcome::Requeue(FOR_A_HANDOVER),
            WriteError::Contested(cause, pause) => {
                delivery.report(ports, "GenerateContested", &delivery.redact(cause));
                Outcome::Requeue(pause)
            }
            WriteError::Failed(cause) | WriteError::Held { cause, .. } => {
                delivery.fail(ports, span, &delivery.redact(cause));
                Outcome::Failed
            }
        }
    }
}

impl Existing {
    async fn protect(&self, ports: &Ports) -> Outcome {
        let mut outcome = Outcome::Requeue(SHORTLY);
        for output in self.outputs.iter().filter(|output| output.is_endangered()) {
            if let Err(WriteError::Failed(cause)) = output.protect(ports).await {
                outcome = self.fail(ports, output, &cause);
            }
        }
        outcome
    }

    async fn retire_all_but(
        &self,
        ports: &Ports,
        desired: &[Desired],
        evidence: Option<Evidence>,
    ) -> Outcome {
        let is_unwanted = |output: &&Output| {
            !output.object.terminating && !desired.iter().any(|it| it.is(output))
        };
        let unwanted = self.outputs.iter().filter(is_unwanted);
        let steps: Vec<_> = unwanted.map(|it| (it, self.retirement.disposition(it))).collect();
        let is_final = |(_, step): &&(_, Disposition)| {
            matches!(step, Disposition::Delete | Disposition::Release)
        };
        // The cache may be behind, and a deletion cannot be taken back.
        if let (Some((first, _)), Some(Evidence { resource, trigger })) =
            (steps.iter().find(is_final), evidence)
        {
            match ports.objects.get(&resource, &self.origin.key).await {
                Ok(live)
                    if live.as_ref().map(|it| &it.version)
                        == trigger.as_ref().map(|it| &it.version) => {}
                Ok(_) => return Outcome::Requeue(SHORTLY),
                Err(error) => {
                    return self.fail(ports, first, &format!("cannot read its trigger: {error}"));
                }
            }
        }
        let mut outcome = Outcome::Done;
        for (output, step) in steps {
            match step.apply(output, ports).await {
                Ok(()) => {}
                Err(WriteError::Failed(cause)) => outcome = self.fail(ports, output, &cause),
                Err(_) if outcome == Outcome::Done => outcome = Outcome::Requeue(SHORTLY),
                Err(_) => {}
            }
        }
        outcome
    }

    fn fail(&self, ports: &Ports, Output { resource, object }: &Output, cause: &str) -> Outcome {
        ports.report(resource, object, "GenerateFailed", &self.origin.rule, cause);
        Outcome::Failed
    }
}
