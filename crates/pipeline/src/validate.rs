//! Validators all run, backends concurrently.

use futures::future::join_all;
use postern_backend::CallError;
use postern_core::{Decision, Finding, Verdict};

use crate::dispatch::{Admission, Member, Turn, Work};
use crate::metrics;

pub(crate) async fn run(admission: &Admission<'_>, members: &[Member]) -> Decision {
    let ask = async |member| admission.dispatch(member, &mut Validation).await;
    let findings = match members {
        [only] => ask(only).await,
        _ => join_all(members.iter().map(ask)).await.into_iter().flatten().collect(),
    };
    metrics::count(&findings);
    Decision::new(findings, None)
}

struct Validation;

impl Work for Validation {
    async fn run(&mut self, turn: &Turn<'_>) -> Result<Vec<Finding>, CallError> {
        let mut outcomes = turn.call(&turn.bindings, None, false).await?;
        for outcome in
            outcomes.iter_mut().filter(|outcome| matches!(outcome.verdict, Verdict::Patched(_)))
        {
            outcome.verdict = Verdict::failed("a validating binding answered with a patch");
        }
        Ok(turn
            .bindings
            .iter()
            .zip(outcomes)
            .map(|(found, outcome)| turn.finding(found, outcome))
            .collect())
    }
}
