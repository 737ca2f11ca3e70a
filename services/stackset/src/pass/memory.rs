//! What one pass remembers for the next. It only saves writes: losing it changes no outcome.

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
};

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;

use crate::{
    object::{ANNOTATIONS, Kind, LABELS, Object, Observed},
    traffic::deadline,
};

/// How often in a row a child is repaired at once, before the controller backs off.
const PROMPT_REPAIRS: u32 = 5;
const LONGEST_PAUSE_SECONDS: i64 = 60;
/// A child left alone for this long starts afresh.
const TRUCE: SignedDuration = SignedDuration::from_secs(2 * LONGEST_PAUSE_SECONDS);

#[derive(Debug, Default)]
pub struct Memory {
    writes: HashMap<(Kind, String), LastWrite>,
    /// Conditions that the API server pruned, as it does under upstream's CRDs, by UID.
    pub pruned_conditions: HashMap<String, Vec<Condition>>,
}

#[derive(Debug, Clone, Copy)]
struct LastWrite {
    wish: u64,
    result: u64,
    repeats: u32,
    at: Timestamp,
}

/// Whether to write a child that differs from the wish for it.
#[derive(Debug, PartialEq, Eq)]
pub enum Advice {
    Write,
    /// The API server made exactly this of the same wish, and would do so again.
    Accept,
    /// Something keeps undoing the write.
    WaitUntil(Timestamp),
}

impl Memory {
    pub fn advise(
        &self,
        kind: Kind,
        name: &str,
        wish: u64,
        live: Option<&Object>,
        now: Timestamp,
    ) -> Advice {
        let Some(last) = self.writes.get(&(kind, name.to_owned())).filter(|last| last.wish == wish)
        else {
            return Advice::Write;
        };
        if live.is_some_and(|live| digest(live) == last.result) {
            return Advice::Accept;
        }
        let pause =
            last.repeats.checked_sub(PROMPT_REPAIRS).map(|excess| 2_i64.saturating_pow(excess));
        match pause.map(|seconds| {
            deadline(last.at, SignedDuration::from_secs(seconds.min(LONGEST_PAUSE_SECONDS)))
        }) {
            Some(until) if until > now => Advice::WaitUntil(until),
            _ => Advice::Write,
        }
    }

    pub fn wrote(&mut self, kind: Kind, wish: u64, result: &Object, now: Timestamp) {
        let key = (kind, result.name().to_owned());
        let last = self
            .writes
            .get(&key)
            .filter(|last| last.wish == wish && now < deadline(last.at, TRUCE));
        let repeats = last.map_or(0, |last| last.repeats.saturating_add(1));
        self.writes.insert(key, LastWrite { wish, result: digest(result), repeats, at: now });
    }

    /// Forgets what is gone, except for children that something may be deleting again and again.
    pub fn retain(&mut self, observed: &Observed, uids: &[&str], now: Timestamp) {
        self.writes.retain(|(kind, name), last| {
            observed.get(*kind, name).is_some() || now < deadline(last.at, TRUCE)
        });
        self.pruned_conditions.retain(|uid, _| uids.contains(&uid.as_str()));
    }
}

fn digest(object: &Object) -> u64 {
    let mut hasher = DefaultHasher::new();
    [LABELS, ANNOTATIONS, "/spec", "/data"].map(|part| object.at(part)).hash(&mut hasher);
    hasher.finish()
}
