//! What keeps a filter from ever matching, whatever its kinds and wherever it was written.

use postern_re2::Regex;
use postern_schema::{is_label_value, is_qualified_name};

use crate::{Filter, Operation};

/// These arrive as objects of their own, without their parent's metadata.
const BARE_SUBRESOURCES: [&str; 8] =
    ["scale", "exec", "attach", "portforward", "proxy", "eviction", "binding", "token"];

/// A reason why no object can pass a filter.
pub struct Obstacle<'a> {
    /// The field at fault, as a rule's `when` names it.
    pub field: &'static str,
    /// The part of that field.
    pub term: Term<'a>,
    /// What is wrong.
    pub because: String,
    /// What to do.
    pub help: &'static str,
}

/// A part of a filter's field.
pub enum Term<'a> {
    /// All of it.
    Whole,
    /// An entry of a list.
    Index(usize),
    /// An entry of a map.
    Key(&'a str),
}

impl Filter {
    /// Finds name, label and deletion filters that no object could pass.
    pub fn obstacles(&self) -> Vec<Obstacle<'_>> {
        let misnamed = |(_, name): &(_, &String)| name.is_empty() || name.contains(['*', '/', '%']);
        let names = self.names.iter().enumerate().filter(misnamed).map(|(index, name)| Obstacle {
            field: "name",
            term: Term::Index(index),
            because: format!("no object is named `{name}`"),
            help: "`name` is compared exactly; use `nameRegex` for a pattern",
        });
        let (namespaces, regexes) = (&self.namespaces, &self.namespace_regexes);
        names
            .chain(no_overlap("name", &self.names, "nameRegex", &self.name_regexes))
            .chain(no_overlap("namespaces", namespaces, "namespaceRegex", regexes))
            .chain(self.bad_keys())
            .chain(self.absent_metadata())
            .chain(self.misplaced_deleting())
            .collect()
    }

    fn bad_keys(&self) -> impl Iterator<Item = Obstacle<'_>> {
        let help = "keys and values are compared exactly; an empty value means any value";
        let bad =
            move |field, key, because| Obstacle { field, term: Term::Key(key), because, help };
        let labels = (self.labels.iter())
            .filter(|(key, value)| !is_qualified_name(key) || !is_label_value(value))
            .map(move |(key, it)| {
                bad("labels", key, format!("`{key}: {it}` is not a valid label"))
            });
        let annotations = (self.annotations.keys())
            .filter(|key| !is_qualified_name(&key.to_lowercase()))
            .map(move |key| {
                bad("annotations", key, format!("`{key}` is not a valid annotation key"))
            });
        labels.chain(annotations)
    }

    fn absent_metadata(&self) -> impl Iterator<Item = Obstacle<'_>> {
        let mut subresources = self.targets.iter().map(|target| target.subresource.as_str());
        let bare = subresources.find(|name| BARE_SUBRESOURCES.contains(name));
        let fields = [
            ("labels", !self.labels.is_empty()),
            ("annotations", !self.annotations.is_empty()),
            ("deleting", self.deleting.is_some()),
        ];
        fields.into_iter().filter_map(move |(field, given)| {
            let subresource = bare.filter(|_| given)?;
            let because = format!(
                "the subresource `{subresource}` does not carry its parent's metadata, which `{field}` reads"
            );
            Some(whole(field, because, "filter by name or namespace"))
        })
    }

    fn misplaced_deleting(&self) -> Option<Obstacle<'_>> {
        let only = |operation| {
            let mut operations = self.targets.iter().flat_map(|target| &target.operations);
            !self.targets.is_empty() && operations.all(|it| *it == operation)
        };
        let because = match self.deleting? {
            _ if only(Operation::Delete) => {
                "`deleting` says nothing on `delete` alone, which comes before the timestamp is set"
            }
            true if only(Operation::Create) => "a new object is never being deleted",
            _ => return None,
        };
        let help = "an object that is being deleted is seen in `update` events";
        Some(whole("deleting", because.to_owned(), help))
    }
}

/// Whether both are given, and no entry fits a pattern.
pub(super) fn are_disjoint(entries: &[String], regexes: &[Regex]) -> bool {
    let overlaps = entries.iter().any(|entry| regexes.iter().any(|regex| regex.is_match(entry)));
    !(entries.is_empty() || regexes.is_empty() || overlaps)
}

fn no_overlap<'a>(
    list: &str,
    entries: &[String],
    field: &'static str,
    regexes: &[Regex],
) -> Option<Obstacle<'a>> {
    are_disjoint(entries, regexes).then(|| {
        let because = format!("`{field}` matches nothing in `{list}`");
        whole(field, because, "both must hold; keep one of them")
    })
}

fn whole<'a>(field: &'static str, because: String, help: &'static str) -> Obstacle<'a> {
    Obstacle { field, term: Term::Whole, because, help }
}
