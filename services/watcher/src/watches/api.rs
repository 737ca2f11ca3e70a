//! Requests to the API server, as bytes, none of which can wait for ever.

use std::time::Duration;

use bytes::Bytes;
use http::{Method, Request, header};
use http_body_util::BodyExt;
use kube::client::Body;
use postern_cluster::{StatusReason, explain};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::time::timeout;

use super::resource::escape;
use super::{Key, Object, Resource};
use crate::freshness::Link;

/// A client that gives up on a silent connection.
#[derive(Clone)]
pub struct Api {
    client: kube::Client,
    pub(super) idle_timeout: Duration,
    accept: &'static str,
    /// Where nothing probes the API server, it is never lost.
    pub(crate) link: Link,
}

/// A failed request.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    /// The HTTP status, or 0 if none came.
    pub code: u16,
    /// The API server's own words, or the root cause.
    pub message: String,
    /// How long it asked to be left alone.
    pub retry_after: Option<Duration>,
}

impl ApiError {
    /// Why it failed.
    pub fn reason(&self) -> StatusReason {
        StatusReason::of_code(self.code)
    }

    /// Whether the object, or the patch, was refused for what it holds.
    pub fn is_unprocessable(&self) -> bool {
        self.code == 422
    }

    /// Its text, after a write of this kind. A refusal may quote the object, so not a Secret's.
    pub fn about(&self, resource: &Resource) -> String {
        if resource.is_core("Secret") && matches!(self.code, 400 | 422) {
            format!("HTTP {}; the cause is withheld, since it may quote the Secret", self.code)
        } else {
            self.message.clone()
        }
    }

    pub(crate) fn broken(message: impl Into<String>) -> Self {
        Self { code: 0, message: message.into(), retry_after: None }
    }

    /// Reads a `Status`, or else the plain text of a proxy. A `code` of 0 is taken from the body.
    pub(super) fn of_status(code: u16, body: &[u8]) -> Self {
        let status: Value = serde_json::from_slice(body).unwrap_or_default();
        let stated = status["code"].as_u64().and_then(|code| u16::try_from(code).ok());
        let text = || format!("HTTP {code}: {:.200}", String::from_utf8_lossy(body).trim());
        Self {
            code: if code == 0 { stated.unwrap_or(0) } else { code },
            message: status["message"].as_str().map_or_else(text, str::to_owned),
            retry_after: status["details"]["retryAfterSeconds"].as_u64().map(Duration::from_secs),
        }
    }
}

/// One page of a list.
#[derive(Deserialize)]
pub(super) struct Page<'a> {
    pub(super) metadata: Position,
    #[serde(borrow)]
    pub(super) items: Option<Vec<&'a RawValue>>,
}

/// The answer to a request for a page.
pub(super) enum Listed {
    Page(Bytes),
    /// With the token to go on from, which is empty if the server offers none.
    Expired {
        token: String,
        error: ApiError,
    },
}

/// How far a list or a watch has got.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Position {
    pub(super) resource_version: String,
    pub(super) r#continue: String,
    pub(super) remaining_item_count: u64,
}

impl<'a> Page<'a> {
    pub(super) fn read(body: &'a [u8]) -> Result<Self, ApiError> {
        serde_json::from_slice(body)
            .map_err(|_| ApiError::broken("the API server's answer is not a list"))
    }
}

impl Api {
    pub(super) fn new(client: kube::Client, idle_timeout: Duration) -> Self {
        Self { client, idle_timeout, accept: "application/json", link: Link::default() }
    }

    /// The same client, asking for another form of answer.
    pub(super) fn accepting(&self, accept: &'static str) -> Self {
        Self { accept, ..self.clone() }
    }

    /// The body of a GET.
    pub async fn get(&self, path: &str) -> Result<Bytes, ApiError> {
        self.read(self.open(Method::GET, path, None).await?).await
    }

    /// Sends JSON, and gives the answer's body. For PATCH, an array is a JSON Patch and an object
    /// is a merge patch.
    pub async fn send(&self, method: Method, path: &str, body: &Value) -> Result<Bytes, ApiError> {
        self.read(self.open(method, path, Some(body)).await?).await
    }

    /// Applies an object server-side, and gives the answer's body. `path` names the field manager.
    pub async fn apply(&self, path: &str, object: &Value) -> Result<Bytes, ApiError> {
        let content_type = "application/apply-patch+yaml";
        self.read(self.open_as(Method::PATCH, path, content_type, Some(object)).await?).await
    }

    /// Reads one object past every cache, by a list, since `get` may not be granted.
    pub async fn look_up(
        &self,
        resource: &Resource,
        key: &Key,
    ) -> Result<Option<Object>, ApiError> {
        let name = key.name.replace('\\', "\\\\").replace(',', "\\,").replace('=', "\\=");
        let selector = format!("fieldSelector=metadata.name%3D{}", escape(&name));
        let objects = self.select(resource, &key.namespace, &selector).await?;
        Ok(objects.into_iter().find(|object| object.key == *key))
    }

    /// The few objects that a query selects in a namespace, or in all of them if that is empty.
    pub(crate) async fn select(
        &self,
        resource: &Resource,
        namespace: &str,
        query: &str,
    ) -> Result<Vec<Object>, ApiError> {
        let body = self.get(&format!("{}?{query}", resource.collection_path(namespace))).await?;
        let items = Page::read(&body)?.items.unwrap_or_default();
        let objects: Result<Vec<_>, _> =
            items.iter().map(|raw| Object::read(resource, raw.get())).collect();
        objects.map_err(ApiError::broken)
    }

    pub(super) async fn list(&self, path: &str) -> Result<Listed, ApiError> {
        match self.request(Method::GET, path, "application/json", None).await? {
            Ok(body) => self.read(body).await.map(Listed::Page),
            Err((error, status)) if error.code == 410 => {
                let token = Page::read(&status).map(|it| it.metadata.r#continue);
                Ok(Listed::Expired { token: token.unwrap_or_default(), error })
            }
            Err((error, _)) => Err(error),
        }
    }

    pub(super) async fn open(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Body, ApiError> {
        let content_type = match (&method, body) {
            (&Method::PATCH, Some(Value::Array(_))) => "application/json-patch+json",
            (&Method::PATCH, _) => "application/merge-patch+json",
            _ => "application/json",
        };
        self.open_as(method, path, content_type, body).await
    }

    async fn open_as(
        &self,
        method: Method,
        path: &str,
        content_type: &str,
        body: Option<&Value>,
    ) -> Result<Body, ApiError> {
        self.request(method, path, content_type, body).await?.map_err(|(error, _)| error)
    }

    /// The inner error is the server's refusal, with its body.
    async fn request(
        &self,
        method: Method,
        path: &str,
        content_type: &str,
        body: Option<&Value>,
    ) -> Result<Result<Body, (ApiError, Bytes)>, ApiError> {
        let request = (Request::builder().method(method).uri(path))
            .header(header::ACCEPT, self.accept)
            .header(header::CONTENT_TYPE, content_type)
            .body(body.map_or_else(Body::empty, |body| body.to_string().into_bytes().into()))
            .map_err(|error| ApiError::broken(error.to_string()))?;
        let answer = timeout(self.idle_timeout, self.client.send(request))
            .await
            .map_err(|_| silent(self.idle_timeout))?;
        let (head, body) = answer.map_err(|error| ApiError::broken(explain(&error)))?.into_parts();
        if head.status.is_success() {
            return Ok(Ok(body));
        }
        let status = self.read(body).await.unwrap_or_default();
        let error = ApiError::of_status(head.status.as_u16(), &status);
        let asked = head
            .headers
            .get(header::RETRY_AFTER)
            .and_then(|value| value.to_str().ok()?.parse().ok());
        let retry_after = asked.map(Duration::from_secs).or(error.retry_after);
        Ok(Err((ApiError { retry_after, ..error }, status)))
    }

    async fn read(&self, mut body: Body) -> Result<Bytes, ApiError> {
        let mut bytes = Vec::new();
        while let Some(chunk) = next_chunk(&mut body, self.idle_timeout).await? {
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes.into())
    }
}

pub(super) async fn next_chunk(
    body: &mut Body,
    idle_timeout: Duration,
) -> Result<Option<Bytes>, ApiError> {
    let frame = timeout(idle_timeout, body.frame()).await.map_err(|_| silent(idle_timeout))?;
    let frame = frame.transpose().map_err(|error| ApiError::broken(explain(&error)))?;
    Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
}

fn silent(idle_timeout: Duration) -> ApiError {
    ApiError::broken(format!("the API server gave no answer for {idle_timeout:?}"))
}
