//! Which kinds a scan covers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use postern_core::{ANY, Binding, Catalog, Entry, Filter, Operation, Phase, Target};
use postern_json::Document;

use super::ReportApi;
use crate::watches::Resource;

/// The bindings whose kinds are read.
pub(super) fn bindings(catalogs: &[Arc<Catalog>], wanted: fn(&Binding) -> bool) -> Vec<&Binding> {
    let bindings = catalogs.iter().flat_map(|catalog| catalog.entries()).map(|it| &it.binding);
    bindings.filter(|binding| wanted(binding)).collect()
}

/// The kinds whose creation some binding is for. `served` has each group's preferred version
/// first. A kind is listed in one version: the first of those that the most bindings name.
/// Those that generate decide last, since mutations run only in their own version.
pub(super) fn kinds_to_scan(bindings: &[&Binding], served: &[Arc<Resource>]) -> Vec<Arc<Resource>> {
    let Ok(sample) = Document::parse("{}".into()) else { return Vec::new() };
    // With each filter, its binding's own choice of versions, which breaks a tie.
    let filters = |keep: fn(&Target) -> bool| -> [Vec<Filter>; 3] {
        let only_targets = |binding, targets| Filter {
            targets: creations(binding, targets).filter(keep).collect(),
            ..Filter::default()
        };
        let (admitting, generating): (Vec<&Binding>, Vec<&Binding>) =
            bindings.iter().partition(|it| it.action.generates().is_none());
        [
            admitting.iter().map(|&it| only_targets(it, &it.filter.targets)).collect(),
            admitting.iter().map(|&it| only_targets(it, it.wanted_targets())).collect(),
            generating.iter().map(|&it| only_targets(it, &it.filter.targets)).collect(),
        ]
    };
    let (all, by_name) = (filters(|_| true), filters(|it| it.kind != ANY && it.resource != ANY));
    let mut chosen = BTreeMap::<_, ([usize; 3], &Arc<Resource>)>::new();
    for resource in served.iter().filter(|it| !is_own(&it.group)) {
        let subject = resource.subject(Operation::Create, sample.root());
        let filters = if is_event(resource) { &by_name } else { &all };
        let count = filters
            .each_ref()
            .map(|all| all.iter().filter(|it| it.check(&subject).is_ok()).count());
        // Events are the same objects in both their groups.
        let group = if is_event(resource) { "" } else { resource.group.as_str() };
        let key = (group, resource.plural.as_str());
        if count > chosen.get(&key).map_or([0; 3], |(best, _)| *best) {
            chosen.insert(key, (count, resource));
        }
    }
    chosen.into_values().map(|(_, resource)| resource.clone()).collect()
}

/// The other versions of a `scanned` kind that validations insist on, each with those validations.
pub(super) fn other_versions<'s>(
    catalogs: &[Arc<Catalog>],
    scanned: &Resource,
    served: &'s [Arc<Resource>],
) -> BTreeMap<&'s Resource, Vec<Arc<str>>> {
    let is_other = |it: &&Resource| {
        (&it.group, &it.plural) == (&scanned.group, &scanned.plural) && *it != scanned
    };
    let others: Vec<_> = served.iter().map(|it| &**it).filter(is_other).collect();
    let mut versions = BTreeMap::<_, Vec<_>>::new();
    let (Ok(sample), [_, ..]) = (Document::parse("{}".into()), &others[..]) else {
        return versions;
    };
    for Entry { id, binding, .. } in catalogs.iter().flat_map(|catalog| catalog.entries()) {
        let filter = Filter { targets: binding.filter.targets.clone(), ..Filter::default() };
        let takes =
            |it: &Resource| filter.check(&it.subject(Operation::Create, sample.root())).is_ok();
        if binding.action.phase() == Some(Phase::Validate)
            && !takes(scanned)
            && let Some(version) = others.iter().copied().find(|it| takes(it))
        {
            versions.entry(version).or_default().push(id.clone());
        }
    }
    versions
}

/// The API groups in which to look for those kinds, each with a version, or "" for the preferred
/// ones. The group `*` stands for all.
pub(super) fn groups_to_discover(bindings: &[&Binding]) -> BTreeSet<(String, String)> {
    let targets = bindings.iter().flat_map(|it| {
        creations(it, &it.filter.targets).chain(creations(it, &it.preferred_targets))
    });
    targets.map(|it| (it.group, it.version.replace(ANY, ""))).collect()
}

/// A binding that generates is for an object whatever its last operation was.
fn creations<'a>(binding: &'a Binding, targets: &'a [Target]) -> impl Iterator<Item = Target> {
    let generates = binding.action.generates().is_some();
    (targets.iter().filter(move |it| generates || it.operations.contains(&Operation::Create)))
        .map(|it| Target { operations: vec![Operation::Create], ..it.clone() })
}

/// Reports and Postern's own state, which would otherwise be reported on without end.
fn is_own(group: &str) -> bool {
    group == "postern.dev" || ReportApi::ALL.iter().any(|api| api.group() == group)
}

/// There are many, and each is gone in an hour, so only a rule that names them scans them.
fn is_event(resource: &Resource) -> bool {
    resource.kind == "Event" && matches!(resource.group.as_str(), "" | "events.k8s.io")
}
