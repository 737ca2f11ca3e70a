//! Reads `builtin.txt`, which `scripts/generate_schema.py` writes. Each half is read on first use.
//!
//! An entry is a line and the indented lines below it. Kinds come first, then a blank line, then types:
//!
//! ```text
//! kind [GROUP/]VERSION/KIND PLURAL namespaced|cluster
//!  SUBRESOURCE [GROUP/]VERSION/KIND OPERATION...
//!
//! type NAME atomic|granular
//!  FIELD TYPE
//! ```
//!
//! A kind's type has the kind's name. `TYPE` is a leaf such as `string`; `ref`, `atomic` or `granular`
//! and a type's name; `map`, `atomic-map`, `list` or `set` and a `TYPE`; or `keyed`, keys and a `TYPE`.
//! Keys are joined by commas. Each is a name, then `?` if it may be left out, then `=` and any default.

use std::collections::{BTreeMap, HashMap};
use std::str::SplitAsciiWhitespace;
use std::sync::{LazyLock, OnceLock};

use crate::shape::{Type, object_fields};
use crate::{JsonType, Kind, MergeKey, Operation, Subresource};

const TABLE: &str = include_str!("builtin.txt");

type Words = SplitAsciiWhitespace<'static>;

/// The built-in kinds: the core group first, and within a group the preferred version first.
pub(crate) static KINDS: LazyLock<Vec<Kind>> =
    LazyLock::new(|| entries("\nkind ").filter_map(read_kind).collect());

/// A type's text, and the type once something has asked for it.
type Entry = (&'static str, OnceLock<Option<Type>>);

static TYPES: LazyLock<HashMap<&str, Entry>> = LazyLock::new(|| {
    let named = entries("\ntype ").filter_map(|entry| entry.split_once(' '));
    named.map(|(name, text)| (name, (text, OnceLock::new()))).collect()
});

/// The built-in type of this name.
pub(crate) fn named(name: &str) -> Option<&'static Type> {
    let (text, read) = TYPES.get(name)?;
    read.get_or_init(|| read_struct(text)).as_ref()
}

/// The type of a field that every Kubernetes object has.
pub(crate) fn common_field(name: &str) -> Option<&'static Type> {
    static FIELDS: LazyLock<BTreeMap<String, Type>> = LazyLock::new(|| object_fields().into());
    FIELDS.get(name)
}

fn entries(opening: &'static str) -> impl Iterator<Item = &'static str> {
    TABLE.split(opening).skip(1)
}

fn read_kind(entry: &'static str) -> Option<Kind> {
    let mut lines = entry.lines().take_while(|line| !line.is_empty());
    let mut words = lines.next()?.split_ascii_whitespace();
    let (group, version, kind) = read_kind_name(words.next()?)?;
    let plural = words.next()?.into();
    let namespaced = words.next()? == "namespaced";
    let subresources = lines.map(read_subresource).collect::<Option<_>>()?;
    Some(Kind { group, version, kind, plural, namespaced, subresources })
}

fn read_kind_name(name: &str) -> Option<(String, String, String)> {
    let (api_version, kind) = name.rsplit_once('/')?;
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    Some((group.into(), version.into(), kind.into()))
}

fn read_subresource(line: &str) -> Option<Subresource> {
    let mut words = line.split_ascii_whitespace();
    let name = words.next()?.into();
    let (group, version, kind) = read_kind_name(words.next()?)?;
    let operations = words.map(|word| match word {
        "create" => Some(Operation::Create),
        "update" => Some(Operation::Update),
        "delete" => Some(Operation::Delete),
        "connect" => Some(Operation::Connect),
        _ => None,
    });
    Some(Subresource { name, group, version, kind, operations: operations.collect::<Option<_>>()? })
}

fn read_struct(text: &'static str) -> Option<Type> {
    let mut lines = text.lines();
    let atomic = lines.next()? == "atomic";
    let fields = lines.map(|line| {
        let mut words = line.split_ascii_whitespace();
        Some((words.next()?.into(), read_type(&mut words)?))
    });
    Some(Type::Object { fields: fields.collect::<Option<_>>()?, others: None, atomic })
}

fn read_type(words: &mut Words) -> Option<Type> {
    let inner = |words: &mut Words| read_type(words).map(Box::new);
    Some(match words.next()? {
        "string" => Type::Leaf(JsonType::String),
        "integer" => Type::Leaf(JsonType::Integer),
        "number" => Type::Leaf(JsonType::Number),
        "boolean" => Type::Leaf(JsonType::Boolean),
        "int-or-string" => Type::Leaf(JsonType::IntOrString),
        "quantity" => Type::Leaf(JsonType::Quantity),
        "any" => Type::Leaf(JsonType::Any),
        "ref" => Type::Named { name: words.next()?, atomic: None },
        word @ ("atomic" | "granular") => {
            Type::Named { name: words.next()?, atomic: Some(word == "atomic") }
        }
        word @ ("map" | "atomic-map") => Type::Object {
            fields: BTreeMap::new(),
            others: Some(inner(words)?),
            atomic: word == "atomic-map",
        },
        "list" => Type::List(inner(words)?),
        "set" => Type::Set(inner(words)?),
        "keyed" => {
            let keys = words.next()?.split(',').map(read_merge_key).collect::<Option<_>>()?;
            Type::Keyed(keys, inner(words)?)
        }
        _ => return None,
    })
}

fn read_merge_key(text: &str) -> Option<MergeKey> {
    let (name, default) = match text.split_once('=') {
        Some((name, default)) => (name, Some(serde_json::from_str(default).ok()?)),
        None => (text, None),
    };
    let required = !name.ends_with('?');
    Some(MergeKey { name: name.trim_end_matches('?').into(), default, required })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Shape;

    #[test]
    fn every_entry_is_read_and_every_reference_resolves() {
        assert_eq!(KINDS.len(), TABLE.lines().filter(|line| line.starts_with("kind ")).count());
        assert_eq!(TYPES.len(), TABLE.lines().filter(|line| line.starts_with("type ")).count());
        for name in TYPES.keys() {
            let shape = Shape::new(named(name).expect(name));
            for field in shape.field_names() {
                let mut inner = shape.field(field);
                while inner.json_type() == JsonType::Array {
                    inner = inner.item();
                }
                assert!(inner.is_known(), "{name}.{field}");
            }
        }
    }
}
