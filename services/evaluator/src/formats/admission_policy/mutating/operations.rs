//! JSON Patch as the API server applies it, which is more lenient than RFC 6902.

use json_patch::Patch;
use json_patch::jsonptr::PointerBuf;
use postern_core::{Draft, Paths};
use postern_schema::ItemKey;
use serde_json::Value;

use super::fields::check_result;
use super::mutation::{Fault, to_json};
use crate::check::{Halt, Request};

/// `copy` can double an object at each step. This is the most that the API server stores.
const MOST_COPIED_BYTES: usize = 3 << 20;
/// Nor may steps pile up a value too deep to walk.
const DEEPEST: usize = postern_json::DEFAULT_MAX_DEPTH;

struct Step {
    op: String,
    path: PointerBuf,
    from: PointerBuf,
    value: Option<Value>,
}

/// What a list of `JSONPatch` values changes in `draft`. A `test` that fails leaves it all undone.
pub(super) fn difference(
    steps: &postern_cel::Value<'_>,
    draft: &Draft<'_>,
    is_builtin: bool,
    request: &Request<'_>,
) -> Result<Patch, Fault> {
    let postern_cel::Value::List(steps) = steps else { return Err(not_a_patch().into()) };
    let (mut paths, mut read) = (Paths::default(), Vec::new());
    for step in steps.iter() {
        request.check_time()?;
        let step = Step::read(&step)?;
        let from = matches!(&*step.op, "move" | "copy").then_some(&step.from);
        for pointer in from.into_iter().chain([&step.path]) {
            paths.add(pointer.tokens().map(|token| token.decoded().into_owned()));
        }
        read.push(step);
    }
    let before = draft.excerpt(&paths);
    let mut target = Target { root: before.clone(), copied_bytes: 0 };
    for step in read {
        request.check_time()?;
        if !target.apply(step).map_err(|cause| Halt::Failed(format!("JSON Patch: {cause}")))? {
            return Ok(Patch::default());
        }
    }
    let patch = json_patch::diff(&before, &target.root);
    // A custom resource is pruned and validated later, with the usual messages.
    if is_builtin {
        check_result(&patch, before, request.shape()).map_err(Fault::Breaks)?;
    }
    Ok(patch)
}

fn not_a_patch() -> Halt {
    Halt::Failed("type mismatch: the expression should evaluate to a list of JSONPatch".into())
}

impl Step {
    fn read(step: &postern_cel::Value<'_>) -> Result<Self, Halt> {
        let postern_cel::Value::Struct(step) = step else { return Err(not_a_patch()) };
        let text = |field| step.get(field).and_then(|it| it.as_str().map(str::to_owned));
        let pointer = |field| {
            let text = text(field).unwrap_or_default();
            let fault = |_| Halt::Failed(format!("JSON Patch: {text:?} is not a JSON Pointer"));
            PointerBuf::parse(&*text).map_err(fault)
        };
        Ok(Self {
            op: text("op").unwrap_or_default(),
            path: pointer("path")?,
            from: pointer("from")?,
            value: step.get("value").as_ref().map(to_json).transpose()?,
        })
    }
}

struct Target {
    root: Value,
    copied_bytes: usize,
}

impl Target {
    /// Says whether the patch goes on.
    fn apply(&mut self, Step { op, path, from, value }: Step) -> Result<bool, String> {
        let value = match &*op {
            "add" | "replace" => value.unwrap_or_default(),
            "remove" => return self.place(&op, &path)?.remove().map(|_| true),
            "test" if path.is_root() => return Ok(passes(&self.root, value)),
            "test" => return Ok(passes(self.place(&op, &path)?.get()?, value)),
            "move" => self.place(&op, &from)?.remove()?,
            "copy" => {
                let copy = self.place(&op, &from)?.get()?.clone();
                self.copied_bytes += copy.to_string().len();
                if self.copied_bytes > MOST_COPIED_BYTES {
                    return Err(format!("it copies more than {MOST_COPIED_BYTES} bytes"));
                }
                copy
            }
            _ => return Err(format!("Unexpected kind: {op}")),
        };
        if path.count() + depth(&value) > DEEPEST {
            return Err(format!("its result nests deeper than {DEEPEST} levels"));
        }
        match &*op {
            "replace" if path.is_root() => self.root = value,
            "replace" => self.place(&op, &path)?.replace(value)?,
            _ => self.place(&op, &path)?.add(value)?,
        }
        Ok(true)
    }

    fn place(&mut self, op: &str, path: &PointerBuf) -> Result<Place<'_>, String> {
        let missing = || {
            let quote = if op == "replace" { "" } else { "\"" };
            let path = format!("{quote}{path}{quote}");
            format!("{op} operation does not apply: doc is missing path: {path}: missing value")
        };
        let (parents, last) = path.split_back().ok_or_else(missing)?;
        let parent = parents.tokens().try_fold(&mut self.root, |value, token| match value {
            Value::Array(items) => position(&token.decoded(), items.len()).map(|at| &mut items[at]),
            other => other.get_mut(&*token.decoded()),
        });
        let key = last.decoded().into_owned();
        match parent {
            Some(Value::Object(members)) => Ok(Place::Member(members, key)),
            Some(Value::Array(items)) => Ok(Place::Item(items, key)),
            _ => Err(missing()),
        }
    }
}

/// A key in a parent that exists. A member that is absent reads as null.
enum Place<'a> {
    Member(&'a mut serde_json::Map<String, Value>, String),
    Item(&'a mut Vec<Value>, String),
}

impl<'a> Place<'a> {
    fn get(self) -> Result<&'a Value, String> {
        match self {
            Self::Member(members, key) => Ok(members.get(&key).unwrap_or(&Value::Null)),
            Self::Item(items, key) => Ok(&items[index(&key, items.len())?]),
        }
    }

    fn add(self, value: Value) -> Result<(), String> {
        match self {
            Self::Member(members, key) => drop(members.insert(key, value)),
            Self::Item(items, key) if key == "-" => items.push(value),
            Self::Item(items, key) => items.insert(index(&key, items.len() + 1)?, value),
        }
        Ok(())
    }

    fn replace(self, value: Value) -> Result<(), String> {
        let Self::Item(items, key) = self else { return self.add(value) };
        index(&key, items.len()).map(|at| items[at] = value)
    }

    fn remove(self) -> Result<Value, String> {
        match self {
            Self::Member(members, key) => (members.shift_remove(&key))
                .ok_or_else(|| format!("Unable to remove nonexistent key: {key}: missing value")),
            Self::Item(items, key) => Ok(items.remove(index(&key, items.len())?)),
        }
    }
}

/// A position below `length`. A negative one counts from the end.
fn position(key: &str, length: usize) -> Option<usize> {
    let index: isize = key.parse().ok()?;
    let from_start = usize::try_from(index).ok().or_else(|| length.checked_add_signed(index));
    from_start.filter(|&position| position < length)
}

fn index(key: &str, length: usize) -> Result<usize, String> {
    position(key, length).ok_or_else(|| format!("Unable to access invalid index: {key}"))
}

/// What is absent passes only a `test` that has no `value`, not one whose `value` is null.
fn passes(found: &Value, wanted: Option<Value>) -> bool {
    match wanted {
        Some(wanted) => !found.is_null() && ItemKey::of_value(found) == ItemKey::of_value(&wanted),
        None => found.is_null(),
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
