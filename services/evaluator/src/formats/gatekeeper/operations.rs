//! The operations that a constraint judges.
//!
//! Gatekeeper's webhook is sent creates and updates, unless its installation adds others. That is
//! not in the policies. So a policy gets the other operations that it was written for: without
//! them it would allow what it is there to deny, and with them all it would block deletions.

use postern_core::Operation;
use serde::Deserialize;
use serde_json::Value;

use super::matching::Match;
use super::targets::is_connect_kind;

/// An entry of a template's `operations`.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub(super) enum Listed {
    Create,
    Update,
    Delete,
    Connect,
    #[serde(rename = "*")]
    All,
}

impl Listed {
    fn covers(self, operation: Operation) -> bool {
        match self {
            Self::Create => operation == Operation::Create,
            Self::Update => operation == Operation::Update,
            Self::Delete => operation == Operation::Delete,
            Self::Connect => operation == Operation::Connect,
            Self::All => true,
        }
    }
}

/// A template's operations.
pub(super) struct Operations {
    wanted: Vec<Operation>,
    are_listed: bool,
    /// Whether a string such as `DELETE` can mean an operation, and not, say, an HTTP method.
    reads_operation: bool,
}

impl Operations {
    /// `mentions` says whether the template's code holds a string.
    pub(super) fn new(
        listed: &[Listed],
        reads_operation: bool,
        mentions: impl Fn(&str) -> bool,
    ) -> Self {
        let are_listed = !listed.is_empty();
        let is_wanted = |operation: &Operation| {
            if are_listed {
                listed.iter().any(|it| it.covers(*operation))
            } else {
                operation.writes() || reads_operation && mentions(operation.as_str())
            }
        };
        Self {
            wanted: Operation::ALL.into_iter().filter(is_wanted).collect(),
            are_listed,
            reads_operation,
        }
    }

    pub(super) fn of_constraint(
        &self,
        matching: &Match,
        parameters: Option<&Value>,
    ) -> Vec<Operation> {
        let connects =
            !self.are_listed && matching.kinds().iter().any(|(_, kind)| is_connect_kind(kind));
        let parameters = parameters.filter(|_| self.reads_operation && !self.are_listed);
        let is_wanted = |it: &Operation| {
            self.wanted.contains(it)
                || (connects && *it == Operation::Connect)
                || parameters.is_some_and(|parameters| holds(parameters, it.as_str()))
        };
        Operation::ALL.into_iter().filter(is_wanted).collect()
    }
}

fn holds(value: &Value, word: &str) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| holds(item, word)),
        Value::Object(fields) => fields.values().any(|field| holds(field, word)),
        other => other == word,
    }
}
