//! Admits manifests and reviews from files, as `postern eval` does.

mod charts;
mod context;
mod inputs;
mod pods;
mod sequence;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

pub use charts::Charts;
pub(crate) use context::Context;
pub use context::ContextOptions;
pub(crate) use inputs::{STDIN, check_stdin, read_all};
pub use pods::Made;
use postern_core::{Catalog, Phase};
use postern_source::{FieldPath, Problem, Problems};
pub(crate) use sequence::Sequence;

use crate::{Admission, Client, Loader, Request};

/// What to admit, and as whom.
pub struct Options {
    /// Modules, or policy files and folders.
    pub policies: Vec<PathBuf>,
    /// Manifests or reviews: files, folders, or `-` for standard input.
    pub inputs: Vec<PathBuf>,
    /// Cluster objects for policies to read.
    pub context: ContextOptions,
    /// Run only this phase.
    pub phase: Option<Phase>,
    /// Note the rules that did not run.
    pub explain: bool,
    /// Who sends the requests.
    pub client: Client,
    /// Inputs that hold no object are no error.
    pub allow_empty: bool,
}

/// What became of one input.
pub struct Judged {
    /// The request that was made of it.
    pub request: Request,
    /// The answer.
    pub admission: Admission,
    /// The Pod that it would make, if it is a workload and is allowed.
    pub pod: Option<Made>,
}

/// Takes the results as they come.
pub trait Reporter {
    /// The descriptions of the module's backends, before any result.
    fn begin(&mut self, catalogs: &[Arc<Catalog>]);
    /// What became of one input.
    fn add(&mut self, judged: &Judged);
    /// Faults in the policies or the inputs, and notes on them.
    fn report(&mut self, problems: &Problems);
}

/// Admits each input in turn. One that is faulty does not stop the others.
pub async fn run(options: &Options, loader: &Loader, output: &mut impl Reporter) {
    let mut problems = Problems::default();
    problems.extend(check_stdin(options.inputs.iter().chain(&options.context.paths)));
    let context = Context::read(&options.context, loader, &mut problems).await;
    let mut input_problems = Problems::default();
    let inputs = read_all(&options.inputs, &loader.files, &mut input_problems);
    let engine = context.load(loader, &options.policies, &mut problems).await;
    output.report(&problems);
    let Some(engine) = engine.filter(|_| !problems.has_errors()) else { return };
    output.begin(&engine.catalogs());

    let mut problems = input_problems;
    if inputs.is_empty() && !problems.has_errors() && !options.allow_empty {
        let problem = Problem::general("the input holds no Kubernetes object");
        problems.push(problem.with_help("check the command that made it, or pass --allow-empty"));
    }
    let mut sequence = Sequence::new(&engine, &context, &inputs, &options.client, &mut problems);
    (sequence.phase, sequence.explain) = (options.phase, options.explain);
    output.report(&problems);

    let mut guessed = HashSet::new();
    while let Some(result) = sequence.next().await {
        match result {
            Ok(judged) => {
                if judged.request.guessed && guessed.insert(judged.request.kind().to_owned()) {
                    output.report(&unknown_kind(&judged.request).into());
                }
                output.add(&judged);
            }
            Err(problem) => output.report(&problem.into()),
        }
    }
}

fn unknown_kind(request: &Request) -> Problem {
    let message = format!(
        "the kind {} is not known in this API group, so its resource and scope are guessed",
        request.kind()
    );
    let problem = request.source.problem(&FieldPath::root().key("kind"), message);
    problem
        .with_help(
            "check `kind` and `apiVersion`, or pass its CustomResourceDefinition with --context",
        )
        .as_note()
}
