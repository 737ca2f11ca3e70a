//! Runs capabilities in unit tests: through the real matcher and pipeline, with no server, no
//! cluster, and a store in memory.

mod cluster;
mod memory;
mod review;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use jiff::Timestamp;
use postern_backend::{Selection, Task};
use postern_core::{Action, Catalog, Decision, Draft, Matcher, Subject};
use postern_json::Document;
use postern_pipeline::{Pipeline, Policy};
use postern_proto::v1::store_server::StoreServer;
use postern_watcher_client::StoreClient;
use serde::Serialize;
use tokio::sync::OnceCell;

use crate::engine::Engine;
use crate::handlers::Environment;
use crate::reads::Reads;
use crate::{Backend, Handled, Object, Operation, Phase, Result, Store, TraceContext};
use cluster::Cluster;
pub use cluster::Writes;
use memory::Memory;
pub use review::{Admitted, Review};

/// Enough that no test waits for a place.
const CONCURRENCY: usize = 1024;

/// A backend under test. Every call has the time that [`Backend::timeout`] gives.
pub struct Harness {
    engine: Engine,
    catalog: Catalog,
    pipeline: Pipeline,
    cluster: Arc<Cluster>,
    /// How often each schedule has run.
    runs: Mutex<BTreeMap<String, u64>>,
}

impl Harness {
    /// Checks a [`Backend`] or a single capability as a real caller would, and runs its `on_ready` hooks.
    pub async fn new(backend: impl Into<Backend>) -> Result<Self> {
        Self::start(backend.into(), None).await
    }

    /// The same, with the client that [`crate::Context::client`] is to give, such as a mock.
    pub async fn with_client(backend: impl Into<Backend>, client: kube::Client) -> Result<Self> {
        Self::start(backend.into(), Some(client)).await
    }

    async fn start(backend: Backend, client: Option<kube::Client>) -> Result<Self> {
        let (name, compiled) = (backend.name, backend.compile("")?);
        let catalog = Catalog::new(compiled.description.clone())?;
        let cluster = Arc::new(Cluster::new(&catalog));
        let environment = Environment {
            field_manager: compiled.description.field_manager.clone(),
            writes: Some(cluster.clone()),
            kinds: compiled.kinds.clone(),
            cluster: None,
            client: OnceCell::new_with(client),
            reads: Reads::empty(&compiled.description.needs.reads),
        };
        let store = StoreClient::in_process(StoreServer::new(Memory::default()));
        let open = |capability: &str| Store::open(Some(&store), capability);
        let engine = Engine::new(compiled, environment, CONCURRENCY, open);
        for capability in &catalog.description().capabilities {
            engine.store(Some(&capability.name)).synced().await;
        }
        let failure = std::sync::OnceLock::new();
        let report = |capability: &str, cause: &str| {
            failure.get_or_init(|| format!("an on_ready hook of {capability:?} failed: {cause}"));
        };
        engine.announce_ready(report).await;
        if let Some(failure) = failure.into_inner() {
            return Err(failure.into());
        }
        let backend = postern_backend::Backend::local(name, Arc::new(engine.clone())).await;
        let pipeline = Pipeline::new([backend], Policy::default());
        Ok(Self { engine, catalog, pipeline, cluster, runs: Mutex::default() })
    }

    /// A capability's store, to prepare or to inspect.
    pub fn store(&self, capability: &str) -> Store {
        self.engine.store(Some(capability))
    }

    /// Puts an object where [`crate::Context::read`] finds it.
    pub fn insert<K: Object<DynamicType = ()>>(&self, object: &K) -> Result {
        self.engine.environment().reads.insert(object)
    }

    /// Puts an object in the cluster that [`crate::Event::apply_children`] writes to: a child from
    /// earlier, maybe with a status, or another owner's object.
    pub fn given(&self, object: &impl Serialize) {
        self.cluster.add(review::json(object));
    }

    /// What the last delivery wrote. The children that it applied stay for the next.
    pub fn writes(&self) -> Writes {
        self.cluster.lock().writes.clone()
    }

    /// Mutates, then validates, the creation of an object.
    pub async fn create(&self, object: &impl Serialize) -> Result<Admitted> {
        self.admit(Review::create(object)).await
    }

    /// Mutates, then validates, and waits for the hooks after admission. It fails only if the
    /// request is malformed: a denial is an answer.
    pub async fn admit(&self, review: Review) -> Result<Admitted> {
        let mut request = review.request;
        let (review, mut decision) = self.decide(Phase::Mutate, &request).await?;
        if let (Some(patch), Some(object)) = (&decision.patch, review.object()) {
            let mut draft = Draft::new(object);
            draft.apply(patch)?;
            request["object"] = draft.to_value();
        }
        let mut warnings = Vec::new();
        if decision.allowed {
            warnings = decision.warnings;
            (_, decision) = self.decide(Phase::Validate, &request).await?;
        }
        Ok(Admitted::new(decision, warnings, request["object"].take()))
    }

    /// Gives an object to the watching and reconciling bindings that match, and says by id what
    /// came of each.
    pub async fn deliver(
        &self,
        operation: Operation,
        object: &impl Serialize,
    ) -> Result<BTreeMap<String, Handled>> {
        self.notify(operation, object, None).await
    }

    /// The same for an update, with the object from before it. Every update counts, whatever the
    /// binding's `updates`.
    pub async fn deliver_update(
        &self,
        old: &impl Serialize,
        new: &impl Serialize,
    ) -> Result<BTreeMap<String, Handled>> {
        self.notify(Operation::Update, new, Some(review::json(old).to_string().into())).await
    }

    /// The same for the finalizing bindings.
    pub async fn finalize(&self, object: &impl Serialize) -> Result<BTreeMap<String, Handled>> {
        let wanted = |action: &Action| matches!(action, Action::Finalize { .. });
        let task = |binding, object| Task::Finalize { binding, object, failures: 0 };
        self.hand_over(Operation::Update, object, wanted, task).await
    }

    /// Runs the schedule `CAPABILITY/NAME` once, now.
    pub async fn run_schedule(&self, id: &str) -> Handled {
        let number = {
            let mut runs = self.runs.lock().unwrap_or_else(PoisonError::into_inner);
            *runs.entry(id.to_owned()).and_modify(|count| *count += 1).or_insert(1)
        };
        self.handle(Task::Run { schedule: id.into(), due: Timestamp::now(), number }).await
    }

    async fn decide(
        &self,
        phase: Phase,
        request: &serde_json::Value,
    ) -> Result<(Arc<postern_core::Review>, Decision)> {
        let review = postern_core::Review::envelope(request.clone());
        let review = Arc::new(postern_core::Review::from_value(&review)?);
        let (deadline, trace) = (self.deadline(), TraceContext::default());
        let request = postern_pipeline::Request { phase, review, deadline, trace };
        let decision = self.pipeline.admit(&request).await;
        self.engine.settled().await;
        Ok((request.review, decision))
    }

    async fn notify(
        &self,
        operation: Operation,
        object: &impl Serialize,
        old_object: Option<bytes::Bytes>,
    ) -> Result<BTreeMap<String, Handled>> {
        let wanted = |action: &Action| matches!(action, Action::Watch | Action::Reconcile { .. });
        let task = |binding, object| Task::Handle {
            binding,
            operation,
            object,
            old_object: old_object.clone(),
            failures: 0,
        };
        self.hand_over(operation, object, wanted, task).await
    }

    async fn hand_over(
        &self,
        operation: Operation,
        object: &impl Serialize,
        wanted: impl Fn(&Action) -> bool,
        task: impl Fn(Selection, bytes::Bytes) -> Task,
    ) -> Result<BTreeMap<String, Handled>> {
        let object = review::stored(object);
        let (kind, plural) = (review::kind_of(&object), review::plural_of(&object));
        if kind.version.is_empty() || kind.name.is_empty() {
            return Err("the object needs an apiVersion and a kind".into());
        }
        let document = Document::from_value(&object)?;
        let subject = Subject::watched(operation, kind, &plural, document.root());
        let matcher =
            Matcher { subject: &subject, settings: None, exceptions: &[], now: Timestamp::now() };
        self.cluster.lock().subject = object.clone();
        self.cluster.lock().writes = Writes::default();
        let mut results = BTreeMap::new();
        for found in matcher.select(&self.catalog, wanted) {
            let id = &found.entry.id;
            let binding = Selection { id: id.clone(), exceptions: Vec::new(), reinvoked: false };
            let handled = self.handle(task(binding, document.bytes().clone())).await;
            if let Handled::Done { enqueue, .. } = &handled {
                self.cluster.lock().writes.enqueued.extend_from_slice(enqueue);
            }
            results.insert(id.to_string(), handled);
        }
        Ok(results)
    }

    async fn handle(&self, task: Task) -> Handled {
        self.engine.handle(task, self.deadline(), &TraceContext::default()).await
    }

    fn deadline(&self) -> Instant {
        Instant::now() + self.pipeline.timeout()
    }
}
