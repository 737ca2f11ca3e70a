//! A request's object at one point in its mutation.

use std::sync::Arc;

use postern_core::{Changes, Draft, Review};
use postern_json::{Document, Node};
use serde::de::DeserializeOwned;

use super::decode_node;
use crate::Result;

/// It holds only the parts that mutations have touched, so clones and changes are cheap.
#[derive(Clone)]
pub(crate) struct Version {
    review: Arc<Review>,
    /// The object, if other backends have changed it.
    earlier: Option<Arc<Document>>,
    changes: Option<Arc<Changes>>,
}

impl Version {
    pub(crate) fn new(review: Arc<Review>, earlier: Option<Document>) -> Self {
        Self { review, earlier: earlier.map(Arc::new), changes: None }
    }

    pub(super) fn draft(&self) -> Result<Draft<'_>> {
        Ok(match &self.changes {
            Some(changes) => Draft::resume(self.sent()?, Changes::clone(changes)),
            None => Draft::new(self.sent()?),
        })
    }

    /// The version that `draft`, one of this, has come to.
    pub(super) fn after(&self, draft: Draft<'_>) -> Self {
        Self { changes: Some(Arc::new(draft.into_changes())), ..self.clone() }
    }

    pub(super) fn decode<K: DeserializeOwned>(&self) -> Result<K> {
        if self.changes.is_none() {
            return decode_node(self.sent()?);
        }
        decode_node(Document::parse_with_depth(self.draft()?.to_json(), usize::MAX)?.root())
    }

    fn sent(&self) -> Result<Node<'_>> {
        let earlier = self.earlier.as_deref().map(Document::root);
        Ok(earlier.or_else(|| self.review.subject().object).ok_or("the request has no object")?)
    }
}
