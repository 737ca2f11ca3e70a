//! The last known state of each object, which is the old object of its next request.
//!
//! A cluster's objects can take gigabytes, so they are in a temporary file that has no name. Only
//! their places in it are in memory.

use std::collections::HashMap;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::os::unix::fs::FileExt;

use lru::LruCache;
use serde_json::Value;

/// Past this many, the object that has been left alone for longest is forgotten.
const MOST_OBJECTS: usize = 250_000;

/// Which object it is.
#[derive(Clone, Copy, Hash)]
pub(crate) struct Key<'a> {
    pub(crate) group: &'a str,
    pub(crate) resource: &'a str,
    pub(crate) namespace: &'a str,
    pub(crate) name: &'a str,
    /// Stands for what this field manager last applied, in place of the object.
    pub(crate) manager: Option<&'a str>,
}

/// A stretch of the file. It has room for the next power of two, so that it can be used again.
#[derive(Clone, Copy)]
struct Slot {
    start: u64,
    length: usize,
}

pub(crate) struct History {
    file: File,
    end: u64,
    slots: LruCache<u64, Slot>,
    /// The starts of the slots that are not in use, by their room.
    free: HashMap<usize, Vec<u64>>,
    hasher: RandomState,
}

impl History {
    pub(crate) fn new() -> io::Result<Self> {
        let (slots, free, hasher) = (LruCache::unbounded(), HashMap::new(), RandomState::new());
        Ok(Self { file: tempfile::tempfile()?, end: 0, slots, free, hasher })
    }

    pub(crate) fn has(&self, key: Key<'_>) -> bool {
        self.slots.contains(&self.hasher.hash_one(key))
    }

    pub(crate) fn get(&mut self, key: Key<'_>) -> io::Result<Option<Value>> {
        let Some(slot) = self.slots.get(&self.hasher.hash_one(key)) else { return Ok(None) };
        let mut json = vec![0; slot.length];
        self.file.read_exact_at(&mut json, slot.start)?;
        Ok(serde_json::from_slice(&json).ok())
    }

    pub(crate) fn set(&mut self, key: Key<'_>, object: &Value) -> io::Result<()> {
        self.forget(key);
        if self.slots.len() >= MOST_OBJECTS
            && let Some((_, oldest)) = self.slots.pop_lru()
        {
            self.release(oldest);
        }
        let json = serde_json::to_vec(object)?;
        let room = json.len().next_power_of_two();
        let start = self.free.get_mut(&room).and_then(Vec::pop).unwrap_or_else(|| {
            self.end += room as u64;
            self.end - room as u64
        });
        self.file.write_all_at(&json, start)?;
        self.slots.put(self.hasher.hash_one(key), Slot { start, length: json.len() });
        Ok(())
    }

    pub(crate) fn forget(&mut self, key: Key<'_>) {
        if let Some(slot) = self.slots.pop(&self.hasher.hash_one(key)) {
            self.release(slot);
        }
    }

    fn release(&mut self, slot: Slot) {
        self.free.entry(slot.length.next_power_of_two()).or_default().push(slot.start);
    }
}
