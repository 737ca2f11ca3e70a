//! Policies loaded into the gateway's pipeline, in this process.

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use postern_apiserver::ApiServer;
use postern_backend::Backend;
use postern_core::Settings;
use postern_evaluator::{ClusterSource, EnforcementPoint, Options, Policies};
use postern_launcher::{EVALUATOR, catalogs_of, check_agreement, policy_of};
use postern_module::Module;
use postern_pipeline::Pipeline;
use postern_schema::Kinds;
use postern_source::{Document, Limits, Problems};
use serde_json::Value;

use super::Launcher;
use super::backends::Launched;

/// A module, ready to admit requests.
pub struct Engine {
    /// Over the evaluator and the other backends.
    pub pipeline: Pipeline,
    /// The built-in backend.
    pub evaluator: Arc<postern_evaluator::Engine>,
    /// The module's other backends.
    pub launched: Rc<Launched>,
    pub(crate) nesting: usize,
    pub(crate) server: RefCell<Rc<ApiServer>>,
    /// The built-in kinds, and those that the module and the context define.
    pub kinds: Kinds,
}

/// Makes engines, within the limits that the flags set.
pub struct Loader {
    /// The bounds on what is read.
    pub files: Limits,
    /// The bounds on evaluation.
    pub work: postern_evaluator::Limits,
    /// Use the engines within its [`Launcher::around`].
    pub launcher: Launcher,
}

impl Loader {
    /// Loads modules and policy files. Nothing comes of policies with an error.
    pub async fn load(
        &self,
        paths: &[PathBuf],
        context: &[Document],
        problems: &mut Problems,
    ) -> Option<Engine> {
        let module = Module::load(paths, context, &self.files, problems);
        let policies = Policies::compile(&module, context, &self.options(), problems);
        let engine = self.start(module, policies, context, problems).await;
        engine.inspect(|engine| engine.evaluator.assume_empty_store())
    }

    /// Like [`Self::load`], but as gator does, it leaves out no namespace and no operation.
    pub async fn load_for_gator(
        &self,
        paths: &[PathBuf],
        context: &[Document],
        problems: &mut Problems,
    ) -> Option<Engine> {
        let mut module = Module::load(paths, context, &self.files, problems);
        module.settings = Some(Settings { gates_system_namespace: true, ..Settings::default() });
        let options = Options { enforcement_point: EnforcementPoint::Gator, ..self.options() };
        let policies = Policies::compile(&module, context, &options, problems);
        self.start(module, policies, context, problems).await
    }

    /// Like [`Self::load`], for policies that read a cluster through `source`.
    pub async fn load_for_cluster(
        &self,
        paths: &[PathBuf],
        context: &[Document],
        source: Arc<dyn ClusterSource>,
        problems: &mut Problems,
    ) -> Option<Engine> {
        let module = Module::load(paths, context, &self.files, problems);
        let options = Options { has_cluster: true, ..self.options() };
        let policies = Policies::compile(&module, context, &options, problems);
        let engine = self.start(module, policies, context, problems).await?;
        engine.evaluator.read_cluster_from(source);
        Some(engine)
    }

    fn options(&self) -> Options {
        Options { limits: self.work.clone(), ..Options::default() }
    }

    async fn start(
        &self,
        module: Module,
        policies: Policies,
        context: &[Document],
        problems: &mut Problems,
    ) -> Option<Engine> {
        if problems.has_errors() {
            return None;
        }
        let launched = self.launcher.launch(&module, context).await;
        let launched = launched.map_err(|faults| problems.extend(faults)).ok()?;
        let server = RefCell::new(Rc::new(policies.server.clone()));
        let evaluator = Arc::new(postern_evaluator::Engine::new(policies));
        let mut backends = launched.running.backends();
        backends.insert(0, Backend::local(EVALUATOR, evaluator.clone()).await);
        problems.extend(launched.running.warnings());
        problems.extend(check_agreement(&module, &backends));
        let catalogs = catalogs_of(&backends);
        // The check above has reported their faults.
        let defined = module
            .definitions(catalogs.iter().map(|it| it.description()), &mut Problems::default());
        let pipeline = Pipeline::new(backends, policy_of(&module));
        let (nesting, kinds) = (self.files.nesting, module.kinds_with(&defined));
        let engine = Engine { pipeline, evaluator, launched, nesting, server, kinds };
        defined.values().for_each(|definition| engine.remember(definition));
        (!problems.has_errors()).then_some(engine)
    }
}

impl Engine {
    /// The id of every rule that a request can reach, in declared order.
    pub fn rules(&self) -> Vec<Arc<str>> {
        let catalogs: Vec<_> =
            self.pipeline.backends().filter_map(|backend| backend.catalog()).collect();
        catalogs
            .iter()
            .flat_map(|catalog| catalog.entries())
            .filter(|entry| {
                let action = &entry.binding.action;
                action.phase().is_some() || action.generates().is_some()
            })
            .map(|entry| entry.id.clone())
            .collect()
    }

    /// From now on the API server knows `object`, if it is of a kind that it [reads](crate::SERVER_READS).
    pub fn remember(&self, object: &Value) {
        Rc::make_mut(&mut self.server.borrow_mut()).remember(object);
    }

    /// From now on it does not.
    pub fn forget(&self, object: &Value) {
        Rc::make_mut(&mut self.server.borrow_mut()).forget(object);
    }
}
