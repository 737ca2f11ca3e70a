//! When a scheduled callback runs.

use std::time::Duration;

use jiff::Timestamp;
use postern_core::Timing;

/// When a scheduled callback runs. Its progress is kept under its name, and survives a restart.
#[derive(Clone, Debug)]
#[must_use = "give it to `Capability::schedule`"]
pub struct Schedule(pub(super) postern_core::Schedule);

impl Schedule {
    /// At an interval of whole seconds.
    pub fn every(name: impl Into<String>, interval: Duration) -> Self {
        Self::new(name.into(), Timing::Every(interval))
    }

    /// By five cron fields, or a word such as `@daily`, in UTC.
    pub fn cron(name: impl Into<String>, fields: impl Into<String>) -> Self {
        Self::new(name.into(), Timing::Cron(fields.into()))
    }

    /// No run is due before this time.
    pub fn start_time(mut self, time: Timestamp) -> Self {
        self.0.start_time = Some(time);
        self
    }

    /// Stops after this many runs.
    pub fn completions(mut self, runs: u64) -> Self {
        self.0.completions = Some(runs);
        self
    }

    fn new(name: String, timing: Timing) -> Self {
        Self(postern_core::Schedule { name, timing, start_time: None, completions: None })
    }

    /// What the protocol could not carry as it is written.
    pub(super) fn fault(&self) -> Option<String> {
        match &self.0.timing {
            _ if self.0.completions == Some(0) => {
                Some("it has 0 completions; leave them out to run without end".to_owned())
            }
            Timing::Every(interval) => (interval.is_zero() || interval.subsec_nanos() != 0)
                .then(|| format!("its interval is {interval:?}; use whole seconds, from 1")),
            Timing::Cron(_) => None,
        }
    }
}
