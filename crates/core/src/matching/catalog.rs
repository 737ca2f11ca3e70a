use std::collections::HashSet;
use std::sync::Arc;

use super::index::Index;
use super::step::{self, Place, Step};
use crate::{Action, Binding, Description, Filter, Phase, Subject};

/// One revision of a backend's description, checked and indexed for matching.
#[derive(Debug)]
pub struct Catalog {
    revision: Arc<str>,
    description: Description,
    entries: Vec<Entry>,
    index: Index,
    steps: Vec<Step>,
    finalizes: bool,
}

/// A binding in a [`Catalog`].
#[derive(Debug)]
pub struct Entry {
    /// `CAPABILITY/BINDING`.
    pub id: Arc<str>,
    /// The binding itself.
    pub binding: Binding,
    pub(super) capability_namespaces: Arc<[String]>,
    pub(super) place: Place,
}

/// Why a backend's description cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidDescription {
    /// Without a revision, a change of policies could not be noticed.
    #[error("its description has no revision; set one that changes with its content")]
    NoRevision,
    /// Calls name bindings by phase and id.
    #[error("it describes the binding {0:?} twice; give each a name of its own")]
    Duplicate(String),
    /// The binding would silently never run.
    #[error(
        "the filter of {0:?} can never match; give it targets, each with operations and a kind or resource"
    )]
    NoTarget(String),
    /// A strict description has these [`Description::mistakes`].
    #[error("{}", .0.join(". "))]
    Mistakes(Vec<String>),
}

impl Catalog {
    /// Checks and indexes a description.
    pub fn new(description: Description) -> Result<Self, InvalidDescription> {
        if description.revision.is_empty() {
            return Err(InvalidDescription::NoRevision);
        }
        let mistakes = description.strict.then(|| description.mistakes());
        if let Some(mistakes) = mistakes.filter(|found| !found.is_empty()) {
            return Err(InvalidDescription::Mistakes(mistakes));
        }
        let mut entries = Vec::new();
        let mut ids = HashSet::new();
        for capability in &description.capabilities {
            let namespaces: Arc<[String]> = capability.namespaces.as_slice().into();
            for binding in &capability.bindings {
                let id = capability.id_of(binding);
                if !has_usable_targets(&binding.filter) {
                    return Err(InvalidDescription::NoTarget(id));
                }
                if !ids.insert((binding.action == Phase::Mutate.into(), id.clone())) {
                    return Err(InvalidDescription::Duplicate(id));
                }
                entries.push(Entry {
                    id: id.into(),
                    binding: binding.clone(),
                    capability_namespaces: namespaces.clone(),
                    place: Place::default(),
                });
            }
        }
        Ok(Self {
            revision: description.revision.as_str().into(),
            finalizes: entries
                .iter()
                .any(|it| matches!(it.binding.action, Action::Finalize { .. })),
            description,
            steps: step::form(&mut entries),
            index: Index::new(&entries),
            entries,
        })
    }

    /// The revision that calls must carry.
    pub fn revision(&self) -> &Arc<str> {
        &self.revision
    }

    /// The description as the backend gave it.
    pub fn description(&self) -> &Description {
        &self.description
    }

    /// Every binding, in declared order.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The bindings that need conversion or reinvocation, in declared order.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// Whether any binding finalizes. Where none does, admission need not look.
    pub fn finalizes(&self) -> bool {
        self.finalizes
    }

    /// The bindings that may be for the request, in declared order.
    pub(super) fn candidates(
        &self,
        subject: &Subject<'_>,
    ) -> impl Iterator<Item = &Entry> + use<'_> {
        self.index.candidates(&self.entries, subject).filter_map(|at| self.entries.get(at))
    }
}

fn has_usable_targets(filter: &Filter) -> bool {
    !filter.targets.is_empty()
        && (filter.targets.iter()).all(|target| {
            !(target.operations.is_empty() || target.kind.is_empty() && target.resource.is_empty())
        })
}
