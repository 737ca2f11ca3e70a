//! Which requests the API server must send, from the bindings' targets.

use std::collections::{BTreeMap, BTreeSet};

use postern_core::{
    ANY, Action, Description, Exception, Operation, Phase, SPARED, Target, twin_group,
};
use postern_schema::Kind;
use serde_json::{Value, json};

use super::kinds::is_built_in;

/// One operation on one resource. Any part but the operation may be [`ANY`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Rule {
    group: String,
    version: String,
    resource: String,
    subresource: String,
    operation: &'static str,
}

impl Rule {
    /// A wildcard does not cover a rule that names what it spares.
    fn covers(&self, other: &Self) -> bool {
        self.operation == other.operation
            && fits(&self.group, &other.group)
            && fits(&self.version, &other.version)
            && fits(&self.subresource, &other.subresource)
            && (self.resource == other.resource
                || self.resource == ANY && !SPARED.iter().any(|(group, it)| other.names(group, it)))
    }

    fn names(&self, group: &str, resource: &str) -> bool {
        self.resource == resource && fits(&self.group, group)
    }

    /// Whether `other` takes as they are sent some requests that this rule needs converted.
    fn is_hindered_by(&self, other: &Self, reach: &[Target]) -> bool {
        let meet = |one: &str, other: &str| fits(one, other) || fits(other, one);
        self.operation == other.operation
            && (&self.group, &self.version) != (&other.group, &other.version)
            && reach.iter().any(|it| {
                meet(&it.group, &other.group)
                    && meet(&it.resource, &other.resource)
                    && meet(&it.subresource, &other.subresource)
            })
    }

    fn target(&self) -> Target {
        let Self { group, version, resource, subresource, .. } = self.clone();
        Target { group, version, resource, subresource, ..Target::default() }
    }
}

/// The rules of one webhook. They may match too much, never too little.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rules(BTreeSet<Rule>);

impl Rules {
    /// What a description's bindings need in one phase. `kinds` gives the resources of those that
    /// name only a kind.
    pub fn of(description: &Description, phase: Phase, kinds: &[Kind]) -> Self {
        let mut rules = Self::default();
        targets(description, phase).for_each(|target| rules.add(&target, kinds));
        rules
    }

    /// What these targets need, with all of each custom API group in which one names a kind that is
    /// not installed. Its first objects would otherwise pass before the watcher has discovered it.
    pub(super) fn needed(targets: &[Target], kinds: &[Kind]) -> Self {
        let mut rules = Self::default();
        for target in targets {
            rules.add(target, kinds);
            if needs_discovery(target)
                && target.group != ANY
                && !is_built_in(&target.group)
                && resolve(target, kinds).is_empty()
            {
                rules.add(&Target { kind: ANY.to_owned(), ..target.clone() }, kinds);
            }
        }
        rules
    }

    fn add(&mut self, target: &Target, kinds: &[Kind]) {
        let places = if needs_discovery(target) {
            resolve(target, kinds)
        } else {
            // The kind decides for the object itself, and the resource for its subresources.
            let is_any =
                target.resource.is_empty() || target.kind == ANY && fits(&target.subresource, "");
            let resource = if is_any { ANY } else { &target.resource };
            vec![[&*target.group, version_of(target), resource, &target.subresource]]
        };
        for place in places {
            self.insert(place, target.operations.iter().copied());
        }
    }

    fn insert(&mut self, place: [&str; 4], operations: impl Iterator<Item = Operation>) {
        self.0.extend(operations.map(|operation| {
            let [group, version, resource, subresource] = place.map(str::to_owned);
            Rule { group, version, resource, subresource, operation: operation.as_str() }
        }));
    }

    /// Reads the `rules` of a webhook.
    pub(super) fn read(rules: &Value) -> Self {
        let mut read = Self::default();
        for rule in rules.as_array().into_iter().flatten() {
            let list =
                |key: &str| rule[key].as_array().into_iter().flatten().filter_map(Value::as_str);
            let is_listed = |it: &Operation| list("operations").any(|name| fits(name, it.as_str()));
            for (group, version) in
                list("apiGroups").flat_map(|group| list("apiVersions").map(move |it| (group, it)))
            {
                for path in list("resources") {
                    let (resource, subresource) = path.split_once('/').unwrap_or((path, ""));
                    let operations = Operation::ALL.into_iter().filter(is_listed);
                    read.insert([group, version, resource, subresource], operations);
                }
            }
        }
        read
    }

    /// Adds others.
    pub fn extend(&mut self, others: Self) {
        self.0.extend(others.0);
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether these bring every request that `others` do.
    pub fn cover(&self, others: &Self) -> bool {
        others.0.iter().all(|other| self.0.iter().any(|rule| rule.covers(other)))
    }

    /// If a wildcard reaches a resource: the operations on it that a rule asks for by name.
    pub(super) fn named_beside_wildcard(
        &self,
        group: &str,
        resource: &str,
    ) -> Option<BTreeSet<&'static str>> {
        let by = |resource| self.0.iter().filter(move |rule| rule.names(group, resource));
        by(ANY).next().map(|_| by(resource).map(|rule| rule.operation).collect())
    }

    /// Whether they bring some request for this resource, converted or not.
    pub(super) fn reach(&self, group: &str, resource: &str) -> bool {
        [Some(group), twin_group(group, resource)].into_iter().flatten().any(|group| {
            self.0.iter().any(|rule| rule.names(group, resource) || rule.names(group, ANY))
        })
    }

    pub(super) fn have(&self, operation: Operation) -> bool {
        self.0.iter().any(|rule| rule.operation == operation.as_str())
    }

    /// Whether, in one webhook, some rule would miss a request in another version. The API server
    /// converts only what no rule matches as it is sent, and then only once.
    pub(super) fn hinder_conversion(&self) -> bool {
        self.0.iter().filter(|rule| rule.target().needs_conversion()).any(|rule| {
            let reach: Vec<_> = rule.target().in_every_version().collect();
            self.0.iter().any(|other| rule.is_hindered_by(other, &reach))
        })
    }

    /// One rule for each resource, sorted, and none that another covers. The API server refuses a
    /// list of resources in which wildcards overlap.
    pub(super) fn render(&self) -> Value {
        let has_wildcard = |rule: &&Rule| {
            [&rule.group, &rule.version, &rule.resource, &rule.subresource]
                .iter()
                .any(|it| *it == ANY)
        };
        let wide: Vec<_> = self.0.iter().filter(has_wildcard).collect();
        let mut operations = BTreeMap::<_, Vec<_>>::new();
        for rule in
            self.0.iter().filter(|rule| !wide.iter().any(|it| it != rule && it.covers(rule)))
        {
            let path = match rule.subresource.as_str() {
                "" => rule.resource.clone(),
                subresource => format!("{}/{subresource}", rule.resource),
            };
            operations.entry((&rule.group, &rule.version, path)).or_default().push(rule.operation);
        }
        let rule = |((group, version, path), operations)| json!({"apiGroups": [group], "apiVersions": [version], "resources": [path], "operations": operations, "scope": ANY});
        operations.into_iter().map(rule).collect()
    }
}

pub(super) fn targets(description: &Description, phase: Phase) -> impl Iterator<Item = Target> {
    let bindings = description.capabilities.iter().flat_map(|capability| &capability.bindings);
    let bound = bindings.filter(|binding| !binding.scans_only).flat_map(move |binding| {
        binding.wanted_targets().iter().filter_map(move |target| match binding.action {
            Action::Admit(own) if own == phase => Some(target.clone()),
            // Whatever its events, the finalizer goes on when the object itself is written.
            Action::Finalize { .. } if phase == Phase::Mutate => Some(Target {
                subresource: String::new(),
                operations: vec![Operation::Create, Operation::Update],
                ..target.clone()
            }),
            _ => None,
        })
    });
    let exceptions = description.exceptions.iter().filter(move |_| phase == Phase::Validate);
    bound.chain(exceptions.flat_map(Exception::guarded_targets))
}

pub(super) fn needs_discovery(target: &Target) -> bool {
    target.resource.is_empty() && target.kind != ANY
}

/// Every resource and subresource on which objects of the target's kind arrive.
fn resolve<'a>(target: &'a Target, kinds: &'a [Kind]) -> Vec<[&'a str; 4]> {
    let is_it = |group: &str, kind: &str| kind == target.kind && fits(&target.group, group);
    let mut places = Vec::new();
    for parent in kinds {
        if is_it(&parent.group, &parent.kind) && fits(&target.subresource, "") {
            places.push([&*parent.group, version_of(target), &parent.plural, ""]);
        }
        for sub in &parent.subresources {
            if is_it(&sub.group, &sub.kind) && fits(&target.subresource, &sub.name) {
                // The version of a Scale or an Eviction says nothing of its parent's.
                let version = if sub.kind == parent.kind { version_of(target) } else { ANY };
                places.push([&parent.group, version, &parent.plural, &sub.name]);
            }
        }
    }
    places
}

fn version_of(target: &Target) -> &str {
    if target.version.is_empty() { ANY } else { &target.version }
}

fn fits(wanted: &str, actual: &str) -> bool {
    wanted == actual || wanted == ANY
}
