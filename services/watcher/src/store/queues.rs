//! Coalesces the writes that wait for one key, so that a hot key does not fight itself.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::{Semaphore, oneshot};
use tokio::time::{Instant, sleep};

use super::commit::Committed;
use super::model::{Change, Id};
use super::rules::{Answer, Operation};
use super::{Error, Store};

/// Keys that are written at once. Each takes a connection to the API server.
const CONCURRENT_KEYS: usize = 32;
/// After this many batches without a rest, another replica gets a chance at the key.
const STREAK: u32 = 8;

type Reply = Result<(Answer, Change), Error>;

struct Waiting {
    operation: Operation,
    since: Instant,
    reply: oneshot::Sender<Reply>,
}

pub(super) struct Queues {
    /// A key is here for as long as a task serves its queue.
    by_key: Mutex<HashMap<Id, VecDeque<Waiting>>>,
    turns: Semaphore,
}

impl Queues {
    pub fn new() -> Self {
        Self { by_key: Mutex::default(), turns: Semaphore::new(CONCURRENT_KEYS) }
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<Id, VecDeque<Waiting>>> {
        self.by_key.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The next batch. It ends at a removal, whose answer must show the key absent.
    fn take(&self, id: &Id) -> Vec<Waiting> {
        let mut by_key = self.lock();
        let Some(queue) = by_key.get_mut(id) else { return Vec::new() };
        let removal = queue.iter().position(|waiting| waiting.operation.removes());
        queue.drain(..removal.map_or(queue.len(), |at| at + 1)).collect()
    }

    /// Forgets the queue if it is empty, and says whether it was.
    fn close(&self, id: &Id) -> bool {
        let mut by_key = self.lock();
        by_key.get(id).is_none_or(VecDeque::is_empty) && by_key.remove(id).is_some()
    }
}

impl Store {
    /// Does `operation` after those that already wait for the key.
    pub(super) async fn enqueue(self: &Arc<Self>, id: &Id, operation: Operation) -> Reply {
        let (reply, answer) = oneshot::channel();
        let waiting = Waiting { operation, since: Instant::now(), reply };
        match self.queues.lock().entry(id.clone()) {
            Entry::Occupied(mut queue) => queue.get_mut().push_back(waiting),
            Entry::Vacant(place) => {
                place.insert(VecDeque::from([waiting]));
                // It goes on if this caller gives up, since others may share its write.
                tokio::spawn(self.clone().serve_queue(id.clone()));
            }
        }
        answer.await.unwrap_or_else(|_| Err(Error::Ambiguous("the watcher is stopping".into())))
    }

    async fn serve_queue(self: Arc<Self>, id: Id) {
        for batches in (1..=STREAK).cycle() {
            let turn = self.queues.turns.acquire().await;
            let began = Instant::now();
            self.serve_batch(&id, self.queues.take(&id)).await;
            drop(turn);
            if self.queues.close(&id) {
                return;
            }
            if batches == STREAK {
                sleep((began.elapsed() * 2).min(self.limits.timeout / 100)).await;
            }
        }
    }

    async fn serve_batch(&self, id: &Id, batch: Vec<Waiting>) {
        let (mut operations, mut replies) = (Vec::new(), Vec::new());
        for Waiting { operation, since, reply } in batch {
            if since.elapsed() > self.limits.timeout {
                let cause =
                    "earlier writes took all of --store-timeout; the storage is slow or down";
                let _ = reply.send(Err(Error::Unavailable(cause.into())));
            } else if !reply.is_closed() {
                operations.push(operation);
                replies.push(reply);
            }
        }
        if operations.is_empty() {
            return;
        }
        match self.commit(id, &operations).await {
            Ok(Committed { answers, state }) => {
                for (reply, answer) in replies.into_iter().zip(answers) {
                    let _ = reply.send(answer.map(|answer| (answer, state.clone())));
                }
            }
            Err(error) => {
                replies.into_iter().for_each(|reply| drop(reply.send(Err(error.clone()))))
            }
        }
    }
}
