//! Finds where a typed object has changed, so that only those parts are copied and compared.

use std::borrow::Cow;
use std::collections::BTreeMap;

use postern_core::Paths;
use postern_schema::Shape;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::Result;

/// Below this depth a value counts as changed as a whole, which bounds how often text is read.
const DEEPEST: usize = 4;

/// The parts in which two states of a typed object differ.
pub(crate) struct TypedChange {
    pub(crate) paths: Paths,
    before: Value,
    after: Value,
}

/// A member's name, which is borrowed unless it has escapes.
#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

type Members<'a> = BTreeMap<Name<'a>, &'a RawValue>;

impl TypedChange {
    /// Compares two texts that the same type wrote. What is equal in them is never parsed.
    pub(crate) fn between(before: &[u8], after: &[u8]) -> Result<Option<Self>> {
        if before == after {
            return Ok(None);
        }
        let (before, after) = (std::str::from_utf8(before)?, std::str::from_utf8(after)?);
        Ok(Some(Self::of(before, after, 0)?))
    }

    /// Makes the change in the same parts of the real object.
    pub(crate) fn carry_over(&self, real: &mut Value, shape: Shape<'_>) {
        super::carry_over(real, &self.before, &self.after, shape);
    }

    fn of(before: &str, after: &str, depth: usize) -> Result<Self> {
        if depth == DEEPEST || !(before.starts_with('{') && after.starts_with('{')) {
            return Ok(Self { paths: Paths::Whole, before: parse(before)?, after: parse(after)? });
        }
        let (before, after): (Members<'_>, Members<'_>) = (parse(before)?, parse(after)?);
        let (mut paths, mut old, mut new) = (BTreeMap::new(), Map::new(), Map::new());
        for name in before.keys().chain(after.keys().filter(|name| !before.contains_key(*name))) {
            let [was, is] = [&before, &after].map(|it| it.get(name).map_or("null", |it| it.get()));
            if was != is {
                let (name, inner) = (name.0.to_string(), Self::of(was, is, depth + 1)?);
                old.insert(name.clone(), inner.before);
                new.insert(name.clone(), inner.after);
                paths.insert(name, inner.paths);
            }
        }
        Ok(Self { paths: Paths::Members(paths), before: old.into(), after: new.into() })
    }
}

/// The object has passed the review's own limit on nesting, which is above serde's.
fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T> {
    let mut reader = serde_json::Deserializer::from_str(json);
    reader.disable_recursion_limit();
    Ok(T::deserialize(&mut reader)?)
}
