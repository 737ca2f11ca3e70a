//! Checks rules against the namespaces that their capability and their module allow.

use postern_core::{SYSTEM_NAMESPACE, Settings};
use postern_schema::Kind;
use postern_source::{Document, FieldPath, Problems};

use super::{Selector, Site};
use crate::check_label_name;

/// The namespaces within which a capability's rules can run.
pub struct Bounds<'a> {
    /// The capability's own list. Empty means all.
    pub namespaces: &'a [String],
    /// The module's settings, for the namespaces that it ignores.
    pub settings: &'a Settings,
}

impl Bounds<'_> {
    /// Checks the capability's list, which stands at `at`.
    pub fn check(&self, document: &Document, at: &FieldPath, problems: &mut Problems) {
        for (index, namespace) in self.namespaces.iter().enumerate() {
            check_label_name(document, &at.index(index), problems);
            if self.settings.ignores(namespace) {
                let message = format!(
                    "this capability is bound to the namespace `{namespace}`, which is ignored"
                );
                problems.push(
                    document.problem(&at.index(index), message).with_help(why_ignored(namespace)),
                );
            }
        }
    }

    /// Checks a rule whose `when` stands at `at`.
    pub fn check_rule(
        &self,
        selector: &Selector,
        document: &Document,
        at: &FieldPath,
        problems: &mut Problems,
    ) {
        let (filter, mut site) = (&selector.filter, Site { document, at, problems });
        let widen = format!("the capability is bound to [{}]", self.namespaces.join(", "));
        let all_ignored =
            filter.namespaces.iter().all(|namespace| self.settings.ignores(namespace));
        for (index, namespace) in filter.namespaces.iter().enumerate() {
            let at = at.key("namespaces").index(index);
            if !self.namespaces.is_empty() && !self.namespaces.contains(namespace) {
                site.report(
                    &at,
                    format!("the namespace `{namespace}` is outside its capability's namespaces"),
                    &widen,
                );
            } else if all_ignored {
                site.never_matches(
                    &at,
                    format!("the namespace `{namespace}` is ignored"),
                    why_ignored(namespace),
                );
            } else if self.settings.ignores(namespace) {
                let problem = site.problem(
                    &at,
                    format!("the namespace `{namespace}` is ignored"),
                    why_ignored(namespace),
                );
                site.problems.push(problem.as_warning());
            }
        }
        if self.namespaces.is_empty() {
            return;
        }
        let regexes = &filter.namespace_regexes;
        if !regexes.is_empty()
            && !self.namespaces.iter().any(|it| regexes.iter().any(|regex| regex.is_match(it)))
        {
            site.report(
                &at.key("namespaceRegex"),
                "all that this matches is outside its capability's namespaces",
                &widen,
            );
        }
        if selector.kinds.as_ref().is_some_and(|kinds| !kinds.iter().any(has_namespace)) {
            site.never_matches(&at.key("kind"), "objects of this kind are in no namespace", &widen);
        }
    }
}

/// A Namespace counts as being in itself.
pub(super) fn has_namespace(kind: &Kind) -> bool {
    kind.namespaced || (kind.group.is_empty() && kind.kind == "Namespace")
}

fn why_ignored(namespace: &str) -> &'static str {
    if namespace == SYSTEM_NAMESPACE {
        "admission always leaves it out, so that a cluster can repair itself"
    } else {
        "remove it here, or from the Module's `alwaysIgnore`"
    }
}
