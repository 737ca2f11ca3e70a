//! Several backends of one process, served as one.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures::future::try_join_all;
use postern_core::{Catalog, Description, Draft, Handled, Outcome, Phase, Verdict};
use postern_json::Document;

use crate::{Backend, Call, CallError, Delivery, Evaluator, Selection, Task};

/// The members' capabilities in order, under the first member's settings.
pub struct Joined(Vec<Arc<Backend>>);

/// A member as it was last described.
struct Member {
    backend: Arc<Backend>,
    catalog: Arc<Catalog>,
}

impl Joined {
    /// Joins backends of this process.
    pub fn new(members: Vec<Arc<Backend>>) -> Self {
        Self(members)
    }

    /// The members, if their revisions together are still `revision`.
    fn at(&self, revision: &str) -> Result<Vec<Member>, CallError> {
        Some(self.members()).filter(|it| revision_of(it) == revision).ok_or(CallError::Stale)
    }

    fn members(&self) -> Vec<Member> {
        let member =
            |it: &Arc<Backend>| Some(Member { catalog: it.catalog()?, backend: it.clone() });
        self.0.iter().filter_map(member).collect()
    }
}

#[async_trait]
impl Evaluator for Joined {
    async fn describe(&self, known_revision: &str) -> Result<Option<Description>, CallError> {
        futures::future::join_all(self.0.iter().map(|it| it.describe())).await;
        let members = self.members();
        let revision = revision_of(&members);
        if revision == known_revision {
            return Ok(None);
        }
        let mut descriptions = members.iter().map(|it| it.catalog.description().clone());
        let mut all = Description { revision, ..descriptions.next().unwrap_or_default() };
        for Description { capabilities, needs, definitions, .. } in descriptions {
            all.capabilities.extend(capabilities);
            all.definitions.extend(definitions);
            all.needs.access.extend(needs.access);
        }
        Ok(Some(all))
    }

    async fn evaluate(&self, mut call: Call) -> Result<Vec<Outcome>, CallError> {
        let (members, bindings) = (self.at(&call.revision)?, std::mem::take(&mut call.bindings));
        let runs =
            bindings.chunk_by(|one, next| owner(&members, &one.id) == owner(&members, &next.id));
        let ask = async |call: Call, run: &[Selection]| {
            let member = run.first().and_then(|it| members.get(owner(&members, &it.id)));
            let member = member.ok_or(CallError::Stale)?;
            let (revision, replicas) =
                (member.catalog.revision().clone(), member.backend.replicas());
            let replica = replicas.first().ok_or(CallError::Stale)?;
            replica.evaluator().evaluate(Call { revision, bindings: run.to_vec(), ..call }).await
        };
        if call.phase == Phase::Validate {
            let asked: Vec<_> = runs.map(|run| ask(call.clone(), run)).collect();
            return Ok(try_join_all(asked).await?.concat());
        }
        let mut outcomes = Vec::new();
        for run in runs.collect::<Vec<_>>() {
            let found = ask(call.clone(), run).await?;
            if outcomes.len() + run.len() < bindings.len() {
                call.object = patched(&call, &found).or(call.object);
            }
            outcomes.extend(found);
        }
        Ok(outcomes)
    }

    async fn deliver(&self, delivery: Delivery) -> Result<Handled, CallError> {
        let members = self.at(&delivery.revision)?;
        let id = match &delivery.task {
            Task::Handle { binding, .. } | Task::Finalize { binding, .. } => &binding.id,
            Task::Run { schedule, .. } => schedule,
        };
        let member = members.get(owner(&members, id)).ok_or(CallError::Stale)?;
        let (revision, replicas) = (member.catalog.revision().clone(), member.backend.replicas());
        let replica = replicas.first().ok_or(CallError::Stale)?;
        replica.evaluator().deliver(Delivery { revision, ..delivery }).await
    }
}

fn revision_of(members: &[Member]) -> String {
    members.iter().map(|it| &**it.catalog.revision()).collect::<Vec<_>>().join("-")
}

/// The position of the member that has `CAPABILITY/NAME`. The first answers for an unknown one.
fn owner(members: &[Member], id: &str) -> usize {
    let capability = id.split('/').next().unwrap_or_default();
    let has =
        |it: &Member| it.catalog.description().capabilities.iter().any(|it| it.name == capability);
    members.iter().position(has).unwrap_or_default()
}

/// The call's object after `outcomes`. After a patch that does not apply, the caller calls again.
fn patched(call: &Call, outcomes: &[Outcome]) -> Option<Bytes> {
    let earlier =
        call.object.clone().and_then(|json| Document::parse_with_depth(json, usize::MAX).ok());
    let mut draft = Draft::new(earlier.as_ref().map(Document::root).or(call.review.object())?);
    for outcome in outcomes {
        if let Verdict::Patched(patch) = &outcome.verdict {
            draft.apply(patch).ok()?;
        }
    }
    Some(draft.to_json())
}
