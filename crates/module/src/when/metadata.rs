//! Reports name, namespace, label and deletion filters that no object could pass.

use postern_core::{Filter, Obstacle, Term};

use super::Site;
use super::kinds::Named;
use crate::check_label_name;

pub(super) fn check(filter: &Filter, named: &[Named<'_>], site: &mut Site<'_>) {
    for Obstacle { field, term, because, help } in filter.obstacles() {
        let at = match term {
            Term::Whole => site.at.key(field),
            Term::Index(index) => site.at.key(field).index(index),
            Term::Key(key) => site.at.key(field).key(key),
        };
        site.never_matches(&at, because, help);
    }
    for index in 0..filter.namespaces.len() {
        check_label_name(site.document, &site.at.key("namespaces").index(index), site.problems);
    }
    check_scope(filter, named, site);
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
