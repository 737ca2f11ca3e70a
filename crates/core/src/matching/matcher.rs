use std::sync::Arc;

use jiff::Timestamp;

use super::filter::is_listed;
use crate::{Catalog, Entry, Exception, Mismatch, Phase, Settings, Subject};

/// Matches one request against backends' catalogs.
pub struct Matcher<'a> {
    /// The request.
    pub subject: &'a Subject<'a>,
    /// Settings that bound every backend, beside each one's own.
    pub settings: Option<&'a Settings>,
    /// Exceptions from the module's files, which may name any backend's bindings.
    pub exceptions: &'a [Exception],
    /// The time, for exceptions that expire.
    pub now: Timestamp,
}

/// A binding that a request is for.
#[derive(Debug)]
pub struct Match<'c> {
    /// The binding.
    pub entry: &'c Entry,
    /// The exception that spares the request from it.
    pub exempted_by: Option<Arc<str>>,
    /// The exceptions that would, if the backend finds that their conditions hold.
    pub conditional_exceptions: Vec<Arc<str>>,
}

impl Matcher<'_> {
    /// The bindings that the request is for, in declared order.
    pub fn matches<'c>(&self, catalog: &'c Catalog, phase: Phase) -> Vec<Match<'c>> {
        let mut matches: Vec<_> = (catalog.candidates(phase, self.subject))
            .filter(|entry| self.check(catalog, entry).is_ok())
            .map(|entry| Match { entry, exempted_by: None, conditional_exceptions: Vec::new() })
            .collect();
        if matches.is_empty() {
            return matches;
        }
        // Only the backend that described a conditional exception can decide it.
        let of_module = self.exceptions.iter().filter(|exception| !exception.conditional);
        let exceptions = of_module.chain(&catalog.description().exceptions);
        for exception in exceptions.filter(|exception| exception.covers(self.subject, self.now)) {
            for found in matches.iter_mut().filter(|found| exception.names(&found.entry.id)) {
                if exception.conditional {
                    found.conditional_exceptions.push(exception.name.clone());
                } else {
                    found.exempted_by.get_or_insert_with(|| exception.name.clone());
                }
            }
        }
        matches
    }

    /// Says whether the request is for one binding, or else what rules it out.
    pub fn check(&self, catalog: &Catalog, entry: &Entry) -> Result<(), Mismatch> {
        entry.binding.filter.check(self.subject)?;
        if !is_listed(&entry.capability_namespaces, self.subject.namespace) {
            Err(Mismatch::CapabilityNamespace)
        } else if self.is_ignored_by(&catalog.description().settings) {
            Err(Mismatch::IgnoredNamespace)
        } else if entry.binding.skip_finalizer_removal && self.subject.only_removes_finalizers() {
            Err(Mismatch::FinalizerRemoval)
        } else {
            Ok(())
        }
    }

    /// Whether the module, or a backend with `own` settings, leaves out the request's namespace.
    pub fn is_ignored_by(&self, own: &Settings) -> bool {
        self.subject.namespace.is_some_and(|namespace| {
            own.ignores(namespace) || self.settings.is_some_and(|module| module.ignores(namespace))
        })
    }
}
