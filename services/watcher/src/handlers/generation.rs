//! The job of one generating binding and one trigger: ask what should exist, and make it so.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use postern_core::{Generates, Handled, Operation};
use postern_runtime::trace::Span;

use super::agenda::Ending;
use super::delivery::Parcel;
use super::dispatcher::{Dispatcher, wanted};
use super::feeds::FeedId;
use super::jobs::{AFTER_NEW_REVISION, Effect, Start};
use super::mailbox::News;
use super::observation;
use super::plan::may_name;
use crate::generate::{Fault, Memory, Origin, Output, Trigger, Wanted, Writer};
use crate::watches::{Object, Resource, Watch};

/// A rule may read the store or other objects, whose changes do not reach it.
const RESYNC: Duration = Duration::from_secs(300);
/// While a cache catches up.
const SHORTLY: Duration = Duration::from_millis(500);

/// The trigger's kind, and the state of it that a deletion rests on.
type Evidence = (Arc<Resource>, Option<Arc<Object>>);

enum Course {
    /// Ask the binding, at this revision, so that replicas which differ do not undo each other.
    Render(Parcel, Arc<str>),
    /// Delete everything. Without evidence, the binding itself is gone or names other kinds.
    Clear(Option<Evidence>),
    /// Too little is known, or the trigger is on its way out.
    Leave,
}

impl Dispatcher {
    pub(super) fn start_generating(&mut self, origin: &Origin, failures: u32) -> Start {
        let course = self.course(origin, failures);
        let outputs = self.outputs.of(origin);
        let mut work = Work {
            context: self.context.clone(),
            origin: origin.clone(),
            outputs,
            memory: Memory::default(),
        };
        match course {
            Course::Leave => Err(Ending::Done),
            Course::Clear(evidence) => {
                self.memories.remove(origin);
                if work.outputs.is_empty() {
                    return Err(Ending::Done);
                }
                Ok(Box::pin(
                    async move { (work.delete_all_but(&[], evidence).await, Effect::None) },
                ))
            }
            Course::Render(parcel, revision) => {
                let generates = parcel.handler.generates().cloned().ok_or(Ending::Done)?;
                let resource =
                    self.feeds.found(&wanted(&generates.kind, true)).and_then(<[_]>::first);
                let feed = resource.and_then(|it| {
                    self.feeds.open.get(&FeedId { resource: it.clone(), generated: true })
                });
                let watch = feed.map(|feed| feed.watch.clone());
                work.memory = self.memories.remove(origin).unwrap_or_default();
                Ok(Box::pin(async move {
                    let mut span = parcel.start_span();
                    let ending =
                        work.render(&parcel, &revision, &generates, watch, &mut span).await;
                    parcel.end_span(span);
                    (ending, Effect::Generated(work.memory))
                }))
            }
        }
    }

    fn course(&self, origin: &Origin, failures: u32) -> Course {
        let unwanted =
            |evidence| if self.plan.is_settled() { Course::Clear(evidence) } else { Course::Leave };
        let Some(handler) = self.plan.handler(&origin.rule).filter(|it| it.generates().is_some())
        else {
            return unwanted(None);
        };
        let feeds = self.feeds.open.iter().filter(|(id, feed)| {
            id.resource.group == origin.group
                && id.resource.kind == origin.kind
                && feed.bindings.contains(&origin.rule)
        });
        let Some((FeedId { resource, .. }, feed)) = feeds.min_by_key(|(id, _)| &id.resource) else {
            let is_named = handler.kinds.iter().any(|it| may_name(it, &origin.group, &origin.kind));
            return if is_named { Course::Leave } else { unwanted(None) };
        };
        let Some(object) = feed.seen.get(&origin.key).cloned() else {
            return if feed.synced {
                Course::Clear(Some((resource.clone(), None)))
            } else {
                Course::Leave
            };
        };
        let Ok(head) = object.head() else { return Course::Leave };
        match self
            .plan
            .revision_for(&origin.rule, &resource.subject(Operation::Create, head.root()))
        {
            None => unwanted(Some((resource.clone(), Some(object)))),
            Some(_) if object.terminating => Course::Leave,
            Some(revision) => Course::Render(
                self.parcel(
                    handler,
                    resource,
                    News { operation: Operation::Create, object },
                    failures,
                ),
                revision,
            ),
        }
    }
}

struct Work {
    context: Arc<crate::Context>,
    origin: Origin,
    /// What exists for this origin.
    outputs: Vec<Output>,
    memory: Memory,
}

impl Work {
    async fn render(
        &mut self,
        parcel: &Parcel,
        revision: &str,
        generates: &Generates,
        watch: Option<Watch>,
        span: &mut Span,
    ) -> Ending {
        let trigger = Trigger::new(
            &self.context.owner,
            self.origin.clone(),
            &parcel.resource,
            &parcel.object,
        );
        let evidence = Some((parcel.resource.clone(), Some(parcel.object.clone())));
        if trigger.stems_from_own_rule() {
            // While its mark was wiped, it passed for a trigger like any other.
            self.memory.keep_only(&[]);
            return self.delete_all_but(&[], evidence).await;
        }
        let (again_after, generated) = match parcel.deliver(Some(revision), span).await {
            None => return Ending::Again(AFTER_NEW_REVISION),
            Some(Handled::Failed(_)) => return Ending::Failed,
            Some(Handled::Done { again_after, generated }) => (again_after, generated),
            Some(Handled::Skipped(_) | Handled::Exempt(_)) => (None, Vec::new()),
        };
        let wanted = match self.write(&trigger, generates, &generated, watch).await {
            Ok(wanted) => wanted,
            Err(Fault::Behind) => return Ending::Again(SHORTLY),
            Err(Fault::Contested(cause, pause)) => {
                parcel.report("GenerateContested", &parcel.discreet(cause));
                return Ending::Again(pause);
            }
            Err(Fault::Failed(cause)) => {
                parcel.fail(span, &parcel.discreet(cause));
                return Ending::Failed;
            }
        };
        self.memory.keep_only(&wanted);
        match self.delete_all_but(&wanted, evidence).await {
            Ending::Done => Ending::Again(again_after.unwrap_or(RESYNC)),
            ending => ending,
        }
    }

    /// Writes every object that it can, and gives them all or the first fault.
    async fn write(
        &mut self,
        trigger: &Trigger,
        generates: &Generates,
        generated: &[Bytes],
        watch: Option<Watch>,
    ) -> Result<Vec<Wanted>, Fault> {
        if generated.is_empty() {
            return Ok(Vec::new());
        }
        let cannot =
            |cause| Fault::Failed(format!("cannot watch {}: {cause}", generates.kind.kind));
        let Some(watch) = watch else {
            let found = self.context.watches.discover(&generates.kind).await;
            return Err(found.map_or_else(|error| cannot(error.to_string()), |_| Fault::Behind));
        };
        if !watch.is_synced() {
            return Err(watch.fault().map_or(Fault::Behind, cannot));
        }
        let wanted: Result<Vec<_>, _> = generated
            .iter()
            .map(|json| Wanted::new(json, watch.resource(), generates, trigger))
            .collect();
        let (wanted, mut fault) = (wanted.map_err(Fault::Failed)?, None);
        let cap = self.context.config.handlers.max_retry_delay;
        let mut writer = Writer {
            api: self.context.watches.api(),
            watch: &watch,
            memory: &mut self.memory,
            cap,
        };
        for object in &wanted {
            fault = fault.or(writer.ensure(object).await.err());
        }
        fault.map_or(Ok(wanted), Err)
    }

    async fn delete_all_but(&self, wanted: &[Wanted], evidence: Option<Evidence>) -> Ending {
        let is_unwanted =
            |output: &&Output| !output.object.terminating && !wanted.iter().any(|it| it.is(output));
        let unwanted: Vec<_> = self.outputs.iter().filter(is_unwanted).collect();
        let (Some(first), api) = (unwanted.first(), self.context.watches.api()) else {
            return Ending::Done;
        };
        let fail = |output: &Output, cause: String| {
            observation::report(
                &self.context,
                &output.resource,
                &output.object,
                "GenerateFailed",
                &self.origin.rule,
                &cause,
            );
            Ending::Failed
        };
        // The cache may be behind, and a deletion cannot be taken back.
        if let Some((resource, cached)) = evidence {
            match api.look_up(&resource, &self.origin.key).await {
                Ok(live)
                    if live.as_ref().map(|it| &it.version)
                        == cached.as_ref().map(|it| &it.version) => {}
                Ok(_) => return Ending::Again(SHORTLY),
                Err(error) => return fail(first, format!("cannot read its trigger: {error}")),
            }
        }
        let mut ending = Ending::Done;
        for output in unwanted {
            match output.delete(api).await {
                Ok(()) => {}
                Err(Fault::Failed(cause)) => ending = fail(output, cause),
                Err(_) if ending == Ending::Done => ending = Ending::Again(SHORTLY),
                Err(_) => {}
            }
        }
        ending
    }
}
