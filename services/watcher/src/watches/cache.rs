//! The objects of one kind, and the changes that each subscriber has yet to read.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use tokio::sync::{Notify, watch};

use super::authorship::Announced;
use super::{Key, Object, Resource};
use crate::freshness::Lag;

/// How many changes a reader may fall behind, beyond one for each object, before they are merged.
const SLACK: usize = 2048;
/// How many announced writes are remembered until the watch shows them.
const ANNOUNCEMENTS: usize = 256;

/// What a subscriber is told.
#[derive(Clone, Debug)]
pub enum Change {
    /// An object that is new to this subscriber.
    Added(Arc<Object>),
    /// A later state of one that was added.
    Modified(Arc<Object>),
    /// The last known state of one that is gone.
    Deleted(Arc<Object>),
    /// Every object of the first list has been told.
    Synced,
}

#[derive(Default)]
pub(super) struct Cache {
    state: Mutex<State>,
    synced: watch::Sender<bool>,
    pub(super) lag: Lag,
    /// Set if it holds only a stub of each controlled object of this kind.
    stubs_of: Option<Arc<Resource>>,
}

#[derive(Default)]
struct State {
    objects: BTreeMap<Key, Arc<Object>>,
    inboxes: Vec<Weak<Inbox>>,
    fault: Option<String>,
    announced: VecDeque<Announced>,
}

impl Cache {
    pub(super) fn new(stubs_of: Option<Arc<Resource>>) -> Self {
        Self { stubs_of, ..Self::default() }
    }

    pub(super) fn holds_stubs(&self) -> bool {
        self.stubs_of.is_some()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn get(&self, key: &Key) -> Option<Arc<Object>> {
        self.state().objects.get(key).cloned()
    }

    pub(super) fn snapshot(&self) -> Vec<Arc<Object>> {
        self.state().objects.values().cloned().collect()
    }

    pub(super) fn len(&self) -> usize {
        self.state().objects.len()
    }

    pub(super) fn fault(&self) -> Option<String> {
        self.state().fault.clone()
    }

    pub(super) fn set_fault(&self, fault: Option<String>) {
        self.state().fault = fault;
    }

    pub(super) fn is_synced(&self) -> bool {
        *self.synced.borrow()
    }

    pub(super) async fn synced(&self) {
        // The sender is in `self`, so the wait cannot fail.
        let _ = self.synced.subscribe().wait_for(|synced| *synced).await;
    }

    pub(super) fn subscribe(&self) -> Arc<Inbox> {
        let mut state = self.state();
        let added = state.objects.values().cloned().map(Change::Added);
        let changes = added.chain(self.is_synced().then_some(Change::Synced)).collect();
        let inbox = Arc::new(Inbox {
            backlog: Mutex::new(Backlog { changes, merged: 0 }),
            filled: Notify::new(),
            tells_gaps: self.holds_stubs(),
        });
        state.inboxes.push(Arc::downgrade(&inbox));
        inbox
    }

    pub(super) fn announce(&self, write: Announced) {
        let all = &mut self.state().announced;
        if all.len() >= ANNOUNCEMENTS {
            all.pop_front();
        }
        all.push_back(write);
    }

    /// Takes a state that a watch has `sent`, which is one write later than the known one.
    pub(super) fn advance(&self, mut object: Object, sent: &str) {
        if let Some(before) = self.get(&object.key).filter(|_| !self.holds_stubs()) {
            let announced = {
                let all = &mut self.state().announced;
                all.iter()
                    .rposition(|it| it.replaces == before.version)
                    .and_then(|at| all.remove(at))
            };
            object.follow(&before, sent, announced);
        }
        self.put(object);
    }

    /// Takes a state. One that is known already is dropped, so a relist costs no second copy.
    pub(super) fn put(&self, object: Object) {
        let object = match self.stubs_of.as_ref().map(|resource| object.stub(resource)) {
            None => object,
            Some(Some(stub)) => stub,
            Some(None) => return self.remove(object),
        };
        let mut state = self.state();
        let is_known = |known: &Arc<Object>| {
            known.uid == object.uid && known.version == object.version && !known.version.is_empty()
        };
        if state.objects.get(&object.key).is_some_and(is_known) {
            return;
        }
        let object = Arc::new(object);
        match state.objects.insert(object.key.clone(), object.clone()) {
            Some(old) if old.uid == object.uid => state.tell(&Change::Modified(object)),
            Some(namesake) => {
                state.tell(&Change::Deleted(namesake));
                state.tell(&Change::Added(object));
            }
            None => state.tell(&Change::Added(object)),
        }
    }

    pub(super) fn remove(&self, last: Object) {
        let mut state = self.state();
        if state.objects.remove(&last.key).is_some() {
            state.tell(&Change::Deleted(Arc::new(last)));
        }
    }

    /// Ends a list. A list reports no deletions, so whatever it did not name is gone.
    pub(super) fn keep_only(&self, listed: &HashSet<Key>) {
        let mut state = self.state();
        let gone: Vec<_> = state.objects.extract_if(.., |key, _| !listed.contains(key)).collect();
        for (_, object) in gone {
            state.tell(&Change::Deleted(object));
        }
        if !self.synced.send_replace(true) || self.holds_stubs() {
            state.tell(&Change::Synced);
        }
    }
}

impl State {
    fn tell(&mut self, change: &Change) {
        let objects = self.objects.len();
        self.inboxes.retain(|inbox| {
            inbox.upgrade().map(|inbox| inbox.push(change.clone(), objects)).is_some()
        });
    }
}

pub(super) struct Inbox {
    backlog: Mutex<Backlog>,
    filled: Notify,
    /// Whether a merge, which drops what came and went, is followed by [`Change::Synced`].
    tells_gaps: bool,
}

struct Backlog {
    changes: VecDeque<Change>,
    /// How many were left by the last merge, which keeps merging linear overall.
    merged: usize,
}

impl Inbox {
    fn push(&self, change: Change, objects: usize) {
        let mut backlog = self.backlog.lock().unwrap_or_else(PoisonError::into_inner);
        backlog.changes.push_back(change);
        if backlog.changes.len() > objects.max(backlog.merged) + SLACK.max(objects / 4) {
            backlog.changes = merge(std::mem::take(&mut backlog.changes));
            if self.tells_gaps {
                backlog.changes.retain(|change| !matches!(change, Change::Synced));
                backlog.changes.push_back(Change::Synced);
            }
            backlog.merged = backlog.changes.len();
        }
        self.filled.notify_one();
    }

    pub(super) fn try_next(&self) -> Option<Change> {
        self.backlog.lock().unwrap_or_else(PoisonError::into_inner).changes.pop_front()
    }

    pub(super) async fn next(&self) -> Change {
        loop {
            match self.try_next() {
                Some(change) => return change,
                None => self.filled.notified().await,
            }
        }
    }
}

/// Leaves one change for each object, in the place of its first, and none for one that came and went.
fn merge(changes: VecDeque<Change>) -> VecDeque<Change> {
    let (mut merged, mut places) = (Vec::<Option<Change>>::new(), HashMap::new());
    for change in changes {
        let (Change::Added(object) | Change::Modified(object) | Change::Deleted(object)) = &change
        else {
            merged.push(Some(change));
            continue;
        };
        let identity = (object.key.clone(), object.uid.clone());
        let place = if matches!(change, Change::Deleted(_)) {
            places.remove(&identity)
        } else {
            Some(*places.entry(identity).or_insert(merged.len()))
        };
        match (place.and_then(|place| merged.get_mut(place)), change) {
            (Some(first @ Some(Change::Added(_))), Change::Deleted(_)) => *first = None,
            (Some(Some(Change::Added(first))), Change::Modified(object)) => *first = object,
            (Some(first), change) => *first = Some(change),
            (None, change) => merged.push(Some(change)),
        }
    }
    merged.into_iter().flatten().collect()
}
