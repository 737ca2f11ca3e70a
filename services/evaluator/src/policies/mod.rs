//! One revision of a module's policies, compiled.

mod cache;
mod context;
mod exceptions;
mod exemptions;
mod options;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::Arc;

pub(crate) use cache::{Compile, CompileCache};
pub(crate) use context::CompileContext;
use exemptions::Exemptions;
pub use options::{EnforcementPoint, Options};
use postern_apiserver::ApiServer;
use postern_core::{Capability, Description, Phase};
use postern_module::Module;
use postern_schema::Kinds;
use postern_source::{Document, FieldPath, Problem, Problems};

use crate::Limits;
use crate::check::{Check, Handler};
use crate::effect::Reconciler;
use crate::formats::{self, Compiled, Sources};
use crate::lookups::Stores;
use crate::lookups::cluster::{Cluster, Objects};

/// A module's policies, ready to run.
pub struct Policies {
    description: Description,
    /// Apart, because a mutation and a validation may share an id.
    mutations: HashMap<String, Arc<dyn Check>>,
    validations: HashMap<String, Arc<dyn Check>>,
    reconcilers: HashMap<String, Arc<dyn Reconciler>>,
    pub(crate) exemptions: Exemptions,
    /// The cluster objects that were given as files.
    pub(crate) context: Objects,
    pub(crate) stores: Stores,
    pub(crate) kinds: Kinds,
    pub(crate) limits: Limits,
    /// An API server that knows the definitions and the other objects among the files.
    pub server: ApiServer,
}

impl Policies {
    /// Compiles every policy of a module, and reports every fault. `context` holds cluster objects.
    ///
    /// After an error some policies are missing from the result: check [`Problems::has_errors`].
    pub fn compile(
        module: &Module,
        context: &[Document],
        options: &Options,
        problems: &mut Problems,
    ) -> Self {
        Self::compile_with(&mut CompileCache::default(), module, context, options, problems)
    }

    /// The same, but for the documents that `cache` has from the revision before.
    pub(crate) fn compile_with(
        cache: &mut CompileCache,
        module: &Module,
        objects: &[Document],
        options: &Options,
        problems: &mut Problems,
    ) -> Self {
        let stores = Stores::new(objects, problems);
        let given = Objects::new(objects, &module.kinds, problems);
        let settings = module.settings.clone().unwrap_or_default();
        let context = &CompileContext::new(&module.kinds, &settings, options.has_cluster);
        cache.begin(context, objects.iter().chain(&module.documents));
        let sources = &Sources { module, options, context, cache };
        let compiled = formats::compile(sources, problems);
        check_names(&compiled, problems);
        let exemptions = exceptions::compile(sources, &compiled, problems);
        cache.end();

        let mut capabilities = Vec::new();
        let (mut mutations, mut validations) = (HashMap::new(), HashMap::new());
        let mut reconcilers = HashMap::new();
        for Compiled { mut capability, bindings, .. } in compiled {
            for (binding, handler) in bindings {
                let id = capability.id_of(&binding);
                match handler {
                    Handler::Admit(check) => {
                        check.prepare(&Cluster::of_files(&given));
                        let mutates = binding.action == Phase::Mutate.into();
                        let checks = if mutates { &mut mutations } else { &mut validations };
                        checks.insert(id, check);
                    }
                    Handler::Reconcile(reconciler) => drop(reconcilers.insert(id, reconciler)),
                }
                capability.bindings.push(binding);
            }
            capabilities.push(capability);
        }
        let is_idle = capabilities.iter().all(|capability| capability.bindings.is_empty());
        if is_idle && module.spec.backends.is_empty() && !problems.has_errors() {
            problems.push(nothing_to_run(module, &capabilities));
        }
        let mut server = ApiServer::default();
        module.documents.iter().chain(objects).for_each(|it| server.remember(it.value()));
        Self {
            server,
            description: Description {
                revision: module.revision.clone(),
                capabilities,
                exceptions: exemptions.described.clone(),
                needs: context.needs(),
                settings,
                ..Description::default()
            },
            mutations,
            validations,
            reconcilers,
            exemptions,
            context: given,
            stores,
            kinds: module.kinds.clone(),
            limits: options.limits.clone(),
        }
    }

    /// The capabilities, bindings and exceptions, as `Describe` gives them.
    pub fn description(&self) -> &Description {
        &self.description
    }

    pub(crate) fn reconciler(&self, id: &str) -> Option<&dyn Reconciler> {
        self.reconcilers.get(id).map(Arc::as_ref)
    }

    pub(crate) fn check(&self, phase: Phase, id: &str) -> Option<&dyn Check> {
        let checks = if phase == Phase::Mutate { &self.mutations } else { &self.validations };
        checks.get(id).map(Arc::as_ref)
    }
}

fn check_names(compiled: &[Compiled], problems: &mut Problems) {
    let mut first_of = HashMap::new();
    for Compiled { capability: Capability { name, .. }, document, .. } in compiled {
        if let Some(first) = first_of.insert(name, document) {
            let at = FieldPath::root().key("metadata").key("name");
            let problem =
                document.problem(&at, format!("there are two capabilities named `{name}`"));
            problems.push(problem.with_help(format!(
                "the other is at {}:{}",
                first.file_name(),
                first.line()
            )));
        }
    }
}

/// A module may start empty. Files that hold no policy at all were most likely given by mistake.
fn nothing_to_run(module: &Module, capabilities: &[Capability]) -> Problem {
    if module.settings.is_none() && capabilities.is_empty() {
        Problem::general("no policies were found")
            .with_help("give `-p` a module folder, or policy files")
    } else {
        Problem::general("this module has no rules, so it allows everything").as_warning()
    }
}
