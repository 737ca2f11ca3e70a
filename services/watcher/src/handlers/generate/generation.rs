//! Decides the job of one generating binding and one trigger. No I/O.

use std::collections::HashMap;
use std::sync::Arc;

use postern_core::Operation;

use super::mark::Install;
use super::outputs::Outputs;
use super::pass::{Evidence, Goal, Render};
use super::retirement::{Retirement, Successor};
use super::{Memory, Origin, Output, Pass};
use crate::handlers::Identity;
use crate::handlers::delivery::Event;
use crate::handlers::feeds::{FeedId, WatchTarget};
use crate::handlers::plan::{Handler, may_name};
use crate::handlers::view::View;
use crate::watches::{Object, Resource};

pub(crate) struct Generation {
    install: Install,
    pub(crate) outputs: Outputs,
    memories: HashMap<Origin, Memory>,
}

/// How a trigger stands to a generating binding.
enum TriggerState {
    /// Ask the binding at this revision, so that replicas which differ do not undo each other.
    Matches { resource: Arc<Resource>, object: Arc<Object>, revision: Arc<str> },
    /// Without evidence, the binding itself is gone or names other kinds.
    Unwanted(Option<Evidence>),
    /// Too little is known, or the trigger is on its way out.
    Unknown,
}

impl Generation {
    pub(crate) fn new(identity: &Identity) -> Self {
        let install = Install::of(identity);
        Self { outputs: Outputs::new(install.clone()), install, memories: HashMap::new() }
    }

    /// Whether anything was generated for an origin, or is remembered of it.
    pub(crate) fn knows(&self, origin: &Origin) -> bool {
        self.outputs.has(origin) || self.memories.contains_key(origin)
    }

    /// What an origin's job has to do now, if anything. [`Self::finish`] must follow.
    pub(crate) fn start(&mut self, view: &View, origin: &Origin, failures: u32) -> Option<Pass> {
        let handler = view.plan.handler(&origin.rule).filter(|it| it.generates().is_some());
        let state =
            handler.map_or(TriggerState::Unwanted(None), |it| TriggerState::of(view, it, origin));
        let outputs = self.outputs.of(origin);
        let retirement = Retirement {
            successors: if outputs.is_empty() {
                Vec::new()
            } else {
                self.successors(view, origin, handler.is_some())
            },
            generates: handler.and_then(|it| it.generates().cloned()),
            is_trigger_gone: matches!(
                state,
                TriggerState::Unwanted(Some(Evidence { trigger: None, .. }))
            ),
        };
        let goal = match state {
            // This waits for no backend, since the trigger may be deleted at any time.
            _ if outputs.iter().any(Output::is_endangered) => Goal::Protect,
            TriggerState::Unwanted(evidence)
                if view.plan.is_settled() || retirement.is_trigger_gone =>
            {
                self.memories.remove(origin);
                let audits = handler.is_some_and(|it| it.audits);
                (!outputs.is_empty() && !audits).then_some(Goal::Retire(evidence))?
            }
            TriggerState::Matches { resource, object, revision } => {
                let handler = handler?;
                let generates = handler.generates()?.clone();
                let found = view.feeds.found(&WatchTarget::generated(&generates.kind));
                let output = found.and_then(<[_]>::first).cloned();
                let event = Event { operation: Operation::Create, object };
                let render = Render {
                    install: self.install.clone(),
                    delivery: view.delivery(handler, &resource, event, failures),
                    revision,
                    generates,
                    feed: output.map(|resource| FeedId { resource, generated: true }),
                };
                let memory = self.memories.get_mut(origin).map(Memory::lend).unwrap_or_default();
                Goal::Render(Box::new(render), memory)
            }
            _ => return None,
        };
        Some(Pass::new(origin.clone(), outputs, retirement, goal))
    }

    pub(crate) fn finish(&mut self, origin: &Origin, memory: Memory) {
        if !memory.is_empty() {
            self.memories.insert(origin.clone(), memory);
        }
    }

    /// The other generating bindings that the trigger is for, and what they ask for now.
    fn successors(&self, view: &View, origin: &Origin, has_rule: bool) -> Vec<Successor> {
        let successor = |handler: &Arc<Handler>| {
            let kind = handler.generates().filter(|_| handler.id != origin.rule)?.kind.clone();
            let own = Origin { rule: handler.id.clone(), ..origin.clone() };
            let wants = match TriggerState::of(view, handler, origin) {
                TriggerState::Unwanted(_) => return None,
                TriggerState::Unknown => None,
                TriggerState::Matches { object, revision, .. } => {
                    let answer = self.memories.get(&own).and_then(|memory| memory.answer.as_ref());
                    let answer =
                        answer.filter(|it| it.version == object.version && it.revision == revision);
                    // One that fails holds up a deletion only if it may be the rule, renamed.
                    let is_another = has_rule || self.outputs.has(&own);
                    answer.and_then(|it| it.keys.clone().or_else(|| is_another.then(Vec::new)))
                }
            };
            Some(Successor { rule: own.rule, kind, wants })
        };
        view.plan.handlers().filter_map(successor).collect()
    }
}

impl TriggerState {
    fn of(view: &View, handler: &Handler, origin: &Origin) -> Self {
        let feeds = view.feeds.of_kind(&origin.group, &origin.kind);
        let feeds = feeds.filter(|(_, feed)| feed.bindings.contains(&handler.id));
        let Some((resource, feed)) = feeds.min_by_key(|(resource, _)| *resource) else {
            let is_named = handler.kinds.iter().any(|it| may_name(it, &origin.group, &origin.kind));
            return if is_named { Self::Unknown } else { Self::Unwanted(None) };
        };
        let unwanted =
            |trigger| Self::Unwanted(Some(Evidence { resource: resource.clone(), trigger }));
        let Some(object) = feed.seen.get(&origin.key).cloned() else {
            return if feed.synced { unwanted(None) } else { Self::Unknown };
        };
        let Ok(head) = object.head() else { return Self::Unknown };
        let subject = resource.subject(Operation::Create, head.root());
        match view.plan.revision_for(&handler.id, &subject) {
            None => unwanted(Some(object)),
            Some(_) if object.terminating => Self::Unknown,
            Some(revision) => Self::Matches { resource: resource.clone(), object, revision },
        }
    }
}
