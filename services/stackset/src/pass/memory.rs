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
    /// Repairs of the segments' ranges, which are laid out together.
    layout: Option<Streak>,
    /// Conditions that the API server pruned, as it does under upstream's CRDs, by UID.
    pub pruned_conditions: HashMap<String, Vec<Condition>>,
}

#[derive(Debug, Clone, Copy)]
struct LastWrite {
    streak: Streak,
    result: u64,
}

/// Writes in a row for one wish.
#[derive(Debug, Clone, Copy)]
struct Streak {
    wish: u64,
    repeats: u32,
    at: Timestamp,
}

impl Streak {
    fn extend(last: Option<Self>, wish: u64, now: Timestamp) -> Self {
        let last = last.filter(|last| last.wish == wish && last.is_recent(now));
        Self { wish, repeats: last.map_or(0, |last| last.repeats.saturating_add(1)), at: now }
    }

    fn is_recent(self, now: Timestamp) -> bool {
        now < deadline(self.at, TRUCE)
    }

    /// When the next write is due, if not now.
    fn pause(self, now: Timestamp) -> Option<Timestamp> {
        let seconds = 2_i64.saturating_pow(self.repeats.checked_sub(PROMPT_REPAIRS)?);
        let pause = SignedDuration::from_secs(seconds.min(LONGEST_PAUSE_SECONDS));
        Some(deadline(self.at, pause)).filter(|until| *until > now)
    }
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
        let Some(last) =
            self.writes.get(&(kind, name.to_owned())).filter(|last| last.streak.wish == wish)
        else {
            return Advice::Write;
        };
        if live.is_some_and(|live| digest(live) == last.result) {
            return Advice::Accept;
        }
        last.streak.pause(now).map_or(Advice::Write, Advice::WaitUntil)
    }

    pub fn wrote(&mut self, kind: Kind, wish: u64, result: &Object, now: Timestamp) {
        let key = (kind, result.name().to_owned());
        let streak = Streak::extend(self.writes.get(&key).map(|last| last.streak), wish, now);
        self.writes.insert(key, LastWrite { streak, result: digest(result) });
    }

    /// Until when to leave the ranges alone, because something keeps undoing these weights.
    pub fn layout_pause(&self, weights: u64, now: Timestamp) -> Option<Timestamp> {
        self.layout.filter(|streak| streak.wish == weights)?.pause(now)
    }

    pub fn repaired_layout(&mut self, weights: u64, now: Timestamp) {
        self.layout = Some(Streak::extend(self.layout, weights, now));
    }

    /// Forgets what is gone, except for children that something may be deleting again and again.
    pub fn retain(&mut self, observed: &Observed, uids: &[&str], now: Timestamp) {
        self.writes.retain(|(kind, name), last| {
            observed.get(*kind, name).is_some() || last.streak.is_recent(now)
        });
        self.pruned_conditions.retain(|uid, _| uids.contains(&uid.as_str()));
    }
}

fn digest(object: &Object) -> u64 {
    let mut hasher = DefaultHasher::new();
    [LABELS, ANNOTATIONS, "/spec", "/data"].map(|part| object.at(part)).hash(&mut hasher);
    hasher.finish()
}
