use std::time::Duration;

use croner::parser::{CronParser, Seconds, Year};
use croner::{Cron, Weekday};
use jiff::civil::Date;
use jiff::{Timestamp, ToSpan};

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

/// Says why a schedule with these fields would never run, if it would not.
pub(crate) fn check_cron(fields: &str) -> Result<(), String> {
    let pattern = parse_cron(fields)?.pattern;
    let fits = |date: Date| {
        let [month, day] = [date.month(), date.day()].map(|it| u32::from(it.unsigned_abs()));
        let weekday = date.weekday().to_sunday_zero_offset().unsigned_abs();
        let weekday = Weekday::from_days_from_sunday(weekday.into());
        pattern.month_match(month).unwrap_or(false)
            && pattern.day_match(date.year().into(), month, day, weekday).unwrap_or(false)
    };
    // The calendar repeats after 28 years.
    let mut dates = Date::constant(2000, 1, 1).series(1.day()).take(28 * 366);
    dates
        .any(fits)
        .then_some(())
        .ok_or_else(|| format!("no date fits {fields:?}; choose another day"))
}
