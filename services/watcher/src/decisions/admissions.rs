//! A bounded memory of recent admissions, so that a delivery's span can link to its cause.
//!
//! An admission names the version that it would replace. The first later version that is delivered
//! is taken for its result, and no other is.

use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use postern_proto::v1::AdmissionDecision;
use postern_runtime::trace::{Span, TraceContext};
use tokio::sync::Semaphore;

const MOST_ADMISSIONS: usize = 16_384;
const MOST_PER_OBJECT: usize = 8;
const LIFETIME: Duration = Duration::from_secs(300);
/// Decisions come in batches, often after the change itself. A span waits this long for its own.
const LATENESS: Duration = Duration::from_secs(1);
const MOST_WAITING_SPANS: usize = 2048;

/// One state of an object.
#[derive(Clone, Copy)]
pub struct ObjectVersion<'a> {
    /// Empty for the core group.
    pub group: &'a str,
    /// Such as `Pod`.
    pub kind: &'a str,
    /// Empty for a cluster-scoped object.
    pub namespace: &'a str,
    /// Its name.
    pub name: &'a str,
    /// Its uid.
    pub uid: &'a str,
    /// Its `resourceVersion`.
    pub version: &'a str,
}

/// Clones share the memory.
#[derive(Clone)]
pub struct Admissions {
    memory: Arc<Mutex<Memory>>,
    hasher: RandomState,
    waiting_spans: Arc<Semaphore>,
}

#[derive(Default)]
struct Memory {
    /// Oldest first, by a hash of the object's kind and name.
    by_object: HashMap<u64, VecDeque<Admission>>,
    /// Each admission's object and number, oldest first.
    order: VecDeque<(u64, u64)>,
    count: u64,
}

struct Admission {
    number: u64,
    at: Instant,
    trace: TraceContext,
    uid: Option<u64>,
    old_version: u64,
    /// The version that was taken for its result.
    result: Option<u64>,
}

/// An [`ObjectVersion`], hashed.
#[derive(Clone, Copy)]
struct Sought {
    object: u64,
    uid: u64,
    version: u64,
}

impl Default for Admissions {
    fn default() -> Self {
        let waiting_spans = Arc::new(Semaphore::new(MOST_WAITING_SPANS));
        Self { memory: Arc::default(), hasher: RandomState::new(), waiting_spans }
    }
}

impl Admissions {
    pub(super) fn remember(&self, decisions: &[AdmissionDecision]) {
        let mut memory = self.memory();
        for it in decisions.iter().filter(|it| it.allowed && !it.dry_run && !it.name.is_empty()) {
            let Some(trace) = TraceContext::from_traceparent(&it.traceparent) else { continue };
            let uid = (!it.object_uid.is_empty()).then(|| self.hasher.hash_one(&*it.object_uid));
            let (number, old_version) = (memory.count, it.old_version);
            let admission =
                Admission { number, at: Instant::now(), trace, uid, old_version, result: None };
            memory.add(self.key(&it.group, &it.kind, &it.namespace, &it.name), admission);
        }
    }

    /// Ends a delivery's span, with a link to the admission that made this state, if that is known.
    pub fn link_and_end(&self, mut span: Span, object: ObjectVersion<'_>) {
        let Some(sought) = self.sought(object).filter(|_| span.is_recording()) else { return };
        let ended = SystemTime::now();
        let Ok(permit) = self.waiting_spans.clone().try_acquire_owned() else {
            return self.memory().cause_of(sought).iter().for_each(|cause| span.link(cause));
        };
        let admissions = self.clone();
        tokio::spawn(async move {
            tokio::time::sleep(LATENESS).await;
            admissions.memory().cause_of(sought).iter().for_each(|cause| span.link(cause));
            span.end_at(ended);
            drop(permit);
        });
    }

    fn sought(&self, it: ObjectVersion<'_>) -> Option<Sought> {
        let object = self.key(it.group, it.kind, it.namespace, it.name);
        Some(Sought {
            object,
            uid: self.hasher.hash_one(it.uid),
            version: it.version.parse().ok()?,
        })
    }

    fn key(&self, group: &str, kind: &str, namespace: &str, name: &str) -> u64 {
        // In a decision, a Namespace is in itself.
        let namespace = if (group, kind) == ("", "Namespace") { "" } else { namespace };
        self.hasher.hash_one((group, kind, namespace, name))
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Memory {
    fn add(&mut self, object: u64, admission: Admission) {
        self.count += 1;
        self.order.push_back((object, admission.number));
        let own = self.by_object.entry(object).or_insert_with(|| VecDeque::with_capacity(2));
        if own.len() == MOST_PER_OBJECT {
            own.pop_front();
        }
        own.push_back(admission);
        if self.order.len() > MOST_ADMISSIONS
            && let Some((object, number)) = self.order.pop_front()
            && let Some(own) = self.by_object.get_mut(&object)
        {
            own.retain(|admission| admission.number != number);
            if own.is_empty() {
                self.by_object.remove(&object);
            }
        }
    }

    fn cause_of(&mut self, sought: Sought) -> Option<TraceContext> {
        let candidates = self.by_object.get_mut(&sought.object)?.iter_mut().filter(|it| {
            it.at.elapsed() < LIFETIME
                && it.old_version < sought.version
                && it.uid.is_none_or(|uid| uid == sought.uid)
                // Spans may end out of order, and then the earlier version has the better claim.
                && it.result.is_none_or(|result| sought.version <= result)
        });
        let mut claimed: Vec<_> = candidates.collect();
        claimed.iter_mut().for_each(|it| it.result = Some(sought.version));
        claimed.iter().max_by_key(|it| (it.old_version, it.number)).map(|it| it.trace.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admitted(name: &str, old_version: u64, trace: u64) -> AdmissionDecision {
        AdmissionDecision {
            kind: "Pod".into(),
            name: name.into(),
            allowed: true,
            old_version,
            traceparent: format!("00-{trace:032x}-{trace:016x}-01"),
            ..Default::default()
        }
    }

    #[test]
    fn a_version_links_to_the_admission_that_made_it_and_to_no_other() {
        let admissions = Admissions::default();
        let cause = |version| {
            let object = ObjectVersion {
                group: "",
                kind: "Pod",
                namespace: "",
                name: "a",
                uid: "u",
                version,
            };
            let trace = admissions.memory().cause_of(admissions.sought(object)?)?;
            u64::from_str_radix(&trace.trace_id().to_string(), 16).ok()
        };
        admissions.remember(&[
            admitted("a", 0, 1),
            admitted("a", 10, 2),
            AdmissionDecision { dry_run: true, ..admitted("a", 10, 3) },
            AdmissionDecision { allowed: false, ..admitted("a", 10, 4) },
            AdmissionDecision { object_uid: "namesake".into(), ..admitted("a", 10, 5) },
        ]);
        assert_eq!(["10", "20", "20", "30"].map(cause), [Some(1), Some(2), Some(2), None]);
    }

    #[test]
    fn the_memory_is_bounded() {
        let admissions = Admissions::default();
        let flood: Vec<_> =
            (0..2 * MOST_ADMISSIONS).map(|at| admitted(&at.to_string(), 0, 1)).collect();
        admissions.remember(&flood);
        assert_eq!(admissions.memory().by_object.len(), MOST_ADMISSIONS);
    }
}
