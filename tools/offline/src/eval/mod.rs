//! Admits manifests and reviews from files, as `postern eval` does.

mod namespaces;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use postern_core::Phase;
use postern_source::{
    Document, FieldPath, Limits, Problem, Problems, keep_objects, read_path, read_stream,
};

use crate::request::learn_kinds;
use crate::{Admission, Client, Loader, Request};

/// The name that standard input goes by.
const STDIN: &str = "-";

/// What to admit, and as whom.
pub struct Options {
    /// Modules, or policy files and folders.
    pub policies: Vec<PathBuf>,
    /// Manifests or reviews: files, folders, or `-` for standard input.
    pub inputs: Vec<PathBuf>,
    /// Cluster objects for policies to read.
    pub context: Vec<PathBuf>,
    /// Run only this phase.
    pub phase: Option<Phase>,
    /// Note the rules that did not run.
    pub explain: bool,
    /// Of namespaced objects that name none.
    pub namespace: String,
    /// Who sends the requests.
    pub username: String,
    /// That user's groups.
    pub groups: Vec<String>,
    /// Inputs that hold no object are no error.
    pub allow_empty: bool,
    /// Leave out what the API server does to an object.
    pub as_written: bool,
}

/// Takes the results as they come.
pub trait Reporter {
    /// What became of one input.
    fn add(&mut self, request: &Request, admission: &Admission);
    /// Faults in the policies or the inputs, and notes on them.
    fn report(&mut self, problems: &Problems);
}

/// Admits each input in turn. One that is faulty does not stop the others.
pub async fn run(options: &Options, loader: &Loader, output: &mut impl Reporter) {
    let limits = &loader.files;
    let mut problems = Problems::default();
    if options
        .inputs
        .iter()
        .chain(&options.context)
        .filter(|path| *path == Path::new(STDIN))
        .count()
        > 1
    {
        problems.push(
            Problem::general("standard input can be read only once").with_help("give `-` once"),
        );
    }
    let mut context = read_all(&options.context, limits, &mut problems);
    let mut input_problems = Problems::default();
    let inputs = read_all(&options.inputs, limits, &mut input_problems);
    context.extend(namespaces::brought_along(&inputs, &context, &options.namespace));
    let engine = loader.load(&options.policies, &context, &mut problems).await;
    output.report(&problems);
    let Some(engine) = engine.filter(|_| !problems.has_errors()) else { return };

    let mut problems = input_problems;
    if inputs.is_empty() && !problems.has_errors() && !options.allow_empty {
        let problem = Problem::general("the input holds no Kubernetes object");
        problems.push(problem.with_help("check the command that made it, or pass --allow-empty"));
    }
    let mut kinds = engine.kinds.clone();
    learn_kinds(&mut kinds, &inputs, &mut problems);
    output.report(&problems);

    let client = Client {
        namespace: Some(options.namespace.clone()),
        username: options.username.clone(),
        groups: options.groups.clone(),
        as_written: options.as_written,
    };
    let mut guessed = HashSet::new();
    for input in inputs {
        let admit = async |request: Request| {
            engine
                .admit(&request, options.phase, options.explain)
                .await
                .map(|admission| (request, admission))
        };
        match async { admit(Request::new(&input, &kinds, &client)?).await }.await {
            Ok((request, admission)) => {
                if request.guessed && guessed.insert(request.kind().to_owned()) {
                    output.report(&unknown_kind(&request).into());
                }
                output.add(&request, &admission);
            }
            Err(problem) => output.report(&problem.into()),
        }
    }
}

fn read_all(paths: &[PathBuf], limits: &Limits, problems: &mut Problems) -> Vec<Document> {
    let read = |path: &PathBuf| {
        if path == Path::new(STDIN) {
            keep_objects(read_stream(STDIN, std::io::stdin(), limits, problems), false, problems)
        } else {
            read_path(path, limits, problems)
        }
    };
    paths.iter().flat_map(read).collect()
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
