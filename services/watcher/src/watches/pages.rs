//! Lists that are read once, a page at a time, and not kept.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use super::api::{Listed, Page};
use super::resource::escape;
use super::{Api, ApiError, Object, Resource};

/// Pages are sized to about this many bytes, whatever the size of their objects.
const PAGE_BYTES: usize = 2 << 20;
pub(super) const FIRST_PAGE: usize = 20;
const LARGEST_PAGE: usize = 500;
/// How often a list may expire with no new object in between.
const MOST_EXPIRIES: u32 = 5;

/// A list that is being read. If its token expires, it goes on from the same place in a newer
/// state of the cluster. So an object that exists all the while comes exactly once.
pub struct Pages<'a> {
    api: &'a Api,
    resource: &'a Resource,
    query: String,
    limit: usize,
    /// `None` after the last page.
    token: Option<String>,
    remaining: u64,
    version: Option<String>,
    /// Hashes of the names so far, for a server that can only start again.
    given: HashSet<u64>,
    hasher: RandomState,
    expiries: u32,
}

impl Api {
    /// The objects in `namespace` that fit a label `selector`. Either may be empty, for all.
    pub fn pages<'a>(
        &'a self,
        resource: &'a Resource,
        namespace: &str,
        selector: &str,
    ) -> Pages<'a> {
        Pages {
            api: self,
            resource,
            query: resource.query(namespace, selector),
            limit: FIRST_PAGE,
            token: Some(String::new()),
            remaining: 0,
            version: None,
            given: HashSet::new(),
            hasher: RandomState::new(),
            expiries: 0,
        }
    }
}

impl Pages<'_> {
    /// The next page, if there is one.
    pub async fn next(&mut self) -> Result<Option<Vec<Object>>, ApiError> {
        while let Some(token) = self.token.take() {
            let path = format!("{}limit={}&continue={}", self.query, self.limit, escape(&token));
            match self.api.list(&path).await? {
                Listed::Page(body) => return self.read(&body).map(Some),
                Listed::Expired { error, .. } if self.expiries >= MOST_EXPIRIES => {
                    return Err(error);
                }
                Listed::Expired { token, .. } => {
                    (self.token, self.expiries) = (Some(token), self.expiries + 1);
                }
            }
        }
        Ok(None)
    }

    fn read(&mut self, body: &[u8]) -> Result<Vec<Object>, ApiError> {
        let Page { metadata, items } = Page::read(body)?;
        let items = items.unwrap_or_default();
        self.limit = next_limit(self.limit, items.len(), body.len());
        self.token = Some(metadata.r#continue).filter(|token| !token.is_empty());
        self.remaining = metadata.remaining_item_count;
        self.version.get_or_insert(metadata.resource_version);
        let mut objects = Vec::with_capacity(items.len());
        for raw in items {
            let object = Object::read(self.resource, raw.get())
                .map_err(|cause| ApiError::broken(format!("an object cannot be read: {cause}")))?;
            if self.given.insert(self.hasher.hash_one(&object.key)) {
                self.expiries = 0;
                objects.push(object);
            }
        }
        Ok(objects)
    }

    /// How many objects are still to come, as far as the API server has said.
    pub fn remaining(&self) -> u64 {
        self.remaining
    }

    /// That of the first page. A watch from there misses no change.
    pub(crate) fn into_version(self) -> Option<String> {
        self.version
    }
}

/// How many objects to ask for, after a page that had so many `objects` in so many `bytes`.
pub(super) fn next_limit(limit: usize, objects: usize, bytes: usize) -> usize {
    match objects {
        0 => limit,
        _ => (PAGE_BYTES.saturating_mul(objects) / bytes.max(1)).clamp(1, LARGEST_PAGE),
    }
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;
    use std::future::{Ready, ready};
    use std::task::{Context, Poll};
    use std::time::Duration;

    use kube::client::Body;
    use serde_json::{Value, json};

    use super::*;
    use crate::watches::tests::widgets;

    /// Answers each request with the next of these, and holds it to the token beside that.
    struct Server(std::vec::IntoIter<(&'static str, Value)>);

    impl tonic::codegen::Service<http::Request<Body>> for Server {
        type Response = http::Response<Body>;
        type Error = Infallible;
        type Future = Ready<Result<Self::Response, Infallible>>;

        fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
            Poll::Ready(Ok(()))
        }

        fn call(&mut self, request: http::Request<Body>) -> Self::Future {
            let (token, answer) = self.0.next().unwrap();
            assert!(request.uri().to_string().ends_with(&format!("continue={token}")), "{token}");
            let status = if answer["code"] == 410 { 410 } else { 200 };
            let body = Body::from(answer.to_string().into_bytes());
            ready(Ok(http::Response::builder().status(status).body(body).unwrap()))
        }
    }

    fn page(names: &str, token: &str) -> Value {
        let items: Vec<_> = names.chars().map(|name| json!({"metadata": {"name": name}})).collect();
        json!({"metadata": {"continue": token, "resourceVersion": names}, "items": items})
    }

    fn expired(token: &str) -> Value {
        json!({"kind": "Status", "code": 410, "message": "too old", "metadata": {"continue": token}})
    }

    /// The names, and where a watch would begin.
    async fn list(script: Vec<(&'static str, Value)>) -> Result<[String; 2], u16> {
        let client = kube::Client::new(Server(script.into_iter()), "default");
        let (api, resource) = (Api::new(client, Duration::from_secs(30)), widgets());
        let (mut pages, mut names) = (api.pages(&resource, "", ""), String::new());
        while let Some(page) = pages.next().await.map_err(|error| error.code)? {
            names.extend(page.iter().map(|object| &*object.key.name));
        }
        Ok([names, pages.into_version().unwrap()])
    }

    #[tokio::test]
    async fn a_list_goes_on_after_its_token_expires_and_gives_each_object_once() {
        let first = || ("", page("ab", "1"));
        let resumed = vec![first(), ("1", expired("2")), ("2", page("cd", ""))];
        let restarted =
            vec![first(), ("1", expired("")), ("", page("b", "3")), ("3", page("cd", ""))];
        for script in [resumed, restarted] {
            assert_eq!(list(script).await.unwrap(), ["abcd", "ab"]);
        }
        let hopeless = (0..10).flat_map(|_| [first(), ("1", expired(""))]);
        assert_eq!(list(hopeless.collect()).await, Err(410));
    }
}
