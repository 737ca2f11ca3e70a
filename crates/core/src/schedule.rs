use std::time::Duration;

use croner::Cron;
use croner::parser::{CronParser, Seconds, Year};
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

/// Reads the fields of a [`Timing::Cron`], or says what is wrong with them.
pub fn parse_cron(fields: &str) -> Result<Cron, String> {
    let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed);
    parser.sloppy_ranges(true).build().parse(fields).map_err(|error| {
        format!("{fields:?} is not five cron fields, such as \"0 3 * * *\": {error}")
    })
}
