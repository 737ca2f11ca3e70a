//! The text of a quantity: a decimal number and a suffix.

use num_bigint::BigInt;

use super::amount::{Quantity, charge, power_of_ten};
use crate::Budget;
use crate::error::Result;

pub(super) const DECIMAL_SUFFIXES: [(&str, i64); 10] = [
    ("n", -9),
    ("u", -6),
    ("m", -3),
    ("", 0),
    ("k", 3),
    ("M", 6),
    ("G", 9),
    ("T", 12),
    ("P", 15),
    ("E", 18),
];
const BINARY_SUFFIXES: [(&str, u32); 6] =
    [("Ki", 10), ("Mi", 20), ("Gi", 30), ("Ti", 40), ("Pi", 50), ("Ei", 60)];

/// Anything finer than a billionth is rounded away from zero.
const NANO: i64 = -9;

fn leading_digits(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()))
}

/// The powers of ten and of two that a suffix stands for.
fn powers(suffix: &str) -> Option<(i64, u32)> {
    let decimal = DECIMAL_SUFFIXES.iter().find(|known| known.0 == suffix).map(|known| (known.1, 0));
    let binary =
        || BINARY_SUFFIXES.iter().find(|known| known.0 == suffix).map(|known| (0, known.1));
    // The API server keeps an exponent's low 32 bits.
    let written =
        || Some((i64::from(suffix.strip_prefix(['e', 'E'])?.parse::<i64>().ok()? as i32), 0));
    decimal.or_else(binary).or_else(written)
}

/// `None` for text that is no quantity.
pub(super) fn parse(text: &str, budget: &mut Budget) -> Result<Option<Quantity>> {
    let (written_whole, rest) = leading_digits(text.strip_prefix(['+', '-']).unwrap_or(text));
    let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), leading_digits);
    let Some((tens, twos)) = powers(suffix).filter(|_| !text.is_empty()) else { return Ok(None) };
    let whole = written_whole.trim_start_matches('0');
    let length = whole.len().max(1) + fraction.len();
    charge(length as u64, budget)?;
    let Ok(magnitude) = format!("0{whole}{fraction}").parse::<BigInt>() else { return Ok(None) };
    let magnitude = magnitude << twos;
    let exponent = tens - fraction.len() as i64;
    let sign: i64 = if text.starts_with('-') { -1 } else { 1 };

    let looks_compact = match twos {
        0 => length <= 18 && exponent >= NANO,
        _ => fraction.is_empty() && length + (twos * 3 / 10) as usize <= 14,
    };
    if looks_compact && let Ok(digits) = i64::try_from(&magnitude) {
        return Ok(Some(Quantity::compact(sign * digits, exponent)));
    }
    if written_whole.is_empty() && fraction.is_empty() {
        return Ok(None);
    }
    let (magnitude, exponent) = round_to_nanos(magnitude, exponent, budget)?;
    if twos > 0 && exponent == NANO && magnitude > BigInt::from(i64::MAX) * 1_000_000_000 {
        return Ok(Some(Quantity::wide((sign * i64::MAX).into(), 0)));
    }
    Ok(Some(Quantity::wide(magnitude * sign, exponent)))
}

fn round_to_nanos(magnitude: BigInt, exponent: i64, budget: &mut Budget) -> Result<(BigInt, i64)> {
    let shift = exponent.abs_diff(NANO);
    if magnitude == BigInt::ZERO {
        return Ok((magnitude, exponent));
    }
    if exponent >= NANO {
        return Ok((magnitude * power_of_ten(shift, budget)?, NANO));
    }
    let divisor = power_of_ten(shift.min(magnitude.bits()), budget)?;
    Ok(((magnitude + &divisor - 1) / divisor, NANO))
}
