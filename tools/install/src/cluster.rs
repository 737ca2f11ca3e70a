//! The cluster, as JSON by path.

use std::time::Duration;

use http::Method;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use postern_cluster::{ClusterArgs, ClusterName, ConnectError};
use postern_source::printable;
use postern_watcher::watches::{ApiError, Watches};
use serde_json::{Value, json};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

/// The collections of webhook configurations.
pub struct WebhookApi;

impl WebhookApi {
    pub const VALIDATING: &str =
        "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
    pub const MUTATING: &str =
        "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";
}

/// Why a request to the cluster failed.
#[derive(Debug, thiserror::Error)]
pub enum ClusterError {
    /// The API server refused it, or did not answer.
    #[error("{}", printable(&format!("the cluster {cluster}: {cause}")))]
    Api {
        /// As its user knows it.
        cluster: String,
        /// With the HTTP status, if one came.
        cause: ApiError,
    },
    /// The answer is not JSON.
    #[error(transparent)]
    Unreadable(#[from] serde_json::Error),
}

/// A connection to one cluster.
pub struct Cluster {
    /// For messages, and to lead Helm to the same one.
    pub name: ClusterName,
    /// For typed requests.
    pub client: kube::Client,
    pub(crate) watches: Watches,
}

impl Cluster {
    /// Nothing is sent yet.
    pub async fn connect(flags: &ClusterArgs) -> Result<Self, ConnectError> {
        let (client, name) = flags.connect_named().await?;
        Ok(Self { name, watches: Watches::new(client.clone(), REQUEST_TIMEOUT), client })
    }

    /// `None` if it does not exist.
    pub(crate) async fn get(&self, path: &str) -> Result<Option<Value>, ClusterError> {
        match self.watches.api().get(path).await {
            Ok(body) => Ok(Some(serde_json::from_slice(&body)?)),
            Err(error) if error.code == 404 => Ok(None),
            Err(error) => Err(self.failed(error)),
        }
    }

    /// The objects of a collection that fit a label selector. A kind that is not served has none.
    pub(crate) async fn list(
        &self,
        collection: &str,
        labels: &str,
    ) -> Result<Vec<Value>, ClusterError> {
        let labels = utf8_percent_encode(labels, NON_ALPHANUMERIC);
        let list = self.get(&format!("{collection}?labelSelector={labels}")).await?;
        Ok(list
            .and_then(|mut list| list["items"].as_array_mut().map(std::mem::take))
            .unwrap_or_default())
    }

    pub(crate) async fn send(
        &self,
        method: Method,
        path: &str,
        body: &Value,
    ) -> Result<(), ClusterError> {
        self.watches
            .api()
            .send(method, path, body)
            .await
            .map(drop)
            .map_err(|error| self.failed(error))
    }

    /// Deletes an object or a collection, if it exists.
    pub(crate) async fn delete(&self, path: &str) -> Result<(), ClusterError> {
        match self.watches.api().send(Method::DELETE, path, &json!({})).await {
            Err(error) if error.code != 404 => Err(self.failed(error)),
            _ => Ok(()),
        }
    }

    pub(crate) fn failed(&self, cause: ApiError) -> ClusterError {
        ClusterError::Api { cluster: self.name.to_string(), cause }
    }
}

/// A string of an object, or nothing.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
