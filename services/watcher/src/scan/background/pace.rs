//! When the reports whose objects have changed are looked at. No I/O.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Duration;

use postern_runtime::{Cooldown, Damper};
use tokio::time::Instant;

use crate::watches::Key;

/// Changes that come together become one write, and a Pod's owner is seen before the Pod is reported.
const SETTLING: Duration = Duration::from_secs(1);
/// A report whose results keep changing is written this seldom.
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const DAMPER: Damper<Instant> = Damper::new(3, Cooldown::AfterPause(Duration::from_secs(10)));

/// It holds each report once, however often its objects change.
#[derive(Default)]
pub(super) struct Pace {
    waiting: HashSet<Key>,
    queue: BTreeSet<(Instant, Key)>,
    dampers: HashMap<Key, Damper<Instant>>,
}

impl Pace {
    pub(super) fn changed(&mut self, keys: impl Iterator<Item = Key>, now: Instant) {
        self.dampers.retain(|_, damper| !damper.has_cooled(now));
        for key in keys {
            if self.waiting.insert(key.clone()) {
                let paused = self.dampers.get(&key).and_then(|damper| damper.paused_until(now));
                self.queue.insert((paused.unwrap_or(now).max(now + SETTLING), key));
            }
        }
    }

    /// The report that has been due for the longest.
    pub(super) fn next_due(&mut self, now: Instant) -> Option<Key> {
        self.queue.first().filter(|(due, _)| *due <= now)?;
        let (_, key) = self.queue.pop_first()?;
        self.waiting.remove(&key);
        Some(key)
    }

    pub(super) fn wrote(&mut self, key: Key, now: Instant) {
        self.dampers.entry(key).or_insert(DAMPER).wrote(now, LONGEST_PAUSE);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_that_never_rests_is_written_seldom_and_its_last_change_soon() {
        let (mut pace, start, key) = (Pace::default(), Instant::now(), Key::new("shop", "a"));
        let mut writes = Vec::new();
        for tenths in 0..1300 {
            let now = start + Duration::from_millis(100 * tenths);
            pace.changed((tenths < 1200).then(|| key.clone()).into_iter(), now);
            assert!(pace.queue.len() <= 1);
            if let Some(key) = pace.next_due(now) {
                pace.wrote(key, now);
                writes.push(tenths);
            }
        }
        assert_eq!(writes[0], 10);
        assert!((24..30).contains(&writes.len()), "{writes:?}");
        assert!((1199..=1250).contains(writes.last().unwrap()), "{writes:?}");
        pace.changed(std::iter::empty(), start + Duration::from_secs(200));
        assert!(pace.dampers.is_empty() && pace.waiting.is_empty());
    }
}
