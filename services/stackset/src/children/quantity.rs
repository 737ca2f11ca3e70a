//! Kubernetes quantities, read closely enough to order and compare them.

use serde_json::Value;

/// The value of a number, or of a string such as `250m`, `1.5Gi` or `1e3`.
pub fn parse(quantity: &Value) -> Option<f64> {
    let Value::String(text) = quantity else { return quantity.as_f64() };
    let (number, suffix) =
        text.split_at(text.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(text.len()));
    let power = |suffixes: &[&str]| {
        suffixes.iter().zip(0..).find(|(known, _)| **known == suffix).map(|(_, power)| power)
    };
    let scale = if let Some(power) = power(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]) {
        1000_f64.powi(power - 3)
    } else if let Some(power) = power(&["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]) {
        1024_f64.powi(power + 1)
    } else {
        10_f64.powi(suffix.strip_prefix(['e', 'E'])?.parse().ok()?)
    };
    Some(number.parse::<f64>().ok()? * scale)
}
