//! Lists that are read once, a page at a time, and not kept.

use super::api::Page;
use super::resource::escape;
use super::{Api, ApiError, Object, Resource};

const PAGE_OBJECTS: usize = 250;

/// A list that is being read.
pub struct Pages<'a> {
    api: &'a Api,
    resource: &'a Resource,
    query: String,
    /// `None` after the last page.
    token: Option<String>,
    remaining: u64,
}

impl Api {
    /// The objects in `namespace` that fit a label `selector`. Either may be empty, for all.
    pub fn pages<'a>(
        &'a self,
        resource: &'a Resource,
        namespace: &str,
        selector: &str,
    ) -> Pages<'a> {
        let (path, selector) = (resource.collection_path(namespace), escape(selector));
        let query = format!("{path}?labelSelector={selector}&limit={PAGE_OBJECTS}");
        Pages { api: self, resource, query, token: Some(String::new()), remaining: 0 }
    }
}

impl Pages<'_> {
    /// The next page, if there is one.
    pub async fn next(&mut self) -> Result<Option<Vec<Object>>, ApiError> {
        let Some(token) = self.token.take() else { return Ok(None) };
        let body = self.api.get(&format!("{}&continue={}", self.query, escape(&token))).await?;
        let Page { metadata, items } = Page::read(&body)?;
        self.token = Some(metadata.r#continue).filter(|token| !token.is_empty());
        self.remaining = metadata.remaining_item_count;
        let read = |raw: &serde_json::value::RawValue| {
            Object::read(self.resource, raw.get())
                .map_err(|cause| ApiError::broken(format!("an object cannot be read: {cause}")))
        };
        items.unwrap_or_default().into_iter().map(read).collect::<Result<_, _>>().map(Some)
    }

    /// How many objects are still to come, as far as the API server has said.
    pub fn remaining(&self) -> u64 {
        self.remaining
    }
}
