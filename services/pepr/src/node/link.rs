//! Calls to one Node process. host/runtime/pipe.ts describes the bytes.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::Serialize;
use tokio::io::AsyncWriteExt;
use tokio::net::unix::OwnedWriteHalf;
use tokio::sync::{Notify, oneshot};

const PREFIX_BYTES: usize = 12;
/// A buffer that one large review has grown is not kept.
const KEPT_BYTES: usize = 1 << 20;

/// Why a call got no answer.
#[derive(Clone, Debug)]
pub(crate) enum Broken {
    /// The process was ended by Postern, so another may take the call.
    Replaced,
    /// The process ended by itself, perhaps because of the call.
    Crashed(String),
}

#[derive(Default)]
pub(crate) struct Link {
    inner: Mutex<Inner>,
    last_id: AtomicU64,
    filled: Notify,
    emptied: Notify,
}

#[derive(Default)]
struct Inner {
    unsent: Vec<u8>,
    waiting: HashMap<u64, oneshot::Sender<Vec<u8>>>,
    broken: Option<Broken>,
}

#[derive(Serialize)]
struct Numbered<H> {
    id: u64,
    #[serde(flatten)]
    header: H,
}

/// Forgets a call whose caller has stopped waiting.
struct Waiting<'l>(&'l Link, u64);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        let mut inner = self.0.lock();
        inner.waiting.remove(&self.1);
        if inner.waiting.is_empty() {
            self.0.emptied.notify_waiters();
        }
    }
}

impl Link {
    /// Sends a message that has no answer.
    pub fn tell(&self, header: &impl Serialize) {
        self.send(&mut self.lock(), header, [&[], &[]]);
    }

    /// Sends a call, and gives the JSON of its answer.
    pub async fn call(
        &self,
        header: &impl Serialize,
        parts: [&[u8]; 2],
    ) -> Result<Vec<u8>, Broken> {
        let (id, (sender, answer)) =
            (self.last_id.fetch_add(1, Ordering::Relaxed) + 1, oneshot::channel());
        let _waiting = Waiting(self, id);
        {
            let mut inner = self.lock();
            if inner.broken.is_some() {
                return Err(Broken::Replaced);
            }
            inner.waiting.insert(id, sender);
            self.send(&mut inner, &Numbered { id, header }, parts);
        }
        answer.await.map_err(|_| self.lock().broken.clone().unwrap_or(Broken::Replaced))
    }

    pub fn is_broken(&self) -> bool {
        self.lock().broken.is_some()
    }

    pub(super) fn answer(&self, id: u64, json: &[u8]) {
        if let Some(caller) = self.lock().waiting.remove(&id) {
            let _ = caller.send(json.to_vec());
        }
    }

    /// Ends every call that waits, and refuses later ones.
    pub(super) fn close(&self, why: Broken) {
        *self.lock() = Inner { broken: Some(why), ..Inner::default() };
    }

    /// Waits until no call does.
    pub(super) async fn idle(&self) {
        loop {
            let emptied = self.emptied.notified();
            if self.lock().waiting.is_empty() {
                return;
            }
            emptied.await;
        }
    }

    /// Writes what is sent, as much at a time as has gathered.
    pub(super) async fn pump(self: Arc<Self>, mut socket: OwnedWriteHalf) {
        let mut bytes = Vec::new();
        loop {
            self.filled.notified().await;
            std::mem::swap(&mut bytes, &mut self.lock().unsent);
            if socket.write_all(&bytes).await.is_err() {
                return;
            }
            bytes.clear();
            bytes.shrink_to(KEPT_BYTES);
        }
    }

    fn send(&self, inner: &mut Inner, header: &impl Serialize, parts: [&[u8]; 2]) {
        let (Ok(header), None) = (serde_json::to_vec(header), &inner.broken) else { return };
        let pieces = [&header[..], parts[0], parts[1]];
        let lengths = pieces.map(|piece| u32::try_from(piece.len()).ok());
        let [Some(header), Some(first), Some(second)] = lengths else { return };
        inner.unsent.reserve(PREFIX_BYTES + pieces.iter().map(|it| it.len()).sum::<usize>());
        inner.unsent.extend([header, first, second].iter().flat_map(|it| it.to_le_bytes()));
        pieces.iter().for_each(|piece| inner.unsent.extend_from_slice(piece));
        self.filled.notify_one();
    }

    fn lock(&self) -> MutexGuard<'_, Inner> {
        self.inner.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
