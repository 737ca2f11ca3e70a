//! What one call has wanted of the cluster, and what it was told.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use futures::future::join_all;
use indexmap::IndexSet;
use postern_cel::{AccessDecision, AccessQuestion, Authorizer, EvalError};
use postern_core::{ClusterKind, Review};
use postern_json::Document;
use tokio::time::timeout_at;

use super::LiveCluster;
use super::authorizer::review_of;

/// Never shown: an outcome that rests on it is dropped.
const PENDING: &str = "the cluster has not been asked yet";
const NO_ANSWER: &str = "no answer came before the deadline";

/// Something that a check cannot go on without.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Want {
    /// The first snapshot of a kind.
    Copy(ClusterKind),
    /// A Namespace that the copy lacks.
    Namespace(String),
    /// The answer to a question of `authorizer`.
    Access(AccessQuestion),
}

#[derive(Clone)]
pub(super) enum Answer {
    Copied,
    Namespace(Option<Arc<Document>>),
    Access(AccessDecision),
}

/// Each want is fetched once, so a call that is run again and again comes to an end.
#[derive(Default)]
pub(crate) struct Inquiries {
    state: Mutex<State>,
    misses: AtomicUsize,
}

#[derive(Default)]
struct State {
    open: IndexSet<Want>,
    answers: HashMap<Want, Result<Answer, String>>,
}

impl Inquiries {
    /// The answer, if it has been fetched. Otherwise an error, and the want is noted.
    pub(super) fn ask(&self, want: Want) -> Result<Answer, String> {
        let mut state = self.state();
        if let Some(answer) = state.answers.get(&want) {
            return answer.clone();
        }
        state.open.insert(want);
        self.misses.fetch_add(1, Ordering::Relaxed);
        Err(PENDING.into())
    }

    /// Grows whenever a check asks for what has not been fetched.
    pub(crate) fn misses(&self) -> usize {
        self.misses.load(Ordering::Relaxed)
    }

    pub(crate) fn has_open(&self) -> bool {
        !self.state().open.is_empty()
    }

    /// The Namespaces that were read live.
    pub(super) fn namespaces(&self) -> Vec<(String, Arc<Document>)> {
        let found = |(want, answer): (&Want, &Result<Answer, String>)| match (want, answer) {
            (Want::Namespace(name), Ok(Answer::Namespace(Some(it)))) => {
                Some((name.clone(), it.clone()))
            }
            _ => None,
        };
        self.state().answers.iter().filter_map(found).collect()
    }

    /// Fetches all that is wanted, at once. Whatever happens, each want then has an answer.
    pub(crate) async fn fetch(&self, live: &LiveCluster, review: &Review, deadline: Instant) {
        let open = std::mem::take(&mut self.state().open);
        let answers = join_all(open.iter().map(|want| async move {
            let answer = timeout_at(deadline.into(), fetch(want, live, review)).await;
            answer.unwrap_or_else(|_| Err(NO_ANSWER.into())).map_err(|cause| want.failed(&cause))
        }))
        .await;
        self.state().answers.extend(open.into_iter().zip(answers));
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn fetch(want: &Want, live: &LiveCluster, review: &Review) -> Result<Answer, String> {
    match want {
        Want::Copy(kind) => live.synced(kind).await.map(|()| Answer::Copied),
        Want::Namespace(name) => {
            let json = live.source().namespace(name).await?;
            let parsed = json.map(Document::parse).transpose().map_err(|it| it.to_string())?;
            Ok(Answer::Namespace(parsed.map(Arc::new)))
        }
        Want::Access(question) => {
            let request = review_of(question, review.request().get("userInfo"));
            let answer = live.source().review_access(request).await?;
            let (allowed, reason, error) = (answer.allowed, answer.reason, answer.error);
            Ok(Answer::Access(AccessDecision { allowed, reason, error }))
        }
    }
}

impl Want {
    fn failed(&self, cause: &str) -> String {
        match self {
            Self::Copy(kind) => {
                format!("the cluster's {} objects have never been synced: {cause}", kind.kind)
            }
            Self::Namespace(name) => format!("cannot read the Namespace `{name}`: {cause}"),
            Self::Access(_) => format!("cannot review access: {cause}"),
        }
    }
}

impl Authorizer for Inquiries {
    fn decide(&self, question: &AccessQuestion) -> Result<AccessDecision, EvalError> {
        match self.ask(Want::Access(question.clone())).map_err(EvalError::new)? {
            Answer::Access(decision) => Ok(decision),
            _ => Err(EvalError::new(PENDING)),
        }
    }
}
