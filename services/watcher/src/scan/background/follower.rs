//! Keeps the ledger in step with one kind.
//!
//! It reads no faster than the backends judge, and lets go of each object once that is done. So it
//! does not use the shared cache, which would hold every scanned object for good.

use std::collections::{HashMap, HashSet};
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::StreamExt;
use postern_pipeline::Pipeline;
use tokio::sync::{Notify, mpsc, oneshot};
use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::task::AbortOnDropHandle;

use crate::scan::Ledger;
use crate::scan::judge::{Judge, Unjudged};
use crate::scan::owners::id_of;
use crate::watches::{Api, ApiError, Event, Health, Object, Resource};

/// Changes are gathered for this long, or up to this size, and each object is judged once for them.
const GATHERING: Duration = Duration::from_millis(250);
const MOST_GATHERED_BYTES: usize = 2 << 20;

/// What the followers of all kinds share.
pub(super) struct Shared {
    pub(super) api: Api,
    pub(super) pipeline: Arc<Pipeline>,
    pub(super) ledger: Mutex<Ledger>,
    /// Held while a batch is judged, so that the bound on concurrency is one for all kinds.
    pub(super) judge: tokio::sync::Mutex<Option<Judge>>,
    /// Told when a change could not be judged or reported, so that the next scan comes early.
    pub(super) missed: Notify,
}

impl Shared {
    pub(super) fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What came of a whole list.
#[derive(Default)]
pub(super) struct Listed {
    pub(super) objects: u64,
    /// Why some of them were not judged.
    pub(super) fault: Option<String>,
}

type Reply = oneshot::Sender<Result<Listed, ApiError>>;

/// It stops when it is dropped.
pub(super) struct Follower {
    /// If not, the kind is read only for who owns whom.
    pub(super) judges: bool,
    requests: mpsc::UnboundedSender<Reply>,
    _task: AbortOnDropHandle<()>,
}

impl Follower {
    /// It waits for its first [`Self::list`].
    pub(super) fn start(shared: &Arc<Shared>, resource: &Arc<Resource>, judges: bool) -> Self {
        let (requests, inbox) = mpsc::unbounded_channel();
        let kind = Kind { shared: shared.clone(), resource: resource.clone(), judges };
        let task = Task { health: Health::new(resource.to_string()), kind, version: None };
        Self { judges, requests, _task: AbortOnDropHandle::new(tokio::spawn(task.run(inbox))) }
    }

    /// Has every object read again, once this is awaited. Until then the watch goes on.
    pub(super) fn list(&self) -> impl Future<Output = Result<Listed, ApiError>> + Send + use<> {
        let requests = self.requests.clone();
        async move {
            let (reply, answer) = oneshot::channel();
            let _ = requests.send(reply);
            answer.await.unwrap_or_else(|_| Err(ApiError::broken("its follower has stopped")))
        }
    }
}

struct Task {
    kind: Kind,
    health: Health,
    /// Where to resume watching.
    version: Option<String>,
}

impl Task {
    async fn run(mut self, mut requests: mpsc::UnboundedReceiver<Reply>) {
        loop {
            // Until a list has succeeded, it is for the scanner to try again.
            let has_listed = self.version.is_some();
            let reply = tokio::select! {
                reply = requests.recv() => reply,
                () = self.follow(), if has_listed => None,
            };
            let Some(reply) = reply else { return };
            let _ = reply.send(self.list().await);
        }
    }

    async fn follow(&mut self) {
        loop {
            let outcome = match self.version {
                Some(_) => self.watch().await,
                None => self.list().await.map(|listed| self.kind.note(listed.fault)),
            };
            if let Err(error) = outcome {
                sleep(self.health.broke(&error)).await;
            }
        }
    }

    async fn list(&mut self) -> Result<Listed, ApiError> {
        let Kind { shared, resource, .. } = &self.kind;
        let (mut pages, mut listed) = (shared.api.pages(resource, "", ""), Listed::default());
        let mut ids = HashSet::new();
        while let Some(page) = pages.next().await? {
            listed.objects += page.len() as u64;
            ids.extend(page.iter().map(|object| id_of(resource, object)));
            let fault = self.kind.record(page).await.map_err(ApiError::broken)?;
            listed.fault = listed.fault.or(fault);
        }
        shared.ledger().keep_only(resource, &ids);
        self.version = pages.into_version();
        Ok(listed)
    }

    async fn watch(&mut self) -> Result<(), ApiError> {
        let Self { kind, health, version } = self;
        let mut events = kind.shared.api.events(&kind.resource, "", version).await?;
        health.connected();
        loop {
            let (mut gathered, mut bytes) = (HashMap::new(), 0);
            let mut next = events.next().await;
            let due = Instant::now() + GATHERING;
            let end = loop {
                match next {
                    Ok(Some(Event::Changed(object, _))) => {
                        bytes += object.json.len();
                        gathered.insert(id_of(&kind.resource, &object), object);
                    }
                    Ok(Some(Event::Deleted(object))) => {
                        let id = id_of(&kind.resource, &object);
                        gathered.remove(&id);
                        kind.shared.ledger().remove(&id);
                    }
                    Ok(Some(Event::Bookmark)) => {}
                    Ok(None) => break Some(Ok(())),
                    Err(error) => break Some(Err(error)),
                }
                health.progressed();
                if bytes > MOST_GATHERED_BYTES || Instant::now() >= due {
                    break None;
                }
                match timeout_at(due, events.next()).await {
                    Ok(event) => next = event,
                    Err(_) => break None,
                }
            };
            kind.note(kind.record(gathered.into_values().collect()).await.unwrap_or_else(Some));
            if let Some(outcome) = end {
                return outcome;
            }
        }
    }
}

struct Kind {
    shared: Arc<Shared>,
    resource: Arc<Resource>,
    judges: bool,
}

impl Kind {
    /// Gives why an object had no answer, if one had none. It fails if a backend seems to be down.
    async fn record(&self, objects: Vec<Object>) -> Result<Option<String>, String> {
        let Self { shared, resource, judges } = self;
        if !judges || objects.is_empty() {
            let mut ledger = shared.ledger();
            objects.iter().for_each(|object| ledger.record(resource, object, Some(Vec::new())));
            return Ok(None);
        }
        let turn = shared.judge.lock().await;
        let judge = turn.as_ref().ok_or("no scan has begun")?;
        let mut judged = pin!(judge.judge(&shared.pipeline, resource, objects));
        let (mut unanswered, mut fault) = (0, None);
        while let Some((object, judgement)) = judged.next().await {
            let results = match judgement {
                Ok(it) => Some([it.results, it.effect_results].concat()),
                Err(Unjudged::Unreadable(cause)) => {
                    tracing::warn!(kind = %resource, object = %object.key, %cause, "cannot scan an object");
                    None
                }
                // One object may upset a backend. So many mean that it is down.
                Err(Unjudged::Unanswered(cause)) if unanswered >= judge.concurrency => {
                    return Err(cause);
                }
                Err(Unjudged::Unanswered(cause)) => {
                    (unanswered, fault) = (unanswered + 1, Some(cause));
                    None
                }
            };
            shared.ledger().record(resource, &object, results);
        }
        Ok(fault)
    }

    fn note(&self, fault: Option<String>) {
        if let Some(cause) = fault {
            tracing::debug!(kind = %self.resource, cause, "a change was not judged");
            self.shared.missed.notify_one();
        }
    }
}
