//! Takes one request through mutation and validation, as the API server does.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use postern_apiserver::Forbidden;
use postern_core::{Decision, Denial, Finding, OnError, Phase, Review, Slot, Verdict};
use postern_pipeline::Step;
use postern_runtime::trace::TraceContext;
use postern_source::{FieldPath, Problem};
use serde_json::Value;

use super::preparation::Preparation;
use super::request::Treatment;
use super::webhooks::{Call, Webhooks};
use super::{Admission, Engine, Request};

/// Stands for a rule's name where an admission plugin refuses the request.
const PLUGINS: &str = "kube-apiserver";

/// One admission in progress.
struct Run<'a> {
    engine: &'a Engine,
    request: &'a Request,
    explain: bool,
    preparation: Preparation<'a>,
    admission: Admission,
}

impl Engine {
    /// Mutates, then validates, or runs `only` one phase. With `explain`, notes the rules that did not run.
    pub async fn admit(
        &self,
        request: &Request,
        only: Option<Phase>,
        explain: bool,
    ) -> Result<Admission, Problem> {
        self.evaluator.decode_between_mutations(request.treatment != Treatment::AsWritten);
        let (preparation, warnings) = Preparation::new(request, self.server.borrow().clone());
        let admission = Admission { allowed: true, code: 200, warnings, ..Admission::default() };
        let mut run = Run { engine: self, request, explain, preparation, admission };
        run.run_plugins();
        let sent = run.parse(run.preparation.review(None))?;
        let catalogs: Vec<_> = self.pipeline.backends().filter_map(|it| it.catalog()).collect();
        let webhooks = Webhooks { catalogs: &catalogs, sent: sent.subject() };

        if only != Some(Phase::Validate) && run.admission.allowed {
            run.mutate(&webhooks).await?;
        }
        run.admission.refused_in_mutation = !run.admission.allowed;
        run.preparation.finish_mutation();
        if run.admission.refused_in_mutation {
            if only.is_none() {
                run.note_unmatched(
                    &run.call(Phase::Validate, None)?,
                    &Decision::new(Vec::new(), None),
                );
            }
            run.preparation.object.take();
        } else if only != Some(Phase::Mutate) {
            run.validate(&webhooks).await?;
        }
        let mut entries = catalogs.iter().flat_map(|catalog| catalog.entries());
        let generates = entries.any(|entry| entry.binding.action.generates().is_some());
        if only.is_none() && generates && run.admission.allowed {
            for (rule, handled) in self.pipeline.foretell(&run.call(Phase::Validate, None)?).await {
                run.admission.add_generation(rule, handled);
            }
        }
        let Run { preparation, admission, .. } = run;
        let object =
            if admission.refused_in_mutation { request.written.clone() } else { preparation.shown };
        Ok(Admission { object, stored: preparation.object, ..admission })
    }
}

impl Run<'_> {
    /// Says whether they changed the object.
    fn run_plugins(&mut self) -> bool {
        self.preparation.run_plugins().unwrap_or_else(|Forbidden(message)| {
            let denial = Denial {
                messages: vec![message],
                code: Some(403),
                reason: Some("Forbidden".into()),
            };
            let finding =
                Finding::of_backend(PLUGINS.into(), OnError::Reject, Verdict::Denied(denial));
            self.admission.add(Decision::new(vec![Finding { unanswered: false, ..finding }], None));
            false
        })
    }

    async fn mutate(&mut self, webhooks: &Webhooks<'_>) -> Result<(), Problem> {
        let calls = webhooks.calls(Phase::Mutate, &self.preparation, &mut self.admission.warnings);
        let patches = self.run_mutators(&calls).await?;
        if patches > 0 && self.admission.allowed && (self.run_plugins() || patches > 1) {
            self.run_mutators(&webhooks.reinvocations(&self.preparation)).await?;
        }
        Ok(())
    }

    /// Returns how many of the calls changed the object.
    async fn run_mutators(&mut self, calls: &[Call]) -> Result<usize, Problem> {
        let mut patches = 0;
        for call in calls {
            if !self.admission.allowed {
                break;
            }
            let decision = self.decide(Phase::Mutate, call).await?;
            if let Some(patch) = &decision.patch {
                let patched = self.preparation.patch(patch, call.version.as_deref());
                patched.map_err(|message| self.problem(message))?;
                patches += 1;
            }
            self.admission.add(decision);
        }
        Ok(patches)
    }

    async fn validate(&mut self, webhooks: &Webhooks<'_>) -> Result<(), Problem> {
        let mut findings = Vec::new();
        for call in webhooks.calls(Phase::Validate, &self.preparation, &mut self.admission.warnings)
        {
            findings.extend(self.decide(Phase::Validate, &call).await?.findings);
        }
        self.admission.add(Decision::new(findings, None));
        Ok(())
    }

    async fn decide(&mut self, phase: Phase, call: &Call) -> Result<Decision, Problem> {
        self.engine.launched.running.recover().await;
        let request = self.call(phase, call.version.as_deref())?;
        let decision = self.engine.pipeline.admit_part(&request, call.part.as_ref()).await;
        if call.part.as_ref().is_none_or(|part| part.slot == Slot::First) {
            self.note_unmatched(&request, &decision);
        } else {
            self.ran_elsewhere(&decision);
        }
        Ok(decision)
    }

    fn call(
        &self,
        phase: Phase,
        version: Option<&str>,
    ) -> Result<postern_pipeline::Request, Problem> {
        Ok(postern_pipeline::Request {
            phase,
            review: Arc::new(self.parse(self.preparation.review(version))?),
            deadline: Instant::now() + self.engine.pipeline.timeout(),
            trace: TraceContext::default(),
        })
    }

    fn parse(&self, review: Value) -> Result<Review, Problem> {
        Review::parse_with_depth(review.to_string().into(), self.engine.nesting)
            .map_err(|error| self.problem(error.to_string()))
    }

    fn problem(&self, message: String) -> Problem {
        self.request.source.problem(&FieldPath::root(), message)
    }

    fn note_unmatched(&mut self, request: &postern_pipeline::Request, decision: &Decision) {
        if !self.explain {
            return;
        }
        for explanation in self.engine.pipeline.explain(request, decision) {
            let reason = match explanation.step {
                Step::Filtered(mismatch) => mismatch.to_string(),
                Step::NotReached => "a mutation had already refused the request".to_owned(),
                Step::Matched(_) => continue,
            };
            self.admission.unmatched.push((explanation.binding, reason));
        }
    }

    /// The phase's first call has noted these bindings as unmatched.
    fn ran_elsewhere(&mut self, decision: &Decision) {
        let ran: HashSet<_> = decision.findings.iter().map(|finding| &finding.binding).collect();
        self.admission.unmatched.retain(|(binding, _)| !ran.contains(binding));
    }
}
