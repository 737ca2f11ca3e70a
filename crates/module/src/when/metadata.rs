//! Finds name, namespace, label and deletion filters that no object could pass.

use postern_core::{ANY, Filter, Operation};
use postern_re2::Regex;

use super::Site;
use super::kinds::Named;
use crate::check_label_name;
use crate::names::{is_label_value, is_qualified_name};

/// Whatever their parent, even a wildcard or a kind with no definition at hand.
const BARE_SUBRESOURCES: [&str; 8] =
    ["scale", "exec", "attach", "portforward", "proxy", "eviction", "binding", "token"];

pub(super) fn check(filter: &Filter, named: &[Named<'_>], site: &mut Site<'_>) {
    check_names(filter, site);
    check_overlap("name", &filter.names, "nameRegex", &filter.name_regexes, site);
    check_overlap(
        "namespaces",
        &filter.namespaces,
        "namespaceRegex",
        &filter.namespace_regexes,
        site,
    );
    check_scope(filter, named, site);
    check_keys(filter, site);
    check_subresources(filter, named, site);
    check_deleting(filter, site);
}

fn check_names(filter: &Filter, site: &mut Site<'_>) {
    for (index, name) in filter.names.iter().enumerate() {
        if name.is_empty() || name.contains(['*', '/', '%']) {
            let help = "`name` is compared exactly; use `nameRegex` for a pattern";
            site.never_matches(
                &site.at.key("name").index(index),
                format!("no object is named `{name}`"),
                help,
            );
        }
    }
    for index in 0..filter.namespaces.len() {
        check_label_name(site.document, &site.at.key("namespaces").index(index), site.problems);
    }
}

fn check_overlap(
    list: &str,
    entries: &[String],
    field: &str,
    regexes: &[Regex],
    site: &mut Site<'_>,
) {
    let overlaps = entries.iter().any(|entry| regexes.iter().any(|regex| regex.is_match(entry)));
    if !(entries.is_empty() || regexes.is_empty() || overlaps) {
        let because = format!("`{field}` matches nothing in `{list}`");
        site.never_matches(&site.at.key(field), because, "both must hold; keep one of them");
    }
}

fn check_scope(filter: &Filter, named: &[Named<'_>], site: &mut Site<'_>) {
    let outside = |kind: &Named<'_>| {
        !kind.versions.is_empty()
            && !kind.versions.iter().any(|it| super::bounds::has_namespace(it))
    };
    let field = if filter.namespaces.is_empty() { "namespaceRegex" } else { "namespaces" };
    let filtered = !(filter.namespaces.is_empty() && filter.namespace_regexes.is_empty());
    if filtered && !named.is_empty() && named.iter().all(outside) {
        site.never_matches(
            &site.at.key(field),
            "objects of this kind are in no namespace",
            format!("remove `{field}`"),
        );
    }
}

fn check_keys(filter: &Filter, site: &mut Site<'_>) {
    const HELP: &str = "keys and values are compared exactly; an empty value means any value";
    for (key, value) in &filter.labels {
        if !is_qualified_name(key) || !is_label_value(value) {
            let because = format!("`{key}: {value}` is not a valid label");
            site.never_matches(&site.at.key("labels").key(key), because, HELP);
        }
    }
    for key in filter.annotations.keys().filter(|key| !is_qualified_name(&key.to_lowercase())) {
        site.never_matches(
            &site.at.key("annotations").key(key),
            format!("`{key}` is not a valid annotation key"),
            HELP,
        );
    }
}

/// `scale`, `exec` and `eviction` arrive as objects of their own, without the parent's metadata.
fn check_subresources(filter: &Filter, named: &[Named<'_>], site: &mut Site<'_>) {
    let is_bare = |subresource: &&str| {
        let mut versions = named.iter().flat_map(|kind| &kind.versions);
        BARE_SUBRESOURCES.contains(subresource)
            || versions
                .any(|it| it.subresource(subresource).is_some_and(|sent| sent.kind != it.kind))
    };
    let mut subresources =
        filter.targets.iter().map(|target| target.subresource.as_str()).filter(|name| *name != ANY);
    let Some(subresource) = subresources.find(is_bare) else { return };
    let fields = [
        ("labels", !filter.labels.is_empty()),
        ("annotations", !filter.annotations.is_empty()),
        ("deleting", filter.deleting.is_some()),
    ];
    for (field, _) in fields.into_iter().filter(|(_, given)| *given) {
        let because = format!(
            "the subresource `{subresource}` does not carry its parent's metadata, which `{field}` reads"
        );
        site.never_matches(&site.at.key(field), because, "filter by name or namespace");
    }
}

fn check_deleting(filter: &Filter, site: &mut Site<'_>) {
    let only = |operation| {
        let mut operations = filter.targets.iter().flat_map(|target| &target.operations);
        !filter.targets.is_empty() && operations.all(|it| *it == operation)
    };
    let (at, help) =
        (site.at.key("deleting"), "an object that is being deleted is seen in `update` events");
    if filter.deleting.is_some() && only(Operation::Delete) {
        site.never_matches(
            &at,
            "`deleting` says nothing on `delete` alone, which comes before the timestamp is set",
            help,
        );
    } else if filter.deleting == Some(true) && only(Operation::Create) {
        site.never_matches(&at, "a new object is never being deleted", help);
    }
}
