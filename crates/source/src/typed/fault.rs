//! serde's errors, in plain words.

use std::fmt;

use serde::de::{self, Expected, Unexpected};
use serde_json::Value;

use super::spelling::{closest, nearest};
use crate::{Document, FieldPath, Problem};

pub(super) type Names = &'static [&'static str];

#[derive(Debug)]
pub(super) struct Fault {
    pub kind: Kind,
    /// Set by the innermost value that the fault passes through.
    pub path: Option<FieldPath>,
}

#[derive(Debug)]
pub(super) enum Kind {
    UnknownField {
        name: String,
        known: Names,
    },
    UnknownValue {
        name: String,
        known: Names,
    },
    MissingField(&'static str),
    WrongType {
        expected: String,
        found: &'static str,
    },
    WrongValue {
        expected: String,
    },
    Other(String),
    /// Caused by another fault, so not worth a message.
    Consequence,
}

impl Kind {
    pub fn describe(&self, document: &Document, at: &FieldPath) -> Option<Problem> {
        let subject = if at.is_root() { "the document".to_owned() } else { format!("`{at}`") };
        Some(match self {
            Self::Consequence => return None,
            Self::UnknownField { name, known } => document
                .problem_at_key(at, format!("unknown field `{name}`"))
                .with_help(suggest(name, known, "field")),
            Self::UnknownValue { name, known } => document
                .problem(at, format!("unknown value `{name}` for {subject}"))
                .with_help(suggest(name, known, "value")),
            Self::MissingField(name) => {
                document.problem(at, format!("{subject} is missing the field `{name}`"))
            }
            Self::WrongValue { expected } => {
                document.problem(at, format!("{subject} must be {expected}"))
            }
            Self::WrongType { expected, found } => {
                let problem =
                    document.problem(at, format!("{subject} must be {expected}, not {found}"));
                match hint(document, at, expected) {
                    Some(hint) => problem.with_help(hint),
                    None => problem,
                }
            }
            Self::Other(text) if text.starts_with("data did not match any variant") => {
                document.problem(at, format!("{subject} has none of the forms that it may take"))
            }
            Self::Other(text) => document.problem(at, format!("{subject}: {text}")),
        })
    }
}

fn suggest(given: &str, known: Names, noun: &str) -> String {
    let names = known.iter().copied();
    let all = names.clone().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ");
    match (nearest(given, names.clone()), closest(given, names)) {
        (Some(name), _) => format!("did you mean `{name}`?"),
        (None, Some((name, _))) => format!("the nearest known {noun} is `{name}`, of {all}"),
        (None, None) => format!("no {noun} is known here"),
    }
}

fn hint(document: &Document, at: &FieldPath, expected: &str) -> Option<String> {
    Some(match (expected, at.find(document.value())?) {
        ("a string", read @ (Value::Bool(_) | Value::Number(_))) => {
            let spelling = document.spelling(at);
            format!("YAML reads {spelling} as {read}; quote it: \"{spelling}\"")
        }
        ("a string", Value::Object(_)) => {
            "if this is text with `: ` or `{` in it, quote it".to_owned()
        }
        ("a list", Value::String(_) | Value::Number(_)) => "put it in brackets: [...]".to_owned(),
        ("a list", Value::Object(_)) => "begin each item with `- `".to_owned(),
        ("true or false", Value::String(text)) if text.parse::<bool>().is_ok() => {
            "remove the quotes".to_owned()
        }
        (_, Value::String(text)) if expected.contains("number") && text.parse::<f64>().is_ok() => {
            "remove the quotes".to_owned()
        }
        _ => return None,
    })
}

/// What serde expected, without Rust's names for it.
fn in_plain_words(expected: &dyn Expected) -> String {
    let expected = expected.to_string();
    match expected.as_str() {
        "a boolean" => "true or false",
        "a sequence" => "a list",
        "a map" => "a mapping",
        "path string" | "variant identifier" => "a string",
        "u8" => "a whole number from 0 to 255",
        "u16" => "a whole number from 0 to 65535",
        "u32" | "u64" | "usize" => "a whole number, 0 or more",
        "i8" | "i16" | "i32" | "i64" => "a whole number",
        "f32" | "f64" => "a number",
        other if other.starts_with("struct ") || other.starts_with("internally tagged") => {
            "a mapping"
        }
        other => other,
    }
    .to_owned()
}

impl From<Kind> for Fault {
    fn from(kind: Kind) -> Self {
        Self { kind, path: None }
    }
}

impl de::Error for Fault {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Kind::Other(message.to_string()).into()
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let found = match found {
            Unexpected::Bool(_) => "a boolean",
            Unexpected::Unsigned(_) | Unexpected::Signed(_) => "a number",
            Unexpected::Float(_) => "a decimal number",
            Unexpected::Str(_) | Unexpected::Char(_) | Unexpected::UnitVariant => "a string",
            Unexpected::Seq => "a list",
            Unexpected::Unit | Unexpected::Option => "empty",
            _ => "a mapping",
        };
        Kind::WrongType { expected: in_plain_words(expected), found }.into()
    }

    fn invalid_value(_: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Kind::WrongValue { expected: in_plain_words(expected) }.into()
    }

    fn unknown_variant(name: &str, known: Names) -> Self {
        Kind::UnknownValue { name: name.to_owned(), known }.into()
    }

    fn unknown_field(name: &str, known: Names) -> Self {
        Kind::UnknownField { name: name.to_owned(), known }.into()
    }

    fn missing_field(name: &'static str) -> Self {
        Kind::MissingField(name).into()
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            Kind::UnknownField { name, .. } => write!(out, "unknown field `{name}`"),
            Kind::UnknownValue { name, .. } => write!(out, "unknown value `{name}`"),
            Kind::MissingField(name) => write!(out, "missing field `{name}`"),
            Kind::WrongType { expected, .. } | Kind::WrongValue { expected } => {
                write!(out, "expected {expected}")
            }
            Kind::Other(text) => out.write_str(text),
            Kind::Consequence => out.write_str("caused by another fault"),
        }
    }
}

impl std::error::Error for Fault {}
