//! The caller's side of the stream.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::task::{Poll, ready};
use std::time::{Duration, Instant};

use futures::stream::{Stream, poll_fn};
use postern_proto::v1;
use postern_proto::v1::evaluator_client::EvaluatorClient;
use postern_runtime::grpc::Channel;
use tokio::sync::{mpsc, oneshot};
use tonic::{Code, Status};

use super::CLOSING;

/// Calls that may wait for a slow connection. The rest go as unary calls.
const QUEUE: usize = 128;
/// A larger review would hold up those behind it.
const LARGEST_CALL: usize = 256 << 10;
const OPEN_TIMEOUT: Duration = Duration::from_secs(5);

type Answer = Result<Vec<v1::Outcome>, Status>;
/// A call, and its deadline.
type Queued = (v1::AdmitRequest, Instant);

/// The stream to one replica, opened when it is wanted. Calls never wait for that.
pub(in crate::grpc) struct AdmitStream {
    client: EvaluatorClient<Channel>,
    shared: Arc<Mutex<Shared>>,
}

#[derive(Default)]
struct Shared {
    /// Set by each description and spent by each attempt, which paces attempts that fail.
    may_open: bool,
    /// A stream is opening, open or ending. There is one at a time.
    in_use: bool,
    /// While it takes calls. Dropping this ends our side of it.
    sender: Option<mpsc::Sender<Queued>>,
    /// Whether the replica heeds a `cancel`.
    may_cancel: bool,
    last_id: u64,
    /// The calls up to this one have left the queue.
    last_sent: u64,
    waiting: BTreeMap<u64, oneshot::Sender<Answer>>,
}

impl AdmitStream {
    pub(in crate::grpc) fn new(client: EvaluatorClient<Channel>) -> Self {
        Self { client, shared: Arc::default() }
    }

    /// Takes note of whether the replica's last description offered the stream, and `cancel` on it.
    pub(in crate::grpc) fn set_offered(&self, offered: bool, with_cancel: bool) {
        let mut shared = lock(&self.shared);
        (shared.may_open, shared.may_cancel) = (offered, with_cancel);
    }

    /// Makes a call of this size. With no answer, the caller must make the unary call.
    pub(in crate::grpc) async fn call(
        &self,
        bytes: usize,
        deadline: Instant,
        request: impl FnOnce() -> v1::AdmitRequest,
    ) -> Option<Answer> {
        let (id, answer) = (bytes <= LARGEST_CALL).then(|| self.send(deadline, request))??;
        let _waiting = Waiting { shared: &self.shared, id };
        answer.await.ok()
    }

    fn send(
        &self,
        deadline: Instant,
        request: impl FnOnce() -> v1::AdmitRequest,
    ) -> Option<(u64, oneshot::Receiver<Answer>)> {
        let shared = &mut *lock(&self.shared);
        if !shared.in_use && std::mem::take(&mut shared.may_open) {
            shared.in_use = true;
            tokio::spawn(run(self.client.clone(), Arc::downgrade(&self.shared)));
        }
        let place = shared.sender.as_ref()?.try_reserve().ok()?;
        shared.last_id += 1;
        let (id, (sender, receiver)) = (shared.last_id, oneshot::channel());
        shared.waiting.insert(id, sender);
        place.send((v1::AdmitRequest { id, ..request() }, deadline));
        Some((id, receiver))
    }
}

/// Forgets a call whose caller has given up, and tells the replica if it has the call.
struct Waiting<'a> {
    shared: &'a Mutex<Shared>,
    id: u64,
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        let (mut shared, id) = (lock(self.shared), self.id);
        let is_running = shared.waiting.remove(&id).is_some() && id <= shared.last_sent;
        if let Some(sender) = shared.sender.as_ref().filter(|_| is_running && shared.may_cancel) {
            let cancel = v1::AdmitRequest { id, cancel: true, ..Default::default() };
            // With the queue full, the call's deadline ends it.
            let _ = sender.try_send((cancel, Instant::now()));
        }
    }
}

/// One stream, from its opening to its end.
async fn run(client: EvaluatorClient<Channel>, shared: Weak<Mutex<Shared>>) {
    // Its end says nothing of the replica, since a proxy may have retired the connection. The unary
    // calls that repeat the unanswered ones will tell.
    if let Err(status) = pass_answers(client, &shared).await {
        tracing::debug!(cause = status.message(), "a backend's stream has ended");
    }
    if let Some(shared) = shared.upgrade() {
        let mut shared = lock(&shared);
        (shared.in_use, shared.sender) = (false, None);
        shared.waiting.clear();
    }
}

/// The calls that are still wanted when the connection is ready for them, with the time then left.
fn outgoing(
    mut queue: mpsc::Receiver<Queued>,
    shared: Weak<Mutex<Shared>>,
) -> impl Stream<Item = v1::AdmitRequest> {
    poll_fn(move |context| {
        while let Some((request, deadline)) = ready!(queue.poll_recv(context)) {
            if request.cancel {
                return Poll::Ready(Some(request));
            }
            let is_wanted = |shared: Arc<Mutex<Shared>>| {
                let mut shared = lock(&shared);
                shared.last_sent = request.id;
                shared.waiting.contains_key(&request.id)
            };
            if shared.upgrade().is_some_and(is_wanted) {
                let left = deadline.saturating_duration_since(Instant::now());
                let timeout_millis = left.as_millis().max(1).try_into().unwrap_or(u32::MAX);
                return Poll::Ready(Some(v1::AdmitRequest { timeout_millis, ..request }));
            }
        }
        Poll::Ready(None)
    })
}

async fn pass_answers(
    mut client: EvaluatorClient<Channel>,
    shared: &Weak<Mutex<Shared>>,
) -> Result<(), Status> {
    let (sender, queue) = mpsc::channel(QUEUE);
    let calls = outgoing(queue, shared.clone());
    let Ok(opened) = tokio::time::timeout(OPEN_TIMEOUT, client.admit(calls)).await else {
        return Ok(());
    };
    let mut answers = opened?.into_inner();
    match shared.upgrade() {
        Some(shared) => lock(&shared).sender = Some(sender),
        None => return Ok(()),
    }
    while let Some(v1::AdmitResponse { id, outcomes, code, message }) = answers.message().await?
        && let Some(shared) = shared.upgrade()
    {
        let mut shared = lock(&shared);
        if id == CLOSING {
            shared.sender = None;
        } else if let Some(caller) = shared.waiting.remove(&id) {
            let _ = caller.send(match Code::from(code) {
                Code::Ok => Ok(outcomes),
                code => Err(Status::new(code, message)),
            });
        }
    }
    Ok(())
}

fn lock(shared: &Mutex<Shared>) -> MutexGuard<'_, Shared> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
