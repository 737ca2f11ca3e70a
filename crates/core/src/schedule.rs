use std::time::Duration;

use jiff::Timestamp;

/// Work that runs by the clock.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Schedule {
    /// Unique among the capability's schedules.
    pub name: String,
    /// How often it runs.
    pub timing: Timing,
    /// No run is due before this.
    pub start_time: Option<Timestamp>,
    /// It stops after this many runs.
    pub completions: Option<u64>,
}

/// How often a schedule runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Timing {
    /// At this interval, which is never zero.
    Every(Duration),
    /// By five cron fields, in UTC.
    Cron(String),
}
