//! Quantities as the API server adds them up and writes them.

use std::fmt;

use postern_schema::quantity::{DECIMAL_SUFFIXES, Written};
use serde_json::Value;

use crate::json::text;

const ONE: i128 = 1_000_000_000;
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

/// The power of ten to which a quantity is rounded, away from zero.
#[derive(Clone, Copy)]
pub enum Precision {
    Milli = -3,
    Nano = -9,
}

#[derive(Clone, Copy, Default)]
pub struct Quantity {
    pub nanos: i128,
    format: Format,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Format {
    #[default]
    Decimal,
    Binary,
    Exponent,
}

/// Text that is no quantity, or is far beyond any real one, stays as it is.
pub fn canonical(written: &str, precision: Precision) -> String {
    let written = written.trim();
    let parts = Written::parse(written).filter(|parts| !keeps_spelling(parts, precision));
    let quantity = parts.and_then(|_| Quantity::parse(written, precision));
    quantity.map_or_else(|| written.to_owned(), |quantity| quantity.to_string())
}

/// The API server takes some spellings for canonical that are not, such as `1.250`.
fn keeps_spelling(parts: &Written<'_>, precision: Precision) -> bool {
    let whole = parts.whole.trim_start_matches('0');
    let (digits, scale) = ([whole, parts.fraction].concat(), scale_of(parts));
    parts.twos == 0
        && !whole.is_empty()
        && digits.len() <= 18
        && !digits.ends_with("000")
        && scale % 3 == 0
        && scale >= precision as i64
}

fn scale_of(parts: &Written<'_>) -> i64 {
    parts.tens.saturating_sub_unsigned(parts.fraction.len() as u64)
}

impl Quantity {
    /// Zero for what is no quantity.
    pub fn of(value: &Value) -> Self {
        Self::parse(text(value), Precision::Nano).unwrap_or_default()
    }

    fn parse(written: &str, precision: Precision) -> Option<Self> {
        let parts = Written::parse(written)?;
        let digits: u128 = ["0", parts.whole, parts.fraction].concat().parse().ok()?;
        let digits = digits.checked_mul(1 << parts.twos)?;
        let power = |exponent: i64| 10_u128.checked_pow(exponent.try_into().ok()?);
        let units = match scale_of(&parts) - precision as i64 {
            shift @ 0.. => digits.checked_mul(power(shift)?)?,
            shift => digits.div_ceil(power(-shift).unwrap_or(u128::MAX)),
        };
        let size = i128::try_from(units.checked_mul(power(precision as i64 + 9)?)?).ok()?;
        let (size, format) = if parts.twos > 0 {
            (size.min(i128::from(i64::MAX) * ONE), Format::Binary)
        } else if written.trim_end_matches('E').contains(['e', 'E']) {
            (size, Format::Exponent)
        } else {
            (size, Format::Decimal)
        };
        Some(Self { nanos: if parts.negative { -size } else { size }, format })
    }

    /// The sum has the form of its first term that is not zero.
    pub fn plus(self, other: Self) -> Self {
        let format = if self.nanos == 0 { other.format } else { self.format };
        Self { nanos: self.nanos.saturating_add(other.nanos), format }
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { nanos, format } = *self;
        if nanos == 0 {
            return formatter.write_str("0");
        }
        if format == Format::Binary && nanos % ONE == 0 && (nanos / ONE).abs() >= 1024 {
            let steps = ((nanos / ONE).trailing_zeros() / 10).min(6);
            let suffix = BINARY_SUFFIXES.get(steps as usize).unwrap_or(&"");
            return write!(formatter, "{}{suffix}", (nanos / ONE) >> (10 * steps));
        }
        let (mut number, mut exponent) = (nanos, -9);
        while number % 1000 == 0 {
            (number, exponent) = (number / 1000, exponent + 3);
        }
        match DECIMAL_SUFFIXES.iter().find(|(_, power)| *power == exponent) {
            Some((suffix, _)) if format != Format::Exponent || exponent == 0 => {
                write!(formatter, "{number}{suffix}")
            }
            _ => write!(formatter, "{number}e{exponent}"),
        }
    }
}
