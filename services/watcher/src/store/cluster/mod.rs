//! Records as StoreEntry objects, one for each key, written by compare-and-set.

mod api;
mod feed;
mod format;

use std::collections::HashSet;
use std::sync::Arc;

use api::{Api, Detail};
use async_trait::async_trait;
use feed::Feed;
pub use format::store_definition;
use format::{Object, name_of};
use kube::api::{DeleteParams, GetParams, ListParams, PostParams, Preconditions};
use serde::de::IgnoredAny;

use super::Error;
use super::mirror::Mirror;
use super::model::{Id, Stored};
use super::storage::{Fault, Storage, Write};

pub(super) struct Cluster {
    api: Api,
    mirror: Arc<Mirror>,
    feed: Feed,
}

impl Cluster {
    pub fn start(client: kube::Client, namespace: &str, mirror: Arc<Mirror>) -> Self {
        let api = Api::new(client, namespace);
        Self { feed: Feed::start(api.clone(), mirror.clone()), api, mirror }
    }
}

#[async_trait]
impl Storage for Cluster {
    async fn open(&self) -> Result<(), Fault> {
        self.feed.filled().await
    }

    async fn read(&self, id: &Id) -> Result<Option<Stored>, Fault> {
        let (name, namespace) = (name_of(id), &self.api.namespace);
        let request = self.api.requests.get(&name, &GetParams::default());
        match self.api.send::<Object>(request).await.map(|object| object.decode()) {
            Ok(Ok((_, stored))) => Ok(Some(stored)),
            Ok(Err(cause)) => Err(Fault::Failed(Error::Unfit(format!(
                "the key's entry cannot be read, and is left as it is: {cause}; to give it up, run \
                 `kubectl delete storeentry -n {namespace} {name}`"
            )))),
            Err(Fault::Conflict) => Ok(None),
            Err(fault) => Err(fault),
        }
    }

    async fn write(&self, write: &Write) -> Result<u64, Fault> {
        let (name, requests) = (name_of(&write.id), &self.api.requests);
        let Some(record) = &write.record else {
            let resource_version = write.expected.map(|version| version.to_string());
            let params = DeleteParams::default()
                .preconditions(Preconditions { resource_version, uid: None });
            self.api.send::<IgnoredAny>(requests.delete(&name, &params)).await?;
            // The answer to a deletion does not tell its version.
            return Ok(write.expected.unwrap_or(0) + 1);
        };
        let params = PostParams { field_manager: Some("postern".into()), ..Default::default() };
        let request = match (write.expected, format::encode(write, record)) {
            (Some(_), body) => requests.replace(&name, &params, body),
            (None, body) => requests.create(&params, body),
        };
        Ok(self.api.send::<Object>(request).await?.metadata.version())
    }

    async fn absent_at(&self, id: &Id) -> Result<u64, Fault> {
        let params = ListParams::default().fields(&format!("metadata.name={}", name_of(id)));
        let mut again = None;
        let found = |object: Object| again = Some(object.metadata.version());
        let listed = self.api.list(params, Detail::Metadata, found).await?;
        Ok(again.map_or(listed, |version| version.saturating_sub(1)))
    }

    /// A quiet watch never reaches the version of a list, so this compares their contents.
    async fn catch_up(&self, capability: Option<&str>) -> Result<u64, Fault> {
        let params = ListParams {
            label_selector: capability.map(format::selector_of),
            ..Default::default()
        };
        let (mut names, mut newest) = (HashSet::new(), 0);
        let found = |Object { metadata, .. }| {
            newest = metadata.version().max(newest);
            names.insert(metadata.name);
        };
        let listed = self.api.list(params, Detail::Metadata, found).await?;
        let _waiting = self.feed.awaited();
        let mut versions = self.mirror.versions();
        // The mirror holds the sender, so waiting cannot fail.
        let _ = versions.wait_for(|version| *version >= newest).await;
        loop {
            let deleted: Vec<_> = self.mirror.scan(capability, "", |entries, _| {
                let entries = entries.map(|(id, stored)| (id, stored.version));
                let deleted = entries
                    .filter(|(id, version)| *version <= listed && !names.contains(&name_of(id)));
                deleted.map(|(id, version)| (id.clone(), version)).collect()
            });
            if deleted.is_empty() {
                return Ok(listed);
            }
            for (id, version) in deleted {
                while self.mirror.has(&id, version) && versions.changed().await.is_ok() {}
            }
        }
    }
}
