//! What a description can say, though hardly anybody means it. `proto/cases/README.md` has the list.

mod obstacles;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::time::Duration;

pub use obstacles::{Obstacle, Term};
use postern_schema::{Kinds, is_dns_label, is_dns_subdomain, is_namespace_glob, is_qualified_name};

use crate::schedule::check_cron;
use crate::{
    Action, Binding, Capability, Description, SYSTEM_NAMESPACE, Settings, Target, Timing,
    any_glob_matches,
};

const TWICE: &str = "there are two of this name; rename one";
/// The API server waits no longer for a webhook.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(30);

impl Description {
    /// Each mistake, with its place and its cure.
    pub fn mistakes(&self) -> Vec<String> {
        let mut kinds = Kinds::builtin();
        for definition in self.definitions.iter().filter_map(|it| serde_json::from_slice(it).ok()) {
            // Whoever installs it says what is wrong with it.
            let _ = kinds.add_crd(&definition);
        }
        let mut found = Vec::new();
        let mut report = |place: String, mistakes: Vec<String>| {
            found.extend(mistakes.into_iter().map(|mistake| format!("{place}: {mistake}")));
        };
        report("the backend".to_owned(), of_settings(&self.settings));
        let mut capabilities = HashSet::new();
        for capability in &self.capabilities {
            let name = &capability.name;
            let names = [name].into_iter().chain(&capability.namespaces);
            let twice = (!capabilities.insert(name)).then(|| TWICE.to_owned());
            let mistakes = names.filter_map(|it| misnamed_label(it)).chain(twice).collect();
            report(format!("capability {name:?}"), mistakes);
            for binding in &capability.bindings {
                let reach = unreachable(binding, capability, &self.settings, &kinds);
                let reach = reach.into_iter().map(|it| format!("it can never match: {it}"));
                let mistakes = of_binding(binding).chain(reach).collect();
                report(format!("binding {:?}", capability.id_of(binding)), mistakes);
            }
            let mut schedules = HashSet::new();
            for schedule in &capability.schedules {
                let twice = (!schedules.insert(&schedule.name)).then(|| TWICE.to_owned());
                let cron = match &schedule.timing {
                    Timing::Cron(fields) => check_cron(fields).err(),
                    Timing::Every(_) => None,
                };
                let mistakes = [misnamed_subdomain(&schedule.name), twice, cron];
                let id = format!("{name}/{}", schedule.name);
                report(format!("schedule {id:?}"), mistakes.into_iter().flatten().collect());
            }
        }
        found
    }
}

fn misnamed(name: &str, is_valid: fn(&str) -> bool, rule: &str) -> Option<String> {
    (!is_valid(name)).then(|| {
        format!("{name:?} is not an RFC 1123 name; use at most {rule}, with a letter or digit at each end")
    })
}

fn misnamed_label(name: &str) -> Option<String> {
    misnamed(name, is_dns_label, "63 lower-case letters, digits and `-`")
}

fn misnamed_subdomain(name: &str) -> Option<String> {
    misnamed(name, is_dns_subdomain, "253 lower-case letters, digits, `-` and `.`")
}

fn of_settings(settings: &Settings) -> Vec<String> {
    let Settings { module, timeout, .. } = settings;
    let mut globs: Vec<_> =
        settings.ignored_namespaces.iter().chain(&settings.watch_ignored_namespaces).collect();
    globs.sort();
    globs.dedup();
    let rule = "63 lower-case letters, digits, `-` and `*`";
    let globs = globs.into_iter().filter_map(|glob| misnamed(glob, is_namespace_glob, rule));
    let timeout = (*timeout > LONGEST_TIMEOUT)
        .then(|| format!("its timeout is {timeout:?}; use whole seconds, from 1 to 30"));
    misnamed_label(module)
        .filter(|_| !module.is_empty())
        .into_iter()
        .chain(globs)
        .chain(timeout)
        .collect()
}

fn of_binding(binding: &Binding) -> impl Iterator<Item = String> {
    let finalizer = match &binding.action {
        Action::Finalize { finalizer: Some(name) }
            if !(name.contains('/') && is_qualified_name(name)) =>
        {
            Some(format!("{name:?} is no finalizer; write it as example.com/name"))
        }
        _ => None,
    };
    let has_subresource = binding.filter.targets.iter().any(|it| !it.subresource.is_empty());
    let subresource = (has_subresource && binding.action.phase().is_none())
        .then(|| "only admission sees subresources; use mutate or validate".to_owned());
    [misnamed_subdomain(&binding.name), finalizer, subresource].into_iter().flatten()
}

/// Why a binding can never match, each with its cure.
fn unreachable(
    binding: &Binding,
    capability: &Capability,
    settings: &Settings,
    kinds: &Kinds,
) -> Vec<String> {
    let (filter, bounds) = (&binding.filter, &capability.namespaces);
    let obstacles = filter.obstacles().into_iter();
    let mut found: Vec<_> = obstacles.map(|it| format!("{}; {}", it.because, it.help)).collect();
    let widen = || format!("its capability's namespaces, [{}]; widen those", bounds.join(", "));
    for name in &filter.namespaces {
        if !is_dns_label(name) {
            found.push(format!(
                "no namespace is named `{name}`; use `namespaceRegex` for a pattern"
            ));
        } else if !(bounds.is_empty() || bounds.contains(name)) {
            found.push(format!("the namespace `{name}` is outside {}", widen()));
        }
    }
    if obstacles::are_disjoint(bounds, &filter.namespace_regexes) {
        found.push(format!("all that `namespaceRegex` matches is outside {}", widen()));
    }
    let listed = if filter.namespaces.is_empty() { bounds } else { &filter.namespaces };
    let is_ignored = |name: &String| match binding.action {
        Action::Admit(_) => settings.ignores(name),
        _ => any_glob_matches(&settings.watch_ignored_namespaces, name),
    };
    if !listed.is_empty() && listed.iter().all(is_ignored) {
        let is_system = listed.iter().any(|name| name == SYSTEM_NAMESPACE);
        let cure = if is_system && !settings.gates_system_namespace {
            "have the backend judge kube-system, or name another"
        } else {
            "name another, or do not have the backend ignore them"
        };
        found.push(format!("all of its namespaces, [{}], are ignored; {cure}", listed.join(", ")));
    }
    let needs_namespace = !(listed.is_empty() && filter.namespace_regexes.is_empty());
    let is_outside = |target: &Target| is_in_no_namespace(target, kinds);
    if needs_namespace && !filter.targets.is_empty() && filter.targets.iter().all(is_outside) {
        let cure = "name no namespace, in the binding or its capability";
        found.push(format!("objects of this kind are in no namespace; {cure}"));
    }
    found
}

/// A Namespace counts as being in itself.
fn is_in_no_namespace(target: &Target, kinds: &Kinds) -> bool {
    let known = kinds.named(&target.kind).find(|it| it.group == target.group);
    known.is_some_and(|it| !(it.namespaced || it.group.is_empty() && it.kind == "Namespace"))
}
