//! The newest known state of every watched object, fed by watches and by answers to writes.
//!
//! Taking the answers means that a pass never decides on a state older than its own last write.
//! Objects are kept as JSON text, a tenth of their parsed size, and others' objects as stubs.

use std::{
    collections::{BTreeSet, HashMap, HashSet, VecDeque},
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use super::Key;
use crate::{
    api::keys,
    object::{ANNOTATIONS, Kind, LABELS, Object, Owner, put},
};

/// Longer than any answer to a write can be under way.
const TOMBSTONE_LIFE: Duration = Duration::from_secs(120);

#[derive(Default)]
pub struct Cache {
    entries: HashMap<(Kind, Key), Entry>,
    /// The names of Stacks, by the UID of an owner.
    stacks: HashMap<String, BTreeSet<String>>,
    /// How often each kind has been listed.
    listings: HashMap<Kind, u64>,
    /// Recently deleted UIDs, which no late message may bring back.
    buried: HashSet<String>,
    burials: VecDeque<(Instant, String)>,
}

struct Entry {
    /// The [`Object`] without its resourceVersion, so that equal content is equal bytes.
    text: Box<[u8]>,
    uid: String,
    version: String,
    owners: Vec<Owner>,
    /// The listing during or after which it was last seen.
    listing: u64,
}

/// Whom a change concerns.
#[derive(Debug, Default, PartialEq)]
pub struct Change {
    pub stacksets: Vec<Key>,
    /// A namespace in which an object came, went or changed hands.
    pub namespace: Option<String>,
}

impl Cache {
    pub fn get(&self, kind: Kind, key: &Key) -> Option<Object> {
        let entry = self.entries.get(&(kind, key.clone()))?;
        let mut object: Object = serde_json::from_slice(&entry.text).ok()?;
        put(&mut object.json, "/metadata/resourceVersion", entry.version.as_str());
        Some(object)
    }

    pub fn stacks(&self, namespace: &str, owner: &str) -> Vec<Object> {
        let names = self.stacks.get(owner).into_iter().flatten();
        let stacks = names.filter_map(|name| self.get(Kind::Stack, &Key::new(namespace, name)));
        stacks.filter(|stack| stack.is_owned_by(owner)).collect()
    }

    pub fn store(&mut self, kind: Kind, object: Object) -> Change {
        let (key, listing) = ((kind, Key::of(&object)), self.listing(kind));
        if self.buried.contains(object.uid()) {
            return Change::default();
        }
        // A new listing is believed even if its versions are lower, as after etcd was restored.
        if self
            .entries
            .get(&key)
            .is_some_and(|old| old.listing == listing && !is_newer(object.version(), &old.version))
        {
            return Change::default();
        }
        let (uid, version, owners) =
            (object.uid().to_owned(), object.version().to_owned(), object.owners());
        let is_ours = is_ours(kind, &owners);
        let text = serde_json::to_vec(&trimmed(kind, object, is_ours))
            .unwrap_or_default()
            .into_boxed_slice();
        let new = Entry { text, uid, version, owners, listing };
        let mut change = Change::default();
        let old = self.take(&key);
        // Only its version shows that a ConfigMap's data has changed.
        let same =
            |old: &Entry| old.text == new.text && (!kind.is_opaque() || old.version == new.version);
        if !old.as_ref().is_some_and(same) {
            change.stacksets =
                old.iter().chain([&new]).flat_map(|entry| self.concerned(&key, entry)).collect();
            change.stacksets.dedup();
            let changed_hands =
                old.is_none_or(|old| old.uid != new.uid || old.owners != new.owners);
            change.namespace = changed_hands.then(|| key.1.namespace.clone());
        }
        for owner in new.owners.iter().filter(|_| kind == Kind::Stack) {
            self.stacks.entry(owner.uid.clone()).or_default().insert(key.1.name.clone());
        }
        self.entries.insert(key, new);
        change
    }

    pub fn remove(&mut self, kind: Kind, key: Key, uid: &str) -> Change {
        let now = Instant::now();
        while let Some((_, uid)) =
            self.burials.pop_front_if(|(at, _)| now.duration_since(*at) > TOMBSTONE_LIFE)
        {
            self.buried.remove(&uid);
        }
        if self.buried.insert(uid.to_owned()) {
            self.burials.push_back((now, uid.to_owned()));
        }
        let key = (kind, key);
        if self.entries.get(&key).is_some_and(|entry| entry.uid == uid) {
            self.forget(&key)
        } else {
            Change::default()
        }
    }

    pub fn begin_listing(&mut self, kind: Kind) {
        *self.listings.entry(kind).or_default() += 1;
    }

    /// A list reports no deletions: whatever it lacked is gone.
    pub fn end_listing(&mut self, kind: Kind) -> Vec<Change> {
        let listing = self.listing(kind);
        let unlisted =
            self.entries.iter().filter(|(key, entry)| key.0 == kind && entry.listing != listing);
        let unlisted: Vec<_> = unlisted.map(|(key, _)| key.clone()).collect();
        unlisted.iter().map(|key| self.forget(key)).collect()
    }

    fn listing(&self, kind: Kind) -> u64 {
        self.listings.get(&kind).copied().unwrap_or_default()
    }

    fn forget(&mut self, key: &(Kind, Key)) -> Change {
        let stacksets = self.take(key).map(|entry| self.concerned(key, &entry)).unwrap_or_default();
        Change { stacksets, namespace: Some(key.1.namespace.clone()) }
    }

    fn take(&mut self, key: &(Kind, Key)) -> Option<Entry> {
        let entry = self.entries.remove(key)?;
        for owner in entry.owners.iter().filter(|_| key.0 == Kind::Stack) {
            if self
                .stacks
                .get_mut(&owner.uid)
                .is_some_and(|names| names.remove(&key.1.name) && names.is_empty())
            {
                self.stacks.remove(&owner.uid);
            }
        }
        Some(entry)
    }

    /// The StackSets above an object. A Stack's Deployment has the Stack's name.
    fn concerned(&self, (kind, key): &(Kind, Key), entry: &Entry) -> Vec<Key> {
        let named = |owner: &Owner| Key::new(&key.namespace, &owner.name);
        match kind {
            Kind::StackSet => vec![key.clone()],
            Kind::Stack => entry
                .owners
                .iter()
                .filter(|owner| owner.kind == Kind::StackSet.name())
                .map(named)
                .collect(),
            _ => {
                let stacks = entry
                    .owners
                    .iter()
                    .filter(|owner| may_own(*kind, owner))
                    .map(|owner| (Kind::Stack, named(owner)));
                stacks
                    .filter_map(|key| Some(self.concerned(&key, self.entries.get(&key)?)))
                    .flatten()
                    .collect()
            }
        }
    }
}

/// The API server's versions are increasing numbers. Any others count as new.
fn is_newer(version: &str, than: &str) -> bool {
    version
        .parse::<u128>()
        .ok()
        .zip(than.parse::<u128>().ok())
        .is_none_or(|(version, than)| version > than)
}

fn may_own(kind: Kind, owner: &Owner) -> bool {
    owner.kind == Kind::Stack.name()
        || (kind.may_belong_to_deployment() && owner.kind == Kind::Deployment.name())
}

fn is_ours(kind: Kind, owners: &[Owner]) -> bool {
    matches!(kind, Kind::StackSet | Kind::Stack) || owners.iter().any(|owner| may_own(kind, owner))
}

/// Drops what no decision reads, so that changes to it cost no memory and wake nobody.
fn trimmed(kind: Kind, mut object: Object, is_ours: bool) -> Object {
    if kind.is_opaque() || !is_ours {
        let mut stub = json!({});
        let metadata = [
            "/metadata/name",
            "/metadata/namespace",
            "/metadata/uid",
            "/metadata/deletionTimestamp",
        ];
        let kept =
            ["/apiVersion", "/kind", "/metadata/ownerReferences"].into_iter().chain(metadata);
        for field in kept.chain(kind.is_opaque().then_some(LABELS)) {
            put(&mut stub, field, object.at(field).clone());
        }
        // Not the other annotations: kubectl keeps a copy of a Secret's data in one.
        let generation = object.entry(ANNOTATIONS, keys::STACK_GENERATION);
        put(
            &mut stub,
            ANNOTATIONS,
            generation.map(|generation| json!({keys::STACK_GENERATION: generation})),
        );
        object.json = stub;
    }
    put(&mut object.json, "/metadata/resourceVersion", Value::Null);
    match kind {
        Kind::Deployment => put(&mut object.json, "/status/conditions", Value::Null),
        Kind::Service | Kind::Autoscaler | Kind::Ingress => {
            put(&mut object.json, "/status", Value::Null)
        }
        _ => {}
    }
    object
}

#[cfg(test)]
mod tests;
