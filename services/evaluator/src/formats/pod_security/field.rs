//! Typed reads that know where they are, so that a denial can say it.
//!
//! They read as the API server decodes: `null` is absent, and any other wrong type is an error.

use std::fmt::{self, Display, Formatter};

use postern_json::{Node, View};

/// A field has the wrong type. It holds the whole sentence.
pub(super) struct Malformed(pub(super) String);

pub(super) type Read<T = ()> = Result<T, Malformed>;

/// Whose field it is.
#[derive(Clone, Copy)]
pub(super) enum Owner<'a> {
    Pod,
    /// `position` counts through all three lists of containers.
    Container {
        noun: &'static str,
        name: &'a str,
        position: usize,
    },
}

/// A place in the object, which may be empty. It displays as its path.
#[derive(Clone, Copy)]
pub(super) struct Field<'a> {
    pub(super) owner: Owner<'a>,
    node: Option<Node<'a>>,
    parent: Option<&'a Field<'a>>,
    step: Step<'a>,
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Keys(&'a [&'a str]),
    Index(usize),
    Entry(&'a str),
}

impl<'a> Field<'a> {
    /// `node`, which stands at `path` within its owner.
    pub(super) fn root(owner: Owner<'a>, node: Option<Node<'a>>, path: &'a [&'a str]) -> Self {
        let node = node.filter(|node| !node.is_null());
        Self { owner, node, parent: None, step: Step::Keys(path) }
    }

    fn child(&'a self, node: Option<Node<'a>>, step: Step<'a>) -> Self {
        let node = node.filter(|node| !node.is_null());
        Self { owner: self.owner, node, parent: Some(self), step }
    }

    /// The field under a chain of keys.
    pub(super) fn at(&'a self, keys: &'a [&'a str]) -> Read<Self> {
        let mut node = self.node;
        for (depth, key) in keys.iter().enumerate() {
            match node.map(Node::view) {
                None | Some(View::Null) => break,
                Some(View::Object(object)) => node = object.get(key),
                Some(_) => {
                    let above = Step::Keys(keys.get(..depth).unwrap_or_default());
                    return Err(self.child(node, above).must_be("a mapping"));
                }
            }
        }
        Ok(self.child(node, Step::Keys(keys)))
    }

    pub(super) fn node(&self) -> Option<Node<'a>> {
        self.node
    }

    pub(super) fn is_set(&self) -> bool {
        self.node.is_some()
    }

    pub(super) fn flag(&self) -> Read<Option<bool>> {
        self.typed(Node::as_bool, "true or false")
    }

    pub(super) fn integer(&self) -> Read<Option<i64>> {
        self.typed(Node::as_i64, "an integer")
    }

    pub(super) fn text(&self) -> Read<Option<&'a str>> {
        self.typed(Node::as_str, "a string")
    }

    /// For the strings that Kubernetes does not tell from absent when they are empty.
    pub(super) fn text_or_empty(&self) -> Read<&'a str> {
        Ok(self.text()?.unwrap_or_default())
    }

    pub(super) fn items(&'a self) -> Read<impl Iterator<Item = Self>> {
        let items = self.typed(Node::as_array, "a list")?.into_iter().flat_map(|list| list.iter());
        Ok(items.enumerate().map(|(index, item)| self.child(Some(item), Step::Index(index))))
    }

    pub(super) fn entries(&'a self) -> Read<impl Iterator<Item = (&'a str, Self)>> {
        let object = self.typed(Node::as_object, "a mapping")?;
        let entries = object.into_iter().flat_map(|object| object.iter());
        Ok(entries.map(|(key, value)| (key, self.child(Some(value), Step::Entry(key)))))
    }

    fn typed<T>(&self, read: impl Fn(Node<'a>) -> Option<T>, wanted: &str) -> Read<Option<T>> {
        self.node.map(|node| read(node).ok_or_else(|| self.must_be(wanted))).transpose()
    }

    /// The error for a field that is not what it has to be.
    pub(super) fn must_be(&self, wanted: &str) -> Malformed {
        let found = match self.node.map(Node::view) {
            None | Some(View::Null) => "absent",
            Some(View::Bool(_)) => "a boolean",
            Some(View::Int(_) | View::Uint(_) | View::Float(_)) => "a number",
            Some(View::String(_)) => "a string",
            Some(View::Array(list)) if list.is_empty() => "an empty list",
            Some(View::Array(_)) => "a list",
            Some(View::Object(_)) => "a mapping",
        };
        Malformed(format!(
            "{} cannot be checked: {self} is {found}, and must be {wanted}",
            self.owner
        ))
    }

    /// Returns whether it wrote anything.
    fn write_path(&self, out: &mut Formatter<'_>) -> Result<bool, fmt::Error> {
        let mut begun = self.parent.map_or(Ok(false), |parent| parent.write_path(out))?;
        match self.step {
            Step::Index(index) => write!(out, "[{index}]")?,
            Step::Entry(key) => write!(out, "[{}]", Quoted(key))?,
            Step::Keys(keys) => {
                for key in keys {
                    write!(out, "{}{key}", if begun { "." } else { "" })?;
                    begun = true;
                }
            }
        }
        Ok(begun)
    }
}

impl Display for Field<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        if self.write_path(out)? { Ok(()) } else { out.write_str("it") }
    }
}

impl Display for Owner<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pod => out.write_str("the Pod"),
            Self::Container { noun, name, .. } => write!(out, "{noun} {}", Quoted(name)),
        }
    }
}

/// Text from the object: quoted, escaped, and cut where it is longer than any valid name.
pub(super) struct Quoted<'a>(pub(super) &'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        const LONGEST: usize = 253;
        match self.0.char_indices().nth(LONGEST).and_then(|(end, _)| self.0.get(..end)) {
            Some(start) => write!(out, "{start:?}…"),
            None => write!(out, "{:?}", self.0),
        }
    }
}
