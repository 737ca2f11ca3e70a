//! How long things last.

use std::time::Duration;

use humantime::format_duration;
use jiff::Timestamp;

const LONGEST: Duration = Duration::from_secs(100 * 366 * 24 * 3600);

/// Lifetimes that leave time to renew.
#[derive(Clone, Copy, Debug)]
pub struct Lifetimes {
    pub(crate) authority: Duration,
    pub(crate) leaf: Duration,
    pub(crate) lag: Duration,
}

/// Why some lifetimes cannot be kept.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidLifetimes(String);

impl Lifetimes {
    /// `lag` is the longest that a changed Secret takes to reach a process.
    ///
    /// Renewal begins with a third of the lifetime left. A leaf needs one lag of that and a CA two,
    /// and as much again is kept in hand.
    pub fn new(
        authority: Duration,
        leaf: Duration,
        lag: Duration,
    ) -> Result<Self, InvalidLifetimes> {
        let at_least = |flag: &str, least: Duration, why: &str| {
            Err(InvalidLifetimes(format!(
                "{flag} must be at least {}{why}",
                format_duration(least)
            )))
        };
        if authority.max(leaf).max(lag) > LONGEST {
            Err(InvalidLifetimes("no lifetime or lag may be longer than 100 years".to_owned()))
        } else if lag < Duration::from_secs(1) {
            at_least("--secret-lag", Duration::from_secs(1), "")
        } else if leaf < lag * 6 {
            at_least("--certificate-lifetime", lag * 6, ", six times --secret-lag")
        } else if authority < lag * 12 {
            at_least("--ca-lifetime", lag * 12, ", twelve times --secret-lag")
        } else if authority < leaf {
            at_least("--ca-lifetime", leaf, ", the --certificate-lifetime")
        } else {
            Ok(Self { authority, leaf, lag })
        }
    }

    /// How often to look whether a step is due.
    pub fn look_interval(&self) -> Duration {
        (self.lag / 5).min(Duration::from_secs(30))
    }
}

/// The whole second at which something made `now` ends. Certificates know no fractions.
pub(crate) fn end_of(lifetime: Duration, now: Timestamp) -> Timestamp {
    Timestamp::from_second(now.as_second().saturating_add_unsigned(lifetime.as_secs()))
        .unwrap_or(Timestamp::MAX)
}

/// Whether less than a third of `lifetime` is left.
pub(crate) fn is_due(expiry: Timestamp, lifetime: Duration, now: Timestamp) -> bool {
    expiry <= end_of(lifetime / 3, now)
}
