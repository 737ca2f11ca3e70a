//! What each binding has yet to be told about each object. States are shared with the cache.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use postern_core::Operation;

use crate::handlers::delivery::{Cause, Event};
use crate::handlers::queue::{Job, Outcome};
use crate::watches::Object;

/// Earlier states that bindings of every change may have waiting, in all. Past that, they too get only
/// each object's newest state.
const MOST_EARLIER_STATES: usize = 4096;

/// An event that a binding has yet to take in.
#[derive(Clone)]
pub(super) struct Pending {
    pub(super) event: Event,
    pub(super) cause: Cause,
}

impl Pending {
    /// Whether it brings no change of the object itself.
    pub(super) fn is_only_wake(&self) -> bool {
        self.cause.is_wake && self.cause.old.is_none() && self.event.operation == Operation::Update
    }

    fn is_same(&self, Self { event, .. }: &Self) -> bool {
        self.event.operation == event.operation && Arc::ptr_eq(&self.event.object, &event.object)
    }

    /// A binding that has not taken in an object's creation is still told of a creation, and one
    /// that has not taken in an update is told what came before that.
    fn replacing(mut self, older: &Self) -> Self {
        if older.event.object.uid != self.event.object.uid {
            return self;
        }
        match (older.event.operation, self.event.operation) {
            (Operation::Create, Operation::Update) => {
                (self.event.operation, self.cause.old) = (Operation::Create, None);
            }
            (Operation::Update, Operation::Update) => {
                self.cause.old = older.cause.old.clone().or(self.cause.old);
                self.cause.is_wake |= older.cause.is_wake;
            }
            _ => {}
        }
        self
    }
}

#[derive(Default)]
pub(super) struct Backlog {
    boxes: HashMap<Job, Mailbox>,
    /// The waiting events beyond the first of each mailbox.
    extra: usize,
}

#[derive(Default)]
struct Mailbox {
    /// In flight, or to be repeated.
    current: Option<Pending>,
    /// Each with its ticket.
    waiting: VecDeque<(u64, Pending)>,
}

impl Backlog {
    /// With `every_change`, an event does not replace what is waiting.
    pub(super) fn post(&mut self, job: Job, next: Pending, ticket: u64, every_change: bool) {
        let waiting = &mut self.boxes.entry(job).or_default().waiting;
        let is_full = self.extra >= MOST_EARLIER_STATES;
        let merges = !every_change || next.is_only_wake();
        match waiting.back_mut() {
            // A backend that comes back with a new revision has two reasons to get every object.
            Some((_, last)) if last.is_same(&next) => last.cause.is_wake |= next.cause.is_wake,
            Some((_, last))
                if is_full || merges && last.event.object.uid == next.event.object.uid =>
            {
                *last = next.replacing(last)
            }
            last => {
                self.extra += usize::from(last.is_some());
                waiting.reserve_exact(usize::from(waiting.is_empty()));
                waiting.push_back((ticket, next));
            }
        }
    }

    /// Takes in a change that the binding did not ask for: what it is yet to get is brought up to
    /// date, or with `withdraw` dropped. Says whether anything is left.
    pub(super) fn outdate(
        &mut self,
        job: &Job,
        object: &Arc<Object>,
        withdraw: bool,
        every_change: bool,
    ) -> bool {
        let Some(Mailbox { current, waiting }) = self.boxes.get_mut(job) else { return false };
        let is_outdated = |Pending { event, .. }: &Pending| {
            event.object.uid == object.uid && event.operation != Operation::Delete
        };
        if withdraw {
            current.take_if(|event| is_outdated(event));
            if waiting.pop_back_if(|(_, event)| !every_change && is_outdated(event)).is_some() {
                self.extra -= usize::from(!waiting.is_empty());
            }
        }
        let last = waiting.back_mut().filter(|_| !every_change).map(|(_, event)| event);
        for pending in current.iter_mut().chain(last).filter(|it| is_outdated(it)) {
            pending.event.object = object.clone();
        }
        let is_left = current.is_some() || !waiting.is_empty();
        if !is_left {
            self.boxes.remove(job);
        }
        is_left
    }

    /// The next event that waits, with its ticket.
    pub(super) fn next(&self, job: &Job) -> Option<&(u64, Pending)> {
        self.boxes.get(job)?.waiting.front()
    }

    /// What to deliver now. A later event replaces what has `failed`, or asked to be repeated.
    pub(super) fn take(&mut self, job: &Job, failed: bool) -> Option<Pending> {
        let Mailbox { current, waiting } = self.boxes.get_mut(job)?;
        if let Some((_, next)) = waiting.pop_front() {
            self.extra -= usize::from(!waiting.is_empty());
            *current = Some(match current.as_ref().filter(|_| failed) {
                Some(older) => next.replacing(older),
                None => next,
            });
        }
        current.clone()
    }

    /// Ends a delivery, which is kept if it is to be repeated. Says whether another event waits.
    pub(super) fn settle(&mut self, job: &Job, outcome: Outcome) -> bool {
        let Some(mailbox) = self.boxes.get_mut(job) else { return false };
        mailbox.current.take_if(|_| outcome == Outcome::Done);
        if let (Some(taken_in), Outcome::Requeue(_)) = (&mut mailbox.current, outcome) {
            taken_in.cause.old = None;
        }
        let has_news = !mailbox.waiting.is_empty();
        if !has_news && mailbox.current.is_none() {
            self.boxes.remove(job);
        }
        has_news
    }

    pub(super) fn discard(&mut self, job: &Job) {
        if let Some(mailbox) = self.boxes.remove(job) {
            self.extra -= mailbox.waiting.len().saturating_sub(1);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::handlers::queue::ObjectRef;
    use crate::watches::Key;
    use crate::watches::tests::widgets;

    #[test]
    fn a_mailbox_is_bounded_and_always_ends_with_the_newest_state() {
        let job = Job::Deliver("a/b".into(), ObjectRef::new(&widgets().into(), &Key::new("", "a")));
        let mut backlog = Backlog::default();
        for version in 0..6000 {
            let json = json!({"metadata": {"name": "a", "resourceVersion": version.to_string()}});
            let object = Arc::new(Object::read(&widgets(), &json.to_string()).unwrap());
            backlog.post(
                job.clone(),
                Pending {
                    event: Event { operation: Operation::Update, object },
                    cause: Cause::default(),
                },
                version,
                true,
            );
        }
        let deliver = || {
            let event = backlog.take(&job, false)?.event;
            backlog.settle(&job, Outcome::Done);
            event.object.version.parse::<u32>().ok()
        };
        let versions: Vec<_> = std::iter::from_fn(deliver).collect();
        assert!(versions.is_sorted() && versions.len() < 5000);
        assert_eq!((&versions[..2], versions.last()), (&[0, 1][..], Some(&5999)));
    }
}
