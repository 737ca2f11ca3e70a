//! Puts existing objects to the pipeline, each as the dry run of its own creation.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use futures::{Stream, StreamExt};
use postern_apiserver::ApiServer;
use postern_core::{
    Catalog, Finding, GroupVersion, Handled, MalformedReview, OnError, Operation, Phase, Review,
    ReviewBuilder, SCAN_USER, Verdict,
};
use postern_pipeline::{Pipeline, Request};
use postern_runtime::trace::TraceContext;
use serde_json::Value;

use super::kinds::other_versions;
use super::result::Rating;
use super::{RuleResult, is_history};
use crate::effect::{Change, Effect};
use crate::handlers::Preview;
use crate::watches::{Object, Resource};

/// What became of one object.
#[derive(Default)]
pub(super) struct Judgement {
    /// One for each rule of admission that applies, in the order in which they ran.
    pub(super) results: Vec<RuleResult>,
    /// What generating rules would write because of it.
    pub(super) effects: Vec<Effect>,
    /// The same, as a result for each of those rules.
    pub(super) effect_results: Vec<RuleResult>,
}

/// Why an object has no judgement. That says nothing of the object.
#[derive(Debug, thiserror::Error)]
pub(super) enum Unjudged {
    /// A backend, or the API server, gave no answer.
    #[error("{0}")]
    Unanswered(String),
    /// It cannot be sent.
    #[error(transparent)]
    Unreadable(#[from] MalformedReview),
}

pub(super) struct Judge {
    catalogs: Vec<Arc<Catalog>>,
    served: Vec<Arc<Resource>>,
    ratings: HashMap<Arc<str>, Rating>,
    pub(super) preview: Preview,
    /// How many objects are with the backends at once.
    pub(super) concurrency: usize,
}

impl Judge {
    pub(super) fn new(
        catalogs: &[Arc<Catalog>],
        served: Vec<Arc<Resource>>,
        preview: Preview,
        concurrency: usize,
    ) -> Self {
        let mut entries: Vec<_> = catalogs.iter().flat_map(|catalog| catalog.entries()).collect();
        // A validation comes last, and so wins over a mutation of the same name.
        entries.sort_by_key(|entry| entry.binding.action.phase() == Some(Phase::Validate));
        let ratings = entries.iter().map(|it| (it.id.clone(), Rating::of(&it.binding))).collect();
        Self {
            catalogs: catalogs.to_vec(),
            served,
            ratings,
            preview,
            concurrency: concurrency.max(1),
        }
    }

    /// Judges objects of one kind, and gives them back in order.
    pub(super) fn judge<'a>(
        &'a self,
        pipeline: &'a Pipeline,
        resource: &'a Resource,
        objects: Vec<Object>,
    ) -> impl Stream<Item = (Object, Result<Judgement, Unjudged>)> + Send + 'a {
        let judged = futures::stream::iter(objects).map(move |object| async move {
            // An object that matches nothing never waits, and many would hold up the thread.
            tokio::task::coop::consume_budget().await;
            let judgement = self.judge_one(pipeline, resource, &object).await;
            (object, judgement)
        });
        judged.buffered(self.concurrency)
    }

    async fn judge_one(
        &self,
        pipeline: &Pipeline,
        resource: &Resource,
        object: &Object,
    ) -> Result<Judgement, Unjudged> {
        let review = Arc::new(review_of(resource, object)?);
        let is_confidential = review.subject().is_confidential();
        let is_past =
            object.terminating || review.object().is_some_and(|it| is_history(resource, it));
        let mut findings = Vec::new();
        if !is_past {
            findings = admit(pipeline, resource, object, &review).await?;
            for (version, rules) in other_versions(&self.catalogs, resource, &self.served) {
                let Some(same) = self.read_in(version, object).await? else { break };
                let review = Arc::new(review_of(version, &same)?);
                let found = admit(pipeline, version, &same, &review).await?;
                findings.extend(found.into_iter().filter(|it| rules.contains(&it.binding)));
            }
        }
        let is_unanswered =
            |it: &&Finding| it.unanswered && matches!(it.outcome.verdict, Verdict::Failed(_));
        if let Some(finding) = findings.iter().find(is_unanswered) {
            return Err(Unjudged::Unanswered(finding.summary(is_confidential, 512)));
        }
        let answers = self.foretell(pipeline, resource, object, &review).await?;
        let effects = self.preview.effects(resource, object, answers.as_deref()).await;
        let grade = |findings: &[Finding]| {
            let rating = |it: &Finding| self.ratings.get(&it.binding).cloned().unwrap_or_default();
            findings
                .iter()
                .filter_map(|it| RuleResult::of(it, rating(it), is_confidential))
                .collect()
        };
        Ok(Judgement {
            results: grade(&findings),
            effect_results: grade(&self.as_findings(&answers.unwrap_or_default(), &effects)),
            effects,
        })
    }

    /// The object in another version of its kind, unless it is gone.
    async fn read_in(
        &self,
        version: &Resource,
        object: &Object,
    ) -> Result<Option<Object>, Unjudged> {
        match self.preview.api().look_up(version, &object.key).await {
            Ok(found) => Ok(found.filter(|it| it.uid == object.uid)),
            Err(error) => {
                Err(Unjudged::Unanswered(format!("cannot read it as {version}: {error}")))
            }
        }
    }

    /// Asks each generating rule, in its own version of the kind. `None` if the object is going or gone.
    async fn foretell(
        &self,
        pipeline: &Pipeline,
        resource: &Resource,
        object: &Object,
        review: &Arc<Review>,
    ) -> Result<Option<Vec<(Arc<str>, Handled)>>, Unjudged> {
        if object.terminating {
            return Ok(None);
        }
        let mut answers = Vec::new();
        for version in self.preview.versions_of(resource) {
            let review = if version == resource {
                review.clone()
            } else {
                let Some(same) = self.read_in(version, object).await? else { return Ok(None) };
                Arc::new(review_of(version, &same)?)
            };
            let is_asked = |rule: &str| self.preview.version_for(rule, resource) == Some(version);
            let stored = request(pipeline, Phase::Validate, review);
            answers.extend(pipeline.foretell_some(&stored, &is_asked).await);
        }
        Ok(Some(answers))
    }

    /// A generating rule objects to a trigger for which it has something to write.
    fn as_findings(&self, answers: &[(Arc<str>, Handled)], effects: &[Effect]) -> Vec<Finding> {
        let mut verdicts = indexmap::IndexMap::new();
        for (rule, handled) in answers {
            match handled {
                Handled::Skipped(_) => None,
                Handled::Exempt(name) => verdicts.insert(rule, Verdict::Exempt(name.clone())),
                _ => verdicts.insert(rule, Verdict::Allowed),
            };
        }
        for Effect { rule, target, change, .. } in effects {
            match (verdicts.entry(rule).or_insert(Verdict::Allowed), change) {
                (verdict, Change::Fail(cause)) => *verdict = Verdict::failed(cause),
                (Verdict::Failed(_), _) => {}
                (Verdict::Denied(denial), _) => denial.messages.push(change.describe(target)),
                (verdict, _) => *verdict = Verdict::denied(change.describe(target)),
            }
        }
        let finding = |(rule, verdict): (&Arc<str>, Verdict)| {
            let mode = self.preview.mode_of(rule)?;
            Some(Finding { mode, ..Finding::of_backend(rule.clone(), OnError::Ignore, verdict) })
        };
        verdicts.into_iter().filter_map(finding).collect()
    }
}

/// Mutates and then validates, as the API server would. A mutation that has done its work, or had
/// none to do, is no finding.
async fn admit(
    pipeline: &Pipeline,
    resource: &Resource,
    object: &Object,
    review: &Arc<Review>,
) -> Result<Vec<Finding>, MalformedReview> {
    let mutated = pipeline.admit(&request(pipeline, Phase::Mutate, review.clone())).await;
    let mut findings = mutated.findings;
    findings.retain(|it| match it.outcome.verdict {
        Verdict::Allowed => !it.outcome.warnings.is_empty(),
        Verdict::Exempt(_) => false,
        _ => true,
    });
    if mutated.allowed {
        let changed = mutated.patch.zip(review.object()).and_then(|(patch, object)| {
            let stored = object.to_value();
            let mut patched = stored.clone();
            json_patch::patch(&mut patched, &patch).ok()?;
            // What a mutation adds gets its defaults before any validation sees it.
            Some(ApiServer::default().decode_changes(&stored, &patched).to_string())
        });
        let review = match changed {
            Some(json) => Arc::new(creation(resource, object).build_around(json.as_bytes())?),
            None => review.clone(),
        };
        findings.extend(pipeline.admit(&request(pipeline, Phase::Validate, review)).await.findings);
    }
    Ok(findings)
}

fn request(pipeline: &Pipeline, phase: Phase, review: Arc<Review>) -> Request {
    let deadline = Instant::now() + pipeline.timeout();
    Request { phase, review, deadline, trace: TraceContext::default() }
}

/// The request by which a scan has a stored object judged.
pub fn review_of(resource: &Resource, object: &Object) -> Result<Review, MalformedReview> {
    creation(resource, object).build_around(&object.json)
}

fn creation(resource: &Resource, object: &Object) -> ReviewBuilder {
    let Resource { group, version, kind, plural, .. } = resource;
    let kind = GroupVersion { group, version, name: kind };
    let uid = format!("scan-{}", object.uid);
    ReviewBuilder::new(&uid, Operation::Create, kind, kind.with_name(plural))
        .unconverted()
        .named(&object.key.namespace, &object.key.name)
        .user(SCAN_USER, &["system:authenticated"])
        .dry_run(true)
        .with_options()
        .old_object(Value::Null)
}
