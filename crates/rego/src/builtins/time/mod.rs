//! Times, as nanoseconds since 1970.

use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, Zoned, civil};
use regorus::Value;

use super::arithmetic::Ratio;
use super::{Builtin, inherited, integer, patterns, string};
use crate::meter;

const RFC_3339: &str = r"^\d{4}-\d\d-\d\dT\d\d:\d\d:[0-5]\d([.,]\d+)?(Z|[+-]\d\d:\d\d)$";
const DAY: i64 = 86_400_000_000_000;
const UNITS: [(&str, i64); 11] = [
    ("ns", 1),
    ("us", 1_000),
    ("µs", 1_000),
    ("μs", 1_000),
    ("ms", 1_000_000),
    ("s", 1_000_000_000),
    ("m", 60_000_000_000),
    ("h", 3_600_000_000_000),
    ("d", DAY),
    ("w", 7 * DAY),
    ("y", 365 * DAY),
];

pub(super) const BUILTINS: &[Builtin] = &[
    ("time.now_ns", 0, |_| {
        let now = i64::try_from(Timestamp::now().as_nanosecond()).ok()?;
        Some(meter::remember(|memory| *memory.now_ns.get_or_insert(now)).into())
    }),
    ("time.parse_rfc3339_ns", 1, |a| {
        patterns::is_match(RFC_3339, &a[0]).filter(|fits| *fits == true.into())?;
        nanoseconds(string(&a[0])?.parse().ok()?)
    }),
    ("time.parse_ns", 2, |a| {
        patterns::is_match(&leading_fields(string(&a[0])?), &a[1])
            .filter(|fits| *fits == true.into())?;
        inherited::call("time.parse_ns", a)
    }),
    ("time.parse_duration_ns", 1, |a| duration(string(&a[0])?).map(Value::from)),
    ("time.add_date", 4, add_date),
    ("time.format", 1, |a| match a[0].as_array().ok().and_then(|parts| parts.get(2)) {
        Some(layout) if !matches!(string(layout)?, "" | "RFC3339Nano") => {
            inherited::call("time.format", a)
        }
        _ => {
            let time = zoned(&a[0])?;
            let layout = if time.offset().is_zero() { "%FT%T%.fZ" } else { "%FT%T%.f%:z" };
            jiff::fmt::strtime::format(layout, &time).ok().map(Value::from)
        }
    }),
];

/// A pattern for the numbers that a layout begins with. Go wants their leading zeros; regorus does not.
fn leading_fields(mut layout: &str) -> String {
    if layout.starts_with("RFC3339") {
        return RFC_3339.into();
    }
    let mut pattern = String::from("^");
    let padded =
        ["2006", "01", "02", "03", "04", "05", "06"].map(|it| (it, format!(r"\d{{{}}}", it.len())));
    let others = [("15", r"\d\d?"), ("-", "-"), (":", ":"), ("/", "/"), ("T", "T"), (" ", " *")];
    let fields: Vec<_> =
        padded.iter().map(|(it, digits)| (*it, digits.as_str())).chain(others).collect();
    while let Some((field, fits)) =
        fields.iter().find(|(it, _)| layout.starts_with(it) && !layout.starts_with("-07"))
    {
        pattern += fits;
        layout = &layout[field.len()..];
    }
    pattern
}

fn nanoseconds(time: Timestamp) -> Option<Value> {
    i64::try_from(time.as_nanosecond()).ok().map(Value::from)
}

/// Nanoseconds, alone or in an array with a time zone.
fn zoned(value: &Value) -> Option<Zoned> {
    let (time, zone) = match value {
        Value::Array(parts) => (parts.first()?, parts.get(1).map_or(Some(""), string)?),
        time => (time, ""),
    };
    let zone =
        if matches!(zone, "" | "Local") { TimeZone::UTC } else { TimeZone::get(zone).ok()? };
    Some(Timestamp::from_nanosecond(integer(time)?.into()).ok()?.to_zoned(zone))
}

/// As in Go, days past the end of a month run on into the next.
fn add_date(arguments: &[Value]) -> Option<Value> {
    let time = zoned(&arguments[0])?;
    let months = integer(&arguments[1])?.checked_mul(12)?.checked_add(integer(&arguments[2])?)?;
    let days = integer(&arguments[3])?.checked_add(i64::from(time.day()) - 1)?;
    let month =
        time.date().first_of_month().checked_add(Span::new().try_months(months).ok()?).ok()?;
    let day: civil::Date = month.checked_add(Span::new().try_days(days).ok()?).ok()?;
    nanoseconds(day.to_datetime(time.time()).to_zoned(time.time_zone().clone()).ok()?.timestamp())
}

fn duration(text: &str) -> Option<i64> {
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    let is_numeric = |it: char| it.is_ascii_digit() || it == '.';
    let mut total = 0_i64;
    if rest == "0" {
        return Some(0);
    }
    loop {
        let (amount, after) = rest.split_at(rest.find(|it| !is_numeric(it))?);
        let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let (amount, (_, size)) =
            (Ratio::parse(amount)?, UNITS.iter().find(|(name, _)| *name == unit)?);
        total = total.checked_add(i64::try_from(amount.0 * size / amount.1).ok()?)?;
        rest = after;
        if rest.is_empty() {
            return Some(if text.starts_with('-') { -total } else { total });
        }
    }
}
