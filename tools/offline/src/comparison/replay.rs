//! Compares on the requests of an audit log.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use postern_core::Operation;
use postern_source::{Document, Problem};
use tokio::time::timeout;

use super::interest::Interest;
use super::objects::Objects;
use super::{Case, Change, Difference, Gap, Progress, Tally, ask_both, nameless_source};
use crate::audit::{Attempt, Batch, Event, ObjectRef, Place, Reader, Stages, attempts, events_in};
use crate::eval::Context;
use crate::{Client, Engine, Request};

/// How often progress is told while no line matters.
const TICK: Duration = Duration::from_millis(200);

struct Replay<'a, 't> {
    engines: &'a [Engine; 2],
    interest: Interest,
    stages: Stages,
    objects: Objects<'a>,
    source: Document,
    client: Client,
    tally: &'a mut Tally<'t>,
}

pub(super) async fn compare(
    paths: &[PathBuf],
    engines: &[Engine; 2],
    context: &Context,
    tally: &mut Tally<'_>,
) -> Result<(), Problem> {
    let no_room = |error: io::Error| {
        Problem::general(format!("cannot keep the log's objects in a temporary file: {error}"))
            .with_help("set TMPDIR to a folder with more room")
    };
    let mut reader = Reader::start(paths)?;
    let kinds = context.kinds(&engines[1]);
    let mut replay = Replay {
        engines,
        interest: Interest::of(engines),
        stages: Stages::new(),
        objects: Objects::new(engines, kinds, &context.documents).map_err(no_room)?,
        source: nameless_source()?,
        client: Client::default(),
        tally,
    };
    while let Some(batch) = timeout(TICK, reader.next()).await.unwrap_or(Some(Batch::new())) {
        replay.batch(batch).await.map_err(no_room)?;
        replay.tally.output.progress(Progress::Bytes(reader.position(), reader.size));
    }
    let Replay { stages, tally, .. } = replay;
    stages.unfinished().for_each(|place| tally.summary.omit(Gap::Unfinished, || place.to_string()));
    tally.summary.reads += reader.reads();
    Ok(())
}

impl Replay<'_, '_> {
    async fn batch(&mut self, batch: Batch) -> io::Result<()> {
        for (place, line) in &batch {
            let events = line.as_ref().map_or_else(|gap| vec![Err(*gap)], |line| events_in(line));
            for event in events {
                match event {
                    Ok(event) => self.event(&event, place).await?,
                    Err(gap) => self.tally.summary.omit(gap, || place.to_string()),
                }
            }
            // The backends' health checks and the signals share this thread.
            tokio::task::coop::consume_budget().await;
        }
        Ok(())
    }

    async fn event(&mut self, event: &Event<'_>, place: &Place) -> io::Result<()> {
        let (interest, kinds) = (&self.interest, &self.objects.kinds);
        let Some((of, operation)) = event.object_ref.as_ref().zip(event.operation()) else {
            self.tally.summary.reads += 1;
            return match &event.object_ref {
                Some(of) if event.verb == "get" && interest.follows(of, kinds) => {
                    self.objects.note_read(event, of, interest.reads(of, kinds))
                }
                _ => Ok(()),
            };
        };
        // An update or a patch may create its object.
        let may_create = operation == Operation::Update && of.subresource.is_empty();
        let operations = [operation, if may_create { Operation::Create } else { operation }];
        let is_judged = interest.judges(of, &operations, kinds);
        let is_due = if is_judged { self.stages.is_due(event, place) } else { event.is_last() };
        if let Some(place) = self.stages.take_abandoned() {
            self.tally.summary.omit(Gap::Unfinished, || place.to_string());
        }
        self.tally.summary.unmatched += u64::from(is_due && !is_judged);
        if !is_due || !is_judged && !interest.follows(of, kinds) {
            return Ok(());
        }
        let is_read = interest.reads(of, kinds);
        let before = self.objects.before(event, of)?;
        let (stored, applied) = (before.stored.as_ref(), before.applied.as_ref());
        let attempts = attempts(event, stored, applied, &self.objects.kinds);
        match &attempts {
            _ if !is_judged => {}
            Ok(attempts) => {
                for attempt in attempts {
                    self.judge(attempt, event, of, place).await;
                }
            }
            Err(gap) => self.tally.summary.omit(*gap, || outline(event, of, place)),
        }
        if event.has_succeeded() && !event.is_dry_run() {
            let attempts = attempts.unwrap_or_default();
            self.objects.note_write(event, of, before.stored, &attempts, is_read)?;
        }
        Ok(())
    }

    /// A request that can be read in several ways counts only if they all come to the same.
    async fn judge(&mut self, attempt: &Attempt, event: &Event<'_>, of: &ObjectRef, place: &Place) {
        let kinds = &self.objects.kinds;
        let change = |result: &Result<Option<Difference>, Gap>| match result {
            Ok(found) => Ok(found.as_ref().map(|it| it.change).filter(|it| *it != Change::Warned)),
            Err(gap) => Err(*gap),
        };
        let kind = kinds.by_resource(&of.api_group, &of.resource).next().map(|it| it.kind.as_str());
        let mut first = None;
        for reading in &attempt.readings {
            let request = attempt.request(reading, event, of, kinds);
            let Ok(request) = Request::complete(&self.source, request, kinds, &self.client) else {
                return self.tally.summary.omit(Gap::BadRequest, || outline(event, of, place));
            };
            let result = ask_both(self.engines, &request).await;
            match &mut first {
                None => first = Some((Case::new(place.to_string(), &request, kind), result)),
                Some((_, Err(_))) => {}
                Some((_, agreed)) if change(agreed) == change(&result) => {}
                Some((_, agreed)) => *agreed = Err(attempt.doubt.unwrap_or(Gap::BadRequest)),
            }
        }
        let Some((case, result)) = first else { return };
        let is_assumed = result.is_ok() && attempt.doubt == Some(Gap::NoOldObject);
        self.tally.summary.without_old_object += u64::from(is_assumed);
        let (audit_id, time) = (Some(event.id.clone()), event.request_received_timestamp.clone());
        self.tally.add(&Case { audit_id, time, ..case }, result);
    }
}

/// Such as `patch deployments/scale shop/web (audit.log:12)`.
fn outline(event: &Event<'_>, of: &ObjectRef, place: &Place) -> String {
    let join = |first: &str, second: &str| [first, second].join("/").trim_matches('/').to_owned();
    let (resource, name) = (join(&of.resource, &of.subresource), join(&of.namespace, &of.name));
    format!("{} {resource} {name} ({place})", event.verb)
}
