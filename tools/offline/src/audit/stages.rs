//! Picks one event of each request, which the API server logs at up to three stages.

use std::hash::{BuildHasher, RandomState};

use lru::LruCache;

use super::{Event, Place};

/// Far more than an API server has in flight.
const OPEN_REQUESTS: usize = 10_000;

pub(crate) struct Stages {
    /// By audit ID: where the request began, or `None` once it has been replayed.
    open: LruCache<u64, Option<Place>>,
    hasher: RandomState,
    abandoned: Option<Place>,
}

impl Stages {
    pub(crate) fn new() -> Self {
        Self { open: LruCache::unbounded(), hasher: RandomState::new(), abandoned: None }
    }

    /// Whether this is the event to replay. The first stage has no body and no status. A connection
    /// is replayed when it starts, since it may outlast the log.
    pub(crate) fn is_due(&mut self, event: &Event<'_>, place: &Place) -> bool {
        let id = self.hasher.hash_one(&event.id);
        if event.is_last() {
            return !matches!(self.open.pop(&id), Some(None));
        }
        let is_due = event.stage != "RequestReceived";
        self.open.put(id, (!is_due).then(|| place.clone()));
        if self.open.len() > OPEN_REQUESTS {
            self.abandoned = self.open.pop_lru().and_then(|(_, place)| place);
        }
        is_due
    }

    /// A request that has been open for so long that its end is no longer expected.
    pub(crate) fn take_abandoned(&mut self) -> Option<Place> {
        self.abandoned.take()
    }

    /// The requests that the log ends in, oldest first.
    pub(crate) fn unfinished(self) -> impl Iterator<Item = Place> {
        self.open.into_iter().filter_map(|(_, place)| place)
    }
}
