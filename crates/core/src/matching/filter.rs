use std::collections::BTreeMap;

use postern_re2::Regex;

use super::Extent;
use super::target::Wildcard;
use crate::{Subject, Target};

/// Selects requests by their envelope and the object's metadata.
///
/// Every field that is set must hold. Within a list, one entry is enough.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// With none, nothing matches.
    pub targets: Vec<Target>,
    /// The object's name.
    pub names: Vec<String>,
    /// The same, unanchored.
    pub name_regexes: Vec<Regex>,
    /// The object's namespace.
    pub namespaces: Vec<String>,
    /// The same, unanchored.
    pub namespace_regexes: Vec<Regex>,
    /// All of these; an empty value means any value.
    pub labels: BTreeMap<String, String>,
    /// All of these; an empty value means any value.
    pub annotations: BTreeMap<String, String>,
    /// Whether the object has a deletion timestamp.
    pub deleting: Option<bool>,
}

/// Why a request is not for a binding. Among targets, a later variant is a nearer miss.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's text says it")]
pub enum Mismatch {
    #[error("kind does not match")]
    Kind,
    #[error("a wildcard kind leaves out Leases, TokenReviews and access reviews")]
    Spared,
    #[error("subresources does not match")]
    Subresource,
    #[error("events does not match")]
    Event,
    #[error("name does not match")]
    Name,
    #[error("nameRegex does not match")]
    NameRegex,
    #[error("namespaces does not match")]
    Namespace,
    #[error("namespaceRegex does not match")]
    NamespaceRegex,
    #[error("labels does not match")]
    Labels,
    #[error("annotations does not match")]
    Annotations,
    #[error("deleting does not match")]
    Deleting,
    #[error("the capability's namespaces do not match")]
    CapabilityNamespace,
    #[error("the namespace is ignored")]
    IgnoredNamespace,
    #[error("the update only removes finalizers")]
    FinalizerRemoval,
    #[error("it runs only in scans")]
    ScansOnly,
}

impl Filter {
    /// Says whether the request matches, or else which field does not.
    pub fn check(&self, subject: &Subject<'_>) -> Result<(), Mismatch> {
        self.check_over(subject, Extent::Event)
    }

    /// Whether the object has the labels, whatever else the filter asks.
    pub fn labels_fit(&self, subject: &Subject<'_>) -> bool {
        has_all(&self.labels, |key| subject.label(key))
    }

    pub(super) fn check_over(&self, subject: &Subject<'_>, extent: Extent) -> Result<(), Mismatch> {
        self.check_identity(subject, extent)?;
        self.check_metadata(subject, extent)
    }

    /// Checks all but the labels, the annotations and the deletion timestamp.
    pub(super) fn check_identity(
        &self,
        subject: &Subject<'_>,
        extent: Extent,
    ) -> Result<(), Mismatch> {
        self.check_targets(subject, extent, Wildcard::Sparing)?;
        self.check_names(subject)
    }

    /// Checks only the labels, the annotations and the deletion timestamp.
    pub fn check_metadata_of(&self, subject: &Subject<'_>) -> Result<(), Mismatch> {
        self.check_metadata(subject, Extent::Event)
    }

    /// Whether it asks anything of the labels, the annotations or the deletion timestamp.
    pub fn reads_metadata(&self) -> bool {
        !(self.labels.is_empty() && self.annotations.is_empty() && self.deleting.is_none())
    }

    pub(super) fn targets_fit(&self, subject: &Subject<'_>, extent: Extent) -> bool {
        self.check_targets(subject, extent, Wildcard::Sparing).is_ok()
    }

    /// Whether the request matches, where this is the filter of an exception.
    pub(crate) fn exempts(&self, subject: &Subject<'_>, extent: Extent) -> bool {
        self.check_targets(subject, extent, Wildcard::Everything).is_ok()
            && self.check_names(subject).is_ok()
            && self.check_metadata(subject, extent).is_ok()
    }

    fn check_names(&self, subject: &Subject<'_>) -> Result<(), Mismatch> {
        require(is_listed(&self.names, subject.name), Mismatch::Name)?;
        require(
            is_matched(&self.name_regexes, || subject.name_for_patterns()),
            Mismatch::NameRegex,
        )?;
        require(is_listed(&self.namespaces, subject.namespace), Mismatch::Namespace)?;
        let namespace = || subject.namespace_for_patterns();
        require(is_matched(&self.namespace_regexes, namespace), Mismatch::NamespaceRegex)
    }

    fn check_metadata(&self, subject: &Subject<'_>, extent: Extent) -> Result<(), Mismatch> {
        require(self.labels_fit(subject), Mismatch::Labels)?;
        require(has_all(&self.annotations, |key| subject.annotation(key)), Mismatch::Annotations)?;
        require(
            extent == Extent::Lifetime
                || self.deleting.is_none_or(|deleting| deleting == subject.is_deleting()),
            Mismatch::Deleting,
        )
    }

    fn check_targets(
        &self,
        subject: &Subject<'_>,
        extent: Extent,
        wildcard: Wildcard,
    ) -> Result<(), Mismatch> {
        let mut nearest = Mismatch::Kind;
        for target in &self.targets {
            match target.check(subject, extent, wildcard) {
                Ok(()) => return Ok(()),
                Err(mismatch) => nearest = nearest.max(mismatch),
            }
        }
        Err(nearest)
    }
}

fn require(holds: bool, mismatch: Mismatch) -> Result<(), Mismatch> {
    if holds { Ok(()) } else { Err(mismatch) }
}

pub(super) fn is_listed(list: &[String], value: Option<&str>) -> bool {
    list.is_empty() || value.is_some_and(|value| list.iter().any(|entry| entry == value))
}

fn is_matched<'a>(regexes: &[Regex], value: impl FnOnce() -> Option<&'a str>) -> bool {
    regexes.is_empty()
        || value().is_some_and(|value| regexes.iter().any(|regex| regex.is_match(value)))
}

fn has_all<'a>(
    wanted: &BTreeMap<String, String>,
    actual: impl Fn(&str) -> Option<&'a str>,
) -> bool {
    wanted
        .iter()
        .all(|(key, value)| actual(key).is_some_and(|found| value.is_empty() || found == value))
}
