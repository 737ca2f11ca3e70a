//! What a YAML scalar means to kubectl, which reads YAML 1.1 and then converts it to JSON.

use base64::Engine;
use serde_json::Value;

/// A resolved scalar. A float stays apart from an integer until it is known to be a key or a value.
#[derive(Clone)]
pub(super) enum Scalar {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
    /// `<<`, which as a key merges mappings.
    Merge,
}

impl Scalar {
    /// An unquoted scalar without a tag. Timestamps stay text.
    pub fn plain(text: &str) -> Self {
        match text {
            "" | "~" | "null" | "Null" | "NULL" => Self::Null,
            "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
                Self::Bool(true)
            }
            "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False"
            | "FALSE" => Self::Bool(false),
            ".nan" | ".NaN" | ".NAN" => Self::Float(f64::NAN),
            ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Self::Float(f64::INFINITY),
            "-.inf" | "-.Inf" | "-.INF" => Self::Float(f64::NEG_INFINITY),
            "<<" => Self::Merge,
            _ => number(text).unwrap_or_else(|| Self::Text(text.to_owned())),
        }
    }

    /// A scalar under the tag `!!name`.
    pub fn tagged(name: &str, text: &str) -> Result<Self, String> {
        match (name, Self::plain(text)) {
            ("binary", _) => binary(text)
                .map(Self::Text)
                .ok_or_else(|| "a !!binary value must be base64".to_owned()),
            ("float", Self::Int(number)) => Ok(Self::Float(number as f64)),
            ("null", found @ Self::Null)
            | ("bool", found @ Self::Bool(_))
            | ("int", found @ Self::Int(_))
            | ("float", found @ Self::Float(_))
            | ("merge", found @ Self::Merge) => Ok(found),
            ("null" | "bool" | "int" | "float", _) => {
                Err(format!("this value does not fit its tag !!{name}"))
            }
            _ => Ok(Self::Text(text.to_owned())),
        }
    }

    pub fn into_value(self) -> Result<Value, &'static str> {
        Ok(match self {
            Self::Null => Value::Null,
            Self::Bool(truth) => truth.into(),
            Self::Int(number) => number.into(),
            Self::Float(number) if !number.is_finite() => {
                return Err("JSON has no infinite or undefined numbers");
            }
            // Go writes a whole float without a fraction, so the API server reads an integer.
            // Adding zero takes the sign off -0.
            Self::Float(number) => {
                (number + 0.0).to_string().parse().map_or(number.into(), Value::Number)
            }
            Self::Text(text) => text.into(),
            Self::Merge => "<<".into(),
        })
    }

    pub fn into_key(self) -> Result<String, &'static str> {
        Ok(match self {
            Self::Null => return Err("a key cannot be empty or null"),
            Self::Bool(truth) => truth.to_string(),
            Self::Int(number) => number.to_string(),
            Self::Float(number) => float_key(number as f32),
            Self::Text(text) => text,
            Self::Merge => "<<".to_owned(),
        })
    }
}

fn number(text: &str) -> Option<Scalar> {
    let float = |digits: &str| {
        digits.parse::<f64>().ok().filter(|number| number.is_finite()).map(Scalar::Float)
    };
    if text.starts_with('.') {
        let between_digits = |(at, _): (usize, &str)| {
            [at - 1, at + 1]
                .iter()
                .all(|side| text.as_bytes().get(*side).is_some_and(u8::is_ascii_digit))
        };
        return text
            .match_indices('_')
            .all(between_digits)
            .then(|| float(&text.replace('_', "")))?;
    }
    if !text.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '+' | '-')) {
        return None;
    }
    let digits = text.replace('_', "");
    integer(&digits).or_else(|| float(&digits))
}

fn integer(text: &str) -> Option<Scalar> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (16, digits),
        Some(("0o" | "0O", digits)) => (8, digits),
        Some(("0b" | "0B", digits)) => (2, digits),
        _ if unsigned.starts_with('0') => (8, unsigned),
        _ => (10, unsigned),
    };
    if digits.starts_with('+') {
        return None;
    }
    let magnitude = u64::from_str_radix(digits, radix).ok()?;
    let signed = if text.starts_with('-') { -i128::from(magnitude) } else { i128::from(magnitude) };
    match i64::try_from(signed) {
        Ok(number) => Some(Scalar::Int(number)),
        Err(_) => (unsigned.len() == text.len()).then_some(Scalar::Float(magnitude as f64)),
    }
}

fn binary(text: &str) -> Option<String> {
    let bytes =
        base64::engine::general_purpose::STANDARD.decode(text.replace(['\n', '\r'], "")).ok()?;
    // Go replaces each bad byte, where Rust's lossy conversion replaces each bad sequence.
    Some(
        bytes
            .utf8_chunks()
            .map(|chunk| chunk.valid().to_owned() + &"\u{fffd}".repeat(chunk.invalid().len()))
            .collect(),
    )
}

/// Go's shortest `%g` of a 32-bit float.
fn float_key(number: f32) -> String {
    let scientific = format!("{number:e}");
    match scientific
        .split_once('e')
        .and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?)))
    {
        Some((digits, power)) if !(-4..6).contains(&power) => format!("{digits}e{power:+03}"),
        Some(_) => number.to_string(),
        None => scientific.to_lowercase().replace("inf", ".inf").replace("nan", ".nan"),
    }
}
