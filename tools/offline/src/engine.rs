//! Policies loaded into the gateway's pipeline, in this process.

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use postern_backend::Backend;
use postern_core::{Decision, Phase, Review, Settings};
use postern_evaluator::{ClusterSource, EnforcementPoint, Options, Policies};
use postern_launcher::{EVALUATOR, catalogs_of, check_agreement, policy_of};
use postern_module::Module;
use postern_pipeline::{Pipeline, Step};
use postern_runtime::trace::TraceContext;
use postern_schema::Kinds;
use postern_source::{Document, FieldPath, Limits, Problem, Problems};
use serde_json::Value;

use super::backends::Launched;
use super::{Admission, Launcher, Request};

/// A module, ready to admit requests.
pub struct Engine {
    /// Over the evaluator and the other backends.
    pub pipeline: Pipeline,
    /// The built-in backend.
    pub evaluator: Arc<postern_evaluator::Engine>,
    /// The module's other backends.
    pub launched: Rc<Launched>,
    nesting: usize,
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
        (!problems.has_errors()).then_some(Engine { pipeline, evaluator, launched, nesting, kinds })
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

    /// Mutates, then validates, or runs `only` one phase. With `explain`, notes the rules that did not run.
    pub async fn admit(
        &self,
        request: &Request,
        only: Option<Phase>,
        explain: bool,
    ) -> Result<Admission, Problem> {
        let mut admission =
            Admission { allowed: true, object: request.written.clone(), ..Admission::default() };
        let parse = |review: Value| {
            Review::parse_with_depth(review.to_string().into(), self.nesting)
                .map_err(|error| request.source.problem(&FieldPath::root(), error.to_string()))
        };
        let mut object = request.object().clone();
        if only != Some(Phase::Validate) {
            let decision = self
                .decide(Phase::Mutate, parse(request.for_mutation())?, explain, &mut admission)
                .await;
            if let Some(patch) = &decision.patch {
                json_patch::patch(&mut object, patch).map_err(|error| {
                    request
                        .source
                        .problem(&FieldPath::root(), format!("the mutations do not apply: {error}"))
                })?;
                admission.object = request.as_written(&object);
            }
            admission.refused_in_mutation = !decision.allowed;
            admission.add(decision);
        }
        if admission.allowed {
            admission.stored = object.clone();
        }
        if only != Some(Phase::Mutate) && admission.allowed {
            let review = request.for_validation(object);
            let stored =
                (only.is_none() && self.generates()).then(|| parse(review.clone())).transpose()?;
            let decision =
                self.decide(Phase::Validate, parse(review)?, explain, &mut admission).await;
            admission.add(decision);
            if let Some(stored) = stored.filter(|_| admission.allowed) {
                for (rule, handled) in
                    self.pipeline.foretell(&self.call(Phase::Validate, stored)).await
                {
                    admission.add_generation(rule, handled);
                }
            }
        } else if only.is_none() && explain {
            // Nothing validates what a mutation has refused.
            let call = self.call(Phase::Validate, parse(request.for_validation(object))?);
            self.note_unmatched(&call, &Decision::new(Vec::new(), None), &mut admission);
        }
        Ok(admission)
    }

    fn generates(&self) -> bool {
        let mut catalogs = self.pipeline.backends().filter_map(|backend| backend.catalog());
        catalogs.any(|catalog| {
            catalog.entries().iter().any(|it| it.binding.action.generates().is_some())
        })
    }

    async fn decide(
        &self,
        phase: Phase,
        review: Review,
        explain: bool,
        admission: &mut Admission,
    ) -> Decision {
        self.launched.running.recover().await;
        let call = self.call(phase, review);
        let decision = self.pipeline.admit(&call).await;
        if explain {
            self.note_unmatched(&call, &decision, admission);
        }
        decision
    }

    fn call(&self, phase: Phase, review: Review) -> postern_pipeline::Request {
        let deadline = Instant::now() + self.pipeline.timeout();
        postern_pipeline::Request {
            phase,
            review: Arc::new(review),
            deadline,
            trace: TraceContext::default(),
        }
    }

    fn note_unmatched(
        &self,
        call: &postern_pipeline::Request,
        decision: &Decision,
        admission: &mut Admission,
    ) {
        for explanation in self.pipeline.explain(call, decision) {
            let reason = match explanation.step {
                Step::Filtered(mismatch) => mismatch.to_string(),
                Step::NotReached => "a mutation had already refused the request".to_owned(),
                Step::Matched(_) => continue,
            };
            admission.unmatched.push((explanation.binding, reason));
        }
    }
}
