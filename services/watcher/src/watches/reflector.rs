//! Keeps a cache in step with the cluster: list in pages, watch, and recover.

use std::collections::HashSet;
use std::sync::Arc;

use tokio::time::sleep;

use super::api::Page;
use super::cache::Cache;
use super::events::read_or_skip;
use super::pages::{FIRST_PAGE, next_limit};
use super::resource::escape;
use super::{Api, ApiError, Event, Health, Resource, Selection};

/// Asks for the metadata alone, of a list and of a watch. A server that cannot sends it all.
const METADATA_LIST: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
const METADATA: &str =
    "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";

struct Reflector {
    api: Api,
    resource: Arc<Resource>,
    selector: String,
    cache: Arc<Cache>,
    health: Health,
    /// Where to resume. Without one, it must list.
    version: Option<String>,
}

pub(super) async fn run(
    api: Api,
    resource: Arc<Resource>,
    selection: Selection,
    cache: Arc<Cache>,
) {
    let selector = match selection {
        Selection::Labelled(text) => text,
        Selection::All | Selection::Controlled => String::new(),
    };
    let health = Health::new(resource.to_string());
    let mut link = api.link.changes();
    let mut reflector = Reflector { api, resource, selector, cache, health, version: None };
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
        let outcome = if self.version.is_some() { self.watch().await } else { self.list().await };
        // The cache keeps what it has.
        if let Err(error) = outcome {
            self.cache.set_fault(Some(error.message.clone()));
            sleep(self.health.broke(&error)).await;
        }
    }

    fn api_for(&self, metadata: &'static str) -> Api {
        if self.cache.holds_stubs() { self.api.accepting(metadata) } else { self.api.clone() }
    }

    /// A cache must be whole as of one moment, so this starts again if its token expires. Readers
    /// are not told twice of what it has already.
    async fn list(&mut self) -> Result<(), ApiError> {
        let (mut listed, mut limit, mut token) = (HashSet::new(), FIRST_PAGE, String::new());
        let query = self.resource.query("", &self.selector);
        loop {
            let path = format!("{query}limit={limit}&continue={}", escape(&token));
            let body = self.api_for(METADATA_LIST).get(&path).await?;
            let Page { metadata, items } = Page::read(&body)?;
            let items = items.unwrap_or_default();
            for raw in &items {
                if let Some(object) = read_or_skip(&self.resource, raw) {
                    listed.insert(object.key.clone());
                    self.cache.put(object);
                }
                // The store and the Lease share this thread.
                tokio::task::coop::consume_budget().await;
            }
            limit = next_limit(limit, items.len(), body.len());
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

    async fn watch(&mut self) -> Result<(), ApiError> {
        let api = self.api_for(METADATA);
        let mut events = api.events(&self.resource, &self.selector, &mut self.version).await?;
        self.health.connected();
        self.cache.set_fault(None);
        let _open = self.cache.lag.opened();
        while let Some(event) = events.next().await? {
            match event {
                Event::Changed(object, sent) => self.cache.advance(object, &sent),
                Event::Deleted(object) => self.cache.remove(object),
                Event::Bookmark => {}
            }
            self.health.progressed();
            self.health.count(self.cache.len());
        }
        self.health.progressed();
        Ok(())
    }
}
