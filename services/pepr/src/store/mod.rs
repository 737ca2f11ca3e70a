//! The capabilities' stores, as the module's processes see them. They outlast any process, so a
//! write that has left Node is made even if Node then crashes or is replaced.

mod feed;
mod source;
mod writer;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use feed::{Feed, Progress};
use serde::Deserialize;
pub(crate) use source::Source;
use tokio::sync::{mpsc, oneshot, watch};
use tokio_util::task::AbortOnDropHandle;
use writer::Job;

use crate::node::Link;

/// Without a value it removes the key, and without a key every key.
#[derive(Deserialize)]
pub(crate) struct Write {
    capability: String,
    key: Option<String>,
    value: Option<String>,
}

pub(crate) struct Stores {
    source: watch::Sender<Source>,
    open: Mutex<HashMap<String, Arc<Open>>>,
}

struct Open {
    feed: Arc<Feed>,
    jobs: mpsc::UnboundedSender<Job>,
    _tasks: [AbortOnDropHandle<()>; 2],
}

impl Stores {
    pub fn new(source: Source) -> Self {
        Self { source: watch::Sender::new(source), open: Mutex::default() }
    }

    pub fn source(&self) -> Source {
        self.source.borrow().clone()
    }

    pub fn set_source(&self, source: Source) {
        self.lock().values().for_each(|open| open.feed.begin_anew());
        self.source.send_replace(source);
    }

    /// Sends a process the capability's keys, and from then on their changes.
    pub fn attach(&self, capability: &str, link: &Arc<Link>) {
        self.open(capability).feed.attach(link.clone());
    }

    pub fn enqueue(&self, write: Write, link: &Arc<Link>) {
        // The writer lives as long as its sender.
        let _ = self.open(&write.capability).jobs.send(Job::Write(write, link.clone()));
    }

    /// Waits, at the start only, until each store has had its first try.
    pub async fn attempted(&self) {
        let is_new = |open: &&Arc<Open>| open.feed.progress() == Progress::Trying;
        let new: Vec<_> = self.lock().values().filter(is_new).cloned().collect();
        for open in new {
            open.feed.reach(Progress::Tried).await;
        }
    }

    /// Waits until the capability's keys have been sent, if they ever can be.
    pub async fn synced(&self, capability: &str) {
        let open = self.lock().get(capability).cloned();
        if let Some(open) = open.filter(|_| !matches!(self.source(), Source::None)) {
            open.feed.reach(Progress::Synced).await;
        }
    }

    /// Waits until every write that is queued now has ended.
    pub async fn flushed(&self) {
        let mark = |open: &Arc<Open>| {
            let (done, reached) = oneshot::channel();
            let _ = open.jobs.send(Job::Mark(done));
            reached
        };
        let marks: Vec<_> = self.lock().values().map(mark).collect();
        futures::future::join_all(marks).await;
    }

    fn open(&self, capability: &str) -> Arc<Open> {
        let start = || {
            let (feed, (jobs, queue)) =
                (Arc::new(Feed::new(capability)), mpsc::unbounded_channel());
            let tasks = [
                tokio::spawn(feed.clone().follow(self.source.subscribe())),
                tokio::spawn(writer::run(queue, feed.clone(), self.source.subscribe())),
            ];
            Arc::new(Open { feed, jobs, _tasks: tasks.map(AbortOnDropHandle::new) })
        };
        self.lock().entry(capability.to_owned()).or_insert_with(start).clone()
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, Arc<Open>>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
