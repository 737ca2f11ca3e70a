//! The watcher and each backend: what the chart would allow them now, and what they have done.

use std::collections::HashSet;
use std::sync::Arc;

use postern_core::Catalog;
use postern_module::Module;
use postern_package::{Call, Rights};
use postern_watcher::{Backends, module_name};

use super::usage::{Place, Usage, report, rule};

/// The module and its backends, as they are now.
pub(super) struct Described {
    pub(super) module: Arc<Module>,
    pub(super) backends: Option<Backends>,
}

pub(super) struct Account {
    /// `None` for the watcher.
    backend: Option<String>,
    usage: Usage,
    /// The rules whose lack the user has been told.
    told: HashSet<String>,
    rights: Rights,
    /// The revisions that `rights` follow from.
    revisions: Vec<String>,
}

/// What the chart's rights say of a call.
pub(super) enum Judgement {
    Allowed,
    /// With the words for the user, the first time.
    Lacking(Option<String>),
}

impl Account {
    pub(super) fn new(backend: Option<String>) -> Self {
        let (usage, told, rights, revisions) = Default::default();
        Self { backend, usage, told, rights, revisions }
    }

    pub(super) fn who(&self) -> String {
        self.backend.as_ref().map_or("the watcher".into(), |name| format!("the backend `{name}`"))
    }

    pub(super) fn allows(&mut self, call: &Call, now: &Described) -> bool {
        !self.refresh(now) || self.rights.allow(call)
    }

    /// Notes a call.
    pub(super) fn judge(&mut self, call: &Call, now: &Described) -> Judgement {
        self.usage.note(call);
        if self.allows(call, now) {
            return Judgement::Allowed;
        }
        let rule = rule(call, [&*call.verb]);
        let words = format!("warning: {} needs a rule that the chart lacks: {rule}", self.who());
        Judgement::Lacking(self.told.insert(rule).then_some(words))
    }

    pub(super) fn report(&mut self, now: &Described) -> Vec<String> {
        self.refresh(now);
        let mut rules = self.usage.rules(&self.rights);
        let place = match &self.backend {
            Some(name) if now.module.pepr.contains_key(name) => Place::PeprPackage,
            Some(_) => Place::Backend,
            None => {
                // They derive from the bindings, and are no news.
                rules[0].clear();
                Place::Module
            }
        };
        report(&self.who(), place, &rules)
    }

    /// Says whether the rights are known. A program may declare some once it has started.
    fn refresh(&mut self, Described { module, backends }: &Described) -> bool {
        let all = backends.iter().flat_map(Backends::all);
        let own = all.filter(|it| self.backend.as_ref().is_none_or(|name| **it.name() == **name));
        let catalogs: Vec<Arc<Catalog>> = own.filter_map(|it| it.catalog()).collect();
        let mut revisions = vec![format!("{:?}", (&module.revision, &module.spec.backends))];
        revisions.extend(catalogs.iter().map(|it| it.revision().to_string()));
        if revisions != self.revisions {
            self.revisions = revisions;
            let descriptions: Vec<_> = catalogs.iter().map(|it| it.description()).collect();
            let mut specs = module.spec.backends.iter();
            self.rights = match specs.position(|it| Some(&it.name) == self.backend.as_ref()) {
                Some(index) => Rights::of_backend(module, index, descriptions.first().copied()),
                None if self.backend.is_some() => Rights::default(),
                None => {
                    let mut rights = Rights::of_watcher(module, module_name(module), &descriptions);
                    rights.keep_cleaning_up(&self.rights);
                    rights
                }
            };
        }
        self.backend
            .as_ref()
            .is_none_or(|name| !catalogs.is_empty() || module.pepr.contains_key(name))
    }
}
