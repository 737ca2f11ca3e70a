//! Keeps a cache in step with the cluster: list in pages, watch, and recover.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use http::Method;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep};

use super::api::{Page, next_chunk};
use super::cache::Cache;
use super::metrics::Health;
use super::resource::escape;
use super::{Api, ApiError, Object, Resource, Selection, backoff};

/// Pages are sized to about this many bytes, whatever the size of their objects.
const PAGE_BYTES: usize = 2 << 20;
const FIRST_PAGE: usize = 20;
const LARGEST_PAGE: usize = 500;
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
const LONGEST_ASKED_PAUSE: Duration = Duration::from_secs(60);
/// How long past its own timeout a watch may stay open before its connection counts as dead.
const GRACE: Duration = Duration::from_secs(2);
/// A watch that the server ends sooner than this, with nothing new, has failed.
const SHORTEST_WATCH: Duration = Duration::from_millis(500);
/// Asks for the metadata alone, of a list and of a watch. A server that cannot sends it all.
const METADATA_LIST: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
const METADATA: &str =
    "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";

struct Reflector {
    api: Api,
    resource: Arc<Resource>,
    /// The collection's path, and the start of its query.
    query: String,
    cache: Arc<Cache>,
    health: Health,
    /// Where to resume. Without one, it must list.
    version: Option<String>,
}

#[derive(Deserialize)]
struct WatchEvent<'a> {
    r#type: String,
    #[serde(borrow)]
    object: &'a RawValue,
}

pub(super) async fn run(
    api: Api,
    resource: Arc<Resource>,
    selection: Selection,
    cache: Arc<Cache>,
) {
    let selector = match selection {
        Selection::Labelled(text) => format!("labelSelector={}&", escape(&text)),
        Selection::All | Selection::Controlled => String::new(),
    };
    let query = format!("{}?{selector}", resource.collection_path(""));
    let health = Health::new(resource.to_string());
    let mut link = api.link.changes();
    let mut reflector = Reflector { api, resource, query, cache, health, version: None };
    loop {
        // A connection that has been through an outage may look open and be dead. And once the
        // outage is over, there is no reason to sit out a pause.
        tokio::select! {
            () = reflector.attempt() => {}
            _ = link.changed() => {}
        }
    }
}

impl Reflector {
    async fn attempt(&mut self) {
        let outcome = match self.version.clone() {
            Some(version) => self.watch(&version).await,
            None => self.list().await,
        };
        if let Err(error) = outcome {
            sleep(self.recover(&error)).await;
        }
    }

    /// Reports a failure, and says how long to wait. The cache keeps what it has.
    fn recover(&mut self, error: &ApiError) -> Duration {
        // 504 is "too large resource version", as after etcd is restored. After 404 the kind may
        // come back as a new one. From neither can a watch resume.
        if matches!(error.code, 404 | 410 | 504) {
            self.version = None;
        }
        self.health.restarted(error.code);
        self.health.failed(&error.message);
        self.cache.set_fault(Some(error.message.clone()));
        let asked = error.retry_after.unwrap_or_default().min(LONGEST_ASKED_PAUSE);
        backoff(self.health.failures(), LONGEST_PAUSE).max(asked)
    }

    fn api_for(&self, metadata: &'static str) -> Api {
        if self.cache.holds_stubs() { self.api.accepting(metadata) } else { self.api.clone() }
    }

    async fn list(&mut self) -> Result<(), ApiError> {
        let (mut listed, mut limit, mut token) = (HashSet::new(), FIRST_PAGE, String::new());
        loop {
            let body = self
                .api_for(METADATA_LIST)
                .get(&format!("{}limit={limit}&continue={}", self.query, escape(&token)))
                .await?;
            let Page { metadata, items } = Page::read(&body)?;
            let items = items.unwrap_or_default();
            for raw in &items {
                if let Some(object) = self.read(raw) {
                    listed.insert(object.key.clone());
                    self.cache.put(object);
                }
                // The store and the Lease share this thread.
                tokio::task::coop::consume_budget().await;
            }
            if !items.is_empty() {
                limit = (PAGE_BYTES.saturating_mul(items.len()) / body.len().max(1))
                    .clamp(1, LARGEST_PAGE);
            }
            token = metadata.r#continue;
            if token.is_empty() {
                self.cache.lag.listed();
                self.cache.keep_only(&listed);
                self.health.count(self.cache.len());
                tracing::info!(kind = %self.resource, objects = listed.len(), "listed a kind");
                self.version = Some(metadata.resource_version);
                return Ok(());
            }
        }
    }

    async fn watch(&mut self, version: &str) -> Result<(), ApiError> {
        let seconds = self.api.idle_timeout.as_secs().max(1);
        let options = format!("watch=true&allowWatchBookmarks=true&timeoutSeconds={seconds}");
        let path = format!("{}{options}&resourceVersion={}", self.query, escape(version));
        let mut body = self.api_for(METADATA).open(Method::GET, &path, None).await?;
        self.health.connected();
        self.cache.set_fault(None);
        let cache = self.cache.clone();
        let _open = cache.lag.opened();
        let (started, mut line) = (Instant::now(), Vec::new());
        let idle_timeout = Duration::from_secs(seconds).saturating_add(GRACE);
        while let Some(chunk) = next_chunk(&mut body, idle_timeout).await? {
            for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
                line.extend_from_slice(piece);
                if piece.ends_with(b"\n") {
                    self.apply(&std::mem::take(&mut line))?;
                }
            }
            self.health.count(self.cache.len());
        }
        if started.elapsed() < SHORTEST_WATCH && self.version.as_deref() == Some(version) {
            return Err(ApiError::broken("the API server ended the watch at once"));
        }
        self.health.progressed();
        Ok(())
    }

    fn apply(&mut self, line: &[u8]) -> Result<(), ApiError> {
        if line.trim_ascii().is_empty() {
            return Ok(());
        }
        let Ok(WatchEvent { r#type, object }) = serde_json::from_slice(line) else {
            // Resuming would bring the same line again.
            self.version = None;
            return Err(ApiError::broken("the API server sent an event that is not JSON"));
        };
        let version = match r#type.as_str() {
            "ERROR" => {
                let error = ApiError::of_status(0, object.get().as_bytes());
                // The same would hold for an event that the server cannot convert.
                self.version.take_if(|_| error.code != 429);
                return Err(error);
            }
            "ADDED" | "MODIFIED" | "DELETED" => self.read(object).map(|state| {
                let version = state.version.to_string();
                if r#type == "DELETED" {
                    self.cache.remove(state)
                } else {
                    self.cache.advance(state, object.get())
                }
                version
            }),
            _ => Page::read(object.get().as_bytes())
                .ok()
                .map(|bookmark| bookmark.metadata.resource_version),
        };
        if let Some(version) = version.filter(|version| !version.is_empty()) {
            self.version = Some(version);
        }
        self.health.progressed();
        Ok(())
    }

    fn read(&self, raw: &RawValue) -> Option<Object> {
        Object::read(&self.resource, raw.get())
            .inspect_err(|cause| tracing::warn!(kind = %self.resource, cause, "skipped an object that cannot be read"))
            .ok()
    }
}
