//! Reads many keys from the mirror.

use postern_proto::v1::{CapabilityUsage, Entry, ListResponse, UsageResponse};

use super::model::{Change, now};
use super::{Error, Store};

/// Below the 4 MiB that gRPC clients accept by default.
const PAGE_BYTES: usize = 3 << 20;

impl Store {
    /// A page token holds the last key, and the version that the page was read at, since the next
    /// page may be asked of a replica that is further behind.
    pub(super) async fn list(
        &self,
        capability: &str,
        prefix: &str,
        page_token: &str,
    ) -> Result<ListResponse, Error> {
        let (version, after) = match page_token {
            "" => (u64::MAX, ""),
            token => (token.split_once(':'))
                .and_then(|(version, key)| Some((version.parse().ok()?, key)))
                .ok_or_else(|| Error::Invalid("the page token is not one that List gave".into()))?,
        };
        if self.mirror.version() < version.max(1) {
            self.catch_up(Some(capability)).await?;
        }
        let now = now();
        Ok(self.mirror.scan(Some(capability), prefix.max(after), |entries, version| {
            let mut changes = entries
                .take_while(|(id, _)| id.key.starts_with(prefix))
                .filter(|(id, stored)| *id.key > *after && stored.record.is_live(now))
                .map(|(id, stored)| Change::of(id, Some(stored), now))
                .peekable();
            let entries = page(&mut changes);
            let last = entries.last().filter(|_| changes.peek().is_some());
            let token = last.map(|entry| format!("{version}:{}", entry.key));
            ListResponse { next_page_token: token.unwrap_or_default(), entries }
        }))
    }

    /// A capability's live keys, and the version that they are complete up to.
    pub(super) fn snapshot(&self, capability: &str) -> (Vec<Change>, u64) {
        let now = now();
        self.mirror.scan(Some(capability), "", |entries, version| {
            let changes = entries.map(|(id, stored)| Change::of(id, Some(stored), now));
            (changes.filter(|change| change.record.is_some()).collect(), version)
        })
    }

    pub(super) async fn usage(&self) -> Result<UsageResponse, Error> {
        self.catch_up(None).await?;
        let capabilities = self.mirror.usage(now()).into_iter().map(|(name, held)| {
            CapabilityUsage { name: name.to_string(), keys: held.keys, bytes: held.bytes }
        });
        Ok(UsageResponse {
            capabilities: capabilities.collect(),
            unreadable: self.mirror.unreadable() as u64,
            max_key_bytes: self.limits.key_bytes,
            max_value_bytes: self.limits.value_bytes,
            max_keys: self.limits.keys,
            max_bytes: self.limits.bytes,
        })
    }
}

/// Takes as many as fit one message, and at least one.
pub(super) fn page(changes: &mut std::iter::Peekable<impl Iterator<Item = Change>>) -> Vec<Entry> {
    let (mut entries, mut bytes) = (Vec::new(), 0);
    while let Some(change) =
        changes.next_if(|next| bytes == 0 || bytes + next.bytes() <= PAGE_BYTES)
    {
        bytes += change.bytes();
        entries.push(change.into());
    }
    entries
}
