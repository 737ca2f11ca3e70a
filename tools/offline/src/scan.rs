//! A scan of a cluster by an engine in this process, with no watcher.

use bytes::Bytes;
use futures::{StreamExt, stream};
use postern_evaluator::{ClusterSource, KindStream};
use postern_proto::v1::{ReviewAccessRequest, ReviewAccessResponse, SubscribeKindRequest};
use postern_watcher::cluster::{read_namespace, review_access};
use postern_watcher::scan::{Groups, Ledger, Observer, Survey, snapshot};
use postern_watcher::watches::Watches;
use tonic::Status;

use crate::Engine;

/// Runs a survey whose pipeline is the engine's, once that has the objects that its policies read.
pub async fn run(
    engine: &Engine,
    survey: &Survey<'_>,
    observer: &mut impl Observer,
) -> (Ledger, Groups) {
    for (kind, cause) in engine.evaluator.sync_cluster().await {
        // Those that are needed are read one by one, which a narrower role may allow.
        if (&*kind.group, &*kind.kind) != ("", "Namespace") || survey.namespaces.is_empty() {
            observer
                .gap(format!("cannot list the {} objects that policies read: {cause}", kind.kind));
        }
    }
    // A backend that has crashed is started again before the next page.
    survey.run(async || engine.launched.running.recover().await, observer).await
}

/// The cluster objects that policies read, listed once and straight from the API server.
pub struct Direct(pub Watches);

#[tonic::async_trait]
impl ClusterSource for Direct {
    async fn subscribe(&self, request: SubscribeKindRequest) -> Result<KindStream, String> {
        let messages = snapshot(&self.0, request).await?;
        Ok(stream::iter(messages).map(Ok).chain(stream::pending()).boxed())
    }

    async fn namespace(&self, name: &str) -> Result<Option<Bytes>, Status> {
        read_namespace(self.0.api(), name).await
    }

    async fn review_access(
        &self,
        request: ReviewAccessRequest,
    ) -> Result<ReviewAccessResponse, Status> {
        review_access(self.0.api(), request).await
    }
}
