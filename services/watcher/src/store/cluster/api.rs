//! Requests about StoreEntry objects, and what their failures mean.
//!
//! Answers are parsed here, since kube logs a body that it cannot parse.

use std::error::Error as _;
use std::time::Duration;

use futures::AsyncBufRead;
use kube::api::{ListParams, WatchParams};
use kube::core::{Request, Status};
use postern_cluster::explain;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::format::{Metadata, Object};
use crate::store::Error;
use crate::store::storage::Fault;

/// Bounds the memory of a page, whose values may have a MiB each.
const PAGE_OBJECTS: u32 = 250;
const PAGE_NAMES: u32 = 5000;
const PAGE_TIMEOUT: Duration = Duration::from_secs(30);

type Built = Result<http::Request<Vec<u8>>, kube::core::request::Error>;

#[derive(Clone)]
pub(super) struct Api {
    client: kube::Client,
    pub namespace: String,
    pub requests: Request,
}

#[derive(Deserialize)]
struct List {
    metadata: Metadata,
    items: Option<Vec<Object>>,
}

/// How much of each object a list brings.
#[derive(Clone, Copy)]
pub(super) enum Detail {
    Whole,
    Metadata,
}

impl Api {
    pub fn new(client: kube::Client, namespace: &str) -> Self {
        let path = format!("/apis/postern.dev/v1/namespaces/{namespace}/storeentries");
        Self { client, namespace: namespace.to_owned(), requests: Request::new(path) }
    }

    /// An object that is missing or has another version is a [`Fault::Conflict`].
    pub async fn send<T: DeserializeOwned>(&self, request: Built) -> Result<T, Fault> {
        let text = self.client.request_text(built(request)?).await.map_err(fault)?;
        parse(&text)
    }

    /// Shows `each` object as of one moment, and gives the version of that moment.
    pub async fn list(
        &self,
        params: ListParams,
        detail: Detail,
        mut each: impl FnMut(Object),
    ) -> Result<u64, Fault> {
        let mut params = params;
        loop {
            let request = match detail {
                Detail::Whole => self.requests.list(&params.clone().limit(PAGE_OBJECTS)),
                Detail::Metadata => self.requests.list_metadata(&params.clone().limit(PAGE_NAMES)),
            };
            let page = tokio::time::timeout(PAGE_TIMEOUT, self.send::<List>(request)).await;
            let page = page.map_err(|_| Fault::Lost("the API server did not answer".into()))??;
            page.items.into_iter().flatten().for_each(&mut each);
            if page.metadata.r#continue.is_empty() {
                return Ok(page.metadata.version());
            }
            params = params.continue_token(&page.metadata.r#continue);
        }
    }

    /// The lines of a watch that the API server ends after `seconds`.
    pub async fn watch(
        &self,
        after: u64,
        seconds: u32,
    ) -> Result<impl AsyncBufRead + use<>, Fault> {
        let params = WatchParams::default().timeout(seconds);
        let mut request = built(self.requests.watch(&params, &after.to_string()))?;
        let identity = http::HeaderValue::from_static("identity");
        request.headers_mut().insert(http::header::ACCEPT_ENCODING, identity);
        self.client.request_stream(request).await.map_err(fault)
    }
}

pub(super) fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Fault> {
    serde_json::from_str(text).map_err(|_| Fault::Lost("the API server's answer is garbled".into()))
}

fn built(request: Built) -> Result<http::Request<Vec<u8>>, Fault> {
    request.map_err(|error| Fault::Failed(Error::Unavailable(error.to_string())))
}

fn fault(error: kube::Error) -> Fault {
    let mut causes = std::iter::successors(error.source(), |&cause| cause.source());
    let never_sent = matches!(error, kube::Error::Auth(_))
        || causes.any(|cause| {
            cause.downcast_ref().is_some_and(hyper_util::client::legacy::Error::is_connect)
        });
    match &error {
        kube::Error::Api(status) => refusal(status),
        _ if never_sent => Fault::Failed(Error::Unavailable(explain(&error))),
        _ => Fault::Lost(explain(&error)),
    }
}

pub(super) fn refusal(status: &Status) -> Fault {
    let message = status.message.trim();
    let says = |words: &[&str]| words.iter().any(|words| message.contains(words));
    let about = status.details.as_ref().filter(|details| !details.name.is_empty());
    let unavailable = |cause: String| Fault::Failed(Error::Unavailable(cause));
    match (status.code, about) {
        (404, Some(about)) if about.kind == "namespaces" => unavailable(format!(
            "the store's namespace does not exist; run `kubectl create namespace {}`",
            about.name
        )),
        (404, Some(_)) | (409 | 410, _) => Fault::Conflict,
        (404, None) => unavailable(
            "the cluster lacks the definition of StoreEntry; run `postern crds | kubectl apply -f -`"
                .into(),
        ),
        (429, _) => Fault::Busy(format!("the API server is overloaded: {message}")),
        (code, _) if code == 413 || says(&["request is too large", "larger than max"]) => {
            Fault::Failed(Error::Invalid(format!("the cluster takes no value so large: {message}")))
        }
        _ if says(&["exceeded quota", "database space exceeded"]) => {
            Fault::Failed(Error::Full(message.to_owned()))
        }
        (code, _) if code < 500 || says(&["failed calling webhook"]) => {
            unavailable(format!("the API server refused: {message}"))
        }
        _ => Fault::Lost(format!("the API server failed: {message}")),
    }
}
