//! What can be checked only once every backend has described itself.

use std::collections::HashMap;
use std::sync::Arc;

use postern_backend::Backend;
use postern_core::{Capability, Catalog, Exception, Settings};
use postern_module::{BackendSpec, Confinement, Module};
use postern_source::{FieldPath, Problems, nearest};

use crate::EVALUATOR;
use crate::member::Declared;

/// Finds definitions that cannot be installed, capabilities that two backends have, bindings that the module leaves nothing to judge, and
/// exceptions to rules that none has. `backends` are the evaluator, first, and all of the module's.
pub fn check_agreement(module: &Module, backends: &[Arc<Backend>]) -> Problems {
    let (mut problems, mut owners, mut ids) = (Problems::default(), HashMap::new(), Vec::new());
    for backend in backends {
        let Some(catalog) = backend.catalog() else { continue };
        ids.extend(catalog.entries().iter().map(|entry| entry.id.clone()));
        let spec = module.spec.backends.iter().find(|spec| *spec.name == **backend.name());
        for capability in &catalog.description().capabilities {
            if let Some((spec, settings)) = spec.zip(module.settings.as_ref()) {
                report_left_out(capability, module, settings, spec, &mut problems);
            }
            let first = *owners.entry(capability.name.clone()).or_insert(&**backend.name());
            if let Some(spec) = spec.filter(|spec| spec.name != first) {
                let what = format!("has the capability `{}`, as `{first}` does", capability.name);
                let help = "rename one; they would share a store and exceptions";
                problems.push(Declared::new(module, spec).problem("name", what).with_help(help));
            }
        }
    }
    module.definitions(catalogs_of(backends).iter().map(|it| it.description()), &mut problems);
    if module.spec.backends.is_empty() || backends.iter().any(|it| it.catalog().is_none()) {
        return problems;
    }
    // A backend at an address is released by itself, and may get the rule later.
    let may_change = module.spec.backends.iter().any(|spec| spec.address.is_some());
    for declared in &module.exceptions {
        for (index, entry) in declared.exception.bindings.iter().enumerate() {
            let owner = entry.split_once('/').and_then(|(capability, _)| owners.get(capability));
            // The evaluator has checked its own.
            if owner == Some(&EVALUATOR) || ids.iter().any(|id| Exception::entry_names(entry, id)) {
                continue;
            }
            let help = match nearest(entry, ids.iter().map(|id| &**id)) {
                Some(known) => format!("did you mean `{known}`?"),
                None => "remove it, or name a rule that exists".into(),
            };
            let at = FieldPath::root().key("spec").key("rules").index(index);
            let problem = declared.document.problem(&at, format!("there is no rule `{entry}`"));
            let problem = problem.with_help(help);
            problems.push(if may_change { problem.as_warning() } else { problem });
        }
    }
    problems
}

/// The catalogs of those that have been described.
pub fn catalogs_of(backends: &[Arc<Backend>]) -> Vec<Arc<Catalog>> {
    backends.iter().filter_map(|backend| backend.catalog()).collect()
}

fn report_left_out(
    capability: &Capability,
    module: &Module,
    settings: &Settings,
    spec: &BackendSpec,
    problems: &mut Problems,
) {
    for binding in capability.bindings.iter().filter(|it| it.action.phase().is_some()) {
        let bounds =
            [Confinement::of_filter(&binding.filter), Confinement(capability.namespaces.clone())];
        let left_out = bounds.iter().find(|it| it.is_left_out(settings));
        let Some(namespace) = left_out.and_then(|it| it.0.first()) else { continue };
        let id = capability.id_of(binding);
        let what = format!("can never run `{id}`: the namespace `{namespace}` is ignored");
        let problem = Declared::new(module, spec).problem("name", what);
        let problem = problem.with_help(Confinement::remedy(settings, namespace));
        // Pepr runs such a module, and a backend at an address is released by itself.
        problems.push(if spec.command.is_some() { problem } else { problem.as_warning() });
    }
}
