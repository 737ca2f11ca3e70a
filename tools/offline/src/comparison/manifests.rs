//! Compares on manifests and reviews. Each module admits them as `eval` would.

use std::path::PathBuf;

use postern_source::{Document, FieldPath, Problem, Problems};

use super::difference::between;
use super::{Case, Change, Gap, Tally};
use crate::eval::{Context, Judged, Sequence, read_all};
use crate::{Admission, Client, Engine, Loader};

pub(super) async fn compare(
    paths: &[PathBuf],
    client: &Client,
    engines: &[Engine; 2],
    context: &Context,
    loader: &Loader,
    tally: &mut Tally<'_>,
) {
    let mut problems = Problems::default();
    let inputs = read_all(paths, &loader.files, &mut problems);
    let is_logged =
        |it: &&Document| it.api_version().is_some_and(|it| it.starts_with("audit.k8s.io/"));
    if let Some(event) = inputs.iter().filter(is_logged).find(|it| it.kind() != Some("Policy")) {
        let problem = Problem::in_file(event.file_name(), "this holds audit events, not manifests");
        return tally
            .fail(problem.with_help("give it with --audit-log, with an event on each line"));
    }
    let mut old = Sequence::new(&engines[0], context, &inputs, client, &mut Problems::default());
    let mut new = Sequence::new(&engines[1], context, &inputs, client, &mut problems);
    tally.output.report(&problems);
    while let Some((old, new)) = old.next().await.zip(new.next().await) {
        match (old, new) {
            (Ok(old), Ok(new)) => compare_one(&old, &new, tally),
            (_, Err(problem)) | (Err(problem), _) => tally.fail(problem),
        }
    }
}

fn compare_one(old: &Judged, new: &Judged, tally: &mut Tally<'_>) {
    let source = &new.request.source;
    let place = format!("{}:{}", source.file_name(), source.line());
    let own = between([&old.admission, &new.admission], &new.request);
    if matches!(own, Err(Gap::NoContext)) {
        let problem = source.problem(&FieldPath::root(), "this was not compared");
        tally.fail(problem.with_help(Gap::NoContext.explanation()));
    }
    let case = Case::new(place.clone(), &new.request, None);
    tally.add(&case, own);

    let never_made = Admission { allowed: true, ..Admission::default() };
    let (before, pod) = match (&old.pod, &new.pod) {
        (Some(before), Some(pod)) => (&before.admission, pod),
        (None, Some(pod)) if !pod.admission.allowed => (&never_made, pod),
        _ => return,
    };
    // A Pod that only takes after its template adds nothing.
    let result = between([before, &pod.admission], &pod.request)
        .map(|it| it.filter(|it| it.change != Change::Mutated || !it.rules.is_empty()));
    tally.add(&Case { owner: case.owner, ..Case::new(place, &pod.request, None) }, result);
}
