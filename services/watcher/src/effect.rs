//! What a rule would write to the cluster, for previews and for rules that are not enforced.

use std::fmt;
use std::sync::Arc;

use postern_core::Mode;
use serde_json::Value;

use crate::watches::{Key, Resource};

/// One write that the watcher would make if the rule were enforced.
#[derive(Debug)]
pub struct Effect {
    /// `CAPABILITY/BINDING`.
    pub rule: Arc<str>,
    /// The rule's mode.
    pub mode: Mode,
    /// The object because of which the rule acts.
    pub trigger: Named,
    /// The object that is written. If the rule itself fails, it is the trigger.
    pub target: Named,
    /// What would become of it.
    pub change: Change,
}

/// What would become of an object.
#[derive(Debug, PartialEq)]
pub enum Change {
    /// It is created with this content, which is null where it may hold a secret.
    Create(Value),
    /// It is changed. Both states are null where they may hold a secret.
    Update {
        /// As it is.
        before: Value,
        /// As it would be.
        after: Value,
    },
    /// It is deleted.
    Delete,
    /// It stays, and is no longer kept up to date.
    Release,
    /// Nothing, since the rule or its write would fail for this cause.
    Fail(String),
}

/// Names an object.
#[derive(Clone, Debug)]
pub struct Named {
    /// Empty for a trigger that is known only from the mark on what it caused.
    pub api_version: String,
    /// Such as `ConfigMap`.
    pub kind: String,
    /// Its namespace and name.
    pub key: Key,
}

impl Named {
    pub(crate) fn new(resource: &Resource, key: &Key) -> Self {
        Self { api_version: resource.api_version(), kind: resource.kind.clone(), key: key.clone() }
    }
}

impl fmt::Display for Named {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.key)
    }
}

impl Change {
    /// The word used in output.
    pub fn as_str(&self) -> &'static str {
        match self {
            Self::Create(_) => "create",
            Self::Update { .. } => "update",
            Self::Delete => "delete",
            Self::Release => "release",
            Self::Fail(_) => "fail",
        }
    }

    /// Such as `would create ConfigMap shop/a`.
    pub fn describe(&self, target: &Named) -> String {
        match self {
            Self::Fail(cause) => format!("would fail: {cause}"),
            _ => format!("would {} {target}", self.as_str()),
        }
    }

    /// The same without an object's content.
    pub(crate) fn without_content(self) -> Self {
        match self {
            Self::Create(_) => Self::Create(Value::Null),
            Self::Update { .. } => Self::Update { before: Value::Null, after: Value::Null },
            other => other,
        }
    }
}
