//! Builds documents from either parser's events, without recursion and within the limits.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Value;

use super::node::{Node, Place, Quotes};
use super::scalar::Scalar;
use crate::file::File;
use crate::{Limits, Problem, Problems};

/// The parser's number for an anchor; 0 is none.
pub(super) type AnchorId = usize;

/// What a copy of a value would cost.
#[derive(Clone, Copy)]
struct Weight {
    bytes: usize,
    levels: usize,
}

#[derive(Clone)]
enum Item {
    Scalar(Scalar, Place),
    Collection(Node),
}

enum Content {
    List(Vec<Node>),
    /// Each field notes whether it was written here, rather than merged in.
    Mapping {
        fields: IndexMap<String, (Node, bool)>,
        key: Option<(Scalar, Range<usize>)>,
    },
}

/// A mapping or list that has begun and not ended.
struct Open {
    content: Content,
    span: Range<usize>,
    anchor: AnchorId,
    weight: Weight,
}

/// The builder's state between two documents.
pub(super) struct Checkpoint {
    documents: usize,
    problems: usize,
}

pub(super) struct TreeBuilder<'a> {
    pub file: &'a Arc<File>,
    limits: &'a Limits,
    open: Vec<Open>,
    anchors: HashMap<AnchorId, (Item, Weight)>,
    copy_budget: usize,
    documents: Vec<Node>,
    problems: Vec<Problem>,
}

impl<'a> TreeBuilder<'a> {
    pub fn new(file: &'a Arc<File>, limits: &'a Limits) -> Self {
        let copy_budget = limits.alias_bytes.saturating_add(file.text.len().saturating_mul(10));
        Self {
            file,
            limits,
            open: Vec::new(),
            anchors: HashMap::new(),
            copy_budget,
            documents: Vec::new(),
            problems: Vec::new(),
        }
    }

    pub fn finish(self) -> (Vec<Node>, Problems) {
        (self.documents, self.problems.into_iter().collect())
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint { documents: self.documents.len(), problems: self.problems.len() }
    }

    /// Forgets whatever came after the checkpoint. The work spent on aliases stays spent.
    pub fn rewind(&mut self, to: &Checkpoint) {
        self.end_document(Ok(()));
        self.documents.truncate(to.documents);
        self.problems.truncate(to.problems);
    }

    /// Takes the outcome of one document, and makes ready for the next.
    pub fn end_document(&mut self, outcome: Result<(), Problem>) {
        self.problems.extend(outcome.err());
        self.open.clear();
        self.anchors = HashMap::new();
    }

    pub fn scalar(
        &mut self,
        scalar: Scalar,
        quotes: Quotes,
        span: Range<usize>,
        anchor: AnchorId,
    ) -> Result<(), Problem> {
        let text = if let Scalar::Text(text) = &scalar { text.len() } else { 0 };
        let weight = Weight { bytes: size_of::<Node>() + text, levels: 0 };
        self.add(Item::Scalar(scalar, Place::new(span, quotes)), weight, anchor)
    }

    pub fn begin_list(&mut self, span: Range<usize>, anchor: AnchorId) -> Result<(), Problem> {
        self.begin(Content::List(Vec::new()), span, anchor)
    }

    pub fn begin_mapping(&mut self, span: Range<usize>, anchor: AnchorId) -> Result<(), Problem> {
        self.begin(Content::Mapping { fields: IndexMap::new(), key: None }, span, anchor)
    }

    fn begin(
        &mut self,
        content: Content,
        span: Range<usize>,
        anchor: AnchorId,
    ) -> Result<(), Problem> {
        self.check_nesting(1, &span)?;
        self.open.push(Open {
            content,
            span,
            anchor,
            weight: Weight { bytes: size_of::<Node>(), levels: 1 },
        });
        Ok(())
    }

    /// Ends the innermost mapping or list.
    pub fn end(&mut self) -> Result<(), Problem> {
        let Some(open) = self.open.pop() else { return Ok(()) };
        let (value, children): (Value, Vec<Place>) = match open.content {
            Content::List(items) => {
                let (values, places) =
                    items.into_iter().map(|node| (node.value, node.place)).unzip();
                (Value::Array(values), places)
            }
            Content::Mapping { fields, .. } => {
                let mut places = Vec::with_capacity(fields.len());
                let entries = fields.into_iter().map(|(key, (node, _))| {
                    places.push(node.place);
                    (key, node.value)
                });
                (Value::Object(entries.collect()), places)
            }
        };
        let mut place = Place::new(open.span, Quotes::None);
        place.children = children.into();
        self.add(Item::Collection(Node { value, place }), open.weight, open.anchor)
    }

    pub fn alias(&mut self, anchor: AnchorId, span: Range<usize>) -> Result<(), Problem> {
        let Some((item, weight)) = self.anchors.get(&anchor) else {
            return Err(Problem::at(
                self.file,
                span,
                "this alias stands inside the value that it names",
            ));
        };
        self.check_nesting(weight.levels, &span)?;
        self.copy_budget = self.budget_after(*weight, span)?;
        let (item, weight) = (item.clone(), *weight);
        self.add(item, weight, 0)
    }

    fn check_nesting(&self, more: usize, span: &Range<usize>) -> Result<(), Problem> {
        if self.open.len() + more > self.limits.nesting {
            Err(self.too_deep(span.clone()))
        } else {
            Ok(())
        }
    }

    pub fn too_deep(&self, span: Range<usize>) -> Problem {
        Problem::at(
            self.file,
            span,
            format!("nesting is deeper than the limit of {} levels", self.limits.nesting),
        )
    }

    pub fn nesting_limit(&self) -> usize {
        self.limits.nesting
    }

    fn budget_after(&self, copy: Weight, span: Range<usize>) -> Result<usize, Problem> {
        self.copy_budget.checked_sub(copy.bytes).ok_or_else(|| {
            let message =
                format!("YAML aliases expand past the limit of {} bytes", self.limits.alias_bytes);
            Problem::at(self.file, span, message)
                .with_help("use fewer aliases within aliases, or raise the limit")
        })
    }

    fn add(&mut self, item: Item, weight: Weight, anchor: AnchorId) -> Result<(), Problem> {
        let file = self.file;
        let (Item::Scalar(_, place) | Item::Collection(Node { place, .. })) = &item;
        let span = place.span();
        if anchor != 0 {
            // An anchor is a copy too, and anchors can nest.
            self.copy_budget = self.budget_after(weight, span.clone())?;
            self.anchors.insert(anchor, (item.clone(), weight));
        }
        let Some(parent) = self.open.last_mut() else {
            self.documents.push(item.into_node(file)?);
            return Ok(());
        };
        parent.weight = Weight {
            bytes: parent.weight.bytes + weight.bytes,
            levels: parent.weight.levels.max(weight.levels + 1),
        };
        match &mut parent.content {
            Content::List(items) => items.push(item.into_node(file)?),
            Content::Mapping { fields, key } => match (key.take(), item) {
                (None, Item::Scalar(scalar, _)) => *key = Some((scalar, span)),
                (None, Item::Collection(_)) => {
                    return Err(Problem::at(file, span, "a key cannot be a mapping or a list"));
                }
                (Some((Scalar::Merge, at)), item) => merge(fields, item.into_node(file)?)
                    .ok_or_else(|| {
                        Problem::at(file, at, "`<<` takes a mapping, or a list of mappings")
                    })?,
                (Some((name, at)), item) => {
                    let name = name.into_key().map_err(|reason| {
                        Problem::at(file, at.clone(), reason).with_help("quote it")
                    })?;
                    if name.starts_with('\u{a0}') {
                        let problem = Problem::at(
                            file,
                            at.clone(),
                            "this key begins with a no-break space (U+00A0), which does not indent",
                        );
                        self.problems.push(problem.with_help("use plain spaces").as_warning());
                    }
                    let mut node = item.into_node(file)?;
                    node.place.set_key(at.clone());
                    if let Some((_, true)) = fields.insert(name, (node, true)) {
                        let message = format!(
                            "the key {} is given twice; like kubectl, Postern keeps the last",
                            file.slice(at.clone())
                        );
                        self.problems.push(
                            Problem::at(file, at, message)
                                .with_help("remove one, or put `---` between objects")
                                .as_warning(),
                        );
                    }
                }
            },
        }
        Ok(())
    }
}

impl Item {
    fn into_node(self, file: &Arc<File>) -> Result<Node, Problem> {
        match self {
            Self::Collection(node) => Ok(node),
            Self::Scalar(scalar, place) => match scalar.into_value() {
                Ok(value) => Ok(Node { value, place }),
                Err(reason) => Err(Problem::at(file, place.span(), reason).with_help("quote it")),
            },
        }
    }
}

/// kubectl applies `<<` where it stands, so it overwrites the keys above it. In a list of
/// mappings, the first wins.
fn merge(fields: &mut IndexMap<String, (Node, bool)>, from: Node) -> Option<()> {
    let sources: Vec<(Value, Place)> = match from.value {
        Value::Array(items) => items.into_iter().zip(from.place.children).rev().collect(),
        value => vec![(value, from.place)],
    };
    for (source, place) in sources {
        let Value::Object(source) = source else { return None };
        fields.extend(
            source
                .into_iter()
                .zip(place.children)
                .map(|((key, value), place)| (key, (Node { value, place }, false))),
        );
    }
    Some(())
}
