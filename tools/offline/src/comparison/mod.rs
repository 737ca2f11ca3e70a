//! Puts the same requests to two modules, as `postern diff` does, and finds where they disagree.

mod case;
mod cluster;
mod difference;
mod gap;
mod interest;
mod manifests;
mod objects;
mod replay;
mod summary;

use std::path::PathBuf;

pub use case::Case;
pub use difference::{Change, Difference};
pub use gap::Gap;
use postern_source::{Document, Limits, Problem, Problems, read_bytes};
use postern_watcher::watches::Watches;
pub use summary::{Group, GroupKey, Omission, Summary};

use crate::audit::is_log;
use crate::eval::{Context, ContextOptions, check_stdin};
use crate::{Client, Engine, Loader, Request};

/// What to compare, and on which requests.
pub struct Options {
    /// Today's module, or a policy file or folder.
    pub old: PathBuf,
    /// The one that is to replace it.
    pub new: PathBuf,
    /// Manifests, reviews or audit logs: files, folders of manifests, or `-` for standard input.
    pub inputs: Vec<PathBuf>,
    /// Audit logs: files, folders, or `-`.
    pub audit_logs: Vec<PathBuf>,
    /// A cluster whose objects are judged too.
    pub cluster: Option<Watches>,
    /// Judge only these namespaces of that cluster. With none, all of it.
    pub namespaces: Vec<String>,
    /// What the policies read.
    pub context: ContextOptions,
    /// Who sends the manifests.
    pub client: Client,
    /// Other warnings count as a difference.
    pub warnings: bool,
}

/// Takes the results as they come.
pub trait Reporter {
    /// One request that the modules answer differently.
    fn add(&mut self, case: &Case, difference: &Difference);
    /// Faults in the policies or the inputs, and notes on them.
    fn report(&mut self, problems: &Problems);
    /// How far a source has been read.
    fn progress(&mut self, progress: Progress);
}

/// How much is done, and out of how much if that is known.
#[derive(Clone, Copy)]
pub enum Progress {
    /// Of audit logs.
    Bytes(u64, Option<u64>),
    /// Of a cluster.
    Objects(u64, Option<u64>),
}

/// Compares on every source in turn. There is no summary if the modules did not load.
pub async fn run(options: &Options, loader: &Loader, output: &mut dyn Reporter) -> Option<Summary> {
    let mut problems = Problems::default();
    let paths = options.inputs.iter().chain(&options.audit_logs).chain(&options.context.paths);
    problems.extend(check_stdin(paths));
    let context = Context::read(&options.context, loader, &mut problems).await;
    let mut load = async |path: &PathBuf| {
        // An error in one module must not hide those of the other.
        let mut own = Problems::default();
        let engine = context.load(loader, std::slice::from_ref(path), &mut own).await;
        problems.extend(own);
        engine
    };
    let (old, new) = (load(&options.old).await, load(&options.new).await);
    output.report(&problems);
    let engines = &old.zip(new).filter(|_| !problems.has_errors()).map(<[_; 2]>::from)?;

    let mut tally = Tally { summary: Summary::default(), warnings: options.warnings, output };
    let (mut logs, manifests): (Vec<_>, Vec<_>) =
        options.inputs.iter().cloned().partition(|path| is_log(path));
    logs.extend_from_slice(&options.audit_logs);
    if let Some(watches) = &options.cluster
        && let Err(problem) =
            cluster::compare(watches, &options.namespaces, engines, &mut tally).await
    {
        tally.fail(problem);
    }
    if !manifests.is_empty() {
        manifests::compare(&manifests, &options.client, engines, &context, loader, &mut tally)
            .await;
    }
    if !logs.is_empty()
        && let Err(problem) = replay::compare(&logs, engines, &context, &mut tally).await
    {
        tally.fail(problem);
    }
    if let Some(problem) = tally.summary.check_coverage() {
        tally.fail(problem);
    }
    Some(tally.summary)
}

/// Adds results to the summary, and passes them on.
struct Tally<'a> {
    summary: Summary,
    warnings: bool,
    output: &'a mut dyn Reporter,
}

impl Tally<'_> {
    fn add(&mut self, case: &Case, result: Result<Option<Difference>, Gap>) {
        match result {
            Err(gap) => self.summary.omit(gap, || format!("{} ({})", case.request, case.source)),
            Ok(difference) => {
                self.summary.compared += 1;
                match difference {
                    Some(it) if it.change == Change::Warned && !self.warnings => {
                        self.summary.unlisted_warnings += 1;
                    }
                    Some(difference) => {
                        self.summary.add(case, &difference);
                        self.output.add(case, &difference);
                    }
                    None => {}
                }
            }
        }
    }

    fn fail(&mut self, problem: Problem) {
        self.output.report(&problem.into());
    }
}

async fn ask_both([old, new]: &[Engine; 2], request: &Request) -> Result<Option<Difference>, Gap> {
    match futures::join!(old.admit(request, None, false), new.admit(request, None, false)) {
        (Ok(old), Ok(new)) => difference::between([&old, &new], request),
        _ => Err(Gap::BadRequest),
    }
}

/// Stands for the file of a request that comes from none, or from one too large to keep.
fn nameless_source() -> Result<Document, Problem> {
    let read = read_bytes("-", b"kind: Event", &Limits::default(), &mut Problems::default());
    read.into_iter().next().ok_or_else(|| Problem::general("cannot make a document"))
}
