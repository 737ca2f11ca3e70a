//! What a policy format gives the engine, and what the engine gives it.

use std::cell::OnceCell;
use std::sync::Arc;
use std::time::Instant;

use postern_apiserver::ApiServer;
use postern_cel::{Budget, EvalError};
use postern_core::{ClusterKind, Draft, Outcome, Review, Subject};
use postern_json::{Document, Node};
use postern_schema::{Kinds, Shape};

use crate::Limits;
use crate::effect::Reconciler;
use crate::lookups::cluster::Cluster;
use crate::lookups::{LookupError, Lookups, StoreReading};
use crate::scratch::Scratch;

/// What runs a binding.
#[derive(Clone)]
pub(crate) enum Handler {
    Admit(Arc<dyn Check>),
    Reconcile(Arc<dyn Reconciler>),
}

impl From<Box<dyn Check>> for Handler {
    fn from(check: Box<dyn Check>) -> Self {
        Self::Admit(check.into())
    }
}

/// The compiled form of a binding in admission.
pub(crate) trait Check: Send + Sync {
    /// Judges a request, or says how to change it.
    ///
    /// It must have no side effects, and must stop soon after `request.deadline`: the engine first
    /// gives it a moment on the I/O thread, and starts it again elsewhere if that is not enough.
    fn run(&self, request: &Request<'_>) -> Result<Outcome, Halt>;

    /// Does at load what would otherwise hold up the first request.
    fn prepare(&self, _cluster: &Cluster<'_>) {}
}

/// Why a check gave no outcome.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Halt {
    /// `request.deadline` passed.
    OutOfTime,
    /// A look-up is pending. It runs again once that has its answer.
    Waiting,
    /// It cannot decide, for this cause.
    Failed(String),
}

impl Halt {
    /// Says in which part of a policy the failure arose.
    pub(crate) fn within(self, part: &str) -> Self {
        match self {
            Self::OutOfTime | Self::Waiting => self,
            Self::Failed(cause) => Self::Failed(format!("{part}: {cause}")),
        }
    }
}

impl From<EvalError> for Halt {
    fn from(error: EvalError) -> Self {
        match error {
            EvalError::DeadlinePassed => Self::OutOfTime,
            other => Self::Failed(other.to_string()),
        }
    }
}

impl From<LookupError> for Halt {
    fn from(error: LookupError) -> Self {
        match error {
            LookupError::Pending => Self::Waiting,
            other => Self::Failed(other.to_string()),
        }
    }
}

/// All that a check may read.
pub(crate) struct Request<'a> {
    pub(crate) review: &'a Review,
    pub(crate) subject: &'a Subject<'a>,
    pub(crate) cluster: &'a Cluster<'a>,
    pub(crate) lookups: &'a Lookups<'a>,
    pub(crate) store: &'a StoreReading<'a>,
    pub(crate) kinds: &'a Kinds,
    /// Decodes the object between two mutations, unless it is to stay as it is written.
    pub(crate) server: Option<&'a ApiServer>,
    pub(crate) limits: &'a Limits,
    pub(crate) deadline: Instant,
    pub(crate) scratch: &'a Scratch,
    /// The object so far, in a mutation of a CREATE or UPDATE.
    pub(crate) mutated: Option<&'a Mutated<'a>>,
    /// This mutation has already run for this request.
    pub(crate) reinvoked: bool,
}

impl<'a> Request<'a> {
    /// The new object, after the mutations so far.
    pub(crate) fn object(&self) -> Option<Node<'a>> {
        self.mutated.and_then(Mutated::changed_object).or_else(|| self.object_as_it_came())
    }

    /// The new object, before any mutation.
    pub(crate) fn object_as_it_came(&self) -> Option<Node<'a>> {
        // The subject has it at hand.
        if self.subject.operation.writes() { self.subject.object } else { self.review.object() }
    }

    /// The Namespace that the object is in. As in the API server, a Namespace itself is in none.
    pub(crate) fn namespace_object(&self) -> Result<Option<Node<'a>>, LookupError> {
        let kind = self.subject.kind;
        let name =
            self.subject.namespace.filter(|_| !(kind.group.is_empty() && kind.name == "Namespace"));
        name.map(|name| self.cluster.namespace(name)).transpose()
    }

    /// Another object of the request's namespace, if its kind is among those that were `declared`.
    pub(crate) fn relative(
        &self,
        declared: &[ClusterKind],
        group: &str,
        kind: &str,
        name: &str,
    ) -> Result<Option<Node<'a>>, LookupError> {
        let kind = declared.iter().find(|it| it.group == group && it.kind == kind);
        let namespace = self.subject.namespace.unwrap_or_default();
        kind.map_or(Ok(None), |kind| self.cluster.get(kind, namespace, name))
    }

    /// Runs `work` on this request as it would be with another review, which no mutation has changed.
    pub(crate) fn with_review<T>(
        &self,
        review: &Review,
        work: impl FnOnce(&Request<'_>) -> T,
    ) -> T {
        let object = review.object().filter(|_| self.mutated.is_some());
        let mutated = object.map(|object| Mutated::new(object, false));
        let (subject, scratch) = (&review.subject(), &Scratch::default());
        work(&Request { review, subject, scratch, mutated: mutated.as_ref(), ..*self })
    }

    /// The schema of the object that was sent.
    pub(crate) fn shape(&self) -> Shape<'a> {
        let kind = self.subject.kind;
        self.kinds.shape(kind.group, kind.version, kind.name)
    }

    /// For work outside CEL that repeats as often as the object says.
    pub(crate) fn check_time(&self) -> Result<(), Halt> {
        if Instant::now() < self.deadline { Ok(()) } else { Err(Halt::OutOfTime) }
    }

    pub(crate) fn cel_budget(&self) -> Budget {
        self.limits.cel_budget(self.deadline)
    }
}

/// An object between two mutations.
pub(crate) struct Mutated<'a> {
    pub(crate) draft: Draft<'a>,
    changed: bool,
    /// The draft starts from what another backend made of the object.
    came_changed: bool,
    /// The draft in a form that CEL reads, made only when an expression asks for it.
    snapshot: OnceCell<Option<Document>>,
}

impl<'a> Mutated<'a> {
    /// `changed` says whether `object` already differs from the one in the review.
    pub(crate) fn new(object: Node<'a>, changed: bool) -> Self {
        Self {
            draft: Draft::new(object),
            changed,
            came_changed: changed,
            snapshot: OnceCell::new(),
        }
    }

    /// A copy to change further.
    pub(crate) fn fork(&self) -> Self {
        Self { draft: self.draft.clone(), snapshot: OnceCell::new(), ..*self }
    }

    /// All that mutations have changed so far, unless an earlier call began that.
    pub(crate) fn changes(&self) -> Option<json_patch::Patch> {
        (!self.came_changed).then(|| self.draft.patch())
    }

    pub(crate) fn apply(
        &mut self,
        patch: &json_patch::Patch,
    ) -> Result<(), postern_core::PatchError> {
        self.draft.apply(patch)?;
        self.changed = true;
        self.snapshot.take();
        Ok(())
    }

    fn changed_object(&self) -> Option<Node<'_>> {
        let parse = || Document::parse_with_depth(self.draft.to_json(), usize::MAX).ok();
        let snapshot = || self.changed.then(parse).flatten();
        self.snapshot.get_or_init(snapshot).as_ref().map(Document::root)
    }
}
