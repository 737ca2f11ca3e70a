//! Brings the reports in the cluster in line with the ledger.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use futures::{StreamExt, stream};
use jiff::Timestamp;
use postern_core::ANY;
use tokio::time::Instant;

use super::follower::Shared;
use super::metrics;
use super::pace::Pace;
use crate::scan::reports::{Report, Stored, Write};
use crate::scan::{Ledger, Summary};
use crate::watches::Key;

const CONCURRENT_WRITES: usize = 8;
/// In one call of [`Publisher::refresh`], so many reports are written, and so many looked at.
const MOST_WRITES: usize = 25;
const MOST_LOOKS: usize = 2000;

pub(super) struct Publisher {
    shared: Arc<Shared>,
    module: String,
    install: String,
    pace: Pace,
    pub(super) stored: Vec<Stored>,
    /// The kinds that have never been read whole, as `Kind.group`. `*` stands for any.
    pub(super) unread: HashSet<String>,
    /// Since the last scan began.
    pub(super) written: u64,
    /// The first write that failed since then.
    pub(super) fault: Option<String>,
}

impl Publisher {
    pub(super) fn new(shared: Arc<Shared>, module: String, install: String) -> Self {
        Self {
            shared,
            module,
            install,
            pace: Pace::default(),
            stored: Vec::new(),
            unread: HashSet::new(),
            written: 0,
            fault: None,
        }
    }

    /// Every report that there is, or may have to be, and the sum of all results.
    pub(super) fn everything(&self) -> (Vec<Key>, Summary) {
        let (mut ledger, mut summary) = (self.shared.ledger(), Summary::default());
        ledger.take_changed();
        let mut keys: BTreeSet<_> = self.stored.iter().flat_map(Stored::keys).cloned().collect();
        for family in ledger.families() {
            family.results.iter().for_each(|found| summary.add(found.result.grade));
            keys.insert(Report::key(&self.module, &family.top.key.namespace, &family.top.uid));
        }
        (keys.into_iter().collect(), summary)
    }

    /// Says whether it is worth going on.
    pub(super) async fn publish(&mut self, keys: &[Key]) -> bool {
        let writes = {
            let ledger = self.shared.ledger();
            keys.iter().flat_map(|key| self.plan(&ledger, key)).collect()
        };
        self.send(writes).await
    }

    /// Writes some of the reports whose objects have changed.
    pub(super) async fn refresh(&mut self) {
        let (now, mut writes) = (Instant::now(), Vec::new());
        {
            let mut ledger = self.shared.ledger();
            let changed = ledger.take_changed().into_iter();
            self.pace
                .changed(changed.map(|(place, uid)| Report::key(&self.module, &place, &uid)), now);
            for _ in 0..MOST_LOOKS {
                let Some(key) = self.pace.next_due(now) else { break };
                let planned = self.plan(&ledger, &key);
                if !planned.is_empty() {
                    self.pace.wrote(key, now);
                    writes.extend(planned);
                }
                if writes.len() >= MOST_WRITES {
                    break;
                }
            }
        }
        let was_whole = self.fault.is_none();
        self.send(writes).await;
        if was_whole && self.fault.is_some() {
            self.shared.missed.notify_one();
        }
    }

    fn plan(&self, ledger: &Ledger, key: &Key) -> Vec<Write> {
        let family = Report::uid_at(&self.module, key).and_then(|uid| ledger.family(uid));
        let family = family.filter(|it| it.top.key.namespace == key.namespace);
        if family.as_ref().is_some_and(|family| !family.is_whole) {
            return Vec::new();
        }
        let now = Timestamp::now().as_second();
        let wanted = family.and_then(|it| Report::new(&self.module, &self.install, &it, now));
        let certain = self.stored.iter().filter(|it| !self.is_in_doubt(it.kinds_at(key)));
        certain.filter_map(|stored| stored.plan(key, wanted.as_ref())).collect()
    }

    /// Whether a report that rests on these kinds may hold what the ledger lacks.
    fn is_in_doubt(&self, kinds: &[String]) -> bool {
        let is_unread = |kind: &str| {
            let group = kind.split_once('.').map_or("", |it| it.1);
            let names = [kind.to_owned(), format!("{ANY}.{group}"), format!("{ANY}.{ANY}")];
            names.iter().any(|name| self.unread.contains(name))
        };
        // Without these, Pods do not lead to their Deployment or CronJob.
        let between = ["ReplicaSet.apps", "Job.batch"].into_iter().filter(|_| kinds.len() > 1);
        !self.unread.is_empty() && kinds.iter().map(String::as_str).chain(between).any(is_unread)
    }

    /// A refusal may concern one report, or one namespace. Any other failure ends the writing.
    async fn send(&mut self, writes: Vec<Write>) -> bool {
        let api = &self.shared.api;
        let sends: Vec<_> =
            writes.into_iter().map(|write| async move { (write.send(api).await, write) }).collect();
        let mut outcomes = stream::iter(sends).buffer_unordered(CONCURRENT_WRITES);
        while let Some((outcome, write)) = outcomes.next().await {
            if let Err(error) = outcome {
                self.fault.get_or_insert(format!("cannot {} a report: {error}", write.verb()));
                if !matches!(error.code, 400 | 403 | 409 | 413 | 422) {
                    return false;
                }
            } else if let Some(stored) = self.stored.iter_mut().find(|it| it.api == write.api) {
                self.written += 1;
                metrics::count_write(write.verb());
                stored.wrote(write);
            }
        }
        true
    }
}
