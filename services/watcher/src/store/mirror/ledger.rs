//! The keys' latest known states, and what they add up to.

use std::collections::{BTreeMap, HashMap};

use crate::store::model::{Footprint, Id, Stored};

#[derive(Default)]
pub(super) struct Ledger {
    /// As the storage has reported them, in order.
    pub entries: BTreeMap<Id, Stored>,
    /// This process's writes that the storage has yet to report, with their versions.
    pub ahead: HashMap<Id, (u64, Option<Stored>)>,
    /// The room that writes under way may need.
    pub reserved: HashMap<Id, Footprint>,
    total: Footprint,
}

impl Ledger {
    pub fn latest(&self, id: &Id) -> Option<&Stored> {
        self.ahead.get(id).map_or_else(|| self.entries.get(id), |(_, stored)| stored.as_ref())
    }

    pub fn total(&self) -> Footprint {
        self.total
    }

    pub fn footprint(&self, id: &Id) -> Footprint {
        let held = id.footprint(self.latest(id).map(|stored| &stored.record));
        held.max(self.reserved.get(id).copied().unwrap_or_default())
    }

    /// Every change to the maps goes through here, and touches only `id`.
    pub fn adjust<T>(&mut self, id: &Id, change: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.footprint(id);
        let changed = change(self);
        self.total = self.total - before + self.footprint(id);
        changed
    }
}
