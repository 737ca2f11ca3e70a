//! What the store holds.

use std::ops::{Add, Sub};
use std::sync::Arc;

use postern_proto::v1::Entry;

/// Holds the progress of schedules. No user's capability has a `/` in its name.
pub(crate) const SCHEDULES: &str = "postern.dev/schedules";
/// Holds a record of each import.
pub(crate) const IMPORTS: &str = "postern.dev/imports";

/// Whether a capability is Postern's own.
pub(crate) fn is_own(capability: &str) -> bool {
    [SCHEDULES, IMPORTS].contains(&capability)
}

/// A key in a capability.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Id {
    pub capability: Arc<str>,
    pub key: Arc<str>,
}

impl Id {
    pub fn new(capability: &str, key: &str) -> Self {
        Self { capability: capability.into(), key: key.into() }
    }

    /// What it counts towards the limits. Postern's own keys must be writable in a full store.
    pub fn footprint(&self, record: Option<&Record>) -> Footprint {
        let counted = record.filter(|_| !is_own(&self.capability));
        counted.map(|record| self.size(record)).unwrap_or_default()
    }

    pub fn size(&self, record: &Record) -> Footprint {
        Footprint { keys: 1, bytes: (self.key.len() + record.value.len()) as u64 }
    }
}

/// A value, and how long it lasts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Record {
    pub value: Arc<str>,
    /// In milliseconds since 1970.
    pub expires: Option<u64>,
}

impl Record {
    pub fn is_live(&self, now: u64) -> bool {
        self.expires.is_none_or(|expires| now < expires)
    }
}

/// A record as a storage holds it, which may be past its expiry.
#[derive(Clone, Debug)]
pub(crate) struct Stored {
    pub record: Record,
    pub version: u64,
    /// Random marks of the last writes, oldest first. They tell a writer whose answer was lost
    /// whether its write was made.
    pub stamps: Arc<[u64]>,
}

/// A key's state at a version.
#[derive(Clone, Debug)]
pub(crate) struct Change {
    pub id: Id,
    pub record: Option<Record>,
    pub version: u64,
}

impl Change {
    /// An absent key has version 0, since a read does not tell when it went.
    pub fn of(id: &Id, stored: Option<&Stored>, now: u64) -> Self {
        let live = stored.filter(|stored| stored.record.is_live(now));
        Self {
            id: id.clone(),
            record: live.map(|stored| stored.record.clone()),
            version: live.map_or(0, |stored| stored.version),
        }
    }

    /// Its size in a message, framing included.
    pub fn bytes(&self) -> usize {
        40 + self.id.key.len() + self.record.as_ref().map_or(0, |record| record.value.len())
    }
}

impl From<Change> for Entry {
    fn from(Change { id, record, version }: Change) -> Self {
        Self {
            key: id.key.to_string(),
            expires_unix_millis: record.as_ref().and_then(|record| record.expires).unwrap_or(0),
            value: record.map(|record| record.value.to_string()),
            version,
        }
    }
}

/// A number of keys, and the size of those keys and their values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Footprint {
    pub keys: u64,
    pub bytes: u64,
}

impl Footprint {
    pub fn max(self, other: Self) -> Self {
        Self { keys: self.keys.max(other.keys), bytes: self.bytes.max(other.bytes) }
    }
}

impl Add for Footprint {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { keys: self.keys + other.keys, bytes: self.bytes + other.bytes }
    }
}

impl Sub for Footprint {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        let keys = self.keys.saturating_sub(other.keys);
        Self { keys, bytes: self.bytes.saturating_sub(other.bytes) }
    }
}

/// The time in milliseconds since 1970.
pub(crate) fn now() -> u64 {
    jiff::Timestamp::now().as_millisecond().try_into().unwrap_or(0)
}
