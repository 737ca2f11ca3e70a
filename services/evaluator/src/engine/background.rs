//! Runs a reconciler on a watched object, and puts its effects into the protocol's answer.

use std::sync::Arc;

use bytes::Bytes;
use postern_backend::{CallError, Delivery, Task};
use postern_core::{GroupVersion, Handled, Operation, Review, ReviewBuilder, Verdict};
use postern_json::{Document, Node};
use postern_runtime::offload;
use postern_runtime::trace::{Span, SpanKind};

use super::Engine;
use super::binding::Stage;
use super::job::{Job, Work};
use crate::Policies;
use crate::effect::Effect;

pub(super) async fn deliver(engine: &Engine, delivery: Delivery) -> Result<Handled, CallError> {
    let Delivery { revision, task, deadline, trace } = delivery;
    let policies = engine.policies.load_full();
    if *policies.description().revision != *revision {
        return Err(CallError::Stale);
    }
    let (binding, object) = match task {
        Task::Handle { binding, object, .. } if policies.reconciler(&binding.id).is_some() => {
            (binding, object)
        }
        _ => return Ok(Handled::Failed("there is no such binding".into())),
    };
    let mut span = Span::start(format!("generate {}", binding.id), SpanKind::Internal, &trace);
    span.set("postern.binding", binding.id.clone());
    let reading = policies.clone();
    let review = offload(object.len(), move || review_of(&object, &reading)).await;
    let handled = match review.map_err(|error| CallError::Failed(error.to_string()))? {
        Ok(review) => {
            let work = Work {
                stage: Stage::Reconcile,
                review: Arc::new(review),
                object: None,
                bindings: vec![binding],
                deadline,
                trace,
            };
            handled_of(engine.run(policies, work).await?)
        }
        Err(cause) => Handled::Failed(format!("the object cannot be read: {cause}")),
    };
    span.set("postern.verdict", handled.as_str());
    if matches!(handled, Handled::Failed(_)) {
        span.fail("the binding failed");
    }
    Ok(handled)
}

fn review_of(json: &Bytes, policies: &Policies) -> Result<Review, String> {
    let object = Document::parse(json.clone()).map_err(|error| error.to_string())?;
    let text = |path: &[&str]| object.root().at(path).and_then(Node::as_str).unwrap_or_default();
    let kind = GroupVersion::of(text(&["apiVersion"]), text(&["kind"]));
    let plural = policies.kinds.plural(kind.group, kind.version, kind.name);
    ReviewBuilder::new("generate", Operation::Create, kind, kind.with_name(&plural))
        .named(text(&["metadata", "namespace"]), text(&["metadata", "name"]))
        .with_empty_names()
        .build_around(json)
        .map_err(|error| error.to_string())
}

fn handled_of(mut job: Job) -> Handled {
    let effects = std::mem::take(&mut job.effects);
    match job.into_outcomes().pop().map(|outcome| outcome.verdict) {
        Some(Verdict::Allowed) => {
            let encode = |Effect::Generate(object)| object.to_string().into();
            Handled::Done {
                again_after: None,
                generated: effects.into_iter().map(encode).collect(),
                enqueue: Vec::new(),
            }
        }
        Some(Verdict::Skipped(reason)) => Handled::Skipped(reason),
        Some(Verdict::Exempt(exception)) => Handled::Exempt(exception),
        Some(Verdict::Failed(failure)) => Handled::Failed(failure.cause),
        _ => Handled::Failed("an internal error".into()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Limits;
    use crate::testing::compile;

    #[test]
    fn a_namespace_is_the_namespace_of_its_own_request() {
        let (policies, _) = compile("", "", &Limits::default());
        for (kind, expected) in [("Namespace", "shop"), ("Node", "")] {
            let object = json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "shop"}});
            let review = review_of(&Bytes::from(object.to_string()), &policies).unwrap();
            assert_eq!(review.request().get("namespace").and_then(Node::as_str), Some(expected));
        }
    }
}
