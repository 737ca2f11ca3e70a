//! The ConfigMap that holds the claims, and the task that keeps it up to date.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use http::Method;
use postern_cluster::StatusReason;
use serde_json::{Value, json};
use tokio::sync::{oneshot, watch};

use super::Claims;
use crate::Context;
use crate::watches::{Api, ApiError, backoff};

const FORMAT: &str = "1";
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// Where claims outlast a watcher.
#[async_trait]
pub(crate) trait ClaimStore: Send + Sync {
    /// For messages.
    fn name(&self) -> &str;

    async fn load(&self) -> Result<Claims, LoadError>;

    async fn save(&self, claims: &Claims) -> Result<(), ApiError>;
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum LoadError {
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error("it is damaged, or from a later release; upgrade, or delete it")]
    Unreadable,
}

/// Sends the stored claims to `loaded`, then stores each new value of `current`.
pub(crate) async fn keep(
    store: Arc<dyn ClaimStore>,
    loaded: oneshot::Sender<Claims>,
    mut current: watch::Receiver<Claims>,
) {
    let mut failures = 0;
    let mut stored = loop {
        match store.load().await {
            Ok(claims) => break claims,
            Err(error) => pause(store.name(), &mut failures, error.to_string()).await,
        }
    };
    let _ = loaded.send(stored.clone());
    while current.changed().await.is_ok() {
        failures = 0;
        loop {
            let claims = current.borrow_and_update().clone();
            if claims == stored {
                break;
            }
            match store.save(&claims).await {
                Ok(()) => stored = claims,
                Err(error) => pause(store.name(), &mut failures, error.message).await,
            }
        }
    }
}

async fn pause(configmap: &str, failures: &mut u32, cause: String) {
    if *failures == 0 {
        tracing::warn!(
            configmap,
            cause,
            "cannot keep the record of generated kinds and finalizers; a rule that is removed while the watcher is down may leave objects behind"
        );
    }
    *failures = failures.saturating_add(1);
    tokio::time::sleep(backoff(*failures, LONGEST_PAUSE)).await;
}

/// Whether the module may have left something on objects, though its binding may be gone.
pub(crate) async fn may_have_claims(context: &Context) -> bool {
    !Record::of(context).load().await.is_ok_and(|claims| claims.is_empty())
}

/// The claims of a module's installs in any namespace, as far as they can be read.
pub(crate) async fn of_every_install(api: &Api, module: &str) -> Claims {
    let path = format!("/api/v1/configmaps?fieldSelector=metadata.name%3D{}", name_of(module));
    let body = api.get(&path).await.unwrap_or_default();
    let list: Value = serde_json::from_slice(&body).unwrap_or_default();
    list["items"].as_array().into_iter().flatten().filter_map(read).flatten().collect()
}

fn name_of(module: &str) -> String {
    format!("postern-{module}-claims")
}

fn read(stored: &Value) -> Option<Claims> {
    let claims = stored["data"]["claims"].as_str().filter(|_| stored["data"]["format"] == FORMAT);
    serde_json::from_str(claims?).ok()
}

pub(crate) struct Record {
    api: Api,
    collection: String,
    name: String,
}

impl Record {
    pub(crate) fn new(api: Api, namespace: &str, module: &str) -> Self {
        let collection = format!("/api/v1/namespaces/{namespace}/configmaps");
        Self { api, collection, name: name_of(module) }
    }

    pub(crate) fn of(context: &Context) -> Self {
        Self::new(context.watches.api().clone(), &context.config.namespace, &context.module_name)
    }
}

#[async_trait]
impl ClaimStore for Record {
    fn name(&self) -> &str {
        &self.name
    }

    async fn load(&self) -> Result<Claims, LoadError> {
        let body = match self.api.get(&format!("{}/{}", self.collection, self.name)).await {
            Err(error) if error.reason() == StatusReason::NotFound => return Ok(Claims::new()),
            answer => answer?,
        };
        read(&serde_json::from_slice(&body).unwrap_or_default()).ok_or(LoadError::Unreadable)
    }

    async fn save(&self, claims: &Claims) -> Result<(), ApiError> {
        let data = json!({"format": FORMAT, "claims": json!(claims).to_string()});
        let record = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": self.name}, "data": data});
        let api = &self.api;
        match api.send(Method::PUT, &format!("{}/{}", self.collection, self.name), &record).await {
            Err(error) if error.reason() == StatusReason::NotFound => {
                api.send(Method::POST, &self.collection, &record).await.map(drop)
            }
            answer => answer.map(drop),
        }
    }
}
