//! The cluster, as JSON by path.

use std::time::Duration;

use anyhow::anyhow;
use http::Method;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use postern_cluster::{ClusterArgs, ClusterName};
use postern_source::printable;
use postern_watcher::watches::{ApiError, Watches};
use serde_json::{Value, json};

/// How long one request may take.
const PATIENCE: Duration = Duration::from_secs(30);

/// The collections of webhook configurations.
pub struct WebhookApi;

impl WebhookApi {
    pub const VALIDATING: &str =
        "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
    pub const MUTATING: &str =
        "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";
}

pub struct Cluster {
    pub name: ClusterName,
    pub client: kube::Client,
    pub watches: Watches,
}

impl Cluster {
    /// Nothing is sent yet.
    pub async fn connect(flags: &ClusterArgs) -> anyhow::Result<Self> {
        let (client, name) = flags.connect_named().await?;
        Ok(Self { name, watches: Watches::new(client.clone(), PATIENCE), client })
    }

    /// `None` if it does not exist.
    pub async fn get(&self, path: &str) -> anyhow::Result<Option<Value>> {
        match self.watches.api().get(path).await {
            Ok(body) => Ok(Some(serde_json::from_slice(&body)?)),
            Err(error) if error.code == 404 => Ok(None),
            Err(error) => Err(self.failed(&error)),
        }
    }

    /// The objects of a collection that fit a label selector. A kind that is not served has none.
    pub async fn list(&self, collection: &str, labels: &str) -> anyhow::Result<Vec<Value>> {
        let labels = utf8_percent_encode(labels, NON_ALPHANUMERIC);
        let list = self.get(&format!("{collection}?labelSelector={labels}")).await?;
        Ok(list
            .and_then(|mut list| list["items"].as_array_mut().map(std::mem::take))
            .unwrap_or_default())
    }

    pub async fn send(&self, method: Method, path: &str, body: &Value) -> anyhow::Result<()> {
        self.watches
            .api()
            .send(method, path, body)
            .await
            .map(drop)
            .map_err(|error| self.failed(&error))
    }

    /// Deletes an object or a collection, if it exists.
    pub async fn delete(&self, path: &str) -> anyhow::Result<()> {
        match self.watches.api().send(Method::DELETE, path, &json!({})).await {
            Err(error) if error.code != 404 => Err(self.failed(&error)),
            _ => Ok(()),
        }
    }

    fn failed(&self, error: &ApiError) -> anyhow::Error {
        anyhow!("{}", printable(&format!("the cluster {}: {}", self.name, error.message)))
    }
}

/// A string of an object, or nothing.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
