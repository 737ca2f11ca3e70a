//! The results of every object, gathered under its top owner. It keeps no object's content. No I/O.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;

use super::{Member, Owners, RuleResult};
use crate::watches::{Object, Resource};

/// What a scan has found.
#[derive(Default)]
pub struct Ledger {
    pub(super) owners: Owners,
    /// An object that could not be judged has no entry.
    results: HashMap<Arc<str>, Arc<[RuleResult]>>,
    /// Most objects have the same results as many others, and share them.
    distinct: HashSet<Arc<[RuleResult]>>,
    /// How many of those were in use when last counted.
    in_use: usize,
    /// The namespace and uid of each object whose [`Family`] may have changed, come or gone.
    changed: HashSet<(Arc<str>, Arc<str>)>,
}

/// A top owner, with all that it controls.
pub struct Family<'a> {
    /// The top owner.
    pub top: &'a Member,
    /// For each rule, the worst result among them.
    pub results: Vec<Found<'a>>,
    /// From the top down.
    pub(super) members: Vec<&'a Member>,
    /// Whether each of them has been judged.
    pub(super) is_whole: bool,
}

/// A result, and whose it is.
#[derive(Clone, Copy)]
pub struct Found<'a> {
    /// What the rule found.
    pub result: &'a RuleResult,
    /// The object that it was found in, unless that is the top owner itself.
    pub dependent: Option<&'a Member>,
}

impl Ledger {
    pub(super) fn new(owners: Owners) -> Self {
        Self { owners, ..Self::default() }
    }

    /// Takes in a state of an object. Without `results`, it keeps those that it had.
    pub(super) fn record(
        &mut self,
        resource: &Arc<Resource>,
        object: &Object,
        results: Option<Vec<RuleResult>>,
    ) {
        let member = self.owners.member_of(resource, object);
        let uid = member.uid.clone();
        if self.owners.get(&uid).is_some_and(|known| known.controller == member.controller) {
            self.owners.insert(member);
        } else {
            self.touch_with_dependents(&uid);
            self.owners.insert(member);
            self.touch(&uid);
        }
        if let Some(results) = results
            && self.results.get(&uid).is_none_or(|known| **known != *results)
        {
            let results = self.share(results);
            self.results.insert(uid.clone(), results);
            self.touch(&uid);
        }
    }

    pub(super) fn remove(&mut self, uid: &str) {
        self.touch_with_dependents(uid);
        self.owners.remove(uid);
        self.results.remove(uid);
    }

    /// Ends a list. Whatever it did not name is gone.
    pub(super) fn keep_only(&mut self, resource: &Arc<Resource>, listed: &HashSet<Arc<str>>) {
        let gone =
            self.owners.all().filter(|it| it.resource == *resource && !listed.contains(&it.uid));
        for uid in gone.map(|it| it.uid.clone()).collect::<Vec<_>>() {
            self.remove(&uid);
        }
    }

    pub(super) fn take_changed(&mut self) -> HashSet<(Arc<str>, Arc<str>)> {
        std::mem::take(&mut self.changed)
    }

    /// Each family that has a result, by its top owner's kind, namespace and name.
    pub fn families(&self) -> impl Iterator<Item = Family<'_>> {
        let mut tops: Vec<_> = self.tops().collect();
        tops.sort_by_key(|&top| (&top.resource.group, &top.resource.plural, &top.key));
        tops.into_iter().filter_map(|top| self.family(&top.uid)).filter(|it| !it.results.is_empty())
    }

    pub(super) fn tops(&self) -> impl Iterator<Item = &Member> {
        self.owners.all().filter(|member| self.is_under(member, &member.uid))
    }

    /// `None` unless the object is a top owner.
    pub(super) fn family(&self, uid: &str) -> Option<Family<'_>> {
        let top = self.owners.get(uid).filter(|top| self.is_under(top, uid))?;
        let (mut members, mut next) = (vec![top], 0);
        while let Some(&owner) = members.get(next) {
            let dependents = self.owners.dependents(&owner.uid);
            let mut dependents: Vec<_> =
                dependents.filter(|it| *it.uid != *uid && self.is_under(it, uid)).collect();
            // So that the same results always give the same report.
            dependents.sort_unstable_by_key(|&it| (&it.key, &it.uid));
            members.extend(dependents);
            next += 1;
        }
        let mut worst = IndexMap::<&str, Found<'_>>::new();
        for (place, &member) in members.iter().enumerate() {
            for result in self.results.get(&member.uid).into_iter().flat_map(|it| it.iter()) {
                let found = Found { result, dependent: (place > 0).then_some(member) };
                let kept = worst.entry(&result.rule).or_insert(found);
                if (!result.denies, result.grade) < (!kept.result.denies, kept.result.grade) {
                    *kept = found;
                }
            }
        }
        let is_whole = members.iter().all(|member| self.results.contains_key(&member.uid));
        Some(Family { top, results: worst.into_values().collect(), members, is_whole })
    }

    fn is_under(&self, member: &Member, top: &str) -> bool {
        self.owners.top(&member.uid).is_some_and(|its| *its.uid == *top)
    }

    fn touch(&mut self, uid: &str) {
        let affected = self.owners.get(uid).into_iter().chain(self.owners.top(uid));
        self.changed.extend(affected.map(|it| (it.key.namespace.clone(), it.uid.clone())));
    }

    /// When an owner comes or goes, its dependents stop or start being top owners.
    fn touch_with_dependents(&mut self, uid: &str) {
        self.touch(uid);
        let dependents = self.owners.dependents(uid);
        self.changed.extend(dependents.map(|it| (it.key.namespace.clone(), it.uid.clone())));
    }

    fn share(&mut self, results: Vec<RuleResult>) -> Arc<[RuleResult]> {
        if let Some(shared) = self.distinct.get(results.as_slice()) {
            return shared.clone();
        }
        if self.distinct.len() > 2 * self.in_use {
            self.distinct.retain(|results| Arc::strong_count(results) > 1);
            self.in_use = self.distinct.len();
        }
        let results: Arc<[RuleResult]> = results.into();
        self.distinct.insert(results.clone());
        results
    }
}

impl Family<'_> {
    /// Whether admission would allow every one of them.
    pub fn is_allowed(&self) -> bool {
        !self.results.iter().any(|found| found.result.denies)
    }
}
