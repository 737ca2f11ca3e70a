//! One admission call: the hooks before, the bindings, and the hooks after.

use std::sync::Arc;
use std::time::Instant;

use postern_backend::{Call, CallError};
use postern_core::{Outcome, Verdict};
use postern_json::{Document, Node};
use postern_runtime::trace::TraceContext;

use super::Engine;
use crate::Finding;
use crate::handlers::{Admission, Version};

impl Engine {
    pub(super) async fn admit(&self, call: Call) -> Result<Vec<Outcome>, CallError> {
        let object = Version::new(call.review.clone(), earlier_object(&call).await?);
        let (call, mut warnings) = (Arc::new(call), Vec::new());
        let (mut outcomes, object) = match self.before(&call, &object, &mut warnings).await {
            Ok(()) => self.run_all(&call, object).await,
            Err(cause) => {
                let failed = Verdict::failed(format!("the hook before admission failed: {cause}"));
                (vec![failed.into(); call.bindings.len()], object)
            }
        };
        // What a hook has read bears on every binding.
        outcomes.iter_mut().for_each(|outcome| outcome.warnings.extend_from_slice(&warnings));
        self.after(call, object, &outcomes);
        Ok(outcomes)
    }

    async fn before(
        &self,
        call: &Call,
        object: &Version,
        warnings: &mut Vec<String>,
    ) -> Result<(), String> {
        for hook in &self.compiled.hooks.before {
            let (trace, deadline) = (call.trace.clone(), call.deadline);
            let input = self.admission(call, None, object.clone(), trace, deadline);
            let stale_reads = input.context.store.stale_reads.clone();
            hook.call(input, self.concurrency, deadline).await?;
            warnings.extend(stale_reads.warnings());
        }
        Ok(())
    }

    fn after(&self, call: Arc<Call>, object: Version, outcomes: &[Outcome]) {
        if self.compiled.hooks.after.is_empty() {
            return;
        }
        let findings = call.bindings.iter().zip(outcomes);
        let findings: Vec<_> = findings.map(|(it, found)| Finding::new(&it.id, found)).collect();
        let engine = self.clone();
        self.admissions.spawn(async move {
            for hook in &engine.compiled.hooks.after {
                let deadline = Instant::now() + engine.description().settings.timeout;
                let trace = call.trace.clone();
                let input = engine.admission(&call, None, object.clone(), trace, deadline);
                let called = hook.call((input, findings.clone()), engine.concurrency, deadline);
                if let Err(cause) = called.await {
                    let may_quote = !call.review.subject().is_confidential();
                    let cause = may_quote.then_some(cause.as_str());
                    tracing::warn!(cause, "a hook after admission failed");
                }
            }
        });
    }

    pub(super) fn admission(
        &self,
        call: &Call,
        capability: Option<&str>,
        object: Version,
        trace: TraceContext,
        deadline: Instant,
    ) -> Admission {
        let dry_run = call.review.request().get("dryRun").and_then(Node::as_bool) == Some(true);
        let context = self.context(capability, trace, deadline, dry_run);
        Admission { phase: call.phase, review: call.review.clone(), object, context }
    }
}

async fn earlier_object(call: &Call) -> Result<Option<Document>, CallError> {
    let Some(json) = call.object.clone() else { return Ok(None) };
    let read = postern_runtime::offload(json.len(), move || Document::parse(json));
    let read = read.await.map_err(|error| CallError::Failed(error.to_string()))?;
    read.map(Some).map_err(|it| CallError::Failed(format!("the object is unreadable: {it}")))
}
