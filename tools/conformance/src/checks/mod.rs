//! The checks, in the order in which they run.

mod answers;
mod deliveries;
mod description;
mod input;
mod load;
mod mutation;
mod refusals;
mod services;
mod stream;

use postern_runtime::grpc::Channel;
use tonic::Code;

use crate::probe::Probe;
use crate::report::CheckResult;
use crate::survey::Survey;
use crate::{Options, Report};

const NO_ADMISSION: &str = "no admission binding gave a verdict";

/// Runs every check on the backend at the end of `channel`, and gives each result to `found`.
/// An error says why the backend is out of reach.
pub async fn run(
    channel: Channel,
    options: &Options,
    mut found: impl FnMut(Report),
) -> Result<(), String> {
    let probe = &Probe { channel, timeout: options.timeout };
    let first = probe.describe("").await;
    if let Err(refusal) = &first
        && matches!(refusal.code, Code::Unavailable | Code::DeadlineExceeded)
    {
        return Err(refusal.to_string());
    }
    let (report, description) = description::valid(probe, options, &first).await;
    found(report);
    // Every other call is made from the description.
    let (Ok(first), Some(description)) = (first, description) else { return Ok(()) };
    found(description::mistakes(&description));
    found(description::known_revision(probe, &first).await);

    let survey = &Survey::make(probe, options, &description).await;
    let stale = refusals::stale_revision(survey).await;
    let heeds_revisions = stale.result() != CheckResult::Failed;
    found(stale);
    found(deliveries::stale_revision(survey, heeds_revisions).await);
    found(answers::outcomes(survey));
    found(answers::order(survey).await);
    found(answers::denials(survey));
    found(answers::details(survey));
    found(answers::deadline(survey));
    found(refusals::unknown_binding(survey).await);
    found(mutation::patches(survey));
    found(mutation::chaining(survey).await);
    found(mutation::integers(survey).await);
    found(refusals::bad_json(survey).await);
    found(input::duplicate_keys(survey).await);
    found(input::review_forms(survey).await);
    found(load::large_messages(survey).await);
    found(load::concurrency(survey).await);
    found(stream::answers(survey, &first).await);
    found(stream::end(survey, &first).await);
    found(stream::cancel(survey, &first).await);
    found(deliveries::handlers(survey).await);
    // Last, so that it also shows whether the backend has outlived the rest.
    found(description::stable(probe, &first).await);
    found(services::health(probe).await);
    found(services::reflection(probe).await);
    found(answers::coverage(survey));
    Ok(())
}
