//! Reads `decoding.txt`, which `scripts/generate_decoding.py` writes. A type is read on first use.
//!
//! ```text
//! type NAME
//!  FIELD kept|absent ABSENT TYPE
//! ```
//!
//! The second word says whether a zero value, such as `false` or `[]`, is kept or counts as absent.
//! `ABSENT` is the JSON that an absent or null field becomes, or `-` for nothing. `TYPE` is a leaf
//! such as `string`, `ref` and a type's name, or `list` or `map` and a `TYPE`.

use std::collections::{BTreeMap, HashMap};
use std::sync::{LazyLock, OnceLock};

use serde_json::Value;

const TABLE: &str = include_str!("decoding.txt");

pub type Fields = BTreeMap<&'static str, Field>;

pub struct Field {
    pub keeps_zero: bool,
    pub absent: Option<Value>,
    /// The words of its `TYPE`.
    pub holds: Vec<&'static str>,
}

static TYPES: LazyLock<HashMap<&str, (&str, OnceLock<Fields>)>> = LazyLock::new(|| {
    let entries = TABLE.split("\ntype ").skip(1).filter_map(|entry| entry.split_once('\n'));
    entries.map(|(name, lines)| (name, (lines, OnceLock::new()))).collect()
});

/// The fields of a struct. A kind's type has the kind's name, such as `apps/v1/Deployment`.
pub fn fields(name: &str) -> Option<&'static Fields> {
    let (lines, read) = TYPES.get(name)?;
    Some(read.get_or_init(|| lines.lines().filter_map(read_field).collect()))
}

fn read_field(line: &'static str) -> Option<(&'static str, Field)> {
    let mut words = line.split_ascii_whitespace();
    let (name, keeps_zero) = (words.next()?, words.next()? == "kept");
    let absent = serde_json::from_str(words.next()?).ok();
    Some((name, Field { keeps_zero, absent, holds: words.collect() }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_is_read_and_every_reference_resolves() {
        let all: Vec<_> = TYPES.keys().flat_map(|name| fields(name).unwrap().values()).collect();
        assert_eq!(all.len(), TABLE.lines().filter(|line| line.starts_with(' ')).count());
        let defaults = TABLE.lines().filter(|line| line.starts_with(' ') && !line.contains(" - "));
        assert_eq!(all.iter().filter(|field| field.absent.is_some()).count(), defaults.count());
        for field in all {
            if let [.., "ref", name] = field.holds[..] {
                assert!(fields(name).is_some(), "{name}");
            }
        }
    }
}
