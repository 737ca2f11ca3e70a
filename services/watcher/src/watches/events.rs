//! One open watch, read an event at a time.

use std::time::Duration;

use bytes::Bytes;
use http::Method;
use kube::client::Body;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::Instant;

use super::api::{Page, next_chunk};
use super::resource::escape;
use super::{Api, ApiError, Object, Resource};

/// How long past its own timeout a watch may stay open before its connection counts as dead.
const GRACE: Duration = Duration::from_secs(2);
/// A watch that the server ends sooner than this, with nothing new, has failed.
const SHORTEST_WATCH: Duration = Duration::from_millis(500);

pub(crate) enum Event {
    /// With the object as it was sent, `managedFields` included.
    Changed(Object, String),
    Deleted(Object),
    /// The watch is alive, and has nothing to tell.
    Bookmark,
}

pub(crate) struct Events<'a> {
    resource: &'a Resource,
    version: &'a mut Option<String>,
    body: Body,
    idle_timeout: Duration,
    /// The start of the next line, and the rest of the last chunk.
    line: Vec<u8>,
    unread: Bytes,
    opened: Instant,
    opened_at: String,
}

#[derive(Deserialize)]
struct Line<'a> {
    r#type: String,
    #[serde(borrow)]
    object: &'a RawValue,
}

impl Api {
    /// Watches from `version`, and keeps that up to date. It becomes `None` when no watch can
    /// resume from it, and the kind must be listed again.
    pub(crate) async fn events<'a>(
        &self,
        resource: &'a Resource,
        selector: &str,
        version: &'a mut Option<String>,
    ) -> Result<Events<'a>, ApiError> {
        let seconds = self.idle_timeout.as_secs().max(1);
        let opened_at = version.clone().unwrap_or_default();
        let path = format!(
            "{}watch=true&allowWatchBookmarks=true&timeoutSeconds={seconds}&resourceVersion={}",
            resource.query("", selector),
            escape(&opened_at)
        );
        let body = self.open(Method::GET, &path, None).await.inspect_err(|error| {
            // 504 is "too large resource version", as after etcd is restored. After 404 the kind
            // may come back as a new one.
            version.take_if(|_| matches!(error.code, 404 | 410 | 504));
        })?;
        Ok(Events {
            resource,
            version,
            body,
            idle_timeout: Duration::from_secs(seconds).saturating_add(GRACE),
            line: Vec::new(),
            unread: Bytes::new(),
            opened: Instant::now(),
            opened_at,
        })
    }
}

impl Events<'_> {
    /// `None` once the server has ended the watch, as it does on time. Cancelling it loses nothing.
    pub(crate) async fn next(&mut self) -> Result<Option<Event>, ApiError> {
        loop {
            while let Some(end) = self.unread.iter().position(|byte| *byte == b'\n') {
                self.line.extend_from_slice(&self.unread.split_to(end + 1));
                let line = std::mem::take(&mut self.line);
                if !line.trim_ascii().is_empty() {
                    return self.read(&line).map(Some);
                }
            }
            self.line.extend_from_slice(&std::mem::take(&mut self.unread));
            match next_chunk(&mut self.body, self.idle_timeout).await? {
                Some(chunk) => self.unread = chunk,
                None if self.opened.elapsed() < SHORTEST_WATCH
                    && self.version.as_ref() == Some(&self.opened_at) =>
                {
                    return Err(ApiError::broken("the API server ended the watch at once"));
                }
                None => return Ok(None),
            }
        }
    }

    fn read(&mut self, line: &[u8]) -> Result<Event, ApiError> {
        let Ok(Line { r#type, object }) = serde_json::from_slice(line) else {
            // Resuming would bring the same line again.
            *self.version = None;
            return Err(ApiError::broken("the API server sent an event that is not JSON"));
        };
        let (version, event) = match r#type.as_str() {
            "ERROR" => {
                let error = ApiError::of_status(0, object.get().as_bytes());
                // The same would hold for an event that the server cannot convert.
                self.version.take_if(|_| error.code != 429);
                return Err(error);
            }
            "ADDED" | "MODIFIED" | "DELETED" => match read_or_skip(self.resource, object) {
                Some(it) if r#type == "DELETED" => (it.version.to_string(), Event::Deleted(it)),
                Some(it) => (it.version.to_string(), Event::Changed(it, object.get().to_owned())),
                None => (String::new(), Event::Bookmark),
            },
            _ => {
                let position = Page::read(object.get().as_bytes()).map(|it| it.metadata);
                (position.unwrap_or_default().resource_version, Event::Bookmark)
            }
        };
        if !version.is_empty() {
            *self.version = Some(version);
        }
        Ok(event)
    }
}

pub(super) fn read_or_skip(resource: &Resource, raw: &RawValue) -> Option<Object> {
    let skip = |cause: &&str| {
        tracing::warn!(kind = %resource, cause, "skipped an object that cannot be read");
    };
    Object::read(resource, raw.get()).inspect_err(skip).ok()
}
