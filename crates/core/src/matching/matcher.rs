use std::cell::LazyCell;
use std::sync::Arc;

use jiff::Timestamp;

use super::Extent;
use super::filter::is_listed;
use crate::{
    Action, Catalog, Entry, Exception, Imitation, Mismatch, Mode, Phase, Settings, Subject,
    any_glob_matches,
};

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

impl<'a> Matcher<'a> {
    /// The bindings that the request is for, in declared order.
    pub fn matches<'c>(&self, catalog: &'c Catalog, phase: Phase) -> Vec<Match<'c>> {
        self.select(catalog, |action| action.phase() == Some(phase))
    }

    /// The same, among the bindings whose action is `wanted`. Those that generate or finalize match
    /// an object whatever its last operation was.
    pub fn select<'c>(
        &self,
        catalog: &'c Catalog,
        wanted: impl Fn(&Action) -> bool,
    ) -> Vec<Match<'c>> {
        // These are the same for every binding.
        let own = &catalog.description().settings;
        let is_ignored = LazyCell::new(|| self.is_ignored_by(own));
        let is_unwatched = LazyCell::new(|| self.is_unwatched_by(own));
        let is_for = |entry| self.check_entry(entry, || *is_ignored, || *is_unwatched).is_ok();
        let mut matches: Vec<_> = (catalog.candidates(self.subject))
            .filter(|entry| wanted(&entry.binding.action) && is_for(*entry))
            .map(|entry| Match { entry, exempted_by: None, conditional_exceptions: Vec::new() })
            .collect();
        if matches.is_empty() {
            return matches;
        }
        // An exception for a workload reaches what controllers do for it.
        let owners = LazyCell::new(|| {
            let as_owner = |owner| self.subject.for_owner(owner, self.subject.object);
            self.subject.owners().map(as_owner).collect::<Vec<_>>()
        });
        for exception in self.exceptions_for(catalog) {
            let reaches = |extent| {
                exception.filter.exempts(self.subject, extent)
                    || owners.iter().any(|owner| exception.filter.exempts(owner, extent))
            };
            // Filters can be costly, and most requests need only one extent.
            let mut last: Option<(Extent, bool)> = None;
            for found in &mut matches {
                let extent = Extent::of_exception(&found.entry.binding.action);
                let known = last.filter(|(asked, _)| *asked == extent);
                let (_, covers) = *last.insert(known.unwrap_or_else(|| (extent, reaches(extent))));
                if !(covers && exception.names(&found.entry.id)) {
                    continue;
                }
                if exception.conditional {
                    found.conditional_exceptions.push(exception.name.clone());
                } else {
                    found.exempted_by.get_or_insert_with(|| exception.name.clone());
                }
            }
        }
        matches
    }

    /// An enforced binding that the Pods of this ReplicaSet or Job would escape, by passing for those
    /// of an exempt workload.
    pub fn escape<'c>(&self, catalog: &'c Catalog, imitation: Imitation<'a>) -> Option<&'c Entry> {
        if self.is_ignored_by(&catalog.description().settings) {
            return None;
        }
        let imitation = self.subject.for_owner(imitation.owner, Some(imitation.template));
        let exempts = |it: &Exception, subject| it.filter.exempts(subject, Extent::State);
        let escapes: Vec<_> = (self.exceptions_for(catalog))
            .filter(|it| exempts(it, &imitation) && !exempts(it, self.subject))
            .collect();
        let is_escaped = |Entry { id, binding, .. }: &&Entry| {
            binding.mode == Mode::Enforce
                && binding.action.phase().is_some()
                && binding.filter.targets.iter().any(|it| it.names_kind("", "Pod", "pods"))
                && escapes.iter().any(|exception| exception.names(id))
        };
        catalog.entries().iter().find(is_escaped)
    }

    fn exceptions_for<'e>(&'e self, catalog: &'e Catalog) -> impl Iterator<Item = &'e Exception> {
        // Only the backend that described a conditional exception can decide it.
        let of_module = self.exceptions.iter().filter(|exception| !exception.conditional);
        let exceptions = of_module.chain(&catalog.description().exceptions);
        exceptions.filter(|exception| exception.is_in_force(self.now))
    }

    /// Says whether the request is for one binding, or else what rules it out.
    pub fn check(&self, catalog: &Catalog, entry: &Entry) -> Result<(), Mismatch> {
        let own = &catalog.description().settings;
        self.check_entry(entry, || self.is_ignored_by(own), || self.is_unwatched_by(own))
    }

    fn check_entry(
        &self,
        entry: &Entry,
        is_ignored: impl FnOnce() -> bool,
        is_unwatched: impl FnOnce() -> bool,
    ) -> Result<(), Mismatch> {
        let action = &entry.binding.action;
        let (filter, extent) = (&entry.binding.filter, Extent::of_binding(action));
        if entry.binding.judges_scale_by_parent && self.subject.is_scale() {
            filter.check_identity(self.subject, extent)?;
        } else {
            filter.check_over(self.subject, extent)?;
        }
        let is_left_out = || match action {
            Action::Admit(_) => is_ignored(),
            _ => is_unwatched(),
        };
        if !is_listed(&entry.capability_namespaces, self.subject.namespace) {
            Err(Mismatch::CapabilityNamespace)
        } else if is_left_out() {
            Err(Mismatch::IgnoredNamespace)
        } else if entry.binding.skip_finalizer_removal && self.subject.only_removes_finalizers() {
            Err(Mismatch::FinalizerRemoval)
        } else if entry.binding.scans_only && !self.subject.requester().is_scan() {
            Err(Mismatch::ScansOnly)
        } else {
            Ok(())
        }
    }

    fn is_unwatched_by(&self, own: &Settings) -> bool {
        self.subject.namespace.is_some_and(|namespace| {
            let mut all = self.settings.into_iter().chain([own]);
            all.any(|settings| any_glob_matches(&settings.watch_ignored_namespaces, namespace))
        })
    }

    /// Whether the module, or a backend with `own` settings, leaves out the request's namespace.
    pub fn is_ignored_by(&self, own: &Settings) -> bool {
        // The lists add up, but the module alone says whether kube-system is judged.
        self.subject.namespace.is_some_and(|namespace| match self.settings {
            Some(module) => {
                module.ignores(namespace) || any_glob_matches(&own.ignored_namespaces, namespace)
            }
            None => own.ignores(namespace),
        })
    }
}
