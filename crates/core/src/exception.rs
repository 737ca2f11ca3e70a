use std::sync::Arc;

use jiff::Timestamp;

use crate::matching::Extent;
use crate::{Filter, Subject};

/// Exempts some requests from some bindings.
#[derive(Clone, Debug)]
pub struct Exception {
    /// Unique in the module.
    pub name: Arc<str>,
    /// Each is `CAPABILITY/BINDING` or `CAPABILITY/*`.
    pub bindings: Vec<String>,
    /// The requests that are exempt.
    pub filter: Filter,
    /// For people.
    pub reason: String,
    /// When it stops applying.
    pub expires: Option<Timestamp>,
    /// It also has a condition, which only the backend that owns the binding can decide.
    pub conditional: bool,
}

impl Exception {
    /// Whether an entry of [`Self::bindings`] stands for the binding `id`.
    pub fn entry_names(entry: &str, id: &str) -> bool {
        match entry.strip_suffix("/*") {
            Some(capability) => id.split_once('/').is_some_and(|(owner, _)| owner == capability),
            None => entry == id,
        }
    }

    /// Whether it is aimed at the binding `id`.
    pub fn names(&self, id: &str) -> bool {
        self.bindings.iter().any(|entry| Self::entry_names(entry, id))
    }

    /// Whether it is in force for this request, its condition aside.
    pub fn covers(&self, subject: &Subject<'_>, now: Timestamp) -> bool {
        self.is_in_force(now) && self.filter.exempts(subject, Extent::Event)
    }

    /// Whether it has yet to expire.
    pub fn is_in_force(&self, now: Timestamp) -> bool {
        self.expires.is_none_or(|expires| now < expires)
    }
}
